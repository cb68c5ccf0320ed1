"""What the user's code gave for one set of labels: a DataFrame, an array or a sparse matrix."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from audit.arrays import Bools, Floats, Ints
from audit.errors import UsageError
from audit.once import once

# As a share of a cell, or of its column's usual size if that is more.
ROUNDING = 1e-9
FLOAT32_ROUNDING = 5e-7
FEW_WORDS = 12
VAST = 1e100  # its square still fits in a double


class Features:
    """The code's output by column. A sparse matrix stays sparse, except for the columns that move."""

    def __init__(self, output: Any, names: Sequence[object] | None = None) -> None:
        if sparse.issparse(output):
            self._table = sparse.csc_array(output)
        else:
            output = output.to_frame() if isinstance(output, pd.Series) else output
            output = output.to_pandas() if hasattr(output, "to_pandas") else output
            if isinstance(output, tuple) or not (
                isinstance(output, pd.DataFrame) or np.ndim(output) in (1, 2)
            ):
                raise UsageError(
                    "the encoder must return one DataFrame, array or sparse matrix, not "
                    f"{type(output).__name__}"
                )
            self._table = pd.DataFrame(output).copy()
        self.index = output.index if isinstance(output, pd.DataFrame) else None
        self.ignored: str | None = None  # the target, if it is passed through
        self.n_rows, width = self._table.shape
        if names is None or len(names) != width:
            names = list(output.columns if isinstance(output, pd.DataFrame) else range(width))
        counts = Counter(map(str, names))
        self.places = {
            str(name) if counts[str(name)] == 1 else f"{name} ({at})": at for at, name in enumerate(names)
        }

    def reorder(self, positions: Ints) -> None:
        self._table = self._table.iloc[positions]

    def among(self, rows: Bools) -> "Features":
        table = (
            self._table.tocsr()[np.flatnonzero(rows)] if sparse.issparse(self._table) else self._table[rows]
        )
        features = Features(table)
        features.places, features.ignored = self.places, self.ignored
        return features

    def column(self, name: str) -> "pd.Series[Any]":
        if name not in self.places:
            return pd.Series(np.full(self.n_rows, np.nan))
        if sparse.issparse(self._table):
            return pd.Series(self._table[:, [self.places[name]]].toarray().ravel())
        return pd.Series(self._table.iloc[:, self.places[name]].reset_index(drop=True))

    def spelled(self, name: str, row: int) -> str:
        """A cell's value for a report. Free text may be someone's name, so it is not shown."""
        column = self.column(name)
        value = column.iloc[row]
        if name not in self.places:
            return "absent"
        if isinstance(value, str) and column.nunique() > FEW_WORDS:
            return "some text"
        return f"{value:.9g}" if isinstance(value, float | np.floating) else str(value)[:60]

    def moves(self, before: "Features") -> Iterator[tuple[str, Floats]]:
        """Each column in which some cell differs by more than rounding, and by how much each does."""
        names = list(before.places | self.places)
        if sparse.issparse(self._table) and sparse.issparse(before._table) and self.places == before.places:
            differs = np.diff((self._table != before._table).tocsc().indptr) > 0
            names = [name for name, at in self.places.items() if differs[at]]
        for name in (name for name in names if name != self.ignored):
            old, new = before.column(name), self.column(name)
            if not old.equals(new) and (moved := before._difference(name, as_numbers(new))).any():
                yield name, moved

    @once
    def numbers(self, name: str) -> Floats:
        return as_numbers(self.column(name))

    @once
    def _usual_size(self, name: str) -> float:
        """The middle one of its distinct sizes, which one vast fill value does not move."""
        sizes = np.unique(np.abs(self.numbers(name)))
        sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
        return float(sizes[(len(sizes) - 1) // 2]) if len(sizes) else 1.0

    def _difference(self, name: str, after: Floats) -> Floats:
        before, size = self.numbers(name), self._usual_size(name)
        share = FLOAT32_ROUNDING if self.column(name).dtype == np.float32 else ROUNDING
        with np.errstate(all="ignore"):
            moved = (after - before).clip(-VAST, VAST)
            is_same = (np.abs(moved) <= share * np.maximum(np.abs(before), size)) & np.isfinite(before)
        is_same |= (before == after) | (np.isnan(before) & np.isnan(after))
        # Becoming missing or infinite, or ceasing to be, is a large move.
        jump = np.where(np.isfinite(before), -size, size)
        return np.where(is_same, 0, np.where(np.isfinite(before) & np.isfinite(after), moved, jump))


def as_numbers(column: "pd.Series[Any]") -> Floats:
    """A column as numbers, with NaN for a missing value. Text becomes its hash, so a change shows."""
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype == object:
        column = column.astype(object).infer_objects()
    if pd.api.types.is_numeric_dtype(column.dtype):
        return column.to_numpy(float, na_value=np.nan)
    hashes = pd.util.hash_array(column.astype(str).to_numpy(object)) / 2.0**64
    return np.where(column.isna(), np.nan, hashes)
