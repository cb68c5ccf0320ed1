"""A user's feature rows, from .npy or CSV. Messages give places, never values."""

import csv
import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from audit.arrays import Bools, Floats
from audit.errors import Unreadable
from audit.files.npy import read_npy
from audit.files.text import decode, refuse_placeholder

MAX_ROWS = 1_000_000
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none"}
TRUTHS = {"true": 1.0, "false": 0.0}
NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)", re.ASCII)
MAX_LINES_ABOVE_HEADER = 20


@dataclass(frozen=True, eq=False)
class Rows:
    """`numbers` is what LightGBM sees. `labels` has each column of category names as a page would send it."""

    numbers: Floats
    labels: dict[int, list[object]] = field(default_factory=dict)

    def unseen(self, column: int) -> Bools:
        """Which rows hold a name that the model does not know."""
        is_given = np.array([label is not None for label in self.labels[column]])
        return np.asarray(is_given & np.isnan(self.numbers[:, column]))


def read_rows(content: bytes, names: Sequence[str], categories: dict[int, list[object]] | None) -> Rows:
    """`categories` is None if the model has category names, but it is not known for which columns."""
    refuse_placeholder(content)
    labels: dict[int, list[object]]
    if content.startswith(b"\x93NUMPY"):
        rows, labels = read_npy(content), {}
    elif categories is None:
        raise Unreadable(
            "is CSV, whose cells could be category names or codes: the model has pandas categories, and "
            "the export does not name them. Pass a .npy of codes"
        )
    else:
        rows, labels = _read_csv(decode(content), names, categories)
    if rows.size == 0:
        raise Unreadable("has no rows")
    if rows.ndim != 2 or rows.shape[1] != len(names):
        raise Unreadable(f"has the shape {rows.shape}, but the model takes rows of {len(names):,} columns")
    _refuse_too_many(len(rows))
    return Rows(np.ascontiguousarray(rows, dtype=np.float64), labels)


def _refuse_too_many(count: int) -> None:
    if count > MAX_ROWS:
        raise Unreadable(f"has more rows than the limit of {MAX_ROWS:,}")


def _read_csv(
    text: str, names: Sequence[str], categories: dict[int, list[object]]
) -> tuple[Floats, dict[int, list[object]]]:
    _refuse_too_many(text.count("\n") - MAX_LINES_ABOVE_HEADER)
    codes = {column: _Codes(listed) for column, listed in categories.items() if column < len(names)}
    rows = []
    try:
        delimiter, header_line, header = _find_header(text, names)
        positions = [header.index(name) for name in names]
        readers = [codes.get(column) or partial(_number, delimiter=delimiter) for column in range(len(names))]
        lines = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
        for cells in lines:
            # A row of empty cells is a row of missing values; only a line with nothing on it is skipped.
            is_blank = not cells or (len(cells) == 1 and cells[0].isspace())
            if lines.line_num <= header_line or is_blank:
                continue
            line = f"on line {lines.line_num}"
            if len(cells) < len(header) or any(cell.strip() for cell in cells[len(header) :]):
                raise Unreadable(f"has {len(cells):,} cells {line}, under {len(header):,} headings")
            row = [read(cells[at]) for read, at in zip(readers, positions, strict=True)]
            if None in row:
                raise Unreadable(
                    f"has something other than a plain number {line}, under {names[row.index(None)]}"
                )
            rows.append(np.array(row, dtype=np.float64))
    except csv.Error as error:
        raise Unreadable(f"is not well-formed CSV: {error}") from None
    for column, reader in codes.items():
        if reader.holds_only_other_numbers():
            raise Unreadable(f"has none of the model's category names under {names[column]}, only numbers")
    return np.array(rows, dtype=np.float64), {column: reader.labels for column, reader in codes.items()}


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
            header = _in_models_case(header, names)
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


def _in_models_case(header: list[str], names: Sequence[str]) -> list[str]:
    """A heading in another letter case stands for a column, unless that could be another one."""
    absent, wanted = {*names} - {*header}, {*names}
    by_folded = {name.casefold(): name for name in absent}
    if len(by_folded) < len(absent):
        return header
    return [cell if cell in wanted else by_folded.get(cell.casefold(), cell) for cell in header]


def _number(text: str, delimiter: str) -> float | None:
    word = text.strip().lower()
    if word in MISSING:
        return math.nan
    # Spreadsheets that separate by semicolons write decimal commas; 1,234 could be either.
    if delimiter != "," and not re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", word):
        word = word.replace(",", ".")
    return float(word) if NUMBER.fullmatch(word) else TRUTHS.get(word)


class _Codes:
    """Reads a column of category names. As in a DataFrame and in the walker, only the exact name is known."""

    def __init__(self, names: list[object]) -> None:
        self._names, self._codes = names, {name: code for code, name in enumerate(names)}
        self._are_text = all(isinstance(name, str) for name in names)
        self.labels: list[object] = []

    def __call__(self, text: str) -> float:
        code = self._codes.get(text if self._are_text else _number(text, ";"))
        if code is not None:
            self.labels.append(self._names[code])
            return code
        self.labels.append(None if text.strip().lower() in MISSING else text)
        return math.nan

    def holds_only_other_numbers(self) -> bool:
        """Then the cells are presumably codes."""
        labels = {*self.labels} - {None}
        return bool(labels) and all(
            label not in self._codes and _number(str(label), ";") is not None for label in labels
        )
