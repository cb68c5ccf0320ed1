"""Why the user's own rows score differently in an artifact and in LightGBM."""

from collections.abc import Iterator

import numpy as np

from audit.arrays import Floats, Ints
from audit.artifacts.artifact import Artifact, Readable
from audit.diagnosis.outputs import Case, diagnose
from audit.diagnosis.trees import Cause
from audit.io.rows import Rows
from audit.report.rule import NotRun
from audit.trees.contract import OTHER_EXPORTERS
from audit.wording import some


def why_rows_differ(artifact: Artifact, rows: Rows, wrong: Ints, actual: Floats) -> Cause:
    model, contract, numbers = artifact.model, artifact.contract(), rows.numbers[wrong]
    if artifact.rounded_astray(numbers).all():
        sentence = "Rounding to float32 sends them down another branch; see parity.rounding."
        return Cause("float32 rounding", sentence, artifact.mend)
    is_whole_matrix = isinstance(rows.typed, np.ndarray) and rows.typed.dtype.kind in "iu"
    if is_whole_matrix and not artifact.wrong(model.scores(numbers, contract.gives_raw), actual[wrong]).any():
        rounded = np.flatnonzero((numbers.astype(np.float32) != numbers).any(axis=0)).tolist()
        return Cause(
            "integers cast to float32",
            "LightGBM's Python package casts a matrix of integers to float32, which rounds "
            f"{some(map(model.forest().column_name, rounded))}. A page keeps every digit.",
            "Train and predict on X.astype(float), or in the page pass a Float32Array.",
        )
    if cause := misplaced_categories(artifact, rows):
        return cause
    for column in rows.labels.keys() & artifact.category_names().keys():
        unseen = {str(rows.labels[column][row]) for row in wrong[rows.unseen(column)[wrong]]}
        if unseen & {*map(str, artifact.category_names()[column])}:
            return Cause(
                "categories of another type",
                f"Under {model.forest().column_name(column)}, numbers stand for text or text for numbers. "
                "LightGBM takes those for missing values, and the walker for the categories.",
                "Give the column the type that it had in training.",
            )
    if OTHER_EXPORTERS.excused_cells(model.forest(), numbers).any(axis=1).all():
        return Cause(
            None,
            "Each holds NaN or -1.0000000180025095e-35, which LightGBM reads as 0.",
            "Replace it by 0 before scoring, or ship colorpoly's own export, which is exact there.",
        )
    if isinstance(artifact, Readable):
        return Cause(None, "", "Mend what parity and the other replay rules found.")
    expected, is_wrong = (
        model.scores_as_typed(rows, contract.gives_raw),
        np.isin(np.arange(len(actual)), wrong),
    )
    found = diagnose(
        Case(model.forest(), contract, rows.numbers, expected, actual), is_wrong, may_trace=False
    )
    if found is None:
        return Cause(None, "", artifact.mend)
    fix = found.fix or artifact.mend
    if contract.float32 and (contract.nearest(numbers) != numbers).any():
        fix = "Your rows are not float32. Take doubles, or round them so in training too."
    return Cause(found.cause, f"{artifact.noun.capitalize()} {found.cause}.", fix)


def misplaced_categories(artifact: Artifact, rows: Rows) -> Cause | None:
    ours, theirs = sorted(artifact.category_names()), sorted(rows.labels)
    if not (ours and theirs) or ours == theirs:
        return None
    name = artifact.model.forest().column_name
    return Cause(
        "categories misplaced",
        f"Your rows have categories under {some(map(name, theirs))}, "
        f"and the export under {some(map(name, ours))}.",
        "Export again with example=, giving the DataFrame that the model was trained on.",
    )


def unknown_names(artifact: Artifact) -> Iterator[NotRun]:
    """A column with no known category name is all missing values, so the rows do not test it."""
    rows = artifact.user_rows("--rows")
    for column in rows.labels:
        if rows.unseen(column).any() and np.isnan(rows.numbers[:, column]).all():
            yield NotRun(
                f"{artifact.name} knows none of the names under "
                f"{artifact.model.forest().column_name(column)} "
                "in your rows. Spaces and letter case count."
            )
