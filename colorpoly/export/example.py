"""Some rows like those that a model was trained on. They show which columns hold categories."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from colorpoly.errors import InputError
from colorpoly.export.categories import Example
from colorpoly.io.cells import number
from colorpoly.io.compressed import unpacked_start
from colorpoly.io.errors import Unreadable

if TYPE_CHECKING:
    from pandas import DataFrame, Series

ROWS_READ = 10_000
NUMBERS_KEPT = 20
BYTES_READ = 2**25


def category_columns(example: Any, names: Collection[str]) -> Example | None:
    """Reads an example for a model that has these columns."""
    if example is None:
        return None
    import numpy as np
    import pandas as pd

    if isinstance(example, np.ndarray):
        return None
    frame = _read(Path(example), names) if isinstance(example, str | os.PathLike) else example
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"the example must be a DataFrame or a file, not a {type(example).__name__}")
    return {str(name).replace(" ", "_"): _some_numbers(column) for name, column in frame.items()}


def _some_numbers(column: "Series[Any]") -> list[float] | None:
    if column.dtype == "category":
        return None
    numbers = [number(cell) for cell in column.head(ROWS_READ).dropna().astype(str).unique()]
    return (
        None if None in numbers else [one for one in numbers if one is not None and one == one][:NUMBERS_KEPT]
    )


def _read(path: Path, names: Collection[str]) -> "DataFrame":
    from colorpoly.io.frames import PARQUET, read_frame

    if not path.is_file():
        raise InputError(f"the example {path} is not a file")
    try:
        with path.open("rb") as file:
            start = unpacked_start(file, BYTES_READ)
        if len(start) == BYTES_READ:
            start = path.read_bytes() if start.startswith(PARQUET) else start.rpartition(b"\n")[0]
        return read_frame(start, names, ROWS_READ)
    except Unreadable as error:
        raise InputError(f"the example {path} {error}") from None
