"""The arguments of a call from Python, as settings. A wrong type is a UsageError, not a crash."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from audit.errors import UsageError

# In place of a model's name, where there is only one model.
ONLY_MODEL = ""


def path(value: Any, argument: str) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise UsageError(f"{argument} takes a path, not {type(value).__name__}")
    return Path(value)


def rule_names(value: Any, argument: str) -> list[str]:
    """One string may name several, separated by commas or spaces."""
    items = [value] if isinstance(value, str) or not isinstance(value, Iterable) else list(value)
    if not all(isinstance(item, str) for item in items):
        raise UsageError(f"{argument} takes the names of rules or families, as a string or a list of strings")
    names = [name for item in items for name in item.replace(",", " ").split()]
    if items and not names:
        raise UsageError(f"no rule is named; {argument} takes families or rules")
    return names


def by_model(value: Any) -> dict[str, Any]:
    if value is None:
        return {}
    return (
        {str(name): item for name, item in value.items()}
        if isinstance(value, Mapping)
        else {ONLY_MODEL: value}
    )


def booster(value: Any) -> Path | str:
    """A file's path, or the text of a model that is in memory."""
    if isinstance(value, str | os.PathLike):
        return Path(value)
    if hasattr(value, "get_params") and value.get_params().get("pred_early_stop"):
        raise UsageError("boosters: with pred_early_stop, the model's predict leaves out trees; turn it off")
    try:
        text = getattr(value, "booster_", value).model_to_string()
    except AttributeError:
        text = None
    if not isinstance(text, str) or not text.startswith("tree"):
        raise UsageError(
            f"boosters takes paths, Boosters or fitted LightGBM models, not this {type(value).__name__}"
        )
    return text
