"""Is the model any good, and what has changed since the last release?"""
