"""Which rows, added to fit, would give a stored grid. These are guesses until the grid is rebuilt from them.

With G stored, g the grid of the n fit rows, and x_i 1 for a leaked row and 0 for the rest:

    class grid:   n (G - g) = sum x_i (d_i - G)
    age or mood:  n (G - g) = sum x_i ((y_i - mean - s)(d_i - mean delta) - G)

where s is how far the leaked rows move the target's mean.
"""

import numpy as np

from audit.arrays import Floats, Ints
from audit.checks.survey.grids import GRID_HEAD, GridMaker, Match

PENALTIES = 0.6 ** np.arange(1, 31)
STEPS = 60


class LeakEquation:
    def __init__(self, maker: GridMaker, name: str, stored: Floats, fit: Ints, pool: Ints) -> None:
        self._maker, self._name, self._fit, self._stored = maker, name, fit, stored
        counts = maker.counts_in(name)
        self.rows, counted = pool[counts[pool]], fit[counts[fit]]
        leak_free = maker.recompute(name, fit)
        self._n, self._excess = leak_free.n_terms, leak_free.n_terms * (stored - leak_free.grid)
        self._deltas = maker.deltas[self.rows].toarray()  # (candidates, 512)
        self._centred, self._effects = np.zeros(len(self.rows)), self._deltas - stored
        if GRID_HEAD[name] != "gender" and len(counted):
            target = maker.targets[GRID_HEAD[name]]
            self._centred = target[self.rows] - target[counted].mean()
            self._deltas -= maker.deltas[counted].mean(axis=0)
            self._effects = self._centred[:, None] * self._deltas - stored

    def best_single_row(self) -> Ints:
        alone = self._effects - self._centred[:, None] / (self._n + 1) * self._deltas
        return self.rows[[np.linalg.norm(alone - self._excess, axis=1).argmin()]]

    def solve(self) -> Ints:
        """Finds the rows by least squares within 0 <= x <= 1. A shrinking L1 penalty favours few rows."""
        sizes = np.linalg.norm(self._effects, axis=1) + 1e-12
        directions = self._effects / sizes[:, None]
        # Whitened, every direction converges at the same pace and a step of 1 is safe.
        variances, axes = np.linalg.eigh(directions.T @ directions)
        kept = variances > 1e-9 * variances[-1]
        whiten = axes[:, kept] / np.sqrt(variances[kept])
        basis = directions @ whiten
        largest = np.abs(basis @ (self._excess @ whiten)).max()
        amounts, leaked = np.zeros(len(sizes)), self.rows[:0]
        for penalty in largest * PENALTIES:
            x = amounts / sizes
            # A row near the mean has little effect, so its x settles last; it hardly moves the mean.
            shift = x @ self._centred / (self._n + x.sum())
            wanted = (self._excess + shift * (x @ self._deltas)) @ whiten
            ahead = amounts
            for step in range(STEPS):
                nearer = np.clip(ahead - basis @ (ahead @ basis - wanted) - penalty, 0, sizes)
                ahead, amounts = nearer + step / (step + 3) * (nearer - amounts), nearer
            leaked = self.rows[amounts > sizes / 2]
            if self._maker.match({self._name: self._stored}, np.append(self._fit, leaked)) is Match.YES:
                break
        return leaked
