"""A user's feature rows, from a file, a DataFrame or an array. Errors never quote a value."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from audit.arrays import Bools, Floats, Ints
from audit.errors import Unreadable
from audit.io.files import read_bytes
from audit.io.npy import read_npy
from audit.once import once
from colorpoly.io.compressed import unpacked
from colorpoly.io.text import refuse_placeholder

MAX_ROWS = 1_000_000

Names = list[object]
# For each of a model's columns in turn: its place in a table, and its heading as it is written there.
Headings = dict[int, str]


@dataclass(frozen=True, eq=False)
class Columns:
    """How to find a model's inputs in a table."""

    names: Sequence[str]
    categories: dict[int, Names] = field(default_factory=dict)  # by column, where that is known
    category_lists: Sequence[Names] = ()  # all that the model has, in order
    by_position: bool = False  # it was trained without names
    spell: Callable[[str], str] = str  # a heading as the model's library would write it
    text: Sequence[int] = ()  # columns that take any name
    coded: Sequence[int] = ()  # columns of categories whose names it does not have
    # Its own reader, from what the user gave and the target's name, if it takes raw columns.
    read: Callable[[Any, str | None], "Rows"] | None = None
    # The same from the cells of each column in turn, for rows that the gate makes up.
    build: Callable[[Sequence[Any]], "Rows"] | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Rows:
    """The same rows twice: `typed` for the library's predict, and `numbers` with `labels` for a page."""

    numbers: Floats
    typed: Any
    labels: dict[int, Names] = field(default_factory=dict)
    target: Names | None = None
    headings: Headings = field(default_factory=dict)  # none in an array
    lines: list[int] | None = None  # in a CSV file
    whole: Collection[str] = ()  # raw columns that were written as integers, and have gaps
    # By column, the rows that hold a name that the model does not know, unless `numbers` has NaN for those.
    unknown: dict[int, Bools] = field(default_factory=dict)

    def place(self, row: int) -> str:
        return f"on line {self.lines[row]}" if self.lines else f"in row {row}"

    def take(self, places: Ints) -> "Rows":
        """The inputs of these rows, in this order."""
        typed = self.typed[places] if isinstance(self.typed, np.ndarray) else self.typed.iloc[places]
        labels = {column: [names[row] for row in places.tolist()] for column, names in self.labels.items()}
        return Rows(self.numbers[places], typed, labels)

    def with_column(self, column: int, numbers: Floats, labels: Names | None = None) -> "Rows":
        changed = self.numbers.copy()
        changed[:, column] = numbers
        if isinstance(self.typed, np.ndarray):
            return Rows(changed, changed)
        typed = self.typed.copy()
        typed[column] = numbers if labels is None else labels
        return Rows(changed, typed, self.labels | ({} if labels is None else {column: labels}))

    @once
    def unseen(self, column: int) -> Bools:
        """Which rows hold a name that the model does not know."""
        if column in self.unknown:
            return self.unknown[column]
        is_given = np.array([label is not None for label in self.labels[column]])
        return np.asarray(is_given & np.isnan(self.numbers[:, column]))


def opened(given: Any) -> Any:
    """A file as its table's bytes, or as its array. Anything else stays as it is."""
    if isinstance(given, Path):
        given = read_bytes(given)
    if isinstance(given, bytes):
        refuse_placeholder(given)
        given = unpacked(given)
        given = read_npy(given) if given.startswith(b"\x93NUMPY") else given
    return given


def read_rows(given: Any, columns: Columns, target: str | None = None) -> Rows:
    if columns.read:
        return columns.read(given, target)
    if isinstance(given := opened(given), np.ndarray):
        if target is not None:
            raise Unreadable("is an array, so it has no column for the target; use CSV or a DataFrame")
        _check_shape(given.shape, len(columns.names))
        if given.dtype.kind in "fiub" and not columns.text:
            return Rows(np.ascontiguousarray(given, dtype=np.float64), np.asarray(given))
    # pandas takes a while to import.
    from audit.io.frames import rows_of_table

    rows = rows_of_table(given, columns, target)
    _check_shape(rows.numbers.shape, len(columns.names))
    return rows


def refuse_too_many(count: int) -> None:
    if count > MAX_ROWS:
        raise Unreadable(f"has more rows than the limit of {MAX_ROWS:,}")


def _check_shape(shape: tuple[int, ...], width: int) -> None:
    if 0 in shape:
        raise Unreadable("has no rows")
    if shape[1:] != (width,):
        raise Unreadable(f"has the shape {shape}, but the model takes rows of {width:,} columns")
    refuse_too_many(shape[0])
