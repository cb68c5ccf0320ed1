"""scikit-learn, and any other estimator that follows its conventions."""
