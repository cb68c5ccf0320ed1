"""CSV as people save it, for every command.

What could be read in two ways is refused. An error names the line and the column, and never a value, which
may be personal.
"""

import io
import re
from collections.abc import Collection
from functools import cached_property
from itertools import dropwhile
from operator import methodcaller
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from colorpoly.io.cells import COMMA, MISSING_SPELLINGS, POINT, all_numbers, is_missing, number
from colorpoly.io.csv_layout import Layout, records
from colorpoly.io.errors import Unreadable

Column: TypeAlias = "pd.Series[Any]"

# From 3.1 on, pandas always rounds correctly, and deprecates the option.
PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
EVERY_DIGIT: dict[str, Any] = {"float_precision": "round_trip"} if PANDAS < (3, 1) else {}
FORMULA_ERROR = re.compile(r"#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|ERROR!|#{2,})|Err:\d+")


class CsvTable:
    """The rows under a header. Columns go by their place, and the index is each row's line."""

    def __init__(
        self,
        text: str,
        layout: Layout,
        as_text: Collection[int] = (),
        most_rows: int | None = None,
        is_padded: bool = False,
    ) -> None:
        """`as_text` has the columns whose text will be asked for, which saves reading the file again.

        With `is_padded`, rows of empty cells at the end are a spreadsheet's padding, and not missing values.
        """
        self.layout, self.headings, self._text = layout, layout.headings, text
        self.lines = (self._lines_if_plain() or self._lines_of_rows(most_rows, is_padded))[:most_rows]
        self._texts = set(as_text)
        missing = {
            place: MISSING_SPELLINGS for place in range(len(self.headings)) if place not in self._texts
        }
        self._frame = self._parse(dtype=dict.fromkeys(as_text, object), na_values=missing, **EVERY_DIGIT)
        self._readings: dict[int, dict[str, Column]] = {}

    def text(self, place: int) -> Column:
        """A column's cells, just as they are written."""
        return (self._frame if place in self._texts else self._all_text)[place]

    def numbers(self, place: int) -> Column:
        if (found := self.numbers_if_all(place)) is None:
            raise Unreadable(
                f"has something other than a number on line {self._first_text(place)}, {self.under(place)}"
            )
        return found

    def numbers_if_all(self, place: int) -> "Column | None":
        """A column's numbers, or None if it holds other text."""
        column = self._frame[place]
        if column.dtype.kind in "iub" or (column.dtype.kind == "f" and not self._may_have_decimal_commas):
            return column
        readings = self._read_each_way(place)
        if len(readings) < 2 or readings[POINT].equals(readings[COMMA]):
            return next(iter(readings.values()), None)
        return readings[self._decimal_mark(place)]

    def values(self, place: int) -> Column:
        """A column as pandas reads it from a clean file: numbers if all of it is, and otherwise text."""
        if (found := self.numbers_if_all(place)) is None:
            self._refuse_formula_errors(place)
            return self._frame[place]
        if found.dtype.kind == "f" and (found.abs() > 2**53).any():
            exact = [number(cell) for cell in self.text(place)]
            if all(isinstance(one, int) or (one is not None and not abs(one) > 2**53) for one in exact):
                return pd.Series(exact, found.index, dtype=object)
        return found

    def unparsed(self) -> dict[int, Column]:
        """By place, the columns that pandas did not read as numbers."""
        return {at: self._frame[at] for at, kind in enumerate(self._frame.dtypes) if kind.kind not in "fiub"}

    def under(self, place: int) -> str:
        heading = self.headings[place].strip()
        return f"under {heading}" if heading else f"in column {place + 1}"

    def _lines_if_plain(self) -> list[int]:
        """The line of each row, if counting delimiters shows that each line is just one whole row."""
        delimiter, above, headings = self.layout
        body, other = self._body.removesuffix(b"\n"), f"[^{re.escape(delimiter)}\n]"
        if b'"' in body:
            # Empty each cell that is quoted from end to end.
            body = re.sub(f'"(?<!{other}")[^"\n]*"(?!{other})'.encode(), b"", body)
        lines = body.split(b"\n")
        is_plain = (
            len(headings) > 1
            and b'"' not in body
            and {*map(methodcaller("count", delimiter.encode()), lines)} == {len(headings) - 1}
            and lines[-1].strip(delimiter.encode())
            and not all(heading.encode() in self._body for heading in headings)
        )
        return list(range(above + 1, above + 1 + len(lines))) if is_plain else []

    def _lines_of_rows(self, most: int | None, is_padded: bool) -> list[int]:
        """The line of each row. It refuses a short or long row, which pandas would silently pad or cut."""
        delimiter, above, headings = self.layout
        lines: list[int] = []
        width, n_rows = len(headings), 0
        for line, cells in records("\n" * above + self._body.decode(), delimiter, strict=True):
            # A row of empty cells is a row of missing values; only a line with nothing on it is skipped.
            if not cells or (len(cells) == 1 and cells[0].isspace()):
                continue
            if len(cells) < width or any(cell.strip() for cell in cells[width:]):
                raise Unreadable(f"has {len(cells):,} cells on line {line}, under {width:,} headings")
            if [cells[0].removeprefix("\ufeff"), *cells[1:width]] == headings and any(
                number(heading) is None for heading in headings
            ):
                raise Unreadable(f"has its header again on line {line}")
            if line - (lines[-1] if lines else above) > 1:
                _refuse_swallowed_rows(delimiter.join(cells).split("\n"), delimiter, width, line)
            lines.append(line)
            if not is_padded or any(cells):
                n_rows = len(lines)
            if len(lines) == most:
                break
        if not n_rows:
            raise Unreadable("has no rows")
        return lines[:n_rows]

    @cached_property
    def _body(self) -> bytes:
        content, above = self._text.encode(), self.layout.header_line
        parts = (re.sub(b"\r\n?", b"\n", content) if b"\r" in content else content).split(b"\n", above)
        return b"".join(parts[above:])

    def _parse(self, **options: Any) -> pd.DataFrame:
        places = range(len(self.headings))
        frame: pd.DataFrame = pd.read_csv(
            io.BytesIO(self._body),
            sep=self.layout.delimiter,
            names=places,
            usecols=places,
            nrows=len(self.lines),
            keep_default_na=False,
            low_memory=False,
            **options,
        )
        if len(frame) != len(self.lines):
            raise Unreadable("is not well-formed CSV: some of its lines hold only spaces or quotes")
        return frame.set_axis(pd.Index(self.lines, name="line"))

    @cached_property
    def _all_text(self) -> pd.DataFrame:
        return self._parse(dtype=object, na_filter=False)

    def _read_each_way(self, place: int) -> dict[str, Column]:
        """By decimal mark, the column's numbers, if every cell can be read with that mark."""
        if place not in self._readings:
            first = next(
                dropwhile(lambda cell: pd.isna(cell) or is_missing(str(cell)), self._frame[place]), ""
            )
            marks = [
                mark
                for mark in (POINT, COMMA)
                if not isinstance(first, str) or number(first, mark) is not None
            ]
            readings = {mark: _read(self.text(place), mark) for mark in marks}
            self._readings[place] = {mark: found for mark, found in readings.items() if found is not None}
        return self._readings[place]

    @cached_property
    def _may_have_decimal_commas(self) -> bool:
        return self.layout.delimiter == ";" or any(
            [*self._read_each_way(place)] == [COMMA] for place in self.unparsed()
        )

    def _decimal_mark(self, place: int) -> str:
        """Settles whether 1.234 or 1,234 is a thousand and more, by the file's other numbers."""
        ways = (self._read_each_way(other) for other in range(len(self.headings)))
        marks = {mark for readings in ways if len(readings) == 1 for mark in readings}
        # Unless something speaks against it, a point is a decimal point, as pandas has it.
        has_commas = self.text(place).str.contains(COMMA).any()
        if not has_commas and (self.layout.delimiter == COMMA or not self._may_have_decimal_commas):
            marks.add(POINT)
        if len(marks) == 1:
            return marks.pop()
        readings = self._read_each_way(place)
        raise Unreadable(
            f"has a number on line {(readings[POINT] - readings[COMMA]).abs().gt(0).idxmax()}, "
            f"{self.under(place)}, whose {'comma' if has_commas else 'point'} could be a decimal mark or "
            "a thousands separator. Save it with commas between cells, decimal points and no separators"
        )

    def _first_text(self, place: int) -> int:
        """The line from which no decimal mark can read a column."""
        cells = self.text(place)
        return max(
            next(line for line, cell in zip(self.lines, cells, strict=True) if number(cell, mark) is None)
            for mark in (POINT, COMMA)
        )

    def _refuse_formula_errors(self, place: int) -> None:
        others = [
            cell for cell in self._frame[place].dropna().unique() if not FORMULA_ERROR.fullmatch(str(cell))
        ]
        if any(all(number(str(cell), mark) is not None for cell in others) for mark in (POINT, COMMA)):
            raise Unreadable(
                f"has a spreadsheet's error on line {self._first_text(place)}, {self.under(place)}"
            )


def _read(cells: Column, mark: str) -> "Column | None":
    places, distinct = pd.factorize(cells.to_numpy())
    if (found := all_numbers(distinct.tolist(), mark)) is None:
        return None
    values = np.array(found, dtype=float)
    is_whole = (
        (np.abs(values) < 2**53).all()
        and not (values % 1).any()
        and not any(mark in cell for cell in distinct)
    )
    return pd.Series((values.astype(np.int64) if is_whole else values)[places], cells.index)


def _refuse_swallowed_rows(parts: list[str], delimiter: str, width: int, last_line: int) -> None:
    """Refuses a row of several lines if each is a whole row by itself, as between two stray quotes."""
    if len(parts) > 1 and width > 2 and all(part.count(delimiter) == width - 1 for part in parts):
        raise Unreadable(
            f"has a quotation mark on line {last_line - len(parts) + 1} that joins it to line {last_line}"
        )
