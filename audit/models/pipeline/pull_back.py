"""Trees that read a matrix, as trees that read the raw columns that the matrix is made from.

The preprocessing is a black box. Each column of its matrix must follow one raw column: a list of categories,
or a number that it keeps in order. That is tried on a grid and on the user's rows, and so is not proved.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from audit.arrays import Bools, Floats, Ints
from audit.errors import Unsupported
from audit.io.rows import Rows
from audit.models.pipeline.columns import RawColumn, RawColumns
from audit.models.pipeline.turning_points import turning_points
from audit.trees import evaluate
from audit.trees.forest import Forest, Kind
from audit.wording import some

# From a table of raw rows to some columns of its matrix.
Preprocess = Callable[[Any, Ints], Floats]

# What a few steps of float32 arithmetic can do to a number, as a share of it.
ROUNDING = 16 * 2.0**-24
NO_COLUMN = -1


@dataclass(frozen=True, eq=False)
class PulledBack:
    """The nodes keep their numbers. In float32, a node's cut might be anywhere from `lowest` to `highest`."""

    forest: Forest
    lowest: Floats
    highest: Floats
    owners: dict[int, int]  # the raw column behind each column of the matrix, or NO_COLUMN


def pull_back(trees: Forest, preprocess: Preprocess, columns: RawColumns, sample: Rows) -> PulledBack:
    """Raises `Unsupported` if it cannot be done. `sample` has the user's rows."""
    if trees.linear:
        raise Unsupported("has linear leaves")
    used = np.unique(trees.feature[trees.is_split])
    base = columns.domain().confine(sample.numbers[[np.isnan(sample.numbers).sum(axis=1).argmin()]])
    responses, owners = _responses(preprocess, columns, base, used)
    for feature, cells in zip(used.tolist(), preprocess(sample.typed, used).T, strict=True):
        _require_to_follow(columns, owners[feature], responses[feature], sample.numbers, cells)

    splits = np.flatnonzero(trees.is_split)
    splits = splits[np.argsort(trees.feature[splits], kind="stable")]
    nodes = dict(
        zip(used.tolist(), np.split(splits, np.searchsorted(trees.feature[splits], used[1:])), strict=False)
    )
    numeric = [
        one for one, owner in owners.items() if owner != NO_COLUMN and columns.columns[owner].values is None
    ]
    # Where the matrix has 0 and 1 shows the size of the numbers that it is worked out from.
    thresholds = {one: np.unique(np.append(trees.cut[nodes[one]], [0, 1])) for one in numeric}
    grids = {one: columns.columns[owners[one]].grid for one in numeric}
    turns = turning_points(
        {
            one: (owners[one], grids[one], responses[one][: len(grids[one])], thresholds[one])
            for one in numeric
        },
        lambda rows, wanted: preprocess(columns.frame(rows), wanted),
        base,
    )

    raw = _RawSplits(trees)
    for feature, owner in owners.items():
        here, response = nodes[feature], responses[feature]
        if owner == NO_COLUMN:
            raw.set_constant(here, response[0])
        elif feature in turns:
            raw.set_numeric(
                here, owner, columns.columns[owner], response, thresholds[feature], turns[feature]
            )
        else:
            raw.set_categories(here, owner, columns.columns[owner], response)
    return PulledBack(raw.forest(columns), raw.lowest, raw.highest, owners)


