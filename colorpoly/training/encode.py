"""A fold's grids, and the totals that they give."""

from dataclasses import dataclass

import numpy as np

from colorpoly.buckets import Grids, build_grids, head_totals
from colorpoly.sessions.table import Floats, Ints
from colorpoly.training.data import TrainingData
from colorpoly.training.plan import Fold


@dataclass(frozen=True, eq=False)
class EncodedFold:
    fold: Fold
    grids: Grids
    inner: tuple["EncodedFold", ...]

    def training_matrix(self, data: TrainingData) -> Floats:
        """The `fit` rows' features, with each row's totals from the inner fold that scores it."""
        totals = np.empty((len(self.fold.fit), len(self.fold.head.totals)))
        for inner in self.inner:
            totals[np.searchsorted(self.fold.fit, inner.fold.scored)] = inner._scored_totals(data)
        return _with_features(data, self.fold.fit, totals)

    def scored_matrix(self, data: TrainingData) -> Floats:
        return _with_features(data, self.fold.scored, self._scored_totals(data))

    def _scored_totals(self, data: TrainingData) -> Floats:
        return head_totals(self.fold.head, data.smooth[data.lines(self.fold.scored)], self.grids)


def encode(data: TrainingData, fold: Fold) -> EncodedFold:
    grids = build_grids(fold.head, data.discrete[data.lines(fold.fit)], data.target(fold.head.name, fold.fit))
    return EncodedFold(fold, grids, tuple(encode(data, inner) for inner in fold.inner))


def _with_features(data: TrainingData, rows: Ints, totals: Floats) -> Floats:
    return np.hstack([data.features[data.lines(rows)], totals])
