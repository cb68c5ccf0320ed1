"""The rows whose features seem to follow their own label, which single changes of label then test.

Each row has each of its two labels in half of the runs, in an order of its own. So a cell that does not
depend on that label is uncorrelated with it, however it depends on the others.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from audit.arrays import Floats
from audit.checks.leakage.encoder.trial import Trial
from audit.checks.leakage.perturbation import Perturbation
from audit.once import once

RUNS = 24


@dataclass(frozen=True, eq=False)
class Suspects:
    """For each cell of one column: its correlation with its own label, and its share of all the movement."""

    correlations: Floats
    unrest: Floats


@once
def suspects(trial: Trial) -> dict[str, Suspects]:
    """For each column that moves with any label."""
    base, n_rows = trial.base(), len(trial.table.frame)
    is_higher = trial.random("suspects").permuted(np.tile(np.arange(RUNS)[:, None] % 2 == 0, n_rows), axis=0)
    sums: dict[str, Floats] = defaultdict(lambda: np.zeros((3, n_rows)))
    for higher in is_higher:
        for name, moved in trial.run(Perturbation(trial.labels.either(higher))).moves(base):
            sums[name] += moved, moved**2, np.where(higher, moved, -moved)
    found = {}
    for name, (total, squares, with_label) in sums.items():
        spread = np.sqrt((RUNS * squares - total**2).clip(0))
        is_steady = spread <= 1e-6 * np.abs(total)
        correlations = np.where(
            is_steady | ~trial.table.labelled, 0, with_label / np.where(is_steady, 1, spread)
        )
        found[name] = Suspects(correlations, spread / (spread.sum() or 1))
    return found
