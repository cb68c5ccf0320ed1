"""A table's own columns, with their text and gaps, for a model that does its own preprocessing."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from audit.errors import Unreadable
from audit.io.frames import models_columns, plain, plainly_spelled, require_numbered_headings
from audit.io.headings import as_in_the_model, positions
from audit.io.rows import Columns, Rows, refuse_too_many
from colorpoly.io.cells import MISSING_SPELLINGS, number
from colorpoly.io.csv_layout import MAX_LINES_ABOVE_HEADER, find_layout
from colorpoly.io.csv_table import CsvTable
from colorpoly.io.frames import PARQUET, read_parquet
from colorpoly.io.stray_rows import refuse_total
from colorpoly.io.text import decode

# By heading, a column's cells as text, where a CSV file may mean that.
AsText = dict[str, Any]


def read_raw_table(
    given: Any, columns: Columns, target: str | None, texts: Collection[str]
) -> tuple[Rows, AsText]:
    """Reads the columns that are named, or if none is, all but the target. The rows have no numbers yet.

    CSV is read as pandas reads it. A cell such as 1 or None may instead be one of the model's `texts`.
    """
    if target in columns.names:
        raise Unreadable(f"cannot have {target} as its target, since the model takes that column as an input")
    if isinstance(given, bytes) and not given.startswith(PARQUET):
        return _from_csv(decode(given), columns, target, texts)
    frame = read_parquet(given) if isinstance(given, bytes) else given
    if isinstance(frame, np.ndarray):
        if target is not None or frame.ndim != 2 or frame.shape[1] != len(columns.names):
            raise Unreadable(
                f"is an array of the shape {frame.shape}, with no target or names; use CSV or a DataFrame"
            )
        frame = pd.DataFrame(frame, columns=list(columns.names)).infer_objects()
    frame = frame.to_frame() if isinstance(frame, pd.Series) else frame
    names = columns.names or [str(heading) for heading in frame.columns if str(heading) != target]
    frame, _ = models_columns(frame, replace(columns, names=names), target)
    if not len(frame):
        raise Unreadable("has no rows")
    refuse_too_many(len(frame))
    typed, labels = (
        frame.iloc[:, : len(names)].set_axis([*names], axis=1),
        plain(frame[len(names)]) if target else None,
    )
    return Rows(np.empty((len(frame), 0)), typed, target=labels), {}


def _from_csv(text: str, columns: Columns, target: str | None, texts: Collection[str]) -> tuple[Rows, AsText]:
    refuse_too_many(text.count("\n") - MAX_LINES_ABOVE_HEADER)
    wanted = [*columns.names, *filter(None, [target])]
    layout = find_layout(text, wanted)
    header = as_in_the_model(layout.headings, wanted, columns.spell)
    require_numbered_headings(header, columns)
    # pandas writes its index under an empty heading.
    names = columns.names or [heading for heading in header if heading not in ("", target)]
    places = positions(header, names, target)
    table = CsvTable(text, layout, places[len(names) :], is_padded=len(layout.headings) > len(names))
    refuse_total(table, places)
    cells, as_text = {}, {}
    may_be_misread = [one for one in texts if one in MISSING_SPELLINGS or _is_number(one)]
    for name, place in zip(names, places, strict=False):
        cells[name] = table.values(place)
        if may_be_misread and (written := table.text(place)).isin(may_be_misread).any():
            is_missing = written.isin(MISSING_SPELLINGS) & ~written.isin(may_be_misread)
            as_text[name] = written.mask(is_missing).infer_objects().reset_index(drop=True)
    rows = Rows(
        np.empty((len(table.lines), 0)),
        pd.DataFrame(cells).reset_index(drop=True),
        target=[*plainly_spelled(table, places[-1])] if target else None,
        lines=table.lines,
        whole={
            name
            for name, place in zip(names, places, strict=False)
            if _is_written_whole(table, place, cells[name])
        },
    )
    return rows, as_text


def _is_number(text: str) -> bool:
    return number(text) is not None


def _is_written_whole(table: CsvTable, place: int, numbers: Any) -> bool:
    """Whether a column with gaps, which pandas reads as floats, was written as integers."""
    if numbers.dtype.kind != "f" or not numbers.hasnans or numbers.isna().all() or (numbers % 1).any():
        return False
    return bool(table.text(place)[numbers.notna()].str.fullmatch(r"\s*[-+]?\d+\s*").all())
