"""What each raw column may hold, found by changing it in one real row and watching the matrix."""

import math
from collections.abc import Collection, Hashable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from audit.arrays import Floats
from audit.io.rows import Names
from audit.models.pipeline.black_box import Pipeline
from audit.models.pipeline.columns import LARGEST, UNSEEN, RawColumn, RawColumns, Terms
from audit.models.pipeline.constants import Constants

MOST_VALUES = 2_000
# A pipeline may refuse some of these runs of numbers, and take the others.
MAGNITUDES = [
    [1e-30, 1e-12, 1e-6],
    [1e-4, 1e-3, 0.01, 0.03, 0.1, 0.25, 0.5, 0.75],
    [*range(1, 13), 1.5, 2.5, 16, 24, 32, 50, 75, 100],
    [150, 250, 500, 1e3, 3e3, 1e4, 1e5, 1e6],
    [1e7, 1e9, 1e12, LARGEST],
]
RUNS = [[0.0], *([sign * float(size) for size in run] for sign in (1, -1) for run in MAGNITUDES)]
GRID = np.sort(np.concatenate(RUNS))

Trial = tuple[int, Names]
# By column and value, for those that were taken: the hash of the matrix, and its number of unusable cells.
Outcomes = list[dict[Hashable, tuple[int, int]]]
MISSING = None


def fullest_row(frame: Any) -> Any:
    return frame.iloc[[int(frame.isna().to_numpy().sum(axis=1).argmin())]]


def discover(pipeline: Pipeline, frame: Any, whole: Collection[str], terms: Terms) -> RawColumns:
    """The pipeline must take every row of the frame. `whole` names integers that gaps have made floats."""
    constants, row = pipeline.outline().constants, fullest_row(frame)
    cells = [frame.iloc[:, at] for at in range(frame.shape[1])]
    bare = RawColumns([RawColumn(str(one.name), one.dtype, _missing_in(one)) for one in cells])
    seen = [one.dropna().drop_duplicates()[:MOST_VALUES].tolist() for one in cells]
    lists = [_lists_for(column, values, constants) for column, values in zip(bare.columns, seen, strict=True)]
    unseen = [_unseen(*each) for each in zip(bare.columns, seen, lists, strict=True)]
    outcomes: Outcomes = [{} for _ in cells]

    # Trials of one kind stand together, since they tend to be refused together.
    first: list[Trial] = [(at, [MISSING]) for at, one in enumerate(cells) if one.dtype != bool]
    first += [(at, [value]) for at, value in enumerate(unseen) if value is not None]
    _try(pipeline, bare, row, first, outcomes)
    is_open = [value is not None and value in found for value, found in zip(unseen, outcomes, strict=True)]
    more = terms.more_values - constants.everything().difference([""])
    second: list[Trial] = [
        (at, values[: MOST_VALUES if one.dtype.kind not in "fiu" else 100])
        for at, (values, one) in enumerate(zip(seen, cells, strict=True))
    ]
    second += [(at, [*values]) for at, its in enumerate(lists) for values in its]
    for at in np.flatnonzero(is_open).tolist():
        column = bare.columns[at]
        second += [(at, _alike(column, {*constants.singles, *more}))]
        if not (lists[at] or column.holds_numbers):
            # None of the user's names is known, perhaps for a space or a letter's case.
            lists[at] = [frozenset(_alike(column, one)) for one in constants.lists if len(one) < MOST_VALUES]
            second += [(at, [*values]) for values in lists[at]]
    second += [
        (at, [*run])
        for run in RUNS
        for at, one in enumerate(cells)
        if is_open[at] and one.dtype.kind in "fiu"
    ]
    _try(pipeline, bare, row, second, outcomes)

    columns = []
    for at, column in enumerate(bare.columns):
        is_whole = column.dtype.kind in "iu" or column.name in whole
        column = replace(column, takes_missing=MISSING in outcomes[at], is_whole=is_whole)
        found = {value: outcome for value, outcome in outcomes[at].items() if value is not MISSING}
        listed = _as_categories(column, found, lists[at], unseen[at], constants, more, seen[at])
        is_numeric = column.dtype.kind in "fiu" and is_open[at] and not (listed.known and listed.is_list)
        column = _as_numbers(column, found, cells[at]) if is_numeric else listed
        columns.append(_on_these_terms(column, terms))
    return RawColumns(columns)


