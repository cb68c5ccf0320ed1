"""How well one column alone predicts the target, on other rows than it was fitted on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeRegressor

from audit.arrays import Floats, Ints
from audit.checks.leakage.data.tables import Tables
from audit.checks.leakage.labels import MOST_CLASSES
from audit.once import once

MOST_ROWS = 10_000
LEAVES = 32


@dataclass(frozen=True, eq=False)
class Sample:
    """Labelled rows in two halves. The `truth` is (rows, classes), or for amounts their ranks."""

    rows: Ints
    is_first: Any
    truth: Floats
    is_amount: bool

    def explained(self, predictions: Floats) -> float:
        """R2: the share of the target's variance."""
        return float(
            1 - ((self.truth - predictions) ** 2).sum() / ((self.truth - self.truth.mean(axis=0)) ** 2).sum()
        )

    def among(self, is_kept: Any) -> "Sample":
        return Sample(self.rows[is_kept], self.is_first[is_kept], self.truth[is_kept], self.is_amount)


@once
def sample_of(tables: Tables) -> Sample:
    """Of many rows, it takes those of a rare class before the others."""
    table, random = tables.table, np.random.default_rng(0)
    rows, codes = random.permutation(np.flatnonzero(table.labelled)), tables.codes(table.target)
    labels = table.frame[table.target]
    if is_amount := labels.dtype.kind in "fiu" and codes.max() > MOST_CLASSES:
        rows = rows[:MOST_ROWS]
        truth = labels.iloc[rows].rank().to_numpy(float)[:, None]
    else:
        place_in_class = pd.Series(codes[rows]).groupby(codes[rows]).cumcount().to_numpy()
        rows = rows[np.argsort(place_in_class, kind="stable")[:MOST_ROWS]]
        rows = rows[np.argsort(codes[rows], kind="stable")]
        commonest = np.argsort(-np.bincount(codes[rows]), kind="stable")[:MOST_CLASSES]
        truth = (codes[rows][:, None] == commonest).astype(float)
    return Sample(rows, np.arange(len(rows)) % 2 == 0, truth, is_amount)


def by_tree(sample: Sample, values: Floats) -> float:
    """R2 of a shallow tree on some numbers. A gap is a value of its own."""
    ranks = pd.Series(values).rank(method="dense").fillna(0).to_numpy()[:, None]
    predictions = np.empty_like(sample.truth)
    for fit in (sample.is_first, ~sample.is_first):
        tree = DecisionTreeRegressor(max_leaf_nodes=LEAVES, min_samples_leaf=max(2, int(fit.sum()) // 1_000))
        predictions[~fit] = (
            tree.fit(ranks[fit], sample.truth[fit]).predict(ranks[~fit]).reshape(-1, predictions.shape[1])
        )
    return sample.explained(predictions)


def by_name(sample: Sample, codes: Ints) -> float:
    """R2 of each name's mean. Names that only one half has count as one."""
    in_both = np.intersect1d(codes[sample.is_first], codes[~sample.is_first])
    codes = np.where(np.isin(codes, in_both), np.searchsorted(in_both, codes) + 1, 0)
    predictions = np.empty_like(sample.truth)
    for fit in (sample.is_first, ~sample.is_first):
        means = pd.DataFrame(sample.truth[fit]).groupby(codes[fit]).mean()
        predictions[~fit] = (
            means.reindex(codes[~fit]).fillna(pd.Series(sample.truth[fit].mean(axis=0))).to_numpy()
        )
    return sample.explained(predictions)
