"""Why the user's own rows score differently in an artifact and in its model."""

from collections import Counter
from dataclasses import replace

import numpy as np

from audit.arrays import Floats, Ints
from audit.artifacts.artifact import TreeArtifact
from audit.artifacts.black_box import Code
from audit.artifacts.comparison import Comparison
from audit.artifacts.scores_file import row_keys
from audit.artifacts.user_data import ROWS
from audit.diagnosis.cause import Cause
from audit.diagnosis.outputs import ROUGHLY, Case, diagnose_outputs
from audit.diagnosis.raw_rows import diagnose_raw_rows
from audit.io.rows import Rows
from audit.once import once
from audit.trees.contract import OTHER_EXPORTERS, SpecialInput
from audit.trees.evaluate import differing, to_float32
from audit.wording import some


def diagnose_rows(comparison: Comparison, rows: Rows, wrong: Ints, actual: Floats) -> Cause:
    artifact, model, numbers = comparison.artifact, comparison.model, rows.numbers[wrong]
    if not isinstance(artifact, TreeArtifact) and (
        cause := diagnose_raw_rows(comparison, rows, wrong, actual)
    ):
        return cause
    if not model.has_trees():
        expected = model.table_scores(rows, artifact.contract().gives_raw)
        if comparison.mismatches(expected, -actual).any():
            return Cause()
        return Cause(
            "sign reversed", "Each is the model's score with the opposite sign.", "Negate the score."
        )
    contract, forest = artifact.contract(), model.forest()
    if comparison.rerouted_by_rounding(rows)[wrong].all():
        return Cause(
            "float32 rounding",
            "Rounding to float32 sends them down another branch; see parity.rounding.",
            "Fix what parity.rounding found."
            if model.columns().read
            else model.conversion_fix("float32 rounding"),
        )
    is_whole_matrix = isinstance(rows.typed, np.ndarray) and rows.typed.dtype.kind in "iu"
    if (
        is_whole_matrix
        and not np.array_equal(model.as_read(rows), rows.numbers)
        and not comparison.mismatches(comparison.reference_scores(numbers), actual[wrong]).any()
    ):
        rounded = np.flatnonzero((numbers.astype(np.float32) != numbers).any(axis=0)).tolist()
        return Cause(
            "integers cast to float32",
            f"{model.library}'s Python package casts a matrix of integers to float32, which rounds "
            f"{some(map(forest.column_name, rounded))}. A page keeps every digit.",
            "Train and predict on X.astype(float), or in the page pass a Float32Array.",
        )
    if cause := misplaced_categories(comparison, rows) or _categories_of_another_type(
        comparison, rows, wrong
    ):
        return cause
    if model.contract().float32 and isinstance(artifact, Code):
        if_rounded = artifact.predict(to_float32(numbers)).scores
        if not comparison.mismatches(comparison.reference_scores(numbers), if_rounded).any():
            return unrounded_input(comparison)
    if OTHER_EXPORTERS.excused_cells(forest, numbers).any(axis=1).all():
        if not forest.zeroes_tiny_inputs:
            return replace(special_input(comparison, SpecialInput.NAN), name="special inputs")
        values = " or ".join(special.label(forest) for special in OTHER_EXPORTERS.special_inputs(forest))
        sentence = f"Each holds {values}, which {model.library} reads as 0."
        return Cause("special inputs", sentence, artifact.or_export("Replace it by 0 before scoring"))
    if isinstance(artifact, TreeArtifact):
        return Cause(fix="Fix what parity and the other replay rules found.")
    case = Case(
        model.library, forest, contract, rows.numbers, model.table_scores(rows, contract.gives_raw), actual
    )
    if not (cause := diagnose_outputs(case, np.isin(np.arange(len(actual)), wrong), may_trace=False)):
        return Cause()
    if contract.float32 and (contract.nearest(numbers) != numbers).any():
        cause = replace(
            cause, fix="Your rows are not float32. Take doubles, or round them so in training too."
        )
    return replace(cause, sentence=f"{artifact.noun.capitalize()} {cause.name}.")


def unrounded_input(comparison: Comparison) -> Cause:
    return Cause(
        "input not rounded to float32",
        f"{comparison.model.library} rounds each value to float32 before it compares it, and this does not.",
        "Round each value, and any threshold that is written short: Math.fround(x), or np.float32(x).",
    )


def special_input(comparison: Comparison, special: SpecialInput) -> Cause:
    """How the model treats this input, for an artifact that does otherwise."""
    artifact, model = comparison.artifact, comparison.model
    label = special.label(model.forest())
    value = (
        "NaN, in a column that had no missing values in training,"
        if special is SpecialInput.NAN
        else repr(special.number(model.forest()))
    )
    if model.forest().zeroes_tiny_inputs:
        fix = artifact.or_export(f"Replace {label} by 0 before scoring")
        return Cause(f"differs at {label}", f"{model.library} reads {value} as 0, and this does not.", fix)
    in_onnx = model.conversion_fix("NaN direction lost") if isinstance(artifact, TreeArtifact) else None
    fix = in_onnx or "Send NaN the model's way at each split."
    return Cause(
        f"differs at {label}",
        f"{model.library} sends NaN another way than this does, at splits that show no sign of NaN in "
        "training.",
        fix,
    )


def misplaced_categories(comparison: Comparison, rows: Rows) -> Cause | None:
    in_export, in_rows = sorted(comparison.artifact.signature().categories), sorted(rows.labels)
    if not (in_export and in_rows) or in_export == in_rows:
        return None
    name = comparison.model.forest().column_name
    return Cause(
        "categories misplaced",
        f"Your rows have categories under {some(map(name, in_rows))}, "
        f"and the export under {some(map(name, in_export))}.",
        "Export again with example=, giving the DataFrame that the model was trained on.",
    )


def _categories_of_another_type(comparison: Comparison, rows: Rows, wrong: Ints) -> Cause | None:
    model, categories = comparison.model, comparison.artifact.signature().categories
    for column in rows.labels.keys() & categories.keys():
        unseen = {str(rows.labels[column][row]) for row in wrong[rows.unseen(column)[wrong]]}
        if unseen & {*map(str, categories[column])}:
            return Cause(
                "categories of another type",
                f"Under {model.forest().column_name(column)}, numbers stand for text or text for numbers. "
                f"{model.library} takes those for missing values, and the walker for the categories.",
                "Give the column the type that it had in training.",
            )
    return None


@once
def reordered_scores(comparison: Comparison) -> Cause | None:
    """Whether a file has the right scores for the user's rows, in another order."""
    rows, scores = comparison.user_rows(ROWS).numbers, comparison.user_predictions(ROWS).scores
    contract, is_covered = comparison.artifact.contract(), np.full(len(rows), True)
    if contract.excused:
        is_covered &= ~contract.excused_cells(comparison.model.forest(), rows).any(axis=1)
    expected = comparison.user_scores(ROWS)[is_covered]
    needed, given = (Counter(row_keys(to_float32(values))) for values in (expected, scores))
    if not (needed <= given and differing(expected, scores[is_covered], ROUGHLY).sum() > len(expected) / 4):
        return None
    return Cause(
        "scores in another order",
        "It has the right scores in another order.",
        "Keep the rows in their order, as with ORDER BY in SQL.",
    )
