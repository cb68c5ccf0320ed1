"""Rows in a form that any version can be given: by column, an array of numbers or of names."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from audit.arrays import Floats
from audit.io.rows import Columns, Names, Rows
from audit.trees.domain import roundest

# Names are an array of objects, with None for a gap.
Cells = dict[str, Any]

# A report shows a name or a range from the user's rows only if so many have it.
FEWEST_ROWS = 30
MOST_NAMES = 40
QUANTILES = np.array([0.002, 0.005, 0.01, *np.linspace(0, 1, 41), 0.99, 0.995, 0.998])
ROWS_FOR_QUANTILES = 10_000


def cells_of(rows: Rows, columns: Columns, keys: Sequence[str]) -> Cells:
    named = rows.labels.keys() & {*columns.categories, *columns.text}
    by_column = np.ascontiguousarray(rows.numbers.T)
    return {key: _objects(rows.labels[at]) if at in named else by_column[at] for at, key in enumerate(keys)}


def cells_of_numbers(numbers: Floats, columns: Columns, keys: Sequence[str]) -> Cells:
    """The same from a version's own numbers. A code that has no name becomes a gap."""
    cells: Cells = dict(zip(keys, numbers.T, strict=True))
    for at, names in columns.categories.items():
        is_named = (numbers[:, at] >= 0) & (numbers[:, at] < len(names))
        cells[keys[at]] = _objects([*names, None])[np.where(is_named, numbers[:, at], -1).astype(int)]
    return cells


def rows_from(cells: Sequence[Any], columns: Columns) -> Rows:
    """A version's rows, from the cells of each of its columns."""
    if columns.build:
        return columns.build(cells)
    numbers = np.column_stack([_numbers(its, at, columns) for at, its in enumerate(cells)])
    if not columns.text:
        return Rows(numbers, numbers)
    import pandas as pd

    typed = {at: its if at in columns.text else numbers[:, at] for at, its in enumerate(cells)}
    return Rows(numbers, pd.DataFrame(typed), {at: cells[at].tolist() for at in columns.text})


def taken(cells: Cells, places: Any) -> Cells:
    return {key: its[places] for key, its in cells.items()}


def n_rows(cells: Cells) -> int:
    return len(next(iter(cells.values())))


def name_codes(names: Any) -> tuple[Any, Names]:
    """A number for each cell, and the names that enough rows have, the commonest first. Others get -1."""
    codes: dict[object, int] = {}
    numbers = np.array([codes.setdefault(name, len(codes)) for name in names.tolist()])
    sizes, listed = np.bincount(numbers), list(codes)
    common = [
        at for at in np.argsort(-sizes, kind="stable")[:MOST_NAMES].tolist() if sizes[at] >= FEWEST_ROWS
    ]
    ranks = np.full(len(sizes), -1)
    ranks[common] = np.arange(len(common))
    return ranks[numbers], [listed[at] for at in common]


def round_values(values: Floats) -> Floats:
    """Sorted round numbers within a column's range, with about as many rows between each two.

    Each lies between two quantiles, and has as few digits as it can. So none gives a row away.
    """
    sample = values[:: 1 + len(values) // ROWS_FOR_QUANTILES]
    if not len(sample := sample[np.isfinite(sample)]):
        return sample
    ends = np.unique(np.quantile(sample, QUANTILES, method="nearest")).tolist()
    step = 1 if (sample % 1 == 0).all() else 0
    cuts = [_roundest(low, min(high - step, math.nextafter(high, -math.inf))) for low, high in pairwise(ends)]
    above = max(cuts[-1] + step, math.nextafter(cuts[-1], math.inf)) if cuts else ends[0]
    return np.array([*cuts, _roundest(above, ends[-1])])


def written(cell: object) -> str:
    """A cell, as a condition or a row is written in a report."""
    if cell is None or cell != cell:
        return "missing"
    if isinstance(cell, float):
        return f"{cell:.0f}" if cell.is_integer() and abs(cell) < 1e15 else repr(cell)
    return f'"{cell}"' if isinstance(cell, str) else str(cell)


def _roundest(low: float, high: float) -> float:
    return 0.0 if low <= 0 <= high else roundest(low, high)


def _objects(names: Names) -> Any:
    return np.array(names, dtype=object)


def _numbers(cells: Any, at: int, columns: Columns) -> Any:
    if at in columns.categories:
        codes = {name: code for code, name in enumerate(columns.categories[at])}
        return np.array([codes.get(cell, math.nan) for cell in cells.tolist()], float)
    return np.zeros(len(cells)) if at in columns.text else cells.astype(float)
