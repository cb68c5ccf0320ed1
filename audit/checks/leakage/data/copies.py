"""Test rows that have a copy in training, beside the number that chance would give."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from audit.arrays import Bools, Floats, Ints
from audit.checks.leakage.data.tables import Tables
from audit.checks.leakage.labels import MOST_CLASSES

# Columns that go together make rows repeat more often than shuffled ones would, by about this factor.
DEPENDENCE = 3
# How seldom chance may give so many copies, for a warning and for a failure.
UNLIKELY, BEYOND_CHANCE = 0.05, 0.001
LEAST_CHANCE = 0.1


@dataclass(frozen=True, eq=False)
class Copies:
    """The test rows, a training row that the first is a copy of, and the columns that were set aside."""

    rows: Ints
    original: int
    aside: list[Any]
    n_distinct: int
    by_chance: float  # distinct rows
    is_of_one_class: bool

    @property
    def are_beyond_chance(self) -> bool:
        return _chance_of(self.n_distinct, self.by_chance) < BEYOND_CHANCE

    @property
    def are_unlikely(self) -> bool:
        return _chance_of(self.n_distinct, self.by_chance) < UNLIKELY


def find_copies(tables: Tables) -> Copies:
    """Compares whole rows, and then rows without what tells two entries of one case apart."""
    table, found = tables.table, []
    names = [name for name in tables.features() if name not in tables.training_only]
    aside = [
        name
        for name in names
        if name in table.roles.values() or tables.is_unique(name) or tables.tells_the_sides_apart(name)
    ]
    for left_out in ([], aside) if 0 < len(aside) < len(names) else ([],):
        # A copy has the same label too, and a row that only looks alike need not.
        kept = [name for name in names if name not in left_out] + [table.target] * _has_test_labels(tables)
        rows = Rows(tables, kept, left_out)
        found.append(rows.copies_among(np.ones(len(table.frame), bool)))
        if len(found[-1].rows) and _has_test_labels(tables):
            # Oversampling copies the rows of one class, and chance in the others would hide that.
            labels = tables.codes(table.target)
            found += [
                rows.copies_among(labels == one)
                for one in range(labels.max() + 1)
                if labels.max() < MOST_CLASSES
            ]
    return max(found, key=lambda one: (one.are_beyond_chance, one.are_unlikely, len(one.rows)))


class Rows:
    """Each row as a hash: the sum of its cells', so that one column can be taken out again."""

    def __init__(self, tables: Tables, names: list[Any], aside: list[Any]) -> None:
        self._tables, self._names, self._aside = tables, names, aside
        everyone = np.arange(len(tables.table.frame))
        self._hashes: Any = sum(self._cells(name, everyone) for name in names)

    def copies_among(self, is_among: Bools) -> Copies:
        table, hashes = self._tables.table, self._hashes
        assert table.holdout is not None
        test, training = (np.flatnonzero(side & is_among) for side in (table.holdout, table.training))
        if not len(rows := test[_is_in(hashes[test], hashes[training])]):
            return Copies(rows, 0, self._aside, 0, 0, not is_among.all())
        original, n_distinct = (
            int(training[(hashes[training] == hashes[rows[0]]).argmax()]),
            len(self._distinct(rows)),
        )
        distinct, known = self._distinct(test), self._distinct(training)
        by_chance = DEPENDENCE * self._by_shuffling(distinct, known)
        if _chance_of(n_distinct, by_chance) < UNLIKELY:
            # Rows that repeat by chance do so within each side too.
            ceiling = (
                DEPENDENCE
                * max(map(self._share_of_equal_pairs, (test, training)))
                * len(test)
                * len(training)
            )
            # Two people do not write the same sentence by chance, however few the other columns are.
            plain = [name for name in self._names if not self._tables.is_free_text(name)]
            near = np.max([self._near_misses(name, distinct, known) for name in plain], axis=0, initial=0)
            by_chance = max(by_chance, min(ceiling, float(near.sum())))
        return Copies(rows, original, self._aside, n_distinct, by_chance, not is_among.all())

    def _by_shuffling(self, rows: Ints, training: Ints) -> float:
        """How many of these rows would have a copy, if each training column were shuffled by itself."""
        share = np.ones(len(rows))
        for codes in map(self._tables.codes, self._names):
            n_alike = np.bincount(codes[training], minlength=codes.max() + 1)[codes[rows]]
            # The copy itself must not count toward its own chance.
            share *= (n_alike - 1).clip(0) / max(1, len(training) - 1)
        return abs(float(np.expm1(-len(training) * share).sum()))

    def _near_misses(self, name: Any, rows: Ints, training: Ints) -> Floats:
        """For each row that misses a training row only in this column, how likely it was to match there too.

        Where rows repeat by chance there are many such rows. Real copies have none around them.
        """
        ours, theirs = (self._hashes[side] - self._cells(name, side) for side in (rows, training))
        n_alike = pd.Series(theirs).value_counts().reindex(ours, fill_value=0).to_numpy()
        shares = np.bincount(self._tables.codes(name)[training]) / len(training)
        n_misses = n_alike - _is_in(self._hashes[rows], self._hashes[training])
        return np.asarray((n_misses * DEPENDENCE * float(shares @ shares)).clip(max=1))

    def _share_of_equal_pairs(self, rows: Ints) -> float:
        counts = pd.Series(self._hashes[rows]).value_counts().to_numpy(float)
        return float(counts @ (counts - 1)) / max(1, len(rows) * (len(rows) - 1))

    def _distinct(self, rows: Ints) -> Ints:
        return np.asarray(rows[~pd.Index(self._hashes[rows]).duplicated()])

    def _cells(self, name: Any, rows: Ints) -> Any:
        return pd.util.hash_array(
            self._tables.codes(name)[rows].astype(np.int64) + (self._names.index(name) << 32)
        )


def _has_test_labels(tables: Tables) -> bool:
    """Not if they are a stand-in, or written in another way than those of training."""
    table = tables.table
    is_varied = np.ptp(tables.codes(table.target)[table.holdout]) > 0
    return bool(
        is_varied and table.labelled[table.holdout].all() and not tables.tells_the_sides_apart(table.target)
    )


def _chance_of(count: int, by_chance: float) -> float:
    """Chernoff's bound on a Poisson count, whose mean is what chance could give."""
    mean = by_chance + LEAST_CHANCE
    return math.exp(count - mean + count * math.log(mean / count)) if count > mean else 1.0


def _is_in(hashes: Any, others: Any) -> Bools:
    return np.asarray(pd.Index(hashes).isin(others))
