"""The shapes of a column's moves that come from a statistic of the whole column, such as a scaler's."""

import numpy as np

from audit.arrays import Floats

FEWEST_VALUES = 4


def moves_as_a_whole(values: Floats, moved: Floats) -> bool:
    """Whether every cell moved, as behind a scaler. One that scales to between 0 and 1 leaves those two."""
    is_known = np.isfinite(values)
    still = values[is_known & (moved == 0)]
    if not len(still) or not np.isin(still, (0, 1)).all():
        return not len(still)
    return bool(np.ptp(values[is_known]) == 1 and len(np.unique(values[is_known])) >= FEWEST_VALUES)


def is_rescaled(values: Floats, moved: Floats) -> bool:
    """Whether one shift and one scale account for every move."""
    is_known = np.isfinite(values)
    if moved[~is_known].any() or len(np.unique(values := values[is_known])) < FEWEST_VALUES:
        return False
    moved, centred = moved[is_known], values - values.mean()
    left = moved - moved.mean() - centred * (centred @ moved) / (centred @ centred)
    return bool(np.abs(left).max() <= 1e-3 * np.abs(moved).max())


def stays_centred(moved: Floats) -> bool:
    """Whether every cell moved, and their mean did not."""
    return bool(moved.all() and abs(moved.sum()) <= 1e-6 * np.abs(moved).sum())


def is_only_rescaled(values: Floats, moved: Floats, row: int) -> bool:
    """Whether that cell and several others moved by one shift and scale, as a fold does behind a scaler."""
    if not stays_centred(moved):
        return False
    is_other = np.isfinite(values) & (values != values[row])
    others = np.unique(values[is_other] + 1j * moved[is_other])  # each distinct pair
    slopes = np.sort((others.imag - moved[row]) / (others.real - values[row]))
    lowest, highest = slopes[:-FEWEST_VALUES], slopes[FEWEST_VALUES:]
    return bool(((highest - lowest <= 1e-7 * np.abs(highest)) & (np.abs(highest) > 1e-12)).any())


def is_renumbered(values: Floats, moved: Floats) -> bool:
    """Whether they are codes for categories, of which each got another."""
    pairs = np.unique(np.nan_to_num(np.column_stack([values, values + moved])), axis=0)
    is_one_to_one = all(len(np.unique(side)) == len(pairs) for side in pairs.T)
    return is_one_to_one and not (pairs % 1).any()


def keeps_order(values: Floats, moved: Floats) -> bool:
    """Whether the moves are those of a statistic of the whole column, as in scaling, ranking or filling gaps.

    Then either all cells stay in order, or only the cells of one value move.
    """
    if len(np.unique(values[moved != 0])) == 1 == len(np.unique(moved[moved != 0])):
        return True
    order = np.lexsort([moved, values])
    order = order[np.isfinite(values[order])]
    after = np.diff((values + moved)[order])
    slack = 1e-6 * np.abs(values[order] + moved[order]).max(initial=0)
    return bool((after >= -slack).all())
