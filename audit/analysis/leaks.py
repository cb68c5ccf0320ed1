"""Why a fold's grids are not those of its fit rows. An explanation counts only if it rebuilds them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from audit.analysis.grids import GRID_HEAD, GridMaker, Match
from audit.forest import Floats, Ints

MAX_CANDIDATES = 20_000
MAX_FRUITLESS_SEARCHES = 4
ROUNDS = 6

LEAKED_ROWS = "rows leaked in"
ALL_ROWS = "all rows were used"
CENTRED_ON_ALL = "the target was centred on all rows"
CLASSES_SWAPPED = "classes swapped"
ROUNDING = "rounding"
UNEXPLAINED = "unexplained"


@dataclass(frozen=True)
class Explanation:
    cause: str
    rows: tuple[int, ...] = ()


class LeakFinder:
    def __init__(self, maker: GridMaker, everyone: list[Ints]) -> None:
        """`everyone` lists what "all rows" may have meant to the pipeline."""
        self._maker, self._everyone = maker, everyone
        self._searches_left = MAX_FRUITLESS_SEARCHES

    def explain(self, stored: dict[str, Floats], fit: Ints, scored: Ints) -> Explanation | None:
        """For the grids of one head. None if they are the grids of `fit`."""
        maker = self._maker
        match = maker.match(stored, fit)
        if match is Match.YES:
            return None

        def rebuilds(rows: Ints, centre: float | None = None, grids: dict[str, Floats] = stored) -> bool:
            return maker.match(grids, rows, centre) > match

        head = GRID_HEAD[next(iter(stored))]
        pools = [np.union1d(fit, scored), *self._everyone]
        if any(rebuilds(pool) for pool in pools):
            return Explanation(ALL_ROWS)
        if head == "gender":
            other = {"girly_grid": "masc_grid", "masc_grid": "girly_grid"}
            if rebuilds(fit, grids={other[name]: grid for name, grid in stored.items()}):
                return Explanation(CLASSES_SWAPPED)
        elif any(rebuilds(fit, float(np.nanmean(maker.targets[head][pool]))) for pool in pools):
            return Explanation(CENTRED_ON_ALL)
        for leaked in self._guesses(stored, fit, [scored, *self._everyone], thorough=match is Match.NO):
            if len(leaked) and rebuilds(np.concatenate([fit, leaked])):
                return Explanation(LEAKED_ROWS, tuple(sorted(leaked.tolist())))
        self._searches_left -= match is Match.NO
        return Explanation(ROUNDING if match is Match.ROUGHLY else UNEXPLAINED)

    def _guesses(
        self, stored: dict[str, Floats], fit: Ints, pools: list[Ints], thorough: bool
    ) -> Iterator[Ints]:
        off = {
            name: grid for name, grid in stored.items() if self._maker.match({name: grid}, fit) < Match.YES
        }
        candidates = [np.setdiff1d(pool, fit) for pool in pools]
        tried: list[Ints] = []
        for pool in candidates:
            if len(pool) > MAX_CANDIDATES or any(np.array_equal(pool, earlier) for earlier in tried):
                continue
            tried.append(pool)
            systems = [_System(self._maker, name, grid, fit, pool) for name, grid in off.items()]
            if not all(len(system.rows) and np.abs(system.stored).max() < 1e6 for system in systems):
                continue
            yield np.concatenate([system.best_single_row() for system in systems])
            if thorough and self._searches_left > 0:
                yield np.concatenate([system.solve() for system in systems])


class _System:
    """n (G - g) = sum of x_i times row i's effect, where x_i is 1 for a leaked row and 0 for the rest."""

    def __init__(self, maker: GridMaker, name: str, stored: Floats, fit: Ints, pool: Ints) -> None:
        self._maker, self._name, self._fit, self.stored = maker, name, fit, stored
        counts = maker.counts_in(name)
        self.rows, counted = pool[counts[pool]], fit[counts[fit]]
        honest = maker.recompute(name, fit)
        self._n, self._excess = honest.n_terms, honest.n_terms * (stored - honest.grid)
        self._deltas = maker.deltas[self.rows].toarray()
        self._centred = None
        if GRID_HEAD[name] != "gender" and len(counted):
            target = maker.targets[GRID_HEAD[name]]
            self._centred = target[self.rows] - target[counted].mean()
            self._deltas -= maker.deltas[counted].mean(axis=0)

    def _effects(self, shift: float | Floats) -> Floats:
        """(candidates, 512). Leaked rows move the target's mean, by `shift`."""
        factors = 1.0 if self._centred is None else (self._centred - shift)[:, None]
        return np.asarray(factors * self._deltas - self.stored)

    def best_single_row(self) -> Ints:
        shift = 0.0 if self._centred is None else self._centred / (self._n + 1)
        return self.rows[[np.linalg.norm(self._effects(shift) - self._excess, axis=1).argmin()]]

    def solve(self) -> Ints:
        from scipy.optimize import nnls  # slow to import, and only a leak needs it

        shift, leaked = 0.0, self.rows[:0]
        for _ in range(ROUNDS):
            try:
                amounts, _ = nnls(self._effects(shift).T, self._excess, maxiter=5_000)
            except RuntimeError:
                break
            leaked = self.rows[amounts > 0.5]
            rebuilt = self._maker.match({self._name: self.stored}, np.concatenate([self._fit, leaked]))
            if self._centred is None or rebuilt is Match.YES:
                break
            likely = amounts.clip(0, 1) * (amounts > 0.3)
            shift, before = float(likely @ self._centred / (self._n + likely.sum())), shift
            if shift == before:
                break
        return leaked
