"""Recomputing a grid from rows, and judging whether a stored grid is that grid."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from audit.arrays import Bools, Floats, Ints
from audit.checks.leakage.folds import Fold
from audit.checks.survey import under_test
from audit.checks.survey.buckets import EVENT_VALUES, UNITS, event_cubes

HEAD_GRIDS = {"gender": ("girly_grid", "masc_grid"), "age": ("age_grid",), "mood": ("mood_grid",)}
GRID_HEAD = {grid: head for head, grids in HEAD_GRIDS.items() for grid in grids}
FLOAT32 = 2.0**-24
# A residual below this share of a typical row's effect cannot be a row.
NEGLIGIBLE = 0.02


def known_grids(fold: Fold) -> dict[str, Floats]:
    return {name: grid for name, grid in fold.grids.items() if name in GRID_HEAD and len(grid) == 512}


class Match(IntEnum):
    NO = 0
    ROUGHLY = 1
    YES = 2


@dataclass(frozen=True, eq=False)
class Recomputed:
    grid: Floats
    n_terms: int
    rounding_limit: float
    row_effect: float

    def match(self, stored: Floats) -> Match:
        with np.errstate(over="ignore", invalid="ignore"):
            residual = stored - self.grid
            size = np.linalg.norm(residual)
            # A leaked row whose target is at the mean adds no term, but still shrinks the grid by 1/n.
            shrunk = abs(self.n_terms * (residual @ self.grid)) > 0.5 * (self.grid @ self.grid) + 1e-24
        if shrunk or not size <= max(self.rounding_limit, NEGLIGIBLE * self.row_effect):
            return Match.NO
        return Match.YES if size <= self.rounding_limit else Match.ROUGHLY


class GridMaker:
    """Builds grids from the sessions. Rows are positions in their file."""

    def __init__(self, sessions: "under_test.Sessions") -> None:
        from scipy import sparse  # slow to import, and most runs have no sessions

        self.scorable = sessions.scorable
        self.targets = {"gender": sessions.gender, "age": sessions.age, "mood": sessions.mood}
        rows = np.flatnonzero(self.scorable)
        cubes = event_cubes(sessions.take(rows))
        starts = 69 * np.concatenate([[0], np.cumsum(self.scorable)])
        units = sparse.csr_array(
            (np.tile(EVENT_VALUES, len(rows)), cubes.ravel().astype(np.int32), starts.astype(np.int32)),
            (len(sessions), 512),
        )
        units.sum_duplicates()
        self.deltas = units / UNITS
        self._sizes = abs(self.deltas)
        self._squares = self.deltas.power(2).sum(axis=1)

    def counts_in(self, name: str) -> Bools:
        """Which rows of the file could add a term to this grid."""
        target = self.targets[GRID_HEAD[name]]
        labelled = target == (name == "girly_grid") if GRID_HEAD[name] == "gender" else ~np.isnan(target)
        return np.asarray(self.scorable & labelled)

    def recompute(self, name: str, rows: Ints, centre: float | None = None) -> Recomputed:
        rows = rows[self.counts_in(name)[rows]]
        n, factors = max(len(rows), 1), np.ones(len(rows))
        if GRID_HEAD[name] != "gender" and len(rows):
            target = self.targets[GRID_HEAD[name]][rows]
            factors = target - (target.mean() if centre is None else centre)
        weights = np.bincount(rows, factors, minlength=len(self.scorable)) / n
        grid = weights @ self.deltas
        # What summing in float32, in any order, can do.
        limit = FLOAT32 * (
            16 * np.linalg.norm(np.abs(weights) @ self._sizes) + 2 * n**0.5 * np.linalg.norm(grid)
        )
        return Recomputed(grid, n, float(limit) + 1e-14, float(np.sqrt(weights**2 @ self._squares / n)))

    def match(self, stored: dict[str, Floats], rows: Ints, centre: float | None = None) -> Match:
        return min(self.recompute(name, rows, centre).match(grid) for name, grid in stored.items())
