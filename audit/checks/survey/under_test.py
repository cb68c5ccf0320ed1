"""All that the gate imports from colorpoly.

That is the session reader, the feature extractor, the functions under test, and the measure of disclosure
that `train` uses too.
"""

from colorpoly.buckets import discrete_deltas, smooth_deltas, trilinear_weights
from colorpoly.buckets.disclosure import FEWEST_SESSIONS, Published, few_changed
from colorpoly.errors import InputError
from colorpoly.features import FEATURE_NAMES, extract_features
from colorpoly.sessions import Sessions, parse_sessions, read_sessions, select_usable

__all__ = [
    "FEATURE_NAMES",
    "FEWEST_SESSIONS",
    "InputError",
    "Published",
    "Sessions",
    "discrete_deltas",
    "extract_features",
    "few_changed",
    "parse_sessions",
    "read_sessions",
    "select_usable",
    "smooth_deltas",
    "trilinear_weights",
]
