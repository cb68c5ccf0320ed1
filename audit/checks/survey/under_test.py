"""The survey's own code, as the gate imports it from colorpoly.

That is the session reader, the feature extractor, the functions under test, and the measure of disclosure
that `train` uses too.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from colorpoly.buckets import discrete_deltas, smooth_deltas, trilinear_weights
    from colorpoly.buckets.disclosure import FEWEST_SESSIONS, Members, Published, count_few, estimate_few
    from colorpoly.errors import InputError
    from colorpoly.features import FEATURE_NAMES, extract_features
    from colorpoly.release.record import read_record, record_beside
    from colorpoly.sessions import Sessions, parse_sessions, read_sessions, select_usable

MODULES = ("errors", "sessions", "features", "buckets", "buckets.disclosure", "release.record")

__all__ = [
    "FEATURE_NAMES",
    "FEWEST_SESSIONS",
    "InputError",
    "Members",
    "Published",
    "Sessions",
    "count_few",
    "discrete_deltas",
    "estimate_few",
    "extract_features",
    "parse_sessions",
    "read_record",
    "read_sessions",
    "record_beside",
    "select_usable",
    "smooth_deltas",
    "trilinear_weights",
]


def __getattr__(name: str) -> Any:
    """Imports each name when it is first used, since most releases have no survey."""
    if name not in __all__:
        raise AttributeError(name)
    modules = (import_module(f"colorpoly.{module}") for module in MODULES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))
