"""A column's cells, freed of the ways in which two files may have saved the same value."""

from typing import Any

import numpy as np
import pandas as pd

AROUND_A_NUMBER = r"[$€£¥%,\s]"
NEARLY_ALL = 0.95
DECIMALS, SAMPLE = range(2, 9), 1_000


def plain(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    """In one of pandas' usual types. Ordered categories stay, since they may be the time."""
    dtype = cells.dtype
    if isinstance(dtype, pd.ArrowDtype) or (isinstance(dtype, pd.CategoricalDtype) and not dtype.ordered):
        cells = cells.astype(object).where(cells.notna(), np.nan).infer_objects()
    return cells.dt.tz_convert(None) if isinstance(cells.dtype, pd.DatetimeTZDtype) else cells


def joined(first: "pd.Series[Any]", second: "pd.Series[Any] | None", n_second: int) -> "pd.Series[Any]":
    """The training table's column, and then the test table's."""
    if second is None or second.isna().all():
        return plain(first).reset_index(drop=True).reindex(range(len(first) + n_second))
    parts = [plain(first), plain(second)]
    kinds = {"number" if part.dtype.kind in "fiub" else part.dtype.kind for part in parts}
    if "M" in kinds and len(kinds) > 1:
        parts = [_read_where_possible(part, _as_dates(part)) for part in parts]
    elif len(kinds) > 1:
        # One stray word makes text of a whole column, in only one of the files.
        parts = [_read_where_possible(part, _as_amounts(part)) for part in parts]
    elif "number" in kinds and {"b"} < {part.dtype.kind for part in parts}:
        parts = [part.astype(float) for part in parts]
    return pd.concat(parts, ignore_index=True).infer_objects()


def comparable(cells: "pd.Series[Any]", first_test: int) -> "pd.Series[Any]":
    """Text without its case and outer spaces, and decimals with only the digits that both tables have."""
    if cells.dtype.kind == "f":
        return _with_shared_digits(cells.astype(float), first_test)
    if cells.dtype.kind != "O":
        return cells
    codes, texts = _distinct_texts(cells)
    texts = texts.str.strip().str.casefold().str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)
    return pd.Series(np.append(pd.factorize(texts)[0], np.nan)[codes])


def as_ordered(cells: "pd.Series[Any]") -> Any:
    """Numbers in the order of the cells, with NaN for a gap. Amounts may be text, such as $1,200."""
    if cells.dtype.kind in "fiub":
        return cells.to_numpy(float, na_value=np.nan)
    codes, texts = _distinct_texts(cells)
    numbers = _as_amounts(texts).astype(float)
    are_amounts = len(texts) and numbers.notna().mean() >= NEARLY_ALL
    return np.append(numbers if are_amounts else pd.factorize(texts, sort=True)[0], np.nan)[codes]


def _as_amounts(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    return pd.to_numeric(cells.replace(AROUND_A_NUMBER, "", regex=True), errors="coerce")


def _distinct_texts(cells: "pd.Series[Any]") -> tuple[Any, "pd.Series[str]"]:
    """Each cell's place among the texts, with -1 for a gap."""
    try:
        codes, distinct = pd.factorize(cells)
    except TypeError:  # cells such as lists
        codes, distinct = pd.factorize(cells.map(str, na_action="ignore"))
    return codes, pd.Series(distinct).astype(str)


def _with_shared_digits(cells: "pd.Series[Any]", first_test: int) -> "pd.Series[Any]":
    sides = [side.dropna().to_numpy()[:SAMPLE] for side in (cells[:first_test], cells[first_test:])]
    if not all(map(len, sides)) or len(precisions := {*map(_precision, sides)}) == 1:
        return cells
    if (decimals := min(decimals for decimals, *_ in precisions)) in DECIMALS:
        cells = cells.round(decimals)
    with np.errstate(over="ignore"):
        return cells.astype(np.float32)


def _precision(values: Any) -> tuple[int, bool, bool]:
    """How many decimals these have, whether they are float32, and whether they were cut to 15 digits."""
    with np.errstate(over="ignore", invalid="ignore"):
        decimals = next((at for at in DECIMALS if (values.round(at) == values).all()), DECIMALS.stop)
        is_float32 = bool((values.astype(np.float32) == values).all())
    return decimals, is_float32, all(float(f"{value:.15g}") == value for value in values.tolist())


def _as_dates(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    return pd.to_datetime(cells, errors="coerce", format="ISO8601", utc=True).dt.tz_convert(None)


def _read_where_possible(cells: "pd.Series[Any]", read: "pd.Series[Any]") -> "pd.Series[Any]":
    return cells.astype(object).mask(read.notna(), read.astype(object))
