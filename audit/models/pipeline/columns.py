"""A pipeline's raw columns. To a forest they are numbers, and a category is its place in a list."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from audit.arrays import Floats
from audit.io.rows import Names, Rows
from audit.trees.domain import Domain

UNSEEN = "(a new name)"
# Whole numbers are still exact here, and their squares fit in a float32.
LARGEST = 1e15


@dataclass(frozen=True)
class Terms:
    """What an artifact adds to the inputs that are tried, and takes from them."""

    more_values: frozenset[str | float] = frozenset()
    # By name, the range of each column that it takes as integers, and so with no gaps.
    # If it does not say, those are whole that are so in the user's rows.
    integers: Mapping[str, tuple[float, float]] | None = None


@dataclass(frozen=True, eq=False)
class RawColumn:
    """A column of numbers, or with `values` one of categories. Any value not listed has the code 0."""

    name: str
    dtype: Any
    missing: object = math.nan
    takes_missing: bool = False
    values: Names | None = None
    known: Names = field(default_factory=list)  # those of the values that the pipeline holds
    is_private: bool = False  # its one value is from the user's rows
    is_list: bool = True  # or else it tells apart values that it does not hold, as with free text
    grid: Floats = field(default_factory=lambda: np.zeros(1))  # sorted numbers, across all that it takes
    is_whole: bool = False

    @property
    def holds_numbers(self) -> bool:
        """Whether its cells are numbers, even if they stand for categories."""
        return str(getattr(self.dtype, "categories", self).dtype.kind) in "fiub"

    def trial_values(self) -> Floats:
        values = self.grid if self.values is None else np.arange(len(self.values), dtype=float)
        return np.append(values, [np.nan] * self.takes_missing)

    def cells(self, numbers: Floats) -> Any:
        if self.values is None:
            return numbers
        codes = np.where(np.isnan(numbers), len(self.values), numbers.clip(0, len(self.values) - 1))
        return np.array([*self.values, self.missing], dtype=object)[codes.astype(int)]

    def numbers(self, cells: Any) -> Floats:
        if self.values is None:
            return np.asarray(cells.to_numpy(float, na_value=np.nan))
        codes = cells.astype(object).map({value: code for code, value in enumerate(self.values)})
        return np.where(cells.isna(), np.nan, codes.astype(float).fillna(0))

    def typed(self, cells: Any) -> Any:
        """The cells in this column's type, or in a wider one if they do not fit it."""
        import pandas as pd

        if isinstance(self.dtype, pd.CategoricalDtype):
            new = pd.Index(pd.Series(cells).dropna().unique()).difference(self.dtype.categories, sort=False)
            return pd.Series(pd.Categorical(cells, [*self.dtype.categories, *new], self.dtype.ordered))
        if self.dtype.kind not in "fiu":
            return pd.Series(cells, dtype=self.dtype)
        numbers, kind = np.asarray(cells, float), getattr(self.dtype, "numpy_dtype", self.dtype)
        given = numbers if kind is self.dtype else numbers[~np.isnan(numbers)]
        with np.errstate(all="ignore"):
            fits = kind.kind == "f" or np.array_equal(given.astype(kind), given)
            return pd.Series(numbers).astype(self.dtype if fits else float)

    def written(self, numbers: Floats) -> list[str]:
        """The cells for a CSV file. A gap is empty, unless the pipeline knows empty text."""
        cells = self.cells(numbers).tolist()
        return [
            ("NaN" if "" in self.known else "") if is_gap else str(int(cell) if self.is_whole else cell)
            for cell, is_gap in zip(cells, np.isnan(numbers).tolist(), strict=True)
        ]

    def shown(self, number: float) -> object:
        """A generated value, for a report."""
        if math.isnan(number):
            return None
        if self.values is None:
            return int(number) if self.is_whole else number
        return "(as in your rows)" if self.is_private else self.cells(np.array([number]))[0]


@dataclass(frozen=True, eq=False)
class RawColumns:
    columns: list[RawColumn]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    def categories(self) -> dict[int, Names]:
        return {at: column.values for at, column in enumerate(self.columns) if column.values is not None}

    def domain(self) -> Domain:
        values = [column.trial_values() for column in self.columns]
        return Domain(
            np.array([*map(np.nanmin, values)]),
            np.array([*map(np.nanmax, values)]),
            np.array([column.is_whole or column.values is not None for column in self.columns]),
            np.array([column.takes_missing for column in self.columns]),
            {at: [*map(float, range(len(names)))] for at, names in self.categories().items()},
            is_of_rows=False,
        )

    def frame(self, numbers: Floats) -> Any:
        return self._joined([one.cells(cells) for one, cells in zip(self.columns, numbers.T, strict=True)])

    def varied(self, row: Any, changes: Sequence[tuple[int, Sequence[Any]]]) -> Any:
        """Copies of a frame's one row. Each change, a column and some cells, makes a copy for each cell."""
        sizes = np.array([len(cells) for _, cells in changes])
        copies = row.iloc[np.zeros(sizes.sum(), int)].reset_index(drop=True)
        changed: dict[int, Any] = {}
        for (at, cells), end in zip(changes, sizes.cumsum().tolist(), strict=True):
            if at not in changed:
                changed[at] = copies.iloc[:, at].to_numpy(object, copy=True)
                changed[at][copies.iloc[:, at].isna()] = self.columns[at].missing
            changed[at][end - len(cells) : end] = cells
        for at, cells in changed.items():
            copies.isetitem(at, self.columns[at].typed(cells))
        return copies

    def rows(self, numbers: Floats) -> Rows:
        return Rows(numbers, frame := self.frame(numbers), self._labels(frame))

    def from_cells(self, cells: Sequence[Any]) -> Rows:
        """Rows from an array for each column. Among names, a gap is None."""
        filled = [
            np.array([one.missing if cell is None else cell for cell in its], dtype=object)
            if its.dtype == object
            else its
            for one, its in zip(self.columns, cells, strict=True)
        ]
        return self.encoded(Rows(np.empty((len(cells[0]), 0)), self._joined(filled)))

    def encoded(self, table: Rows) -> Rows:
        """Gives a raw table its numbers."""
        frame = table.typed
        cells = [frame.iloc[:, at] for at in range(len(self.columns))]
        numbers = np.column_stack([one.numbers(its) for one, its in zip(self.columns, cells, strict=True)])
        unknown = {
            at: np.asarray(
                ~cells[at].isin(one.known) & cells[at].notna() & (len(one.known) > 1 and one.is_list)
            )
            for at, one in enumerate(self.columns)
            if one.values is not None
        }
        return replace(table, numbers=numbers, labels=self._labels(frame), unknown=unknown)

    def _labels(self, frame: Any) -> dict[int, Names]:
        from audit.io.frames import plain

        return {at: plain(frame.iloc[:, at]) for at in self.categories()}

    def _joined(self, cells: list[Any]) -> Any:
        import pandas as pd

        return pd.DataFrame({one.name: one.typed(its) for one, its in zip(self.columns, cells, strict=True)})
