"""A user's feature rows, from .npy or CSV. Messages give places, never values."""

import csv
import io
import math
import re
from collections.abc import Sequence

import numpy as np

from audit.errors import Unreadable
from audit.forest import Floats
from audit.read.npy import read_npy
from audit.read.text import decode, refuse_placeholder

MAX_ROWS = 1_000_000
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none"}
TRUTHS = {"true": 1.0, "false": 0.0}
NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)", re.ASCII)
MAX_LINES_ABOVE_HEADER = 20


def read_rows(content: bytes, names: Sequence[str], categories: dict[int, list[object]]) -> Floats:
    refuse_placeholder(content)
    rows = (
        read_npy(content)
        if content.startswith(b"\x93NUMPY")
        else _read_csv(decode(content), names, categories)
    )
    if rows.size == 0:
        raise Unreadable("has no rows")
    if rows.ndim != 2 or rows.shape[1] != len(names):
        raise Unreadable(f"has the shape {rows.shape}, but the model takes rows of {len(names):,} columns")
    _refuse_too_many(len(rows))
    return np.ascontiguousarray(rows, dtype=np.float64)


def _refuse_too_many(count: int) -> None:
    if count > MAX_ROWS:
        raise Unreadable(f"has more rows than the limit of {MAX_ROWS:,}")


def _read_csv(text: str, names: Sequence[str], categories: dict[int, list[object]]) -> Floats:
    _refuse_too_many(text.count("\n") - MAX_LINES_ABOVE_HEADER)
    try:
        delimiter, header_line, header = _find_header(text, names)
        positions = [header.index(name) for name in names]
        codes = {
            column: {str(name): code for code, name in enumerate(listed)}
            for column, listed in categories.items()
        }
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
        rows = []
        for cells in reader:
            # A row of empty cells is a row of missing values; only a line with nothing on it is skipped.
            if reader.line_num <= header_line or not (
                len(cells) > 1 or "".join(cells).strip() or cells == [""]
            ):
                continue
            if len(cells) < len(header) or any(cell.strip() for cell in cells[len(header) :]):
                raise Unreadable(
                    f"has {len(cells):,} cells on line {reader.line_num}, under {len(header):,} headings"
                )
            row = [_cell(cells[at], codes.get(column), delimiter) for column, at in enumerate(positions)]
            if None in row:
                raise Unreadable(
                    f"has something other than a plain number on line {reader.line_num}, "
                    f"under {names[row.index(None)]}"
                )
            rows.append(np.array(row, dtype=np.float64))
    except csv.Error as error:
        raise Unreadable(f"is not well-formed CSV: {error}") from None
    return np.array(rows, dtype=np.float64)


def _find_header(text: str, names: Sequence[str]) -> tuple[str, int, list[str]]:
    """The delimiter and line under which the model's columns appear."""
    wanted = set(names)
    fewest_absent = list(names)
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
        for _, cells in zip(range(MAX_LINES_ABOVE_HEADER), reader, strict=False):
            # LightGBM writes the spaces in a name as underscores.
            spelled = ((cell.replace(" ", "_"), cell.strip().replace(" ", "_")) for cell in cells)
            header = [exact if exact in wanted else trimmed for exact, trimmed in spelled]
            present = set(header)
            absent = [name for name in names if name not in present]
            if not absent:
                if sum(name in wanted for name in header) > len(wanted):
                    raise Unreadable("has one of the model's columns twice in its header")
                while not header[-1]:
                    header.pop()
                return delimiter, reader.line_num, header
            fewest_absent = min(fewest_absent, absent, key=len)
    listed = ", ".join(fewest_absent[:5]) + (", ..." if len(fewest_absent) > 5 else "")
    raise Unreadable(f"lacks {len(fewest_absent):,} of the model's columns in its header: {listed}")


def _cell(text: str, codes: dict[str, int] | None, delimiter: str) -> float | None:
    if codes is not None:
        return _category_code(text, codes)
    word = text.strip().lower()
    if word in MISSING:
        return math.nan
    # Spreadsheets that separate by semicolons write decimal commas; 1,234 could be either.
    if delimiter != "," and not re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", word):
        word = word.replace(",", ".")
    return float(word) if NUMBER.fullmatch(word) else TRUTHS.get(word)


def _category_code(text: str, codes: dict[str, int]) -> float:
    """As in a DataFrame, the cell is the category's name, and an unseen one is missing."""
    name = text.strip()
    # pandas writes whole numbers as 3.0 in a column that has gaps.
    spellings = (text, name, name.removesuffix(".0"), f"{name}.0")
    return next((codes[spelling] for spelling in spellings if spelling in codes), math.nan)
