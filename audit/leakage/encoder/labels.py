"""Made-up labels. A set of them says, for each row, which row of the real target its label is copied from.

So they have the target's type, and nothing that is shown says what a row's real label was.
"""

import numpy as np
import pandas as pd

from audit.arrays import Bools, Floats, Ints
from audit.leakage.encoder.table import Table

MOST_CLASSES = 20
EXTRA_CLASSES = 3


class Labels:
    """Each row has a lower and a higher label of its own, drawn at random. An unlabelled row stays so."""

    def __init__(self, table: Table, random: np.random.Generator) -> None:
        self._column = table.frame[table.target]
        sources = np.flatnonzero(table.training)
        known = self._column.iloc[sources]
        self._is_number = pd.api.types.is_numeric_dtype(known.dtype)
        codes, distinct = pd.factorize(known if self._is_number else known.astype(str), sort=True)
        one_of_each = sources[np.unique(codes, return_index=True)[1]]
        n_rows, n_values = len(table.frame), len(distinct)
        if self._is_number and n_values > MOST_CLASSES:
            # Half of the lower labels are as common as in the data, so that a heap of zeros is tried too.
            lower = np.where(
                random.random(n_rows) < 0.5,
                random.choice(codes, n_rows),
                random.integers(n_values, size=n_rows),
            ).clip(max=n_values // 2 - 1)
            pairs = np.stack([lower, random.integers(n_values // 2, n_values, n_rows)])
            steps = [(0, n_values * 9 // 10), (0, n_values - 1)]
        else:
            first = random.permutation(n_rows) % n_values
            pairs = np.sort([first, (first + random.integers(1, n_values, n_rows)) % n_values], axis=0)
            others = np.argsort(-np.bincount(codes)[1:-1], kind="stable")[:EXTRA_CLASSES] + 1
            steps = [(0, n_values - 1), *((0, other) for other in others.tolist())]
        self.lower, self.higher = np.where(table.labelled, one_of_each[pairs], np.arange(n_rows))
        self.base = self.either(random.random(n_rows) < 0.5)
        # The changes to try on one row at a time, the main one first.
        self.steps = [(int(one_of_each[start]), int(one_of_each[end])) for start, end in steps]

    def either(self, is_higher: Bools) -> Ints:
        return np.asarray(np.where(is_higher, self.higher, self.lower))

    def changed_in(self, rows: Bools, labels: Ints) -> Ints:
        return np.where(rows, self.either(labels != self.higher), labels)

    def as_numbers(self, labels: Ints, step: tuple[int, int]) -> list[Floats]:
        """The ways in which feature code might count them."""
        ways = [(labels == end).astype(float) for end in step]
        return (
            [*ways, self._column.iloc[labels].to_numpy(float, na_value=np.nan)] if self._is_number else ways
        )

    def spelled(self, label: int) -> str:
        return str(self._column.iloc[label])[:60]
