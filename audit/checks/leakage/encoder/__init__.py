"""Leakage in anyone's feature code: change labels, run the code again, and see what moves."""
