"""Export any LightGBM model for the browser, and train three models on a colour survey."""

__version__ = "0.3.0"
