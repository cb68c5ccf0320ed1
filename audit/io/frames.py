"""Rows from a table with headings: CSV, Parquet or a DataFrame."""

import math
from decimal import Decimal
from itertools import islice
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from audit.errors import Unreadable, UsageError
from audit.io.files import read_bytes
from audit.io.headings import as_in_the_model, positions
from audit.io.rows import Columns, Headings, Names, Rows, refuse_too_many
from audit.wording import some
from colorpoly.io.cells import is_missing, number
from colorpoly.io.compressed import unpacked
from colorpoly.io.csv_layout import MAX_LINES_ABOVE_HEADER, find_layout
from colorpoly.io.csv_table import CsvTable
from colorpoly.io.frames import PARQUET, read_frame, read_parquet
from colorpoly.io.stray_rows import refuse_total
from colorpoly.io.text import decode


def rows_of_table(given: Any, columns: Columns, target: str | None) -> Rows:
    target = target and columns.spell(target)
    if target in columns.names:
        raise Unreadable(f"cannot have {target} as its target, since the model takes that column as an input")
    if isinstance(given, bytes) and not given.startswith(PARQUET):
        (frame, headings), categories = _from_csv(decode(given), columns, target), _placed(columns)
    else:
        frame, headings = models_columns(
            read_parquet(given) if isinstance(given, bytes) else given, columns, target
        )
        marked = [at for at in range(len(columns.names)) if isinstance(frame[at].dtype, pd.CategoricalDtype)]
        # The library places the lists in this way, so this checks where the export put them.
        is_as_trained = len(marked) == len(columns.category_lists) > 0 and not columns.coded
        categories = (
            dict(zip(marked, columns.category_lists, strict=True)) if is_as_trained else _placed(columns)
        )

    typed, numbers, labels = {}, np.empty((len(frame), len(columns.names))), {}
    for at, name in enumerate(columns.names):
        if at in categories:
            labels[at] = plain(frame[at])
            numbers[:, at] = _codes(labels[at], categories[at], name)
            typed[at] = (
                pd.Series(labels[at], dtype=object).astype("category")
                if columns.category_lists
                else numbers[:, at]
            )
        elif at in columns.text:
            typed[at], labels[at] = frame[at].to_numpy(object), plain(frame[at])
            numbers[:, at] = pd.factorize(typed[at])[0]
        elif at in columns.coded and isinstance(frame[at].dtype, pd.CategoricalDtype):
            typed[at] = numbers[:, at] = np.where(frame[at].isna(), math.nan, frame[at].cat.codes)
        else:
            typed[at] = numbers[:, at] = _numeric(frame[at], name)
    return Rows(
        numbers,
        pd.DataFrame(typed),
        labels,
        plain(frame[len(columns.names)]) if target else None,
        dict(islice(headings.items(), len(columns.names))),
        frame.index.tolist() if frame.index.name == "line" else None,
    )


def read_whole_frame(path: Path, target: str) -> pd.DataFrame:
    """Reads every column of a file, for the user's own code."""
    try:
        return read_frame(unpacked(read_bytes(path)), [target])
    except Unreadable as error:
        raise UsageError(f"{path} {error}") from None


def _placed(columns: Columns) -> dict[int, Names]:
    if columns.category_lists and not columns.categories:
        raise Unreadable(
            "could hold category names or codes: the model has pandas categories, and the export does not "
            "say in which columns. Pass a DataFrame with its category types, or a .npy of codes"
        )
    return {at: names for at, names in columns.categories.items() if at < len(columns.names)}


def _from_csv(text: str, columns: Columns, target: str | None) -> tuple[pd.DataFrame, Headings]:
    """The model's columns, numbered in its order, and then the target. The index is each row's line."""
    refuse_too_many(text.count("\n") - MAX_LINES_ABOVE_HEADER)
    wanted, categories = [*columns.names, *filter(None, [target])], _placed(columns)
    layout = find_layout(text, wanted)
    header = as_in_the_model(layout.headings, wanted, columns.spell)
    require_numbered_headings(header, columns)
    places = positions(header, columns.names, target)
    as_text = [*(places[at] for at in (*categories, *columns.text)), *places[len(columns.names) :]]
    # Where the file has only the model's columns, a last row of empty cells may be a real one.
    table = CsvTable(text, layout, as_text, is_padded=len(layout.headings) > len(columns.names))
    refuse_total(table, [place for at, place in enumerate(places) if at not in {*categories, *columns.text}])
    cells: dict[int, Any] = {}
    for at, place in enumerate(places):
        if at in categories:
            cells[at] = pd.Series(_category_names(table, place, categories[at]), table.lines, dtype=object)
        elif at in columns.text:
            cells[at] = table.text(place)
        elif at < len(columns.names):
            cells[at] = table.numbers(place)
        else:
            cells[at] = pd.Series(plainly_spelled(table, place), table.lines, dtype=object)
    return pd.DataFrame(cells).rename_axis("line"), {place: layout.headings[place] for place in places}


