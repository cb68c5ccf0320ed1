"""Pickles, with or without joblib. Loading one runs its code, so only --model ever does."""

import io
import re
import sys
import warnings
from pathlib import Path
from typing import Any

from audit.errors import Unreadable, Unsupported

SUFFIXES = {".pkl", ".pickle", ".joblib", ".jbl", ".sav"}
# A pickle; or one that joblib has compressed with zlib, gzip, bz2, xz, lzma or lz4.
START = re.compile(
    rb"\x80[\x02-\x05]|\x78[\x01\x5e\x9c\xda]|\x1f\x8b|BZh|\xfd7zXZ|\x5d\x00\x00|\x04\x22\x4d\x18"
)
OLDEST_START = re.compile(rb"c(copy_reg|copyreg|sklearn|xgboost|lightgbm|catboost)")


def is_pickle(path: Path, start: bytes) -> bool:
    """A compressed file is taken for one only if its name says so."""
    is_plain = start.startswith(b"\x80") or OLDEST_START.match(start)
    return bool((START.match(start) or is_plain) and (is_plain or SUFFIXES & {*path.suffixes}))


def unpickle(content: bytes, folders: list[str]) -> tuple[Any, str | None]:
    """Returns the object, and if another version of its library saved it, words that say so.

    Its own classes may come from those folders.
    """
    import joblib

    sys.path.extend(folders)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            return joblib.load(io.BytesIO(content)), _other_version(caught)
        except (ModuleNotFoundError, MemoryError):
            raise
        except Exception as error:
            said = " ".join(str(error).split())[:200]
            if version := _other_version(caught):
                raise Unsupported(
                    f"{version}, which cannot load it. Install the version that saved it"
                ) from None
            if isinstance(error, AttributeError | ImportError) or "incompatible dtype" in said:
                raise Unsupported(
                    "needs code that is not here, as from another version of its library or from the "
                    f"script that saved it: {said}"
                ) from None
            raise Unreadable("is a pickle that is damaged or was cut short") from None


def _other_version(caught: list[warnings.WarningMessage]) -> str | None:
    for warning in (one.message for one in caught):
        if saved := getattr(warning, "original_sklearn_version", None):
            return f"was saved by scikit-learn {saved}, and this is {sys.modules['sklearn'].__version__}"
        if "older version of XGBoost" in " ".join(str(warning).split()):
            return f"was saved by another version of XGBoost than {sys.modules['xgboost'].__version__}"
    return None
