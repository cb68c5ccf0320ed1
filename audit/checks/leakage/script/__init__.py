"""Leaks in a whole script or notebook, found by running it with other held-out rows."""
