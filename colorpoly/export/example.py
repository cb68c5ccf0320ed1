"""Some rows like those that a model was trained on. Only their columns and types are looked at."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from colorpoly.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

ROWS_READ = 10_000
# A cell that pandas leaves as text, but that a spreadsheet meant as a number.
NOT_A_NAME = r"(?i)\s*([-+]?[\d.,]+(e[-+]?\d+)?|[-+]?inf(inity)?|true|false|)\s*"


def category_columns(example: Any) -> dict[str, bool] | None:
    """For each column, named as LightGBM would name it, whether it surely holds categories."""
    import numpy as np
    import pandas as pd

    if isinstance(example, np.ndarray):
        return None
    frame = _read(Path(example)) if isinstance(example, str | os.PathLike) else example
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"the example must be a DataFrame or a file, not a {type(example).__name__}")
    return {
        str(name).replace(" ", "_"): isinstance(column.dtype, pd.CategoricalDtype)
        or not column.head(ROWS_READ).dropna().astype(str).str.fullmatch(NOT_A_NAME).all()
        for name, column in frame.items()
    }


def _read(path: Path) -> "DataFrame":
    import pandas as pd

    if not path.is_file():
        raise InputError(f"the example {path} is not a file")
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            return pd.read_parquet(path)
        delimiter = max(",;\t|", key=lambda mark: len(pd.read_csv(path, sep=mark, nrows=0).columns))
        return pd.read_csv(path, sep=delimiter, nrows=ROWS_READ, dtype=str, index_col=False)
    except ImportError:
        raise InputError(
            f"reading the example {path} needs a library; for Parquet, install pyarrow"
        ) from None
    except (ValueError, OSError, EOFError):
        raise InputError(f"the example {path} is neither UTF-8 CSV nor a .parquet file") from None
