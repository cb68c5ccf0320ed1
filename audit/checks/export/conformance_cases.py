"""What docs/export.md promises for colorpoly's own walker, as calls to try.

A release is held to the promises of its own walker, which the contract's `walker_edition` names.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from audit.arrays import Floats
from audit.artifacts.artifact import Readable
from audit.artifacts.javascript.context import Call
from audit.probes.random_rows import random_rows

# A form of row is read the same way whatever the trees, so a large model gets few rows in each.
STEPS_PER_FORM = 100_000
FEWEST_ROWS = 4
FITS_INT32 = 2**30


@dataclass(frozen=True, eq=False)
class Promise:
    what: str
    call: Call
    rows: Floats


def functions(artifact: Readable) -> tuple[str, ...]:
    """The functions that the walker must have, besides score."""
    first = ("load", "predict", "sigmoid")
    return ((), first, (*first, "classify"))[artifact.contract().walker_edition]


def accepted(artifact: Readable) -> Iterator[Promise]:
    """Each call must give LightGBM's answer for its rows."""
    rows = _rows(artifact)
    yield from _in_both_methods(_forms_of_row(artifact, rows))
    few = rows[:FEWEST_ROWS]
    if artifact.code.name.endswith(".mjs"):
        yield Promise("its named exports", Call(route="named exports"), few)
    else:
        yield Promise("the walker from require", Call(route="require"), few)
        yield Promise("the global that import sets", Call(route="import"), few)
    yield Promise("a model from JSON.parse", Call(route="JSON.parse"), few)
    yield Promise("a model loaded by a URL object", Call(route="URL"), few)


def refused(artifact: Readable) -> Iterator[Promise]:
    """Each call must throw."""
    yield from _in_both_methods(_bad_rows(artifact))
    if "classify" in functions(artifact) and not artifact.own_labels():
        yield Promise("a model with no labels", Call("classify"), np.zeros((1, artifact.forest().n_features)))


def _in_both_methods(promises: Iterator[Promise]) -> Iterator[Promise]:
    for promise in promises:
        yield promise
        yield replace(promise, call=replace(promise.call, method="predict"))


def _forms_of_row(artifact: Readable, rows: Floats) -> Iterator[Promise]:
    names = artifact.category_names()
    yield Promise("null for NaN", Call(null_for_nan=True), rows)
    yield Promise("a Float64Array", Call(row="Float64Array"), rows)
    small = rows.clip(-FITS_INT32, FITS_INT32)
    yield Promise("a Float32Array", Call(row="Float32Array"), small.astype(np.float32).astype(np.float64))
    yield Promise("an Int32Array", Call(row="Int32Array"), np.trunc(np.nan_to_num(small)))

    named = rows.copy()
    for column, listed in names.items():
        named[~np.isin(rows[:, column], np.arange(len(listed))), column] = np.nan
    by_name = {column: _labels(named[:, column], listed) for column, listed in names.items()}
    # A number is a code, except in an object whose categories are numbers.
    numbered = {column: by_name[column] for column, listed in names.items() if _are_numbers(listed)}
    in_words = {column: cells for column, cells in by_name.items() if column not in numbered}
    if in_words:
        yield Promise("category names in a list", Call(cells=in_words), named)
    if (keyed := _keyed(artifact)) and not artifact.takes_lists_only():
        # Text such as "2" must not be sent as a code either.
        digits = {
            column: by_name[column]
            for column in in_words
            if any(str(name).isdigit() for name in names[column])
        }
        yield Promise("a row keyed by name", replace(keyed, cells=numbered | digits), named)
        # LightGBM writes the spaces in a name as underscores.
        spaced = [key.replace("_", " ") for key in keyed.keys]
        as_typed = replace(keyed, keys=spaced, cells=by_name, null_for_nan=True)
        yield Promise("a row keyed as in the DataFrame", as_typed, named)


def _bad_rows(artifact: Readable) -> Iterator[Promise]:
    width = artifact.forest().n_features
    row, keyed = np.zeros((1, width)), _keyed(artifact)
    for kind in ("Array", "Float64Array"):
        yield Promise(f"too short a row ({kind})", Call(row=kind), row[:, 1:])
        yield Promise(f"too long a row ({kind})", Call(row=kind), np.zeros((1, width + 1)))
    if keyed:
        yield Promise("an absent key", replace(keyed, keys=keyed.keys[:-1]), row[:, :-1])
    if keyed and artifact.takes_lists_only():
        yield Promise("a row keyed by name, for a model that takes lists only", keyed, row)
    yield Promise("a list with a hole", Call(undefined_column=0, has_hole=True), row)
    numeric = sorted({*range(width)} - {*artifact.category_names()})
    for call in filter(None, (Call(), keyed)):
        for column in sorted({0, width - 1, *artifact.category_names()}):
            yield Promise(f"undefined ({call.row})", replace(call, undefined_column=column), row)
        if artifact.contract().walker_edition > 1:
            yield from _bad_categories(artifact, call, row)
        for column, text in zip([*numeric[:1], *numeric[-1:]], ("1", ""), strict=False):
            yield Promise(
                f"text in a numeric column ({call.row})", replace(call, cells={column: [text]}), row
            )


def _bad_categories(artifact: Readable, call: Call, row: Floats) -> Iterator[Promise]:
    for column, names in artifact.category_names().items():
        cells: dict[str, object] = {"a list": names[:1], "an object": {}}
        for code, name in enumerate(names):
            if (
                call.keys
                and isinstance(name, str)
                and re.fullmatch("0|[1-9][0-9]{0,8}", name)
                and int(name) != code
            ):
                cells["a number that could be a code or a name"] = int(name)
        for what, cell in cells.items():
            yield Promise(f"{what} for a category", replace(call, cells={column: [cell]}), row)


def _rows(artifact: Readable) -> Floats:
    forest, contract = artifact.model.forest(), artifact.contract()
    probes = artifact.model.probes(contract).rows
    if artifact.category_names():
        return probes
    rows = np.vstack([np.full((1, forest.n_features), np.nan), probes, random_rows(forest, contract)])
    return rows[:: max(1, len(rows) // forest.affordable_rows(STEPS_PER_FORM, FEWEST_ROWS))]


def _keyed(artifact: Readable) -> Call | None:
    keys = artifact.forest().feature_names
    return Call(row="Object", keys=keys) if len(set(keys)) == artifact.forest().n_features else None


def _are_numbers(names: list[object]) -> bool:
    return any(type(name) in (int, float) for name in names)


def _labels(codes: Floats, names: list[object]) -> list[object]:
    """A missing category is by turns null and a name that the model has not seen."""
    unseen = -987654321.5 if _are_numbers(names) else "no such category"
    missing = (None, unseen)
    return [missing[row % 2] if np.isnan(code) else names[int(code)] for row, code in enumerate(codes)]
