"""Preprocessing and a model together, as scikit-learn's Pipeline has them."""
