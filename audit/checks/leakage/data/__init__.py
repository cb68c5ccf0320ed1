"""Leaks that are in the tables themselves."""
