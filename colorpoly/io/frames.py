"""A file of rows as a DataFrame."""

import io
from collections.abc import Collection

import pandas as pd

from colorpoly.io.csv_layout import find_layout
from colorpoly.io.csv_table import CsvTable
from colorpoly.io.errors import Unreadable
from colorpoly.io.stray_rows import refuse_total, refuse_units
from colorpoly.io.text import decode

PARQUET = b"PAR1"


def read_frame(content: bytes, names: Collection[str], most_rows: int | None = None) -> pd.DataFrame:
    """Reads Parquet, or CSV as pandas reads a clean file. `names` are some of its headings."""
    if content.startswith(PARQUET):
        return read_parquet(content)
    text = decode(content)
    table = CsvTable(text, find_layout(text, names), most_rows=most_rows, is_padded=True)
    places = range(len(table.headings))
    refuse_total(table, places)
    refuse_units(table)
    columns = {name: table.values(place) for place, name in enumerate(_as_pandas_names(table.headings))}
    return pd.DataFrame(columns).reset_index(drop=True)


def read_parquet(content: bytes) -> pd.DataFrame:
    try:
        return pd.read_parquet(io.BytesIO(content))
    except ImportError:
        raise Unreadable("is Parquet, which needs `pip install pyarrow`") from None
    except (ValueError, OSError, NotImplementedError):
        raise Unreadable("is a Parquet file that is damaged or cut short") from None


def _as_pandas_names(headings: list[str]) -> list[str]:
    line = pd.DataFrame([headings]).to_csv(header=False, index=False)
    return list(pd.read_csv(io.StringIO(line)).columns)
