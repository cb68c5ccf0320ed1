"""Subgroup discovery: the rows in which some number is high, as plain conditions on one or two columns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np

from audit.arrays import Bools, Floats, Ints
from audit.checks.compare.cells import FEWEST_ROWS, Cells, name_codes, round_values, written

# How often chance may bring about a subgroup, among all that are searched.
FALSE_ALARMS = 0.05
FOR_ONE_TEST = 3  # standard errors
MOST_SUBGROUPS, BEAM = 3, 6
# A second condition must beat the first alone by this factor.
WORTH_A_CONDITION = 1.1


@dataclass(frozen=True, eq=False)
class Binned:
    """One column: each row's bin, and the conditions on it, each with the bins in which it holds."""

    bins: Ints
    conditions: list[str]
    holds: Floats  # (conditions, bins)


@dataclass(frozen=True, eq=False)
class Subgroup:
    """`score` is how far its mean lies above the others', in standard errors at a spread of 1."""

    conditions: dict[str, Bools]  # each with the rows in which it holds
    score: float

    @cached_property
    def rows(self) -> Bools:
        return np.asarray(np.logical_and.reduce([*self.conditions.values()]))


def binned(cells: Cells) -> list[Binned]:
    columns = (
        _of_names(key, its) if its.dtype == object else _of_numbers(key, its) for key, its in cells.items()
    )
    return [column for column in columns if column.conditions]


def subgroups(
    columns: list[Binned], values: Floats, among: Bools, is_large: Callable[[Bools, Bools], bool]
) -> Iterator[Subgroup]:
    """Yields the subgroups in which the values are higher than elsewhere, beyond chance, the clearest first.

    Each is found among the rows that those before it leave. `is_large` takes its rows and the others.
    """
    if not columns:
        return
    n_conditions = sum(len(column.conditions) for column in columns)
    for_the_search = -NormalDist().inv_cdf(FALSE_ALARMS / (n_conditions * (n_conditions + 1) / 2))
    left = among.copy()

    def stands_out(rows: Bools, others: Bools, needed: float) -> bool:
        rows, others = rows & left, others & left
        are_enough = min(rows.sum(), others.sum()) >= FEWEST_ROWS
        return (
            are_enough and _standard_errors(values[rows], values[others]) > needed and is_large(rows, others)
        )

    for _ in range(MOST_SUBGROUPS):
        candidates = _candidates(columns, values, left) if left.sum() >= 2 * FEWEST_ROWS else ()
        if not (found := [one for one in candidates if stands_out(one.rows, ~one.rows, for_the_search)]):
            return
        best = max(found, key=lambda one: one.score / WORTH_A_CONDITION ** len(one.conditions))
        # A condition that only picks out the worst part would hide the other rows that are affected.
        wider = [
            name
            for name, rows in best.conditions.items()
            if stands_out(rows & ~best.rows, ~rows, FOR_ONE_TEST)
        ]
        best = Subgroup({wider[0]: best.conditions[wider[0]]}, best.score) if wider else best
        yield best
        left &= ~best.rows


def _candidates(columns: list[Binned], values: Floats, left: Bools) -> Iterator[Subgroup]:
    centred, total = values - values[left].mean(), int(left.sum())

    def best_within(rows: Bools, most: int) -> list[Subgroup]:
        """The best condition on each of a few columns, for these rows alone."""
        places = np.flatnonzero(rows & left)
        its, bests = centred[places], []
        for column in columns:
            bins, n_bins = column.bins[places], column.holds.shape[1]
            sizes, sums = (column.holds @ np.bincount(bins, weights, n_bins) for weights in (None, its))
            is_fit = (sizes >= FEWEST_ROWS) & (sizes <= min(total - FEWEST_ROWS, len(places) - 1))
            scores = np.where(is_fit, sums / np.sqrt(np.maximum(sizes * (1 - sizes / total), 1)), 0)
            bests.append((float(scores.max()), column, int(scores.argmax())))
        return [
            Subgroup({column.conditions[at]: column.holds[at].astype(bool)[column.bins]}, score)
            for score, column, at in sorted(bests, key=lambda best: -best[0])[:most]
            if score > 0
        ]

    for first in best_within(left, BEAM):
        yield first
        for second in best_within(first.rows, 1):
            # The first was the best by itself, and another may go better with the second.
            for again in best_within(second.rows, 1):
                yield Subgroup(again.conditions | second.conditions, again.score)


def _standard_errors(inside: Floats, outside: Floats) -> float:
    """Welch's statistic. A few rows may seem steadier than they are, so the larger variance counts."""
    variance = max(inside.var(ddof=1), outside.var(ddof=1)) / len(inside) + outside.var(ddof=1) / len(outside)
    return float((inside.mean() - outside.mean()) / np.sqrt(variance + np.finfo(float).tiny))


def _of_numbers(key: str, values: Floats) -> Binned:
    cuts, is_missing = round_values(values)[:-1], np.isnan(values)
    bins, numbers = (
        np.where(is_missing, len(cuts) + 1, np.searchsorted(cuts, values)),
        np.arange(len(cuts) + 2),
    )
    at_most, is_gap = numbers <= np.arange(len(cuts))[:, None], numbers[None] == len(cuts) + 1
    conditions = [f"{key} {sign} {written(cut)}" for sign in ("<=", ">") for cut in cuts.tolist()]
    holds = [at_most, ~at_most & ~is_gap]
    if is_missing.any():
        conditions, holds = [*conditions, f"{key} is missing"], [*holds, is_gap]
    return Binned(bins.astype(np.uint8), conditions, np.vstack(holds).astype(float))


def _of_names(key: str, names: Any) -> Binned:
    codes, common = name_codes(names)
    conditions = [f"{key} is missing" if name is None else f"{key} = {written(name)}" for name in common]
    return Binned((codes + 1).astype(np.uint8), conditions, np.eye(len(common) + 1)[1:])
