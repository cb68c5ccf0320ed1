"""A folds file that has met its schema."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from audit.arrays import Floats, Ints
from audit.errors import Unreadable, Unsupported
from audit.io.strict_json import doubles

KEYS = ("name", "fit", "scored", "grids", "parent", "trained", "head", "stage")
MAX_POSITION = 100_000_000


@dataclass(frozen=True, eq=False)
class Fold:
    name: str
    fit: Ints
    scored: Ints
    trained: Ints | None
    grids: dict[str, Floats]  # empty where a table is not a flat list of numbers
    parent: str | None
    head: str | None
    stage: str | None
    other_keys: dict[str, Any]


def read_folds(document: dict[str, Any]) -> dict[str, Fold]:
    folds: dict[str, Fold] = {}
    for entry in document["folds"]:
        name = entry["name"]
        if name in folds:
            raise Unreadable(f"has two folds named {name}")
        folds[name] = Fold(
            name=name,
            fit=_positions(entry["fit"]),
            scored=_positions(entry["scored"]),
            trained=_positions(entry["trained"]) if entry.get("trained") else None,
            grids={grid: _table(values) for grid, values in (entry.get("grids") or {}).items()},
            parent=entry.get("parent"),
            head=entry.get("head"),
            stage=entry.get("stage"),
            other_keys={key: value for key, value in entry.items() if key not in KEYS},
        )
        if not len(folds[name].fit):
            raise Unreadable(f"has no fit rows in {name}")
    if not any(len(fold.scored) for fold in folds.values()):
        raise Unsupported("has no scored rows in any fold, so it makes no claim to check")
    for fold in folds.values():
        ancestors(fold, folds)
    return folds


def ancestors(fold: Fold, folds: dict[str, Fold]) -> list[Fold]:
    """The fold's parent, then that fold's parent, and so on."""
    line: dict[str, Fold] = {}
    while fold.parent is not None:
        if fold.parent not in folds:
            raise Unreadable(f"gives {fold.name} the parent {fold.parent}, which is not among its folds")
        if fold.parent in line:
            raise Unreadable(f"makes {fold.parent} its own ancestor")
        fold = folds[fold.parent]
        line[fold.name] = fold
    return list(line.values())


def _table(values: Any) -> Floats:
    is_flat = isinstance(values, list) and {*map(type, values)} <= {int, float}
    return doubles(values if is_flat else [])


def _positions(numbers: list[int]) -> Ints:
    if max(numbers, default=0) > MAX_POSITION:
        raise Unsupported(f"has a row past the limit of {MAX_POSITION:,}; rows are positions, not ids")
    return np.array(numbers, dtype=np.int64)
