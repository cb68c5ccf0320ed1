"""Is what ships the model that was trained?"""
