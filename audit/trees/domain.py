"""The inputs that code accepts: as some real rows show them, or as its pipeline takes them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from audit.arrays import Bools, Floats, Ints
from audit.trees.forest import Forest

# The least that float32 can tell from zero, with some room.
TINY = 1e-44


@dataclass(frozen=True, eq=False)
class Margins:
    """By column, the open intervals around its cuts, as their sorted lows and highs. No two overlap."""

    intervals: dict[int, tuple[Floats, Floats]]

    @classmethod
    def around(cls, columns: Ints, lows: Floats, highs: Floats) -> "Margins":
        lows, highs = np.where(highs < 0, lows - TINY, lows), np.where(lows >= 0, highs + TINY, highs)
        intervals = {}
        for column in np.unique(columns).tolist():
            here = np.flatnonzero(columns == column)
            here = here[np.argsort(lows[here])]
            reach = np.maximum.accumulate(highs[here])
            starts = np.append(True, lows[here][1:] >= reach[:-1])
            intervals[column] = lows[here][starts], reach[np.append(starts[1:], True)]
        return cls(intervals)

    def edges(self, values: Floats, columns: Ints | None = None) -> tuple[Floats, Floats]:
        """The ends of the margin that each value is in, or else the value twice."""
        below, above = values.copy(), values.copy()
        for column, (lows, highs) in self.intervals.items():
            at: Any = (..., column) if columns is None else np.flatnonzero(columns == column)
            place = (np.searchsorted(lows, cells := values[at]) - 1).clip(0)
            is_in = (lows[place] < cells) & (cells < highs[place])
            below[at], above[at] = np.where(is_in, lows[place], cells), np.where(is_in, highs[place], cells)
        return below, above


@dataclass(frozen=True, eq=False)
class Domain:
    """By column: its range, whether its numbers are whole, whether it may be missing, and its categories.

    A column that is always missing has NaN for its range.
    """

    low: Floats
    high: Floats
    is_whole: Bools
    has_missing: Bools
    categories: dict[int, list[float]]
    is_of_rows: bool = True  # or else it is all that the model takes
    margins: Margins | None = None  # which it leaves out

    def holds(self, values: Floats, columns: Ints | None = None) -> Bools:
        """Which values are inside. They are whole rows, or else each is for the column beside it."""
        at = np.broadcast_to(np.arange(len(self.low)) if columns is None else columns, values.shape)
        inside = (self.low[at] <= values) & (values <= self.high[at])
        inside &= ~self.is_whole[at] | (values == np.floor(values))
        if self.margins:
            inside &= self.margins.edges(values, columns)[0] == values
        for column, codes in self.categories.items():
            inside[at == column] = np.isin(values[at == column], codes)
        return np.asarray(inside | (np.isnan(values) & self.has_missing[at]))

    def confine(self, rows: Floats) -> Floats:
        """Moves each cell that is outside to a value that is inside."""
        moved = np.where(self.is_whole, np.trunc(rows), rows)
        moved = np.where(np.isnan(moved), self.low, moved).clip(self.low, self.high)
        if self.margins:
            below, above = self.margins.edges(moved)
            moved = np.where(above <= self.high, above, below)
        return np.where(self.holds(rows), rows, np.where(self.holds(moved), moved, self.low))

    def corners(self) -> Floats:
        """Rows that between them show the whole domain."""
        rows = np.tile(self.low, (max([3, *(2 + len(codes) for codes in self.categories.values())]), 1))
        rows[0], rows[1] = np.where(self.has_missing, np.nan, self.low), self.high
        for column, codes in self.categories.items():
            rows[2 : 2 + len(codes), column] = codes
        return rows


def domain_of(
    rows: Floats,
    forest: Forest,
    named: Collection[int],
    precision: type[np.floating],
    margins: Margins | None = None,
) -> Domain:
    """The domain of these rows. `named` are their columns of categories, besides those that the forest shows.

    Each range is drawn in as far as it can be without losing a branch. So its ends come from the model, and a
    counterexample does not give away the least or greatest value of someone's row.
    """
    with np.errstate(over="ignore"):
        rows = rows.astype(precision).astype(np.float64)
    categorical = {*named, *forest.categories, *np.flatnonzero(forest.has_category_split).tolist()}
    ends, is_whole, categories = np.full((2, forest.n_features), np.nan), np.ones(forest.n_features, bool), {}
    for column, cells in enumerate(rows.T):
        values = np.unique(cells[np.isfinite(cells)])
        is_whole[column] = (values == np.floor(values)).all()
        if column in categorical:
            categories[column] = values.tolist()
        elif len(values):
            cuts = forest.cut[forest.is_numeric & (forest.feature == column)]
            cuts = np.append(cuts, margins.intervals.get(column, ())) if margins else cuts
            values = _needed(values[0], values[-1], cuts, bool(is_whole[column]), precision)
        if len(values):
            ends[:, column] = values.min(), values.max()
    margins = margins and Margins({at: its for at, its in margins.intervals.items() if not is_whole[at]})
    return Domain(
        ends[0],
        ends[1],
        is_whole,
        np.asarray(np.isnan(rows).any(axis=0) | np.isnan(ends[0])),
        categories,
        True,
        margins,
    )


def _needed(low: float, high: float, cuts: Floats, is_whole: bool, precision: type[np.floating]) -> Floats:
    """The values of a range that probes need: both sides of each threshold, zero, and one round number."""
    with np.errstate(over="ignore"):
        near = cuts.astype(precision)
    sides = (
        [np.floor(cuts), np.floor(cuts) + 1]
        if is_whole
        else [np.nextafter(near, -np.inf), near, np.nextafter(near, np.inf)]
    )
    values = np.concatenate([*sides, [0, precision(roundest(low, high))]]).astype(np.float64)
    return np.asarray(values[(low <= values) & (values <= high)])


def roundest(low: float, high: float) -> float:
    """The number of a range that has the fewest digits. It is zero only if there is no other."""
    if high <= 0 and low < 0:
        return -roundest(-high, -low)
    for exponent in range(int(np.log10(high or 1)) + 1, -40, -1):
        for steps in (np.floor(high / 10.0**exponent) + more for more in (1, 0)):
            if steps and low <= (number := float(f"{steps:.0f}e{exponent}")) <= high:
                return number
    return high
