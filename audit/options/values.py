"""The arguments of a call from Python, as settings. A wrong type is a UsageError, not a crash."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from audit.errors import UsageError

# In place of a model's name, where there is only one model.
ONLY_MODEL = ""


@dataclass(frozen=True)
class Fitted:
    text: str
    labels: list[object] | None


@dataclass(frozen=True)
class InPython:
    """Boosters, rows and labels that were passed as Python objects, by model."""

    boosters: dict[str, Fitted] = field(default_factory=dict)
    rows: dict[str, Any] = field(default_factory=dict)
    served_rows: dict[str, Any] = field(default_factory=dict)
    target: dict[str, list[object]] = field(default_factory=dict)


def path(value: Any, argument: str) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise UsageError(f"{argument} takes a path, not {type(value).__name__}")
    return Path(value)


def subject(value: Any) -> Path | Callable[[Any], Any]:
    if isinstance(value, str | os.PathLike):
        return Path(value)
    if not callable(value) or isinstance(value, type):
        raise UsageError(
            f"check takes a path, or a function such as model.predict, not {type(value).__name__}"
        )
    return cast(Callable[[Any], Any], value)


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


def booster(value: Any) -> Path | Fitted:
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
    return Fitted(text, value.classes_.tolist() if hasattr(value, "classes_") else None)


def rows(value: Any, argument: str) -> Any:
    if isinstance(value, str | os.PathLike):
        return Path(value)
    # Whoever holds one of these has imported its library.
    for library, kind in (("pandas", "DataFrame"), ("numpy", "ndarray")):
        if library in sys.modules and isinstance(value, getattr(sys.modules[library], kind)):
            return value
    raise UsageError(f"{argument} takes a path, a DataFrame or an array, not {type(value).__name__}")


def target(value: Any) -> str | list[object]:
    if isinstance(value, str):
        return value
    if isinstance(value, list) or getattr(value, "ndim", None) == 1:
        return [label.item() if hasattr(label, "item") else label for label in value]
    raise UsageError(f"target takes a column's name, or a label for each row, not {type(value).__name__}")


def refuse_reordered_labels(rows: Any, target: Any) -> None:
    """Labels go by position, as in scikit-learn, so an index in another order means a mix-up."""
    frames = by_model(rows)
    for name, labels in by_model(target).items():
        frame: Any = frames.get(name, next(iter(frames.values()), None))
        if not (hasattr(labels, "iloc") and hasattr(frame, "iloc")) or labels.index.equals(frame.index):
            continue
        if len(labels) == len(frame) and labels.index.isin(frame.index).all():
            raise UsageError("target has the index of rows in another order; pass target.loc[rows.index]")