def _responses(
    preprocess: Preprocess, columns: RawColumns, base: Floats, used: Ints
) -> tuple[dict[int, Floats], dict[int, int]]:
    """For each used column of the matrix: its cell at each trial value of its raw column, and that column."""
    values = [column.trial_values() for column in columns.columns]
    ends = np.cumsum([1, *map(len, values)])
    rows = base.repeat(ends[-1], axis=0)
    for at, its in enumerate(values):
        rows[ends[at] : ends[at + 1], at] = its
    matrix = preprocess(columns.frame(rows), used)
    moves = np.logical_or.reduceat(~_same(matrix, matrix[:1]), ends[:-1])  # (raw columns, used)
    responses, owners = {}, {}
    for place, feature in enumerate(used.tolist()):
        movers = np.flatnonzero(moves[:, place]).tolist()
        if len(movers) > 1:
            raise Unsupported(f"makes one column from several: {some(columns.names[at] for at in movers)}")
        owner = owners[feature] = movers[0] if movers else NO_COLUMN
        responses[feature] = matrix[slice(ends[owner], ends[owner + 1]) if movers else slice(1), place]
    return responses, owners


def _require_to_follow(
    columns: RawColumns, owner: int, response: Floats, rows: Floats, cells: Floats
) -> None:
    """Holds one column of the matrix, on the user's rows, to what the trials showed of it."""
    if owner == NO_COLUMN:
        if not _same(cells, response).all():
            raise Unsupported("makes a column from free text, or from several columns")
        return
    column, values = columns.columns[owner], rows[:, owner]
    is_missing = np.isnan(values)
    follows = _same(cells[is_missing], response[-1:]).all()
    values, cells = values[~is_missing], cells[~is_missing]
    if column.values is not None:
        follows &= _same(cells, response[values.astype(int)]).all()
    else:
        if ((values < column.grid[0]) | (values > column.grid[-1])).any():
            raise Unsupported(f"takes values under {column.name} that lie beyond those that the gate tries")
        values, cells = np.append(column.grid, values), np.append(response[: len(column.grid)], cells)
        # A sparse matrix leaves zero out.
        cells = np.where((values == 0) & np.isnan(cells), 0, cells)[np.argsort(values, kind="stable")]
        with np.errstate(invalid="ignore"):
            steps = np.where(_same(cells[1:], cells[:-1]), 0, np.diff(cells))
        follows &= (steps >= 0).all() or (steps <= 0).all()
    if not follows:
        raise Unsupported(
            f"does not treat {column.name} as a list of categories, or as numbers that keep their order"
        )


def _same(first: Floats, second: Floats) -> Bools:
    """Vector instructions may round a function's last bit by the row's place in the batch."""
    return np.isclose(first, second, rtol=2.0**-22, atol=0, equal_nan=True)


