"""The 474 features of a session. Training, scoring and serving all use this one extractor."""

from colorpoly.features.extract import BASE_COUNT, FEATURE_NAMES, extract_features

__all__ = ["BASE_COUNT", "FEATURE_NAMES", "extract_features"]
