"""Leakage in any data, as a folds file shows it."""