class _RawSplits:
    """The splits over raw columns, as they are filled in.

    Two right forests must come out alike. So the least number goes left, and so do all if they go one way;
    the first category goes right; and a gap that is no input goes with the greatest number or first category.
    """

    def __init__(self, trees: Forest) -> None:
        self._trees, size = trees, len(trees.feature)
        self._feature, self._cut = trees.feature.copy(), np.where(trees.is_split, np.inf, trees.value)
        self._is_swapped, self._nan_left = np.zeros(size, bool), np.zeros(size, bool)
        self._zero_is_missing = np.zeros(size, bool)
        self._sets: dict[int, tuple[int, ...]] = {}
        self._by_default: dict[int, bool] = {}
        self.lowest, self.highest = np.full(size, np.inf), np.full(size, np.inf)

    def set_constant(self, nodes: Ints, cell: float) -> None:
        self._feature[nodes], self._nan_left[nodes] = 0, True
        self._is_swapped[nodes] = ~self._left(nodes, cell)

    def set_categories(self, nodes: Ints, owner: int, column: RawColumn, response: Floats) -> None:
        self._feature[nodes], self._cut[nodes] = owner, 0
        cells, places = np.unique(response, return_inverse=True)
        sides = evaluate.goes_left(self._trees, nodes.repeat(len(cells)), np.tile(cells, len(nodes)))
        ways, way_of_node = np.unique(sides.reshape(len(nodes), -1), axis=0, return_inverse=True)
        self._is_swapped[nodes] = ways[way_of_node, places[0]]
        left = ways[:, places] != ways[:, places[:1]]  # (ways, trial values)
        sets = [tuple(np.flatnonzero(one[: len(column.values or ())]).tolist()) for one in left]
        self._sets.update(zip(nodes.tolist(), (sets[way] for way in way_of_node.tolist()), strict=True))
        self._nan_left[nodes] = left[way_of_node, -1] & column.takes_missing
        self._note_gaps(nodes, owner, column, response)

    def set_numeric(
        self, nodes: Ints, owner: int, column: RawColumn, response: Floats, thresholds: Floats, turns: Floats
    ) -> None:
        trees, on_grid = self._trees, response[: len(column.grid)]
        if not trees.is_numeric[nodes].all() or trees.zero_is_missing[nodes].any():
            raise Unsupported(f"has trees that read {column.name} as categories, or its zero as missing")
        cuts = turns[np.searchsorted(thresholds, trees.cut[nodes])]
        self._feature[nodes], self._is_swapped[nodes] = owner, np.nan_to_num(on_grid[0]) > trees.cut[nodes]

        at_zero, at_one = np.abs(turns[np.searchsorted(thresholds, [0, 1])])
        is_unchanged = _same(np.nan_to_num(on_grid), column.grid).all()
        size = 0 if is_unchanged else np.nan_to_num(at_zero, posinf=0) + min(1, at_one)
        margin = np.where(np.isfinite(cuts), ROUNDING * (np.abs(cuts) + size), 0)
        ends = np.array([cuts, cuts - margin, cuts + margin])
        self._cut[nodes], self.lowest[nodes], self.highest[nodes] = (
            np.floor(ends) if column.is_whole else ends
        )

        missing_left = self._left(nodes, response[-1]) != self._is_swapped[nodes]
        self._nan_left[nodes] = missing_left if column.takes_missing else np.isinf(cuts)
        if np.isnan(on_grid).any():
            zero_left = self._left(nodes, np.nan) != self._is_swapped[nodes]
            if column.takes_missing and (zero_left != missing_left).any():
                raise Unsupported(
                    f"fills the gaps under {column.name}, and then leaves its zeros out as missing"
                )
            self._zero_is_missing[nodes], self._nan_left[nodes] = True, zero_left
        self._note_gaps(nodes, owner, column, response)

    def forest(self, columns: RawColumns) -> Forest:
        trees, is_swapped = self._trees, self._is_swapped
        kind = np.where(self._nan_left, Kind.NAN_LEFT, Kind.NAN_RIGHT)
        kind = np.where(
            trees.is_split, kind + self._zero_is_missing * (Kind.ZERO_LEFT - Kind.NAN_LEFT), Kind.PLAIN
        )
        kind[list(self._sets)] = Kind.CATEGORY
        return replace(
            trees,
            n_features=len(columns.columns),
            feature=self._feature,
            value=self._cut,
            left=np.where(is_swapped, trees.right, trees.left),
            right=np.where(is_swapped, trees.left, trees.right),
            kind=kind,
            zero_band=0,
            zeroes_tiny_inputs=False,
            sets=self._sets,
            categories={at: tuple(range(len(values))) for at, values in columns.categories().items()},
            feature_names=columns.names,
            sets_with_nan=tuple(node for node in self._sets if self._nan_left[node]),
            complete_columns=tuple(sorted(owner for owner, is_so in self._by_default.items() if is_so)),
        )

    def _left(self, nodes: Ints, cell: float) -> Bools:
        return evaluate.goes_left(self._trees, nodes, np.full(len(nodes), cell))

    def _note_gaps(self, nodes: Ints, owner: int, column: RawColumn, response: Floats) -> None:
        """A gap has only a default route if it comes to the trees as NaN, and they never met one there."""
        is_so = column.takes_missing and np.isnan(response).tolist() == [*[False] * (len(response) - 1), True]
        self._by_default[owner] = (
            self._by_default.get(owner, True) and is_so and bool(self._trees.nan_by_default[nodes].all())
        )
