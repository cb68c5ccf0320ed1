"""What the manual promises for colorpoly's own walker, as calls to try.

A release is held to the promises of its own walker, which the contract's `walker_edition` names.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from audit.arrays import Floats
from audit.artifacts.comparison import probes
from audit.artifacts.javascript.realm import Call
from audit.artifacts.walked_trees import WalkedTrees
from audit.probes.random_rows import random_rows

# A form of row is read the same way whatever the trees, so a large model gets few rows in each.
STEPS_PER_FORM = 100_000
FEWEST_ROWS = 4
FITS_INT32 = 2**30


@dataclass(frozen=True, eq=False)
class Case:
    what: str
    call: Call
    rows: Floats


def functions(artifact: WalkedTrees) -> tuple[str, ...]:
    """The functions that the walker must have, besides score."""
    first = ("load", "predict", "sigmoid")
    return ((), first, (*first, "classify"))[artifact.contract().walker_edition]


def accepted(artifact: WalkedTrees) -> Iterator[Case]:
    """The calls that must give the model's answer."""
    rows = _rows(artifact)
    few = rows[:FEWEST_ROWS]
    cases = [
        *_in_both_methods(_forms_of_row(artifact, rows)),
        Case("a model from JSON.parse", Call(route="JSON.parse"), few),
        Case("a model loaded by a URL object", Call(route="URL"), few),
    ]
    yield from cases[artifact.share_of(len(cases))]
    if artifact.code.name.endswith(".mjs"):
        yield Case("its named exports", Call(route="named exports"), few)
    else:
        yield Case("the walker from require", Call(route="require"), few)
        yield Case("the global that import sets", Call(route="import"), few)


def refused(artifact: WalkedTrees) -> Iterator[Case]:
    """The calls that must throw."""
    cases = [*_in_both_methods(_bad_rows(artifact))]
    yield from cases[artifact.share_of(len(cases))]
    if "classify" in functions(artifact) and not artifact.signature().labels:
        yield Case("a model with no labels", Call("classify"), np.zeros((1, artifact.forest().n_features)))


def _in_both_methods(cases: Iterator[Case]) -> Iterator[Case]:
    for case in cases:
        yield case
        yield replace(case, call=replace(case.call, method="predict"))


def _forms_of_row(artifact: WalkedTrees, rows: Floats) -> Iterator[Case]:
    names = artifact.signature().categories
    yield Case("null for NaN", Call(null_for_nan=True), rows)
    yield Case("a Float64Array", Call(row="Float64Array"), rows)
    small = rows.clip(-FITS_INT32, FITS_INT32)
    yield Case("a Float32Array", Call(row="Float32Array"), small.astype(np.float32).astype(np.float64))
    yield Case("an Int32Array", Call(row="Int32Array"), np.trunc(np.nan_to_num(small)))

    if names:
        # A name that is looked up wrongly shows only at a split on that category.
        rows = probes(artifact.model, artifact.contract()).rows
    named = rows.copy()
    for column, listed in names.items():
        named[~np.isin(rows[:, column], np.arange(len(listed))), column] = np.nan
    by_name = {column: _labels(named[:, column], listed) for column, listed in names.items()}
    # A number is a code, except in an object whose categories are numbers.
    numbered = {column: by_name[column] for column, listed in names.items() if _are_numbers(listed)}
    in_words = {column: cells for column, cells in by_name.items() if column not in numbered}
    if in_words:
        yield Case("category names in a list", Call(cells=in_words), named)
    if (keyed := _keyed(artifact)) and not _takes_lists_only(artifact):
        # Text such as "2" must not be sent as a code either.
        digits = {
            column: by_name[column]
            for column in in_words
            if any(str(name).isdigit() for name in names[column])
        }
        yield Case("a row keyed by name", replace(keyed, cells=numbered | digits), named)
        # A library may write the spaces in a name as underscores.
        spaced = [key.replace("_", " ") for key in keyed.keys]
        as_typed = replace(keyed, keys=spaced, cells=by_name, null_for_nan=True)
        yield Case("a row keyed as in the DataFrame", as_typed, named)


def _bad_rows(artifact: WalkedTrees) -> Iterator[Case]:
    width = artifact.forest().n_features
    row, keyed = np.zeros((1, width)), _keyed(artifact)
    for kind in ("Array", "Float64Array"):
        yield Case(f"too short a row ({kind})", Call(row=kind), row[:, 1:])
        yield Case(f"too long a row ({kind})", Call(row=kind), np.zeros((1, width + 1)))
    if keyed:
        yield Case("an absent key", replace(keyed, keys=keyed.keys[:-1]), row[:, :-1])
    if keyed and _takes_lists_only(artifact):
        yield Case("a row keyed by name, for a model that takes lists only", keyed, row)
    yield Case("a list with a hole", Call(undefined_column=0, has_hole=True), row)
    numeric = sorted({*range(width)} - {*artifact.signature().categories})
    for call in filter(None, (Call(), keyed)):
        for column in sorted({0, width - 1, *artifact.signature().categories}):
            yield Case(f"undefined ({call.row})", replace(call, undefined_column=column), row)
        if artifact.contract().walker_edition > 1:
            yield from _bad_categories(artifact, call, row)
        for column, text in zip([*numeric[:1], *numeric[-1:]], ("1", ""), strict=False):
            yield Case(f"text in a numeric column ({call.row})", replace(call, cells={column: [text]}), row)


def _bad_categories(artifact: WalkedTrees, call: Call, row: Floats) -> Iterator[Case]:
    for column, names in artifact.signature().categories.items():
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
            yield Case(f"{what} for a category", replace(call, cells={column: [cell]}), row)


def _rows(artifact: WalkedTrees) -> Floats:
    forest, contract = artifact.model.forest(), artifact.contract()
    made = probes(artifact.model, contract).rows
    rows = np.vstack([np.full((1, forest.n_features), np.nan), made, random_rows(forest, contract)])
    return rows[:: max(1, len(rows) // forest.affordable_rows(STEPS_PER_FORM, FEWEST_ROWS))]


def _takes_lists_only(artifact: WalkedTrees) -> bool:
    return bool(artifact.trees.document().get("lists_only"))


def _keyed(artifact: WalkedTrees) -> Call | None:
    keys = artifact.forest().feature_names
    return Call(row="Object", keys=keys) if len(set(keys)) == artifact.forest().n_features else None


def _are_numbers(names: list[object]) -> bool:
    return any(type(name) in (int, float) for name in names)


def _labels(codes: Floats, names: list[object]) -> list[object]:
    """The names for these codes. A missing one is by turns null and a name that the model has not seen."""
    unseen = -987654321.5 if _are_numbers(names) else "no such category"
    missing = (None, unseen)
    return [missing[row % 2] if np.isnan(code) else names[int(code)] for row, code in enumerate(codes)]
