"""Rows made from the user's own, for a model that has no trees to make them from."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from audit.arrays import Floats, Ints
from audit.io.rows import Rows

MOST_ROWS, FEWEST_ROWS = 100, 4
CELLS = 3_000


@dataclass(frozen=True, eq=False)
class Variation:
    """Some of the user's rows, by their `places`, with one column changed."""

    column: int
    how: str  # continues "With the column ..."
    places: Ints
    rows: Rows


def variations(rows: Rows, within_range: bool) -> Iterator[Variation]:
    random, (n_rows, n_columns) = np.random.default_rng(0), rows.numbers.shape
    count = rows_to_vary(n_columns)
    for column, values in enumerate(rows.numbers.T):
        places = random.permutation(n_rows)[:count]
        some = rows.take(places)
        # Each value is as likely as any other, so that rare ones are tried too, and NaN if there is one.
        donors = np.resize(random.permutation(np.unique(values, return_index=True)[1]), len(places))
        labels = [rows.labels[column][row] for row in donors.tolist()] if column in rows.labels else None
        yield Variation(
            column, "taken from other rows", places, some.with_column(column, values[donors], labels)
        )
        if not (within_range or labels) and len(beyond := beyond_range(values)):
            changed = some.with_column(column, np.resize(beyond, len(places)))
            yield Variation(column, "beyond its range", places, changed)


def rows_to_vary(n_columns: int) -> int:
    return max(FEWEST_ROWS, min(MOST_ROWS, CELLS // n_columns))


def beyond_range(values: Floats) -> Floats:
    if not len(finite := values[np.isfinite(values)]):
        return finite
    span = np.ptp(finite) or 1
    return np.array([finite.min() - span, finite.max() + span])