def _try(pipeline: Pipeline, columns: RawColumns, row: Any, trials: list[Trial], outcomes: Outcomes) -> None:
    """Makes all the trials in one call, and halves them until it has those that are refused."""
    if not (trials := [trial for trial in trials if trial[1]]):
        return
    changes = [
        (at, [columns.columns[at].missing] if values == [MISSING] else values) for at, values in trials
    ]
    if digest := pipeline.digest(columns.varied(row, changes)):
        results = zip(digest.hashes.tolist(), digest.n_unusable.tolist(), strict=True)
        for at, values in trials:
            outcomes[at].update(zip(values, results, strict=False))
    elif len(trials) > 1:
        for half in (trials[: len(trials) // 2], trials[len(trials) // 2 :]):
            _try(pipeline, columns, row, half, outcomes)


def _missing_in(cells: Any) -> object:
    """An encoder tells None from NaN, so a gap is written as the user's rows have it."""
    gaps = cells[cells.isna()]
    return gaps.iloc[0] if len(gaps) and cells.dtype == object else math.nan


def _alike(column: RawColumn, values: Iterable[object]) -> Names:
    """Those of the values that are of the column's own sort, numbers or text."""
    if column.dtype.kind not in "fiuO":
        return []
    return sorted((value for value in values if isinstance(value, str) != column.holds_numbers), key=str)


def _lists_for(column: RawColumn, seen: Names, constants: Constants) -> list[frozenset[Any]]:
    """The pipeline's lists that may be of this column's values, since they share one with it."""
    if column.dtype.kind == "b":
        return [frozenset([False, True])]
    lists = [values for values in constants.lists if not values.isdisjoint(seen)]
    return [frozenset(_alike(column, values)) or values for values in lists]


def _unseen(column: RawColumn, seen: Names, lists: list[frozenset[Any]]) -> object:
    if column.dtype.kind not in "fiuO":
        return None
    if not column.holds_numbers:
        return UNSEEN
    finite = [
        value for value in {*seen}.union(*lists) if isinstance(value, int | float) and abs(value) < LARGEST
    ]
    return math.floor(max(finite, default=0)) + 1


def _as_categories(
    column: RawColumn,
    found: dict[Any, tuple[int, int]],
    lists: list[frozenset[Any]],
    unseen: object,
    constants: Constants,
    more: frozenset[Any],
    seen: Names,
) -> RawColumn:
    told_apart = {value for value, outcome in found.items() if outcome != found.get(unseen)}
    held = told_apart.intersection(constants.singles.union(*lists))
    # An encoder may treat some of its own categories as it does new ones, such as the one that it drops.
    most = max((len(values & held) for values in lists), default=0)
    known = held.union(*(values & found.keys() for values in lists if len(values & held) == most > 0))
    is_list = told_apart <= known
    if column.holds_numbers and unseen in found:
        # The user's rows must not decide it, or the rows of `audit probes` would have another.
        unseen = math.floor(max(known, default=0)) + 1 if is_list else unseen
    values = [*([unseen] if len(told_apart) < len(found) else []), *sorted(known, key=str)]
    values += sorted((more & found.keys()) - {*values}, key=str)
    return replace(
        column,
        values=values or seen[:1] or [column.missing],
        known=sorted(known, key=str),
        is_private=not values,
        is_list=is_list,
    )


def _as_numbers(column: RawColumn, found: dict[Any, tuple[int, int]], cells: Any) -> RawColumn:
    """Its range is the run of the grid, around the user's values, in which no cell of the matrix is lost."""
    fewest = min(n_unusable for _, n_unusable in found.values())
    usable = np.array(
        sorted(value for value, (_, n_unusable) in found.items() if n_unusable == fewest), float
    )
    walls, middle = (
        np.setdiff1d(GRID, usable),
        np.nan_to_num(np.median(cells.dropna()) if cells.notna().any() else 0),
    )
    low, high = walls[walls < middle].max(initial=-np.inf), walls[walls > middle].min(initial=np.inf)
    inside: Floats = GRID[(low < GRID) & (high > GRID) & np.isin(GRID, usable)]
    grid = usable[(inside[0] <= usable) & (usable <= inside[-1])] if len(inside) else usable
    return replace(column, grid=grid)


def _on_these_terms(column: RawColumn, terms: Terms) -> RawColumn:
    if terms.integers is not None:
        column = replace(column, is_whole=column.name in terms.integers)
        column = replace(column, takes_missing=column.takes_missing and not column.is_whole)
    if not column.is_whole:
        return column
    low, high = (terms.integers or {}).get(column.name, (-LARGEST, LARGEST))
    whole = np.unique(np.ceil(column.grid).clip(low, min(high, math.floor(column.grid[-1])))) + 0.0
    return replace(column, grid=whole)
