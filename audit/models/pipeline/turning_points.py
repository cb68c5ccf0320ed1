"""The raw values at which columns of a matrix cross their thresholds, by a search over a double's bits."""

from collections.abc import Callable
from typing import Any

import numpy as np

from audit.arrays import Floats, Ints
from audit.trees.contract import cuts_for_float32

# A call of the preprocessing costs about as much as this many more rows in it.
ROWS_A_CALL = 2_000
MOST_POINTS = 63
# How far arithmetic in doubles, and in float32, may move a turn, counted in doubles.
NEAR = np.array([-(2**32), -(2**6), 2**6, 2**32])

# A raw column, some of its values in order, the matrix's cells for those, and thresholds in order.
Curve = tuple[int, Floats, Floats, Floats]


def turning_points(
    curves: dict[int, Curve], matrix_of: Callable[[Floats, Ints], Floats], base: Floats
) -> dict[int, Floats]:
    """By column of the matrix and threshold: the last raw value on the side that the least one is on.

    It is infinite if none is on the other side. Each row that it tries serves all raw columns at once.
    """
    if not curves:
        return {}
    wanted, sizes = np.array([*curves]), [len(thresholds) for *_, thresholds in curves.values()]
    place, owner = (
        np.arange(len(curves)).repeat(sizes),
        np.repeat([curve[0] for curve in curves.values()], sizes),
    )
    brackets = zip(*(_brackets(*curve[1:]) for curve in curves.values()), strict=True)
    threshold, starts_left, lowest, highest, guess = map(np.concatenate, brackets)
    low, high = _in_order(lowest), _in_order(highest)
    points: Any
    guesses: Ints | None = _likely_points(threshold, guess)
    while len(unsettled := np.flatnonzero(high - low > 1)):
        unsettled = unsettled[np.argsort(owner[unsettled], kind="stable")]
        slot = np.arange(len(unsettled)) - np.searchsorted(owner[unsettled], owner[unsettled])
        below, above = low[unsettled, None], high[unsettled, None]
        if guesses is None:
            n_points = int(np.clip(ROWS_A_CALL // (slot.max() + 1), 1, MOST_POINTS))
            points = below + np.maximum(1, (above - below) // (n_points + 1)) * np.arange(1, n_points + 1)
        else:
            points, guesses = guesses[unsettled], None
        points = points.clip(below, above)  # (unsettled, points)
        row = slot[:, None] * points.shape[1] + np.arange(points.shape[1])
        rows = base.repeat(row.max() + 1, axis=0)
        rows[row, owner[unsettled, None]] = _doubles(points)
        cells = _with_zeros(matrix_of(rows, wanted)[row, place[unsettled, None]])
        is_before = (cells <= threshold[unsettled, None]) == starts_left[unsettled, None]
        n_before, points = is_before.cumprod(axis=1).sum(axis=1), np.hstack([below, points, above])
        low[unsettled], high[unsettled] = (points[np.arange(len(points)), n_before + side] for side in (0, 1))
    return dict(zip(curves, np.split(_doubles(low), np.cumsum(sizes)[:-1]), strict=True))


def _brackets(grid: Floats, cells: Floats, thresholds: Floats) -> tuple[Floats, ...]:
    """The thresholds; whether each starts on its left; the grid's values around its turn; and a guess."""
    cells = _with_zeros(cells)
    sign = 1 if cells[0] <= cells[-1] else -1
    rising = np.maximum.accumulate(sign * cells)
    n_before = np.searchsorted(rising, sign * thresholds, side="right" if sign > 0 else "left")
    turns = (n_before > 0) & (n_before < len(grid))
    low, high = (np.where(turns, grid[(n_before + side).clip(0, len(grid) - 1)], np.inf) for side in (-1, 0))
    return (
        thresholds,
        cells[0] <= thresholds,
        low,
        high,
        np.nan_to_num(np.interp(sign * thresholds, rising, grid)),
    )


def _likely_points(thresholds: Floats, guesses: Floats) -> Ints:
    """Values to try first: the turn of a column that is passed on as it is, or in float32, or is scaled."""
    as_it_is, in_float32, scaled = (
        _in_order(one)[:, None] for one in (thresholds, cuts_for_float32(thresholds), guesses)
    )
    return np.sort(np.hstack([as_it_is, as_it_is + 1, in_float32, in_float32 + 1, scaled + NEAR]), axis=1)


def _with_zeros(cells: Floats) -> Floats:
    """Puts back the zeros that a sparse matrix leaves out as missing."""
    return np.where(np.isnan(cells), 0, cells)


def _in_order(doubles: Floats) -> Ints:
    """Numbers the doubles, so that neighbours differ by one."""
    bits = np.abs(doubles).view(np.int64)
    return np.where(doubles < 0, -bits, bits)


def _doubles(numbers: Ints) -> Floats:
    sizes = np.abs(numbers).view(np.float64)
    return np.where(numbers < 0, -sizes, sizes)
