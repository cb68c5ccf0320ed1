"""A folds file that has met its schema."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from audit.arrays import Floats, Ints
from audit.errors import Unreadable
from audit.files.strict_json import doubles

MAX_POSITION = 100_000_000


@dataclass(frozen=True, eq=False)
class Fold:
    name: str
    fit: Ints
    scored: Ints
    trained: Ints | None
    grids: dict[str, Floats]
    parent: str | None
    keys: tuple[str, ...]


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
            trained=_positions(entry["trained"]) if "trained" in entry else None,
            grids={grid: doubles(values) for grid, values in entry.get("grids", {}).items()},
            parent=entry.get("parent"),
            keys=tuple(entry),
        )
        if not len(folds[name].fit):
            raise Unreadable(f"has no fit rows in {name}")
    if not any(len(fold.scored) for fold in folds.values()):
        raise Unreadable("has no scored rows in any fold, so it makes no claim to check")
    for fold in folds.values():
        ancestors(fold, folds)
    return folds


def ancestors(fold: Fold, folds: dict[str, Fold]) -> list[Fold]:
    """Its parent first."""
    line: dict[str, Fold] = {}
    while fold.parent is not None:
        if fold.parent not in folds:
            raise Unreadable(f"gives {fold.name} the parent {fold.parent}, which is not among its folds")
        if fold.parent in line:
            raise Unreadable(f"makes {fold.parent} its own ancestor")
        fold = line[fold.parent] = folds[fold.parent]
    return list(line.values())


def _positions(numbers: list[int]) -> Ints:
    if max(numbers, default=0) > MAX_POSITION:
        raise Unreadable(f"has a row past the limit of {MAX_POSITION:,}; rows are positions, not ids")
    return np.array(numbers, dtype=np.int64)
