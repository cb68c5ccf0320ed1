"""The pre-release gate: `audit.check(folder)` returns a `Report`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from audit.errors import UsageError

if TYPE_CHECKING:
    from audit.api import check, check_data, check_encoder, check_folds, check_script, diff
    from audit.report.results import Report

__all__ = [
    "Report",
    "UsageError",
    "check",
    "check_data",
    "check_encoder",
    "check_folds",
    "check_script",
    "diff",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` and the child processes start quickly.
    if name not in __all__:
        raise AttributeError(f"module 'audit' has no attribute {name!r}")
    return getattr(import_module("audit.api"), name)
