"""What each raw column may hold, found by changing it in one real row and watching the matrix."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import compress, zip_longest
from typing import Any

import numpy as np

from audit.arrays import Floats
from audit.io.rows import Names
from audit.models.pipeline.black_box import Pipeline
from audit.models.pipeline.columns import LARGEST, UNSEEN, RawColumn, RawColumns, Terms
from audit.models.pipeline.constants import Constants

MOST_VALUES, MOST_NUMBERS = 2_000, 30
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
# By value, for those that a column took: the hash of the matrix, and its number of unusable cells.
Outcomes = dict[Any, tuple[int, int]]
MISSING = None


@dataclass(eq=False)
class _Candidates:
    """The values to try in one column."""

    column: RawColumn
    seen: Names  # in the user's rows
    lists: list[frozenset[Any]]  # the pipeline's, which may be of this column's values
    unseen: object  # one that is in neither, or None if there is no making one up

    def first_trials(self) -> list[Names]:
        return [[MISSING] * (self.column.dtype != bool), [self.unseen] * (self.unseen is not None)]

    def later_trials(self, takes_unseen: bool, others: frozenset[Any]) -> list[Names]:
        """A column that refuses a new value would refuse most made-up ones too, at a call for each."""
        is_numeric = self.column.dtype.kind in "fiu"
        seen = self.seen[: MOST_NUMBERS if is_numeric else MOST_VALUES]
        runs: list[Names] = [[*run] if takes_unseen and is_numeric else [] for run in RUNS]
        return [seen, _alike(self.column, others) if takes_unseen else [], *runs, *map(list, self.lists)]


def discover(pipeline: Pipeline, frame: Any, whole: Collection[str], terms: Terms) -> RawColumns:
    """The pipeline must take every row of the frame. `whole` names integers that gaps have made floats."""
    constants = pipeline.outline().constants
    row = frame.iloc[[int(frame.isna().to_numpy().sum(axis=1).argmin())]]
    candidates = [_candidates(cells, whole, constants) for _, cells in frame.items()]
    bare, outcomes = RawColumns([one.column for one in candidates]), [Outcomes() for _ in candidates]
    try_values(pipeline, bare, row, _by_kind([one.first_trials() for one in candidates]), outcomes)

    more = terms.more_values - constants.everything().difference([""])
    is_open = [
        one.unseen is not None and one.unseen in found
        for one, found in zip(candidates, outcomes, strict=True)
    ]
    for one in compress(candidates, is_open):
        if not (one.lists or one.column.holds_numbers):
            # None of the user's names is known, perhaps for a space or a letter's case.
            one.lists = [
                frozenset(_alike(one.column, its)) for its in constants.lists if len(its) < MOST_VALUES
            ]
    trials = [
        one.later_trials(is_so, constants.singles | more)
        for one, is_so in zip(candidates, is_open, strict=True)
    ]
    try_values(pipeline, bare, row, _by_kind(trials), outcomes)

    columns = []
    for one, found, takes_unseen in zip(candidates, outcomes, is_open, strict=True):
        takes_missing = found.pop(MISSING, None) is not None
        column = _as_categories(one, found, constants, more)
        if one.column.dtype.kind in "fiu" and takes_unseen and not (column.known and column.is_list):
            column = _as_numbers(one, found)
        columns.append(_on_these_terms(replace(column, takes_missing=takes_missing), terms))
    return RawColumns(columns)


def _candidates(cells: Any, whole: Collection[str], constants: Constants) -> _Candidates:
    is_whole = cells.dtype.kind in "iu" or cells.name in whole
    column = RawColumn(str(cells.name), cells.dtype, _missing_in(cells), is_whole=is_whole)
    seen = cells.dropna().drop_duplicates()[:MOST_VALUES].tolist()
    lists = _lists_for(column, seen, constants)
    return _Candidates(column, seen, lists, _unseen(column, seen, lists))


def _by_kind(by_column: list[list[Names]]) -> list[Trial]:
    """Puts trials of one kind together, since they tend to be refused together."""
    return [(at, values) for kind in zip_longest(*by_column) for at, values in enumerate(kind) if values]


def try_values(
    pipeline: Pipeline, columns: RawColumns, row: Any, trials: list[Trial], outcomes: list[Outcomes]
) -> None:
    """Makes all the trials in one call, and halves them until it has those that are refused."""
    if not trials:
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
            try_values(pipeline, columns, row, half, outcomes)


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
    tried: _Candidates, found: Outcomes, constants: Constants, more: frozenset[Any]
) -> RawColumn:
    column, unseen = tried.column, tried.unseen
    told_apart = {value for value, outcome in found.items() if outcome != found.get(unseen)}
    known = told_apart.intersection(constants.singles.union(*tried.lists))
    # An encoder treats some of its own categories as it does new ones, such as the one that it drops.
    fits = {values: (len(values & known), -len(values)) for values in tried.lists if values & known}
    known = known.union(*(values & found.keys() for values in fits if fits[values] == max(fits.values())))
    is_list = told_apart <= known
    if column.holds_numbers and is_list:
        # The user's rows must not decide it, or those of `audit probes` would bring another.
        unseen = _unseen(column, [*known], [])
    values = [*([unseen] if len(told_apart) < len(found) else []), *sorted(known, key=str)]
    values += sorted((more & found.keys()) - {*values}, key=str)
    return replace(
        column,
        values=values or tried.seen[:1] or [column.missing],
        known=sorted(known, key=str),
        is_private=not values,
        is_list=is_list,
    )


def _as_numbers(tried: _Candidates, found: Outcomes) -> RawColumn:
    """Its range is the run of the grid, around the user's values, in which no cell of the matrix is lost."""
    fewest = min(n_unusable for _, n_unusable in found.values())
    usable = np.array(
        sorted(value for value, (_, n_unusable) in found.items() if n_unusable == fewest), float
    )
    walls, middle = np.setdiff1d(GRID, usable), np.median(np.array(tried.seen or [1], float))
    low, high = walls[walls < middle].max(initial=-np.inf), walls[walls > middle].min(initial=np.inf)
    inside: Floats = GRID[(low < GRID) & (high > GRID) & np.isin(GRID, usable)]
    return replace(
        tried.column, grid=usable[(inside[0] <= usable) & (usable <= inside[-1])] if len(inside) else usable
    )


def _on_these_terms(column: RawColumn, terms: Terms) -> RawColumn:
    if terms.integers is not None:
        column = replace(column, is_whole=column.name in terms.integers)
        column = replace(column, takes_missing=column.takes_missing and not column.is_whole)
    if not column.is_whole:
        return column
    low, high = (terms.integers or {}).get(column.name, (-LARGEST, LARGEST))
    whole = np.unique(np.ceil(column.grid).clip(low, min(high, math.floor(column.grid[-1])))) + 0.0
    return replace(column, grid=whole)
