"""Giving some rows of one of the script's tables other labels or other values, in place."""

from typing import Any

import numpy as np
import pandas as pd

from audit.arrays import Bools, Ints
from audit.checks.leakage.labels import Labels
from audit.checks.leakage.script.records import Edit
from audit.checks.leakage.table import Table
from audit.checks.leakage.values import changeable_columns, with_other_values

WORDS_IN_FREE_TEXT = 3


def apply_edit(table: Any, rows: Ints, edit: Edit) -> None:
    # Values come from the rows that the script goes on to use, so that they pass its filters.
    used = np.flatnonzero(np.isin(rows, edit.used))
    whole = pd.DataFrame(table).infer_objects()
    whole = whole.set_axis(range(whole.shape[1]), axis=1).reset_index(drop=True)
    frame, is_changed = whole.iloc[used].reset_index(drop=True), np.isin(rows[used], edit.rows)
    if not is_changed.any():
        return
    changed = (
        _other_labels(frame, is_changed, edit)
        if edit.what == "labels"
        else _other_values(frame, is_changed, edit)
    )
    for at, cells in changed.items():
        column = whole[at].copy()
        column.iloc[used[is_changed]] = cells.array[is_changed]
        _put(table, at, column)


def _other_labels(frame: pd.DataFrame, is_changed: Bools, edit: Edit) -> dict[Any, "pd.Series[Any]"]:
    cells, random = frame[edit.label_column], np.random.default_rng(0)
    is_labelled = cells.notna().to_numpy()
    if edit.level:
        rows, order = np.flatnonzero(is_changed & is_labelled), np.arange(len(cells))
        order[rows] = random.permutation(rows)
        return {edit.label_column: cells.iloc[order]}
    labels = Labels(Table(frame, edit.label_column, is_labelled, None, None, None, {}), random)
    return {edit.label_column: labels.values.iloc[labels.opposite_in(is_changed & is_labelled)]}


def _other_values(frame: pd.DataFrame, is_changed: Bools, edit: Edit) -> dict[Any, "pd.Series[Any]"]:
    holdout = None if is_changed.all() else is_changed
    roles = {str(at): at for at in edit.fixed_columns}
    columns = changeable_columns(Table(frame, edit.label_column, is_changed, holdout, None, None, roles))
    texts = [
        at
        for at, cells in frame.items()
        if edit.changes_text and at != edit.label_column and _is_free_text(cells)
    ]
    if edit.level > 1:
        columns = [at for at in columns if frame[at].dtype.kind == "f"]
    changed = with_other_values(
        frame, is_changed, [at for at in columns if at not in texts], is_bold=not edit.level
    )
    for at in texts:
        # One text for all moves every word's count. The spaces keep the rows distinct.
        longest = max(map(str, frame[at].dropna()), key=len)
        others = [longest + " " * (row % 50) + "\t" * (row // 50 % 50) for row in range(len(frame))]
        changed[at] = frame[at].mask(frame[at].notna(), pd.Series(others))
    return {at: changed[at] for at in {*columns, *texts}}


def _is_free_text(cells: "pd.Series[Any]") -> bool:
    words = [len(one.split()) if isinstance(one, str) else 0 for one in cells.dropna()[:100]]
    return bool(words and np.mean(words) >= WORDS_IN_FREE_TEXT)


def _put(table: Any, at: int, column: "pd.Series[Any]") -> None:
    if isinstance(table, pd.DataFrame):
        table.isetitem(at, column.astype(table.dtypes.iloc[at]).array)
    elif isinstance(table, pd.Series):
        table.iloc[:] = column.array
    elif isinstance(table, list):
        table[:] = column.tolist()
    else:
        table.reshape(len(table), -1)[:, at] = column.to_numpy()
