"""Train LightGBM heads on a colour survey, and export any LightGBM model for the browser."""

__version__ = "0.1.0"
