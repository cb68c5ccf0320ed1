"""Handlers for the calls that read, save, split and sample rows."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from audit.arrays import Ints
from audit.checks.leakage.script.records import UNKNOWN, Step
from audit.checks.leakage.script.tracer.cells import Cells, is_table, is_table_or_list
from audit.checks.leakage.script.tracer.hooks import Call

if TYPE_CHECKING:
    from audit.checks.leakage.script.tracer.run import Run

PATH_NAMES = ("filepath_or_buffer", "path_or_buf", "path", "io", "fname", "file", "excel_writer")


def read(run: "Run", call: Call) -> Any:
    table, path = call.proceed(), whole_path(call.argument(0, *PATH_NAMES))
    if not is_table(table):
        return table
    place, saved = run.origin().place, run.saved.get(path or "")
    if path in run.saved and saved is None:
        run.note_gap("It reads a file that the gate kept it from writing.")
    elif saved is None and path and run.is_new(path):
        run.note_gap("This file was written during the run, in a way that the gate cannot follow.")
    elif call.name.startswith("read_sql") and run.has_written_sql:
        run.note_gap("The gate cannot follow rows through a database that the script writes to.")
    if saved is not None and saved not in run.made_up:
        version = run.trace.versions[saved]
        is_whole = version.rows is not None and len(version.rows) == table.shape[0]
        run.tables.add(table, place, version.rows if is_whole else None, [saved])
    else:
        name = Path(path or "").name or call.name
        if saved in run.made_up:
            run.trace.made_up_files.append(name)
        sheet = call.argument(1, "sheet_name", "key") if call.name in ("read_excel", "read_hdf") else ""
        run.tables.add_source(table, place, name, path and f"{path}{sheet}")
    return table


def cannot_follow(what: str) -> Callable[["Run", Call], Any]:
    def note(run: "Run", call: Call) -> Any:
        run.note_gap(f"The gate cannot follow {what}.")
        return call.proceed()

    return note


def saving(table_at: int, path_at: int) -> Callable[["Run", Call], Any]:
    """A file that the script writes and reads back is no new source.

    The exception is made-up rows on which nothing has been fitted yet. The data starts with that file.
    """

    def save(run: "Run", call: Call) -> Any:
        table, path = call.argument(table_at, "arr", "X"), whole_path(call.argument(path_at, *PATH_NAMES))
        if not (path and is_table(table)):
            return call.proceed()
        run.saved[path] = None
        result = call.proceed()
        run.saved[path] = run.saved[f"{path}.npy"] = version = run.tables.see(table, run.origin())
        behind = (run.trace.versions[at] for at in run.trace.ancestors(version))
        if not run.trace.events and all(one.rows is None for one in behind):
            run.made_up.add(version)
        return result

    return save


def save_to_database(run: "Run", call: Call) -> Any:
    run.has_written_sql = True
    return call.proceed()


def load_dataset(run: "Run", call: Call) -> Any:
    """Features and labels come apart, and become one source."""
    loaded = call.proceed()
    features, labels = loaded[:2] if isinstance(loaded, tuple) else (loaded.get("data"), loaded.get("target"))
    if not (isinstance(features, np.ndarray | pd.DataFrame) and np.ndim(labels) == 1 and is_table(features)):
        return loaded
    names = None if isinstance(loaded, tuple) else loaded.get("feature_names")
    frame = pd.DataFrame(features, columns=names if isinstance(features, np.ndarray) else None).copy()
    frame.insert(frame.shape[1], getattr(labels, "name", "target"), labels, allow_duplicates=True)
    source = run.tables.add_source(frame, run.origin().place, call.name)
    whole = None if isinstance(loaded, tuple) else loaded.get("frame")
    for part, cells in ((features, frame.iloc[:, :-1]), (labels, frame.iloc[:, -1]), (whole, frame)):
        if part is not None:
            if run.plan.edits:
                getattr(part, "iloc", part)[:] = cells.to_numpy() if isinstance(part, np.ndarray) else cells
            run.tables.add(part, run.origin().place, run.trace.versions[source].rows, [source])
    return loaded


def split_arrays(run: "Run", call: Call) -> Any:
    """For train_test_split, shuffle and resample. Positions go through it beside the arrays."""
    arrays, n_parts = call.arguments, 2 if call.name == "train_test_split" else 1
    if not (arrays and is_table_or_list(arrays[0])):
        return call.proceed()
    versions = [run.see(one) if is_table_or_list(one) else None for one in arrays]
    rows = [None if at is None else run.trace.versions[at].rows for at in versions]
    best, n_rows = best_known(rows), length(arrays[0])
    key = run.key("split")
    if (parts := run.recording.same_draw(key, best, n_rows)) is not None:
        pieces = [take(one, part) for one in arrays for part in parts]
    else:
        with_positions = Call(call.function, (*arrays, np.arange(n_rows)), call.keywords, call.caller)
        try:
            (*pieces,) = with_positions.proceed()
        finally:
            call.error = with_positions.error
        pieces, parts = pieces[:-n_parts], pieces[-n_parts:]
        run.recording.keep_draw(key, best, n_rows, parts)
    call.results.append(pieces[0] if len(pieces) == 1 else pieces)
    for at, piece in enumerate(pieces):
        version, own = versions[at // n_parts], rows[at // n_parts]
        ids = best if own is None or (own == UNKNOWN).any() else own
        if version is not None and is_table_or_list(piece):
            run.tables.add(piece, key.place, None if ids is None else ids[parts[at % n_parts]], [version])
    return call.results[-1]


def split_into_folds(run: "Run", call: Call) -> Any:
    table = call.argument(1, "X")
    if not is_table_or_list(table):
        return call.proceed()
    key, rows = run.key("split"), run.trace.versions[run.see(table)].rows
    if (parts := run.recording.same_draw(key, rows, length(table))) is None:
        parts = [side for fold in call.proceed() for side in fold]
        run.recording.keep_draw(key, rows, length(table), parts)
    return (fold for fold in zip(parts[::2], parts[1::2], strict=True))


def sample(run: "Run", call: Call) -> Any:
    """For the sample method of pandas."""
    table = call.arguments[0]
    if not is_table(table) or len(call.arguments) > 3 or {"weights", "axis"} & call.keywords.keys():
        return call.proceed()
    key, version = run.key("split"), run.see(table)
    rows = run.trace.versions[version].rows
    if (parts := run.recording.same_draw(key, rows, len(table))) is None:
        positions = pd.Series(np.arange(len(table)))
        parts = [call.function(positions, *call.arguments[1:], **call.keywords).to_numpy()]
        run.recording.keep_draw(key, rows, len(table), parts)
    taken = table.take(parts[0])
    call.results.append(taken := taken.reset_index(drop=True) if call.keywords.get("ignore_index") else taken)
    if is_table(taken):
        run.tables.add(taken, key.place, None if rows is None else rows[parts[0]], [version])
    return taken


def mark_duplicates(run: "Run", call: Call) -> Any:
    """A test row that is changed is no longer a duplicate, and its copies must not come back for that."""
    marks, table = call.proceed(), call.arguments[0]
    if not is_table(table):
        return marks
    key, rows = run.key("duplicates"), run.trace.versions[run.see(table)].rows
    run.recording.keep_draw(key, rows, len(table), [np.flatnonzero(marks)])
    if (parts := run.recording.same_draw(key, rows, len(table))) is None:
        return marks
    return pd.Series(np.isin(np.arange(len(table)), parts[0]), marks.index)


def resample(run: "Run", call: Call) -> Any:
    """For the samplers of imbalanced-learn. Rows that one makes up get ids of their own."""
    sampler, given = call.arguments[0], (call.argument(1, "X"), call.argument(2, "y"))
    key, versions = run.key("split"), [run.see(one) for one in given]
    rows, n_rows = best_known([run.trace.versions[at].rows for at in versions]), length(given[0])
    run.record(Step(run.key("step"), type(sampler).__name__, rows))
    outputs = call.proceed()
    taken = getattr(sampler, "sample_indices_", None)
    if taken is not None and len(taken) == length(outputs[0]):
        run.recording.keep_draw(key, rows, n_rows, [taken])
        if (parts := run.recording.same_draw(key, rows, n_rows)) and not np.array_equal(parts[0], taken):
            outputs, taken = tuple(take(one, parts[0]) for one in given), parts[0]
        ids = None if rows is None else rows[taken]
    elif rows is not None:
        ids = _with_made_up_rows(run, type(sampler).__name__, versions[0], rows, outputs[0])
    else:
        ids = None
    for output, version in zip(outputs, versions, strict=False):
        run.tables.add(output, key.place, ids, [version])
    return outputs


def _with_made_up_rows(run: "Run", name: str, version: int, rows: Ints, output: Any) -> Ints:
    before, after = run.trace.versions[version].hashes, Cells(output).hashes
    if np.array_equal(before, after[: len(before)]):
        ids = np.append(rows, np.full(len(after) - len(before), UNKNOWN))
    else:
        ids = pd.Series(rows).groupby(before).first().reindex(after, fill_value=UNKNOWN).to_numpy(copy=True)
    is_new = ~np.isin(after, before) | (ids == UNKNOWN) & (np.arange(len(after)) >= len(before))
    ids[is_new] = run.tables.made_up_rows(name, int(is_new.sum()), rows)
    return np.asarray(ids)


def best_known(candidates: Sequence[Ints | None]) -> Ints | None:
    """Tables that are split or fitted together have the same rows, and one may have been followed better."""
    return max(
        (one for one in candidates if one is not None), key=lambda one: len(np.unique(one)), default=None
    )


def length(table: Any) -> int:
    return int(table.shape[0] if hasattr(table, "shape") else len(table))


def take(table: Any, positions: Ints) -> Any:
    if hasattr(table, "iloc"):
        return table.take(positions)
    if isinstance(table, list | tuple | range):
        return [table[at] for at in positions]
    return table.tocsr()[positions] if hasattr(table, "tocsr") else table[positions]


def whole_path(given: Any) -> str | None:
    return str(Path(given).resolve()) if isinstance(given, str | os.PathLike) else None
