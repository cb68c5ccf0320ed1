"""From an artifact's wrong predictions to one finding, against the file that is at fault."""

from dataclasses import replace

import numpy as np

from audit.arrays import Bools, Floats
from audit.artifacts.artifact import TreeArtifact
from audit.artifacts.black_box import CANNOT_PREDICT
from audit.artifacts.comparison import Comparison
from audit.artifacts.function import Function
from audit.diagnosis.cause import Cause
from audit.diagnosis.outputs import ROWS_TRIED, Case, diagnose_outputs
from audit.diagnosis.pictures import differences
from audit.diagnosis.raw_rows import shared_value
from audit.models.predictor import Predictions
from audit.report.findings import Counterexample, Finding
from audit.report.gist import sentences
from audit.trees import evaluate
from audit.wording import Lines, count, rounded, score

MOST_SUSPECTS = 500
KEEPS_STATE = Cause("keeps state between calls: given the same rows in another order, it answers differently")
MIXES_ROWS = Cause(
    "gives a row a score that depends on the other rows in the call",
    fix="Look for a reshape in the wrong order, a mean over the batch, or another path for a single row.",
)

# A row, the scores that it should get and that it got, and the columns that bring that about.
Isolated = tuple[Floats, Floats, Floats, list[int]]


def diagnose_mismatch(
    comparison: Comparison, rows: Floats, reference_scores: Floats, predictions: Predictions
) -> Finding | None:
    """Makes the finding for wrong predictions, if any are. It shows a row, so never pass the user's own."""
    artifact, model = comparison.artifact, comparison.model
    expected, actual = comparison.expected(rows, reference_scores), predictions.scores
    if error := predictions.error:
        return Finding(
            f"On a row for {artifact.name}, {artifact.noun} {error.text}.",
            artifact.code.name,
            counterexample=Counterexample.of(rows[error.row], expected[error.row], actual[error.row]),
            cause=CANNOT_PREDICT,
            fix=artifact.fix_for_refusal() if error.threw else artifact.fix(),
            line=error.line,
        )
    is_wrong = comparison.mismatches(expected, actual)
    if not is_wrong.any():
        return None

    at = is_wrong.argmax()
    isolated = isolate_column(comparison, rows[at], _off_thresholds(comparison, rows[at]))
    row, right, given, columns = isolated or (rows[at], expected[at], actual[at], [])
    judge = f"in {model.library}" if expected is reference_scores else "by the file's own trees"
    which = f" for {artifact.name}" if comparison.data.is_one_of_several else ""
    delta = rounded(evaluate.max_delta(expected, actual))
    facts = Lines(
        f"A row{which} scores {score(right)} {judge} and {score(given)} in {artifact.noun}.",
        f"{is_wrong.sum():,} of {count(len(rows), 'row')} differ; max|delta| = {delta}.",
    )
    forest = artifact.forest() if isinstance(artifact, TreeArtifact) else model.forest()
    contract, allowance = artifact.contract(), comparison.allowance()
    contract = replace(contract, tolerance=max(contract.tolerance, allowance.share * max(1, allowance.size)))
    file, cause = _cause(
        comparison,
        Case(model.library, forest, contract, rows, expected, actual, model.misreadings()),
        is_wrong,
    )
    tree, node = (None, None) if cause.node is None else forest.locate(cause.node)
    if tree is not None and not columns:
        columns = forest.feature[evaluate.path(forest, tree, row)[:-1]].tolist()
    shown = Counterexample.of(row, right, given, model.forest().named(row, columns))
    return Finding(
        Lines(facts, cause.sentence),
        file,
        tree,
        node,
        shown,
        cause=cause.name,
        column=cause.column,
        fix=cause.fix or (artifact.fix_for_refusal() if np.isnan(given).all() else artifact.fix()),
        gist=other_scores(comparison, cause),
        effect=f"{is_wrong.sum():,} of {len(rows):,} made-up rows score differently, by up to {delta}.",
        pictures=differences(expected, actual, f"{len(rows):,} rows that the gate made up"),
    )


def other_scores(comparison: Comparison, cause: Cause) -> str:
    noun, why = comparison.artifact.noun, f" ({cause.name})" if cause.name else ""
    if cause.sentence.lower().startswith(noun):
        return sentences(cause.sentence)[0]
    return f"The scores in {noun} are not those of {comparison.model.library}{why}."


def _cause(comparison: Comparison, case: Case, is_wrong: Bools) -> tuple[str, Cause]:
    """The file that is at fault, and how."""
    artifact, wrong = comparison.artifact, np.flatnonzero(is_wrong)
    few = case.only(wrong[:ROWS_TRIED])
    if artifact.source is not artifact.code and not any(
        evaluate.differing(evaluate.raw_scores(case.forest, some.rows), some.actual).any()
        for some in (few, case.only(wrong))
    ):
        sentence = "The walker follows the file, so the trees are at fault."
        advice = "Export the model again. parity.equivalence names the node."
        return artifact.source.name, Cause("wrong trees", sentence, advice)
    cause = _depends_on_other_rows(comparison, few)
    if not cause and (shared := shared_value(comparison, case.rows, is_wrong)):
        return artifact.code.name, shared
    if not (cause := cause or diagnose_outputs(case, is_wrong)):
        return artifact.code.name, Cause()
    # The flags that these fixes name are only for code that the gate cannot read.
    fix = None if isinstance(artifact, TreeArtifact) else cause.fix
    return artifact.code.name, replace(cause, sentence=f"{artifact.noun.capitalize()} {cause.name}.", fix=fix)


def _depends_on_other_rows(comparison: Comparison, few: Case) -> Cause | None:
    artifact, backwards = comparison.artifact, few.rows[::-1]
    if not comparison.mismatches(few.actual, artifact.predict(backwards).scores[::-1]).any():
        return None
    if not isinstance(artifact, Function):
        return KEEPS_STATE
    first, again = artifact.predict_singly(few.rows), artifact.predict_singly(backwards)
    return KEEPS_STATE if comparison.mismatches(first.scores, again.scores[::-1]).any() else MIXES_ROWS


def isolate_column(comparison: Comparison, row: Floats, sound: Floats) -> Isolated | None:
    """Copies one value at a time into a row that scores rightly, to find the column that causes the fault."""
    columns = np.flatnonzero(row != sound)[:MOST_SUSPECTS]
    if not (comparison.takes_any_row and len(columns)):
        return None
    rows = np.tile(sound, (1 + len(columns), 1))
    rows[1 + np.arange(len(columns)), columns] = row[columns]
    expected = comparison.expected(rows, comparison.reference_scores(rows))
    predictions = comparison.artifact.predict(rows)
    wrong = comparison.mismatches(expected, predictions.scores)
    if predictions.error or wrong[0] or not wrong.any():
        return None
    at = int(wrong.argmax())
    return rows[at], expected[at], predictions.scores[at], [int(columns[at - 1])]


def _off_thresholds(comparison: Comparison, row: Floats) -> Floats:
    """Moves numbers that lie on a threshold a little away from it, without changing their branch."""
    forest, contract = comparison.model.forest(), comparison.artifact.contract()
    is_at_top = np.isin(row, contract.at_or_below(forest.cut[forest.is_numeric]))
    with np.errstate(all="ignore"):
        moved = row + np.where(is_at_top, -1e-5, 1e-5) * np.maximum(np.abs(row), 1e-3)
    return np.asarray(
        contract.confine(
            contract.nearest(np.where(forest.has_category_split, row, np.nan_to_num(moved)))[None]
        )[0]
    )