def require_numbered_headings(header: list[str], columns: Columns) -> None:
    if columns.by_position and not {*header} & {*columns.names}:
        raise Unreadable(
            f"lacks the model's columns in its header: {some(columns.names)}. The model was trained without "
            "names, so "
            "give the columns those headings, or pass a .npy file"
        )


def plainly_spelled(table: CsvTable, place: int) -> list[str]:
    """A column's text. If it is all numbers, they get a decimal point and no separators."""
    cells, numbers = table.text(place).tolist(), table.numbers_if_all(place)
    if numbers is None:
        return cells
    spellings = {
        cell: repr(value) if ("," in cell or "." in cell) and number(cell) != value else cell
        for cell, value in dict(zip(cells, numbers.tolist(), strict=True)).items()
    }
    return [spellings[cell] for cell in cells]


def _category_names(table: CsvTable, place: int, names: Names) -> Names:
    """Matches cells to category names. Text must be exact, but 2 and 2.0 are the same number."""
    known, are_text = {name: name for name in names}, all(isinstance(name, str) for name in names)
    cells = table.text(place).tolist() if are_text else plainly_spelled(table, place)
    labels = {
        cell: known.get(
            cell if are_text or cell in known else number(cell), None if is_missing(cell) else cell
        )
        for cell in {*cells}
    }
    return [labels[cell] for cell in cells]


def models_columns(given: Any, columns: Columns, target: str | None) -> tuple[pd.DataFrame, Headings]:
    """The model's columns, numbered in its order, and then the target."""
    frame = pd.DataFrame(given, columns=list(columns.names)) if isinstance(given, np.ndarray) else given
    if not columns.by_position:
        frame = frame.reset_index([name for name in frame.index.names if name and name not in frame.columns])
    header = as_in_the_model(frame.columns, [*columns.names, *filter(None, [target])], columns.spell)
    inputs = [at for at, heading in enumerate(header) if heading != target]
    written = [*map(str, frame.columns)]
    if columns.by_position and len(inputs) == len(columns.names) and not {*header} & {*columns.names}:
        for at, name in zip(inputs, columns.names, strict=True):
            header[at] = written[at] = name
    places = positions(header, columns.names, target)
    chosen = frame.iloc[:, places].set_axis(range(len(places)), axis=1).reset_index(drop=True)
    return pd.DataFrame(chosen), {place: written[place] for place in places}


def plain(column: "pd.Series[Any]") -> Names:
    """Values that JSON can carry, with None for a missing one."""
    values = np.where(column.isna(), np.array(None), column.to_numpy(object)).tolist()
    return [value if value is None or type(value) in (str, int) else _plain_value(value) for value in values]


def _plain_value(value: object) -> object:
    value = value.item() if isinstance(value, np.generic) else value
    is_plain = isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))
    return value if is_plain else str(value)


def _codes(labels: Names, names: Names, column: str) -> list[float]:
    codes, given = {name: code for code, name in enumerate(names)}, {*labels} - {None}
    if given and all(label not in codes and number(str(label)) is not None for label in given):
        raise Unreadable(
            f"has none of the model's category names under {column}, only numbers. They may be codes, "
            "or of another type than in training"
        )
    return [codes.get(label, math.nan) for label in labels]


def _numeric(column: "pd.Series[Any]", name: str) -> Any:
    """A column of numbers. It keeps its type if that is one of NumPy's."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub":
        return column.to_numpy()
    values = column.astype(object).where(column.notna(), math.nan)
    for row, value in enumerate(values):
        if not isinstance(value, Real | Decimal | np.bool_):
            raise Unreadable(f"has something other than a number in row {row}, under {name}")
    return values.to_numpy(np.float64)
