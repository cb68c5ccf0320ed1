"""Which source row each row of a new table is, going by the tables that it was made from.

The usual ways to take rows are tried first, and one is believed if some columns then agree. Otherwise the
tables are joined on their values. If no column came through, the rows are taken to be in the same order.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from audit.arrays import Floats, Ints
from audit.checks.leakage.script.records import UNKNOWN
from audit.checks.leakage.script.tracer.cells import GAP, Cells

SAMPLE, MOST_JOINED = 1_000, 24
FOUND_ENOUGH = 0.5
LONGEST_HORIZON = 30


@dataclass(frozen=True, eq=False)
class Known:
    """A table whose rows' ids are known."""

    cells: Cells
    rows: Ints


def follow(
    table: Cells, parents: Sequence[Known], selectors: Sequence[Any] = (), may_assume: bool = True
) -> Ints | None:
    """`selectors` are masks or positions that the statement names."""
    evidence, best, best_score = Evidence(table), None, 0.0
    for parent in parents:
        if _are_windows_over(table, parent.cells, evidence):
            return parent.rows[-table.n_rows :]
        for positions in _ways_to_take(table, parent.cells, selectors):
            if (score := evidence.of(parent.cells.matrix, positions)) > best_score:
                best, best_score = parent.rows[positions], score
        if best_score >= evidence.most:
            return best
    for parts in _stacks(table, parents):
        if (score := evidence.of_stack(parts)) > best_score:
            best, best_score = np.concatenate([part.rows for part in parts]), score
    if best_score < evidence.most / 2:
        # A table to look things up in matches too, but with fewer of its rows.
        joins = [one for parent in parents if (one := _joined(table, parent, evidence))]
        if joins and (join := max(joins, key=lambda one: len(np.unique(one[0]))))[1] > best_score * 1.01:
            return join[0]
    return _assumed(table, parents, selectors) if best is None and may_assume else best


