"""Rows made from the user's raw ones, for a pipeline whose splits cannot be pulled back."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from audit.io.rows import Rows
from audit.models.pipeline.columns import RawColumn, RawColumns
from audit.probes.variations import Variation, beyond_range, rows_to_vary

ROWS_A_CATEGORY = 5


def raw_variations(columns: RawColumns, rows: Rows, within_range: bool) -> Iterator[Variation]:
    random, frame = np.random.default_rng(0), rows.typed
    count = rows_to_vary(len(columns.columns))
    for at, column in enumerate(columns.columns):
        for how, cells in _changes(column, frame.iloc[:, at], within_range, random):
            size = count if how != "set to each category" else max(count, ROWS_A_CATEGORY * len(cells))
            places = np.resize(
                random.permutation(len(frame)), size if len(cells) > 1 else min(size, len(frame))
            )
            changed = frame.iloc[places].reset_index(drop=True)
            changed.isetitem(at, column.typed(np.resize(cells, len(places))))
            yield Variation(at, how, places, columns.encoded(Rows(rows.numbers[places], changed)))


def _changes(
    column: RawColumn, cells: Any, within_range: bool, random: np.random.Generator
) -> Iterator[tuple[str, Any]]:
    """Yields words for each change, and the values that it puts in."""
    if len(distinct := cells.dropna().drop_duplicates().to_numpy(object)):
        yield "taken from other rows", random.permutation(distinct)
    if column.takes_missing and (cells.hasnans or not within_range):
        yield "missing", np.array([column.missing], dtype=object)
    if within_range:
        return
    if column.values is not None:
        if column.known:
            yield "set to each category", np.array(column.known, dtype=object)
        for value in column.values if not column.is_private else ():
            if value not in column.known:
                yield f"set to {value!r}", np.array([value], dtype=object)
        return
    if len(beyond := beyond_range(column.numbers(cells))):
        yield "beyond its range", beyond.clip(column.grid[0], column.grid[-1])
