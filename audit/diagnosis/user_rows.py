"""Why the user's own rows score differently in an artifact and in its model."""

from collections import Counter
from dataclasses import replace

import numpy as np

from audit.arrays import Floats, Ints
from audit.artifacts.artifact import TreeArtifact
from audit.artifacts.comparison import Comparison
from audit.artifacts.scores_file import row_keys
from audit.artifacts.user_data import ROWS
from audit.diagnosis.cause import Cause
from audit.diagnosis.outputs import ROUGHLY, Case, diagnose_outputs
from audit.io.rows import Rows
from audit.once import once
from audit.trees.contract import OTHER_EXPORTERS
from audit.trees.evaluate import differing, to_float32
from audit.wording import some


def diagnose_rows(comparison: Comparison, rows: Rows, wrong: Ints, actual: Floats) -> Cause:
    artifact, model, numbers = comparison.artifact, comparison.model, rows.numbers[wrong]
    contract, forest = artifact.contract(), model.forest()
    if comparison.rerouted_by_rounding(rows)[wrong].all():
        return Cause(
            "float32 rounding", "Rounding to float32 sends them down another branch; see parity.rounding."
        )
    is_whole_matrix = isinstance(rows.typed, np.ndarray) and rows.typed.dtype.kind in "iu"
    if (
        is_whole_matrix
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
    if OTHER_EXPORTERS.excused_cells(forest, numbers).any(axis=1).all():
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
    is_covered = ~comparison.artifact.contract().excused_cells(comparison.model.forest(), rows).any(axis=1)
    expected = comparison.reference_scores(rows[is_covered])
    needed, given = (Counter(row_keys(to_float32(values))) for values in (expected, scores))
    if not (needed <= given and differing(expected, scores[is_covered], ROUGHLY).sum() > len(expected) / 4):
        return None
    return Cause(
        "scores in another order",
        "It has the right scores in another order.",
        "Keep the rows in their order, as with ORDER BY in SQL.",
    )
