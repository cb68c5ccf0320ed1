"""Permuting all labels many times, and correlating each cell with its own row's label.

Each row has each of its two labels in half of the permutations, in an order of its own. So a cell that does
not depend on that label is uncorrelated with it, however it depends on the others.
"""

from dataclasses import dataclass

import numpy as np

from audit.arrays import Floats, Ints
from audit.checks.leakage.encoder.trial import Trial
from audit.once import once

PERMUTATIONS = 44
# By chance, a leak-free cell does this less than once in a thousand million.
GIVES_ITS_LABEL_AWAY = 0.9
STANDARD_ERRORS = 6
THROUGH_A_MEAN = 1.5
# In rows' worth of variance. A leak-free encoder comes to about 1.
EXPLAINED_BY_CHANCE = 10


@dataclass(frozen=True, eq=False)
class Tracked:
    """One column's cells, as sums over the permutations of their moves from the base."""

    total: Floats
    squares: Floats
    with_label: Floats  # the sum with the higher label, less that with the lower
    by_permutation: Floats  # each permutation's own part of that, over all rows

    def variances(self) -> Floats:
        return (self.squares / PERMUTATIONS - (self.total / PERMUTATIONS) ** 2).clip(0)

    def correlations(self) -> Floats:
        spread = np.sqrt(self.variances()) * PERMUTATIONS
        varies = spread > 1e-6 * np.sqrt(self.squares * PERMUTATIONS)
        return np.asarray(np.divide(self.with_label, spread, out=np.zeros_like(spread), where=varies))

    def leaking_rows(self) -> Ints:
        return np.flatnonzero(np.abs(self.correlations()) > GIVES_ITS_LABEL_AWAY)

    def leaks_on_average(self) -> bool:
        """Whether cells follow their labels by clearly more than a mean over all rows could make them."""
        spread = np.sqrt(self.variances().sum())
        # The labels may explain much each time, but in no fixed direction, as with a mean by class.
        if np.median(self.by_permutation**2) > EXPLAINED_BY_CHANCE * spread**2 > 0:
            return True
        error = self.by_permutation.std(ddof=1) / np.sqrt(PERMUTATIONS)
        return bool(abs(self.by_permutation.mean()) > THROUGH_A_MEAN * spread + STANDARD_ERRORS * error)


@once
def shuffles(trial: Trial) -> dict[str, Tracked]:
    """The sums for each column that moves at all."""
    base, n_rows, tracked = trial.base(), len(trial.table.frame), dict[str, Tracked]()
    halves = np.tile(np.arange(PERMUTATIONS) % 2 == 0, (n_rows, 1))
    permutations = trial.random("deals").permuted(halves, axis=1).T
    for permutation, is_higher in enumerate(permutations):
        sign = np.where(is_higher, 1, -1) * trial.table.labelled
        for name, moved in trial.run(trial.labels.either(is_higher)).moves(base):
            if name not in tracked:
                tracked[name] = Tracked(
                    np.zeros(n_rows), np.zeros(n_rows), np.zeros(n_rows), np.zeros(PERMUTATIONS)
                )
            sums = tracked[name]
            sums.total[:] += moved
            sums.squares[:] += moved**2
            sums.with_label[:] += sign * moved
            sums.by_permutation[permutation] = sign @ moved
    for sums in tracked.values():
        # Moves are from the base, which is no cell's mean. That changes only how they scatter.
        sums.by_permutation[:] -= [
            np.where(is_higher, 1, -1) @ (sums.total * trial.table.labelled) / PERMUTATIONS
            for is_higher in permutations
        ]
    return tracked
