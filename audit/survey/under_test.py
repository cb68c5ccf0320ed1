"""The one door to colorpoly: the session reader, the feature extractor, and the functions under test."""

from colorpoly.buckets import discrete_deltas, smooth_deltas, trilinear_weights
from colorpoly.errors import InputError
from colorpoly.features import FEATURE_NAMES, extract_features
from colorpoly.sessions import Sessions, parse_sessions, read_sessions, select_usable

__all__ = [
    "FEATURE_NAMES",
    "InputError",
    "Sessions",
    "discrete_deltas",
    "extract_features",
    "parse_sessions",
    "read_sessions",
    "select_usable",
    "smooth_deltas",
    "trilinear_weights",
]
