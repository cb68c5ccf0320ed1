"""CSV as people save it. An error names the line and column, and never a value, which may be personal."""

import csv
import io
from collections.abc import Callable, Collection, Sequence
from itertools import islice
from typing import Any

import pandas as pd

from audit.errors import Unreadable
from audit.io.cells import number
from audit.io.headings import as_in_the_model, positions
from audit.io.rows import Columns

MAX_LINES_ABOVE_HEADER = 20
# From 3.1 on, pandas always rounds correctly, and deprecates the option.
PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
EVERY_DIGIT: dict[str, Any] = {"float_precision": "round_trip"} if PANDAS < (3, 1) else {}


def read_csv(text: str, columns: Columns, as_text: Collection[int], target: str | None) -> pd.DataFrame:
    """The named columns in that order, then the target.

    Every column holds numbers, except the target and those in `as_text`. The index is each row's line.
    """
    names = columns.names
    wanted = [*names, *filter(None, [target])]
    try:
        delimiter, header_line, header = _find_header(text, wanted, columns.spell)
        places = positions(header, names, target)
        body = "".join(islice(io.StringIO(text, newline=""), header_line, None))
        lines = _lines_of_rows(body, delimiter, header_line, len(header))
    except csv.Error as error:
        raise Unreadable(f"is not well-formed CSV: {error}") from None
    texts = {places[column] for column in (*as_text, *range(len(names), len(wanted)))}
    frame: pd.DataFrame = pd.read_csv(
        io.StringIO(body, newline=None),
        sep=delimiter,
        names=range(len(header)),
        usecols=range(len(header)),
        dtype=dict.fromkeys(texts, object),
        keep_default_na=False,
        na_values=[""],
        low_memory=False,
        **EVERY_DIGIT,
    )
    if len(frame) != len(lines):
        raise Unreadable("is not well-formed CSV: its lines do not end alike")
    frame = frame[places].set_axis(range(len(places)), axis=1).set_axis(pd.Index(lines, name="line"))
    for column, place in enumerate(places):
        if place in texts:
            frame[column] = frame[column].fillna("")
        elif frame[column].dtype.kind not in "fiub":
            frame[column] = _numbers(frame[column], delimiter, names[column])
    return frame


def _numbers(cells: "pd.Series[str]", delimiter: str, name: str) -> list[float | None]:
    numbers = [number(str(cell), delimiter) for cell in cells]
    if None in numbers:
        line = cells.index[numbers.index(None)]
        raise Unreadable(f"has something other than a plain number on line {line}, under {name}")
    return numbers


def _find_header(text: str, names: Sequence[str], spell: Callable[[str], str]) -> tuple[str, int, list[str]]:
    """The delimiter and line under which the most of these columns appear."""
    best, most = (",", 0, [""]), -1
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
        for cells in islice(reader, MAX_LINES_ABOVE_HEADER):
            header = as_in_the_model(cells, names, spell)
            while header and not header[-1]:
                header.pop()
            if (found := len({*header} & {*names})) > most:
                best, most = (delimiter, reader.line_num, header), found
            if most == len({*names}):
                return best
    return best


def _lines_of_rows(body: str, delimiter: str, header_line: int, width: int) -> list[int]:
    """The line of each row. It refuses a short or long row, which pandas would silently pad or cut."""
    lines, reader = [], csv.reader(io.StringIO(body, newline=""), delimiter=delimiter, strict=True)
    for cells in reader:
        # A row of empty cells is a row of missing values; only a line with nothing on it is skipped.
        if not cells or (len(cells) == 1 and cells[0].isspace()):
            continue
        lines.append(header_line + reader.line_num)
        if len(cells) < width or any(cell.strip() for cell in cells[width:]):
            raise Unreadable(f"has {len(cells):,} cells on line {lines[-1]}, under {width:,} headings")
    if not lines:
        raise Unreadable("has no rows")
    return lines