class Evidence:
    """Weighs the columns that agree. One that is nearly constant counts for little."""

    def __init__(self, table: Cells) -> None:
        self._sample = np.linspace(0, table.n_rows - 1, min(SAMPLE, table.n_rows)).astype(np.int64)
        self._matrix = table.matrix
        ordered = np.sort(table.matrix[self._sample], axis=0)
        apart = max(1, len(ordered) // 20)
        self.weights: Floats = (ordered[apart:] != ordered[:-apart]).mean(axis=0)
        self.most = float(self.weights.sum()) * 0.999 or np.inf

    def of(self, theirs: Floats, positions: Ints, start: int = 0) -> float:
        """For the table's rows from `start` on being those at these positions. A sample finds the columns."""
        among = self._sample[(start <= self._sample) & (self._sample < start + len(positions))]
        columns = {column.tobytes(): at for at, column in enumerate(theirs[positions[among - start]].T)}
        score = 0.0
        for ours, column in enumerate(self._matrix[among].T):
            if self.weights[ours] and (at := columns.get(column.tobytes())) is not None:
                cells = self._matrix[start : start + len(positions), ours]
                score += self.weights[ours] * np.array_equal(cells, theirs[positions, at])
        return score

    def of_stack(self, parts: Sequence[Known]) -> float:
        sizes = [part.cells.n_rows for part in parts]
        return min(
            self.of(part.cells.matrix, np.arange(sizes[at]), sum(sizes[:at])) for at, part in enumerate(parts)
        )


def _are_windows_over(table: Cells, parent: Cells, evidence: Evidence) -> bool:
    """Each row then has several of the parent's, and belongs to the one that it leads up to."""
    is_a_little_shorter = 0 < parent.n_rows - table.n_rows < table.width + LONGEST_HORIZON
    if not (is_a_little_shorter and _has_lags(table) and not _has_lags(parent)):
        return False
    return bool(0 < evidence.of(parent.matrix, np.arange(table.n_rows)) <= evidence.weights.max())


def _has_lags(table: Cells) -> bool:
    left, right = table.matrix[:SAMPLE, :-1], table.matrix[:SAMPLE, 1:]
    is_shifted = (left[1:] == right[:-1]).all(axis=0) | (left[:-1] == right[1:]).all(axis=0)
    return bool((is_shifted & (np.diff(left, axis=0) != 0).any(axis=0)).any())


def _ways_to_take(table: Cells, parent: Cells, selectors: Sequence[Any]) -> Iterator[Ints]:
    yield from _by_index_or_selector(table, parent, selectors)
    if (spare := parent.n_rows - table.n_rows) >= 0:
        yield np.arange(table.n_rows)
    if spare > 0:
        yield np.arange(spare, parent.n_rows)


def _by_index_or_selector(table: Cells, parent: Cells, selectors: Sequence[Any]) -> Iterator[Ints]:
    for selector in selectors:
        positions = np.flatnonzero(selector) if selector.dtype.kind == "b" else selector
        if len(positions) == table.n_rows and 0 <= positions.min() <= positions.max() < parent.n_rows:
            yield positions
    ours, theirs = table.index, parent.index
    if ours is None or theirs is None or ours.dtype.kind != theirs.dtype.kind or ours.names != theirs.names:
        return
    if not theirs.is_unique:
        ours, theirs = numbered(ours), numbered(theirs)
    if ((found := theirs.get_indexer(ours)) >= 0).all():
        yield np.asarray(found, np.int64)


def numbered(labels: Any) -> pd.MultiIndex:
    """Each label with its count so far, so that one that is there several times can be found."""
    labels = pd.Index(labels).to_flat_index()
    codes = pd.Series(pd.factorize(labels)[0])
    return pd.MultiIndex.from_arrays([labels, codes.groupby(codes).cumcount()])


def _stacks(table: Cells, parents: Sequence[Known]) -> Iterator[Sequence[Known]]:
    """Runs of parents that have as many rows together as the table."""
    smaller = [one for one in parents if one.cells.n_rows < table.n_rows]
    for start in range(len(smaller)):
        for end in range(start + 2, len(smaller) + 1):
            if sum(one.cells.n_rows for one in smaller[start:end]) == table.n_rows:
                yield from (smaller[start:end], smaller[start:end][::-1])


def _joined(table: Cells, parent: Known, evidence: Evidence) -> tuple[Ints, float] | None:
    """The ids by equal values, and the weight of those columns. A row with several matches is unknown."""
    pairs = _shared_columns(table, parent.cells, evidence.weights)
    # Gaps may have been filled since.
    without_gaps = [(ours, theirs) for ours, theirs in pairs if parent.cells.distinct[theirs][0] != GAP]
    for columns in filter(None, (pairs, without_gaps)):
        ours, theirs = (list(side) for side in zip(*columns, strict=True))
        ids = pd.Series(parent.rows).groupby(_hashed(parent.cells.matrix[:, theirs])).agg(["min", "max"])
        rows = ids["min"][ids["min"] == ids["max"]].reindex(
            _hashed(table.matrix[:, ours]), fill_value=UNKNOWN
        )
        if (rows != UNKNOWN).mean() >= FOUND_ENOUGH:
            return rows.to_numpy(np.int64), float(evidence.weights[ours].sum())
    return None


def _shared_columns(table: Cells, parent: Cells, weights: Floats) -> list[tuple[int, int]]:
    """Pairs each column with one of the parent's that has all its values: by name, or the tightest fit."""
    pairs: dict[int, int] = {}
    for ours in np.argsort(-weights, kind="stable")[:MOST_JOINED].tolist():
        values = np.unique(table.matrix[:SAMPLE, ours])
        if table.names and parent.names and table.is_whole and parent.is_whole:
            candidates = [at for at, name in enumerate(parent.names) if name == table.names[ours]]
        else:
            candidates = np.flatnonzero((parent.matrix == values[len(values) // 2]).any(axis=0)).tolist()
        fits = [
            at for at in candidates if at not in pairs.values() and np.isin(values, parent.distinct[at]).all()
        ]
        if fits and len(values) > 1:
            is_alike = table.width == parent.width and ours in fits
            pairs[ours] = ours if is_alike else min(fits, key=lambda at: len(parent.distinct[at]))
    return list(pairs.items())


def _assumed(table: Cells, parents: Sequence[Known], selectors: Sequence[Any]) -> Ints | None:
    has_own_index = table.index is not None and not table.index.equals(pd.RangeIndex(table.n_rows))
    for parent in parents:
        if has_own_index or parent.cells.n_rows != table.n_rows:
            for positions in _by_index_or_selector(
                table, parent.cells, selectors if not has_own_index else ()
            ):
                if has_own_index or selectors:
                    return np.asarray(parent.rows[positions])
    return next((one.rows for one in parents if one.cells.n_rows == table.n_rows), None)


def _hashed(matrix: Floats) -> Any:
    return pd.util.hash_pandas_object(pd.DataFrame(matrix), index=False).to_numpy()
