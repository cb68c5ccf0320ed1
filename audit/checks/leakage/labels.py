"""Made-up labels. They are kept as indexes into `values`, which has the target's own type."""

from typing import Any

import numpy as np
import pandas as pd

from audit.arrays import Bools, Ints
from audit.checks.leakage.table import Table

MOST_CLASSES = 20


class Labels:
    """Labels for the experiments: the real ones shuffled, and for each row a lower and a higher one.

    An unlabelled row stays so. No report may show what the code gives for the `real` ones.
    """

    def __init__(self, table: Table, random: np.random.Generator) -> None:
        column, self._table = table.frame[table.target], table
        known = column[table.training]
        self._is_number = pd.api.types.is_numeric_dtype(known.dtype)
        codes = pd.factorize(known if self._is_number else known.astype(str), sort=True)[0]
        distinct = known.iloc[np.unique(codes, return_index=True)[1]]
        self.is_amount = bool(self._is_number and len(distinct) > MOST_CLASSES)
        n_rows, n_values, self._in_order = len(column), len(distinct), np.sort(codes)
        if self.is_amount:
            amounts = column.to_numpy(float, na_value=np.nan)
            places = np.searchsorted(distinct.to_numpy(float), amounts).clip(max=n_values - 1)
            places[~table.labelled] = -1
            distinct = _in_between(distinct)
            # Half of the lower labels are as common as in the data, so that a heap of zeros is tried too.
            as_in_data, evenly = random.choice(self._in_order, n_rows), random.integers(n_values, size=n_rows)
            lower = np.where(random.random(n_rows) < 0.5, as_in_data, evenly).clip(max=n_values // 2 - 1)
            pairs = np.stack([lower, random.integers(n_values // 2, n_values, n_rows)])
            steps = [(0, n_values * 9 // 10), (0, n_values - 1)]
        else:
            places = pd.Index(distinct.astype(str)).get_indexer(pd.Index(column.astype(str)))
            first = random.permutation(n_rows) % n_values
            pairs = np.sort([first, (first + random.integers(1, n_values, n_rows)) % n_values], axis=0)
            commonest, *others = np.argsort(-np.bincount(codes), kind="stable").tolist()
            steps = [(commonest, other) for other in [others[-1], *others[:-1][:MOST_CLASSES]]]
        self.values, self._missing = pd.concat([distinct, column[~table.labelled][:1]]), n_values
        self.lower, self.higher = np.where(table.labelled, pairs, self._missing)
        self.base = self.shuffled(random)
        self.real = np.where(places >= 0, places, self.base)
        # The changes to try on one row at a time, the main one first.
        self.steps: list[tuple[int, int]] = steps

    def shuffled(self, random: np.random.Generator) -> Ints:
        """Permutes the labels. Each stays as common as it is, since a rare one leaks in ways of its own."""
        labels = np.where(self._table.labelled, random.choice(self._in_order, len(self.lower)), self._missing)
        labels[self._table.training] = random.permutation(self._in_order)
        return labels

    def either(self, is_higher: Bools) -> Ints:
        return np.asarray(np.where(is_higher, self.higher, self.lower))

    def changed_in(self, rows: Bools, labels: Ints) -> Ints:
        return np.where(rows, self.either(labels != self.higher), labels)

    def opposite_in(self, rows: Bools) -> Ints:
        """The real labels, but in these rows as far from them as can be."""
        if not self.is_amount:
            return self.changed_in(rows, self.real)
        is_low = self.real <= np.median(self._in_order)
        return np.where(rows, np.where(is_low, self._missing - 1, 0), self.real)

    def spelled(self, label: int) -> str:
        return (
            f"{self.values.iloc[label]:.9g}"
            if self.values.dtype.kind == "f"
            else str(self.values.iloc[label])[:60]
        )


def _in_between(ascending: "pd.Series[Any]") -> "pd.Series[Any]":
    """Moves each amount a third of the way to the next, so that no report shows a real one.

    Zero stays, since code often treats it specially.
    """
    values = ascending.to_numpy(float)
    moved = np.where(values == 0, 0, values + np.append(np.diff(values), values[-2] - values[-1]) / 3)
    return pd.Series(moved.round() if (values == values.round()).all() else moved).astype(ascending.dtype)
