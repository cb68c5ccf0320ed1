"""The raw values at which columns of a matrix cross their thresholds, by a search over a double's bits."""

from collections.abc import Callable

import numpy as np

from audit.arrays import Floats, Ints

# A call of the preprocessing costs about as much as this many more rows in it.
ROWS_A_CALL = 2_000
MOST_POINTS = 63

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
    threshold, starts_left, low, high = map(
        np.concatenate, zip(*(_brackets(*curve[1:]) for curve in curves.values()), strict=True)
    )
    low, high = _in_order(low), _in_order(high)
    while len(open_ := np.flatnonzero(high - low > 1)):
        open_ = open_[np.argsort(owner[open_], kind="stable")]
        slot = np.arange(len(open_)) - np.searchsorted(owner[open_], owner[open_])
        n_points = int(np.clip(ROWS_A_CALL // (slot.max() + 1), 1, MOST_POINTS))
        step = np.maximum(1, (high - low)[open_] // (n_points + 1))
        points = np.minimum(low[open_, None] + step[:, None] * np.arange(n_points + 2), high[open_, None])
        points[:, -1] = high[open_]
        row = slot[:, None] * n_points + np.arange(n_points)
        rows = base.repeat(row.max() + 1, axis=0)
        rows[row, owner[open_, None]] = _doubles(points[:, 1:-1])
        # A sparse matrix leaves zero out.
        cells = np.nan_to_num(matrix_of(rows, wanted)[row, place[open_, None]], posinf=np.inf, neginf=-np.inf)
        n_kept = ((cells <= threshold[open_, None]) == starts_left[open_, None]).cumprod(axis=1).sum(axis=1)
        low[open_], high[open_] = (points[np.arange(len(open_)), n_kept + side] for side in (0, 1))
    return dict(zip(curves, np.split(_doubles(low), np.cumsum(sizes)[:-1]), strict=True))


def _brackets(grid: Floats, cells: Floats, thresholds: Floats) -> tuple[Floats, ...]:
    """The thresholds, whether each starts on its left, and the grid's two values around its turn."""
    cells = np.where(np.isnan(cells), 0, cells)
    if cells[0] <= cells[-1]:
        n_before = np.searchsorted(np.maximum.accumulate(cells), thresholds, side="right")
    else:
        n_before = np.searchsorted(np.maximum.accumulate(-cells), -thresholds, side="left")
    turns = (n_before > 0) & (n_before < len(grid))
    low, high = (np.where(turns, grid[(n_before + side).clip(0, len(grid) - 1)], np.inf) for side in (-1, 0))
    return thresholds, cells[0] <= thresholds, low, high


def _in_order(doubles: Floats) -> Ints:
    """Numbers the doubles, so that neighbours differ by one."""
    bits = np.abs(doubles).view(np.int64)
    return np.where(doubles < 0, -bits, bits)


def _doubles(numbers: Ints) -> Floats:
    sizes = np.abs(numbers).view(np.float64)
    return np.where(numbers < 0, -sizes, sizes)
