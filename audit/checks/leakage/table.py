"""The user's frame, with its target, hold-out, time and groups. Errors never quote a value."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from audit.arrays import Bools, Ints
from audit.errors import UsageError
from audit.wording import suggestion

FEWEST_ROWS = 40
TRUTHS = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False}


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    frame: pd.DataFrame
    target: Any
    labelled: Bools
    holdout: Bools | None
    time: Ints | None  # each row's place among the distinct times
    groups: Ints | None  # -1 where it is missing
    roles: dict[str, Any]  # the columns that were named as "holdout", "time" or "groups"

    @property
    def training(self) -> Bools:
        return self.labelled if self.holdout is None else self.labelled & ~self.holdout


def read_table(frame: Any, target: Any, holdout: Any, time: Any, groups: Any) -> Table:
    if not isinstance(frame, pd.DataFrame):
        raise UsageError(f"the rows must be a DataFrame that has the target too, not {type(frame).__name__}")
    if not isinstance(target, str | int):
        raise UsageError("target takes the name of the frame's column of labels")
    if not frame.columns.is_unique:
        raise UsageError("the frame has two columns of one name")
    if target not in frame.columns:
        raise UsageError(
            f"target: there is no column {target}. {suggestion(str(target), map(str, frame.columns))}"
        )
    _refuse_stray_spaces(frame[target], "target")
    table = Table(
        frame,
        target,
        frame[target].notna().to_numpy(),
        None if holdout is None else _holdout(frame, holdout),
        None if time is None else _time(_column(frame, time, "time")),
        None if groups is None else pd.factorize(_names(frame, groups, "groups"))[0].astype(np.int64),
        {
            role: given if given in frame.columns else given.partition("=")[0]
            for role, given in {"holdout": holdout, "time": time, "groups": groups}.items()
            if isinstance(given, str)
        },
    )
    if table.training.sum() < FEWEST_ROWS:
        raise UsageError(f"the gate needs at least {FEWEST_ROWS} labelled rows outside the hold-out")
    if frame[target][table.training].nunique() < 2:
        raise UsageError(
            f"{target} has only one value, so the gate has no other label to try. "
            "In CSV, pandas reads None and NA as missing"
        )
    return table


def _column(frame: pd.DataFrame, given: Any, what: str) -> "pd.Series[Any]":
    """A column that was given by name, or as a value for each row."""
    if isinstance(given, str):
        if given in frame.columns:
            return frame[given]
        if given in frame.index.names:
            return frame.index.get_level_values(given).to_series()
        raise UsageError(f"{what}: there is no column {given}. {suggestion(given, map(str, frame.columns))}")
    if np.ndim(given) != 1 or len(given) != len(frame):
        raise UsageError(f"{what} takes a column's name, or one value for each of the {len(frame):,} rows")
    if (
        isinstance(given, pd.Series)
        and not given.index.equals(frame.index)
        and given.index.isin(frame.index).all()
    ):
        raise UsageError(f"{what} has the frame's index in another order; pass {what}.loc[frame.index]")
    return pd.Series(given)


def _names(frame: pd.DataFrame, given: Any, what: str) -> "pd.Series[Any]":
    """A column whose values the gate compares with each other."""
    _refuse_stray_spaces(column := _column(frame, given, what), what)
    return column


def _refuse_stray_spaces(column: "pd.Series[Any]", what: str) -> None:
    """Refuses two names that differ only in the spaces around them, since they may or may not be one."""
    first_rows: dict[str, int] = {}
    for row in (
        np.flatnonzero(~column.duplicated().to_numpy()).tolist() if column.dtype.kind not in "fiub" else ()
    ):
        if isinstance(name := column.iloc[row], str) and first_rows.setdefault(name.strip(), row) != row:
            raise UsageError(
                f"{what}: the names in rows {first_rows[name.strip()]} and {row} match only after trimming "
                "their spaces. Trim the column if they are the same, or rename one if not"
            )


def _holdout(frame: pd.DataFrame, given: Any) -> Bools:
    if isinstance(given, str) and given not in frame.columns and "=" in given:
        name, _, value = given.partition("=")
        # A column of whole numbers with gaps is read as floats.
        mask = _names(frame, name, "holdout").astype(str).isin([value, f"{value}.0"]).to_numpy()
    elif isinstance(given, pd.Index | pd.DataFrame):
        labels = given if isinstance(given, pd.Index) else given.index
        if not (frame.index.is_unique and labels.isin(frame.index).all()):
            raise UsageError("holdout: its index does not pick rows of the frame; pass a mask")
        mask = frame.index.isin(labels)
    elif isinstance(given, str) or _is_mask(given, len(frame)):
        truths = _column(frame, given, "holdout").astype(str).str.strip().str.lower().map(TRUTHS)
        if truths.isna().any():
            raise UsageError(
                "holdout must be true or false in every row. For other values, write COLUMN=VALUE"
            )
        mask = truths.to_numpy(bool)
    else:
        positions = np.asarray(sorted(given) if isinstance(given, set) else given)
        if (
            positions.ndim != 1
            or positions.dtype.kind not in "iu"
            or not np.isin(positions, range(len(frame))).all()
        ):
            raise UsageError(
                f"holdout takes positions from 0 to {len(frame) - 1:,}, a mask, or a column's name"
            )
        mask = np.isin(np.arange(len(frame)), positions)
    if not mask.any():
        raise UsageError("holdout picks no row")
    return np.asarray(mask)


def _is_mask(given: Any, n_rows: int) -> bool:
    values = np.asarray(given)
    return values.dtype.kind == "b" or (
        values.shape == (n_rows,) and {*map(str, values.tolist())} <= {"0", "1", "True", "False"}
    )


def _time(column: "pd.Series[Any]") -> Ints:
    if column.isna().any():
        raise UsageError(f"time is missing in {column.isna().sum():,} of the rows")
    is_ordered = isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered
    values = column if is_ordered else pd.Series(column.to_numpy())
    if not is_ordered and values.dtype.kind == "O" and any(isinstance(value, str) for value in values):
        try:
            values = pd.to_datetime(values, format="ISO8601", utc=True)
        except ValueError:
            raise UsageError(
                "time must hold numbers, or dates written as 2026-12-31, since 1/2/2026 could be either"
            ) from None
    return pd.factorize(values, sort=True)[0].astype(np.int64)
