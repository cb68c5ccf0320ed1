"""Why a fold's grids are not those of its fit rows. An explanation counts only if it rebuilds them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from audit.arrays import Floats, Ints
from audit.checks.survey.grids import GRID_HEAD, GridMaker, Match
from audit.checks.survey.leaked_rows import LeakEquation

MAX_CANDIDATES = 20_000
MAX_FRUITLESS_SEARCHES = 4
LARGEST_GRID_VALUE = 1e6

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
        """Takes, as `everyone`, each thing that "all rows" may have meant to the pipeline."""
        self._maker, self._everyone = maker, everyone
        self._searches_left = MAX_FRUITLESS_SEARCHES

    def explain(self, stored: dict[str, Floats], fit: Ints, scored: Ints) -> Explanation | None:
        """Explains one head's grids, or returns None if they are the grids of `fit`."""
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
        if any(np.abs(grid).max() > LARGEST_GRID_VALUE for grid in off.values()):
            return
        candidates = (np.setdiff1d(pool, fit) for pool in pools)
        for pool in {pool.tobytes(): pool for pool in candidates if len(pool) <= MAX_CANDIDATES}.values():
            equations = [LeakEquation(self._maker, name, grid, fit, pool) for name, grid in off.items()]
            if all(len(equation.rows) for equation in equations):
                yield np.concatenate([equation.best_single_row() for equation in equations])
                if thorough and self._searches_left > 0:
                    yield np.concatenate([equation.solve() for equation in equations])
