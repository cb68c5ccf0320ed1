"""Does a feature know the answer?"""
