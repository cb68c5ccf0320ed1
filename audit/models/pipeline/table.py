"""The user's raw rows, as the pipeline takes them."""

import re
from typing import Any

import numpy as np

from audit.arrays import Floats
from audit.errors import Unreadable
from audit.io.rows import Rows
from audit.models.pipeline.black_box import Pipeline, Refused
from audit.models.pipeline.columns import UNSEEN
from audit.wording import some
from colorpoly.io.cells import number

ROWS_TRIED = 200


def with_settled_types(pipeline: Pipeline, frame: Any, as_text: dict[str, Any]) -> Any:
    """Reads a column of a CSV file as text where the pipeline knows its cells only in that way."""
    frame = _with_empty_columns_typed(pipeline, frame)
    doubts = {
        name: np.flatnonzero(frame[name].astype(object).ne(text) & text.notna())[:ROWS_TRIED]
        for name, text in as_text.items()
    }
    if not (doubts := {name: places for name, places in doubts.items() if len(places)}):
        return frame
    tried = np.unique(np.concatenate([*doubts.values()]))

    def hashes(table: Any, name: str, cells: Any) -> list[int] | None:
        digest = pipeline.digest(table.assign(**{name: cells}).iloc[tried])
        return digest.hashes.tolist() if digest else None

    settled = frame.assign(**{name: as_text[name] for name in doubts})
    if pipeline.digest(settled.iloc[tried]) is None:
        settled = frame.copy()
    for name, places in doubts.items():
        unknown = as_text[name].copy()
        unknown.iloc[places] = UNSEEN
        usual, text, as_unknown = (
            hashes(settled, name, cells) for cells in (frame[name], as_text[name], unknown)
        )
        is_text = text is not None and (usual is None or text not in (usual, as_unknown))
        settled[name] = as_text[name] if is_text else frame[name]
    return settled


def _with_empty_columns_typed(pipeline: Pipeline, frame: Any) -> Any:
    """A column of nothing but gaps does not show its type. It is text, unless it takes only numbers."""
    if not (
        empty := [name for name, cells in frame.items() if cells.dtype.kind == "f" and cells.isna().all()]
    ):
        return frame
    typed = frame.astype(dict.fromkeys(empty, object))
    for name in empty:
        first = typed[:1]
        if not pipeline.digest(first.assign(**{name: UNSEEN})) and pipeline.digest(
            first.assign(**{name: 1.0})
        ):
            typed[name] = frame[name]
    return typed if pipeline.digest(typed[:1]) else frame


def scores_or_reason(pipeline: Pipeline, rows: Rows) -> Floats:
    """Scores the rows, or raises `Unreadable` with the row and the column that the pipeline refuses."""
    frame = rows.typed
    try:
        return pipeline.scores(frame)
    except Refused as error:
        refusal = error
    first = _first_refused(pipeline, frame)
    blamed = _blamed_columns(pipeline, frame, first) or [
        name for name in frame.columns if re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", refusal.text)
    ]
    place = "" if first is None else f" {rows.place(first)}"
    if blamed and first is not None and frame.iloc[first][blamed].isna().all():
        raise Unreadable(f"has a gap{place}, under {some(blamed)}, which the pipeline refuses")
    if blamed and first is not None and _is_text_among_numbers(frame[blamed[0]], first):
        raise Unreadable(f"has text among the numbers{place}, under {blamed[0]}, which the pipeline refuses")
    under = f", under {some(blamed)}" if blamed else ""
    advice = (
        " If a column needs a type that CSV does not keep, such as a date, pass Parquet" if rows.lines else ""
    )
    raise Unreadable(
        f"has something that the pipeline refuses{place}{under}, with {refusal.kind}.{advice}".rstrip(".")
    )


def _is_text_among_numbers(cells: Any, row: int) -> bool:
    is_number = [number(str(cell)) is not None for cell in cells.dropna()[:ROWS_TRIED]]
    return number(str(cells.iloc[row])) is None and 2 * sum(is_number) > len(is_number)


def _takes(pipeline: Pipeline, frame: Any) -> bool:
    try:
        pipeline.scores(frame)
    except Refused:
        return False
    return True


def _first_refused(pipeline: Pipeline, frame: Any) -> int | None:
    start, end = 0, len(frame)
    while end - start > 1:
        middle = (start + end) // 2
        start, end = (middle, end) if _takes(pipeline, frame[start:middle]) else (start, middle)
    return None if _takes(pipeline, frame[start:end]) else start


def _blamed_columns(pipeline: Pipeline, frame: Any, refused: int | None) -> list[str]:
    """The cells of a refused row that each spoil a row that is taken."""
    fullest = np.argsort(frame.isna().to_numpy().sum(axis=1), kind="stable")[:20].tolist()
    taken = next((row for row in fullest if _takes(pipeline, frame.iloc[[row]])), None)
    if refused is None or taken is None:
        return []
    good, bad = (frame.iloc[[row]].reset_index(drop=True) for row in (taken, refused))
    return [name for name in frame.columns if not _takes(pipeline, good.assign(**{name: bad[name]}))]
