"""Other values for some rows of a table, such as its code could really meet."""

from typing import Any

import numpy as np
import pandas as pd

from audit.arrays import Bools, Ints
from audit.checks.leakage.labels import MOST_CLASSES
from audit.checks.leakage.table import Table
from audit.once import once

DRAWS = 3


@once
def changeable_columns(table: Table) -> list[Any]:
    """Those that hold features. One that says which row it is, or where or when it lies, is left alone."""
    fixed = {table.target, *table.roles.values()}
    return [
        name for name, cells in table.frame.items() if name not in fixed and not _places_rows(cells, table)
    ]


def with_other_values(frame: pd.DataFrame, rows: Bools, columns: list[Any], is_bold: bool) -> pd.DataFrame:
    """Gives these rows others' values, mostly higher ones. If `is_bold`, amounts may be higher still.

    Gaps stay gaps, and each name keeps its first row, so that no list of categories changes.
    """
    frame, random = frame.copy(deep=False), np.random.default_rng(0)
    for name in columns:
        cells = frame[name]
        if _holds_decimals(cells):
            values = cells.to_numpy(float, na_value=np.nan)
            known, changed = values[np.isfinite(values)], rows & np.isfinite(values)
            drawn = random.choice(known, (DRAWS, len(values))).max(axis=0)
            drawn += is_bold * np.ptp(known) * (random.random(len(values)) < 0.5)
            frame[name] = cells.mask(changed, pd.Series(drawn, cells.index).astype(cells.dtype))
        else:
            donors = _donors(cells, rows, random)
            frame[name] = cells.iloc[donors].set_axis(frame.index)
            if is_bold and cells.dtype in (np.int64, np.float64) and cells.nunique() > MOST_CLASSES:
                is_raised = (donors != np.arange(len(cells))) & (random.random(len(cells)) < 0.5)
                frame[name] = frame[name].mask(is_raised, frame[name] + (cells.max() - cells.min()))
    return frame


def _holds_decimals(cells: "pd.Series[Any]") -> bool:
    if cells.dtype.kind != "f":
        return False
    values = cells.to_numpy(float, na_value=np.nan)
    return bool((values[np.isfinite(values)] % 1).any())


def _codes(cells: "pd.Series[Any]") -> Ints:
    """In the order of first appearance, with -1 for a gap. Cells such as lists go by their text."""
    try:
        return pd.factorize(cells)[0].astype(np.int64)
    except TypeError:
        return pd.factorize(cells.astype(str))[0].astype(np.int64)


def _donors(cells: "pd.Series[Any]", rows: Bools, random: np.random.Generator) -> Ints:
    """For each row, the one whose value it takes. That is an earlier one, so names keep their order."""
    codes, donors = _codes(cells), np.arange(len(cells))
    known = np.flatnonzero(codes >= 0)
    is_number = cells.dtype.kind in "fiu"
    is_first = np.isin(donors, np.unique(codes, return_index=True)[1])
    # Among many numbers there is no list to keep.
    is_kept = is_first & (not is_number or codes.max() < len(cells) // 10)
    changed = np.flatnonzero(rows & (codes >= 0) & ~is_kept)
    n_before = np.maximum(1, np.searchsorted(known, changed)) if is_kept.any() else len(known)
    drawn = known[(random.random((DRAWS, len(changed))) * n_before).astype(int)]
    sizes = cells.to_numpy(float, na_value=np.nan)[drawn] if is_number else codes[drawn] != codes[changed]
    donors[changed] = drawn[sizes.argmax(axis=0), np.arange(len(changed))]
    return donors


def _places_rows(cells: "pd.Series[Any]", table: Table) -> bool:
    """Whether it is an id, or another form of the hold-out, the time or the groups, which code may go by."""
    if _holds_decimals(cells):
        return False
    codes = _codes(cells)
    n_values = int(codes.max()) + 1
    if n_values < 2 or _is_an_id(cells, n_values):
        return True
    is_amount = cells.dtype.kind in "fiu" and n_values > MOST_CLASSES
    if table.holdout is not None and _lie_apart(
        cells if is_amount else pd.Series(codes), table.holdout, is_amount
    ):
        return True
    if table.groups is not None and _n_pairs(codes, table.groups) == n_values == table.groups.max() + 1:
        return True
    if table.time is None:
        return False
    n_moments = int(table.time.max()) + 1
    if n_moments < len(codes) / 2:
        return _n_pairs(codes, table.time) == n_moments
    # With a moment for each row, a year or a month shows by seldom changing, and a date by never coming back.
    n_changes = np.count_nonzero(np.diff(codes[np.argsort(table.time, kind="stable")]))
    in_time = cells.iloc[np.argsort(table.time, kind="stable")]
    is_a_date = in_time.is_monotonic_increasing if is_amount else n_changes == n_values - 1
    return bool(is_a_date or n_changes < len(codes) / 20)


def _lie_apart(cells: "pd.Series[Any]", holdout: Bools, is_amount: bool) -> bool:
    """Whether code could tell the hold-out by them."""
    ours, theirs = cells[~holdout], cells[holdout]
    if is_amount:
        return bool(ours.max() < theirs.min() or theirs.max() < ours.min())
    return not theirs.isin(ours).any()


def _is_an_id(cells: "pd.Series[Any]", n_values: int) -> bool:
    if n_values < len(cells):
        return False
    return (
        cells.dtype.kind not in "fiu"
        or float(cells.max()) - float(cells.min()) < 2 * len(cells)
        or cells.is_monotonic_increasing
    )


def _n_pairs(first: Ints, second: Ints) -> int:
    return len(np.unique((first + 1) * (second.max() + 2) + second + 1))
