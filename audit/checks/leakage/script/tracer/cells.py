"""Any table as numbers, so that two can be compared whatever their types."""

import zlib
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from audit.arrays import Floats
from audit.checks.leakage.script.records import FEWEST_ROWS

MOST_COLUMNS, EDGE = 200, 10
# Stands for a missing value, which must equal itself.
GAP = -7.7e37


def is_table(value: Any) -> bool:
    if isinstance(value, pd.DataFrame | pd.Series | np.ndarray) or sparse.issparse(value):
        return len(value.shape) in (1, 2) and value.shape[0] >= FEWEST_ROWS and 0 not in value.shape
    return False


def is_table_or_list(value: Any) -> bool:
    """A list counts only once it is given to a library, since most lists are no tables."""
    is_list = isinstance(value, list | tuple | pd.Index | pd.api.extensions.ExtensionArray)
    return is_table(value) or (is_list and len(value) >= FEWEST_ROWS)


class Cells:
    """`matrix` has the columns, or of a wide table its hashes and outer columns. Text is hashed."""

    def __init__(self, table: Any) -> None:
        if isinstance(table, pd.Series):
            table = table.to_frame() if table.name is not None else table.to_frame("")
        self.index = table.index if isinstance(table, pd.DataFrame) else None
        is_named = isinstance(table, pd.DataFrame) and not isinstance(table.columns, pd.RangeIndex)
        self.names = [*map(str, table.columns)] if is_named else None
        numbers: Any = table.tocsr() if sparse.issparse(table) else _as_numbers(table)
        self.n_rows, self.width = numbers.shape
        self.hashes = _row_hashes(numbers, self.names)
        self.is_whole = self.width <= MOST_COLUMNS
        # A wide table's labels are taken to be among its first or last columns.
        self.label_places = [
            at for at in range(self.width) if self.is_whole or min(at, self.width - 1 - at) < EDGE
        ]
        if not self.is_whole:
            edges = numbers[:, self.label_places]
            self.label_columns: Floats = edges.toarray() if sparse.issparse(edges) else edges
            self.matrix: Floats = np.column_stack([self.hashes, self.label_columns]).astype(np.float64)
        else:
            self.matrix = numbers.toarray().astype(np.float64) if sparse.issparse(numbers) else numbers
            self.label_columns = self.matrix

    def equals(self, other: "Cells") -> bool:
        return self.names == other.names and np.array_equal(self.hashes, other.hashes)

    def digest(self) -> int:
        return zlib.crc32(self.hashes.tobytes())

    @cached_property
    def distinct(self) -> list[Floats]:
        """Each column's values, sorted."""
        return [np.unique(column) for column in self.matrix.T]


def digest_of(value: Any) -> int:
    return Cells(np.asarray(value) if isinstance(value, pd.Series) else value).digest()


def _as_numbers(table: Any) -> Floats:
    if not isinstance(table, pd.DataFrame):
        is_text = isinstance(table, list | tuple) and isinstance(table[0], str)
        array = np.asarray(table, object if is_text else None)
        array = array.reshape(len(array), -1)
        table = array if array.dtype.kind in "fiub" else pd.DataFrame(array)
    if isinstance(table, np.ndarray):
        numbers = table.astype(np.float64, order="F")
    elif all(plain := [isinstance(one, np.dtype) and one.kind in "fiub" for one in table.dtypes.tolist()]):
        numbers = table.to_numpy(np.float64, copy=True)
    else:
        numbers = np.empty(table.shape, order="F")
        numbers[:, plain] = table.iloc[:, plain].to_numpy(np.float64)
        for at in np.flatnonzero(np.logical_not(plain)).tolist():
            numbers[:, at] = _column_as_numbers(table.iloc[:, at])
    numbers[np.isnan(numbers)] = GAP
    numbers += 0.0  # no -0
    return np.asarray(numbers)


def _column_as_numbers(cells: "pd.Series[Any]") -> Floats:
    try:
        codes, distinct = cells.array.factorize()
    except TypeError:  # cells such as lists
        codes, distinct = cells.map(str).array.factorize()
    values = np.asarray(distinct, object)
    if pd.api.types.infer_dtype(values) in ("integer", "floating", "mixed-integer-float", "boolean"):
        numbers = values.astype(np.float64)
    elif cells.dtype.kind == "M":
        numbers = pd.DatetimeIndex(distinct).as_unit("us").to_numpy(np.int64).astype(np.float64)
    else:
        numbers = np.array([hash(str(value)) % 2**52 for value in values.tolist()], np.float64)
    return np.asarray(np.append(numbers, np.nan)[codes])


def _row_hashes(numbers: Any, names: list[str] | None) -> NDArray[np.uint32]:
    """A zero adds nothing, and a named column counts the same anywhere. So a new dummy changes no row."""
    seeds = np.array(
        [zlib.crc32(name.encode(errors="replace")) for name in names] if names else range(numbers.shape[1])
    )
    weights = pd.util.hash_array(seeds.astype(np.int64) + 1).astype(np.uint32) | np.uint32(1)
    if sparse.issparse(numbers):
        bits = sparse.csr_array((_bits(numbers.data), numbers.indices, numbers.indptr), numbers.shape)
        return np.asarray(bits @ weights, np.uint32)
    return np.asarray(np.einsum("ij,j->i", _bits(numbers), weights), np.uint32)


def _bits(numbers: Any) -> NDArray[np.uint32]:
    with np.errstate(over="ignore"):
        bits = numbers.astype(np.float32).view(np.uint32)
    # Whole numbers differ only in their high bits, which a product would lose.
    return np.asarray(bits ^ (bits >> np.uint32(15)))
