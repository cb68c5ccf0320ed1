"""Rows made from a forest, to test code with."""
