"""Which row of the output belongs to which row of the input. Every rule rests on that."""

import numpy as np
import pandas as pd

from audit.arrays import Floats, Ints
from audit.checks.leakage.encoder.features import Features, as_numbers
from audit.errors import UsageError
from audit.report.observations import NotRun

KEEP_THE_INDEX = (
    "Return a DataFrame that keeps the input's index, or return the rows in the order that they came in."
)
REORDERED = (
    "The encoder seems to reorder its rows, or to take them from somewhere else than the frame, so the gate "
    f"cannot tell which is which. {KEEP_THE_INDEX}"
)


def align(features: Features, frame: pd.DataFrame) -> None:
    """Puts the output in the input's order by its index, unless the code may have renumbered it."""
    if features.n_rows != len(frame):
        raise UsageError(
            f"the encoder gave {features.n_rows:,} rows for {len(frame):,}; it must give one for each"
        )
    index = features.index
    if index is not None and index.nlevels > frame.index.nlevels == 1:
        # groupby puts its keys before the frame's own index.
        index = index.get_level_values(-1)
    if index is None or index.nlevels != frame.index.nlevels or index.equals(frame.index):
        return
    is_afresh = index.equals(pd.RangeIndex(len(frame)))
    if index.is_unique and frame.index.is_unique and frame.index.isin(index).all():
        if not is_afresh or passes_through(features, frame) is False:
            features.reorder(np.asarray(index.get_indexer(frame.index), dtype=np.int64))
    elif not is_afresh and index.isin(frame.index).all() and features.index is index:
        raise NotRun(f"{REORDERED} The index must then be unique.")


def passes_through(features: Features, frame: pd.DataFrame) -> bool | None:
    """Whether the input's columns that came through are in their order. None if no column shows."""
    in_order = None
    for name, given in frame.items():
        if str(name) in features.places:
            before, after = as_numbers(given), as_numbers(features.column(str(name)))
            is_telling = len(np.unique(before)) > 1 and np.array_equal(
                np.sort(before), np.sort(after), equal_nan=True
            )
            if is_telling and not np.array_equal(before, after, equal_nan=True):
                return False
            # Code may sort by this very column, so it vouches only if equal values are apart.
            if is_telling and np.count_nonzero(np.diff(before)) >= len(np.unique(before)):
                in_order = True
    return in_order


def ignores_order(usual: Features, shuffled: Features, order: Ints) -> bool:
    """Whether the output stays put when the input's rows are shuffled, as that of code that sorts does."""
    follows = stays = False
    for name, _ in shuffled.moves(usual):
        before, after = as_numbers(usual.column(name)), as_numbers(shuffled.column(name))
        by_row, by_place = _distance(before[order], after), _distance(before, after)
        follows, stays = follows or by_row < by_place / 2, stays or by_place < by_row / 2
    is_same = not any(shuffled.moves(usual)) and any(
        usual.column(name).nunique() > 1 for name in usual.places
    )
    return is_same or (stays and not follows)


def _distance(first: Floats, second: Floats) -> float:
    return float(
        np.abs(np.nan_to_num(first, posinf=0, neginf=0) - np.nan_to_num(second, posinf=0, neginf=0)).mean()
    )
