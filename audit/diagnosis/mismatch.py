"""Turning an artifact's wrong answers into one finding, against the file that is at fault."""

import numpy as np

from audit.arrays import Floats
from audit.artifacts.artifact import Answers, Artifact, Readable
from audit.diagnosis.outputs import ROWS_TRIED, Case, Diagnosis, diagnose
from audit.report.results import Counterexample, Finding
from audit.trees import evaluate
from audit.wording import Lines, count, score

MOST_SUSPECTS = 500
KEEPS_STATE = Diagnosis(
    "keeps state between calls: given the same rows in another order, it answers differently"
)


def blame(artifact: Artifact, rows: Floats, lightgbms: Floats, answers: Answers) -> Finding | None:
    """The finding shows a row, so never pass the user's own rows."""
    expected, actual, code, noun = (
        artifact.expected(rows, lightgbms),
        answers.scores,
        artifact.code.name,
        artifact.noun,
    )
    is_wrong = artifact.wrong(expected, actual)
    wrong = np.flatnonzero(is_wrong)
    if not (answers.refusal or len(wrong)):
        return None
    at = answers.refusal.row if answers.refusal else wrong[0]
    if answers.refusal:
        shown = Counterexample.of(rows[at], expected[at], actual[at])
        message = f"On a row for {artifact.name}, {noun} {answers.refusal.text}."
        return Finding(message, code, counterexample=shown, fix=artifact.mend, line=answers.refusal.line)

    row, right, given, columns = isolated(artifact, rows[at], _off_thresholds(artifact, rows[at])) or (
        rows[at],
        expected[at],
        actual[at],
        [],
    )
    shown = Counterexample.of(row, right, given, artifact.model.forest().named(row, columns))
    judge = "in LightGBM" if expected is lightgbms else "by the file's own trees"
    facts = (
        f"A row for {artifact.name} scores {score(right)} {judge} and {score(given)} in {noun}.",
        f"{len(wrong):,} of {count(len(rows), 'row')} differ; max|delta| = "
        f"{evaluate.max_delta(expected, actual):.3g}.",
    )
    few = wrong[:ROWS_TRIED]
    forest = artifact.forest() if isinstance(artifact, Readable) else artifact.model.forest()
    if (
        artifact.source is not artifact.code
        and not evaluate.differing(evaluate.raw_scores(forest, rows[few]), actual[few]).any()
    ):
        message = Lines(*facts, "The walker follows the file, so the trees are at fault.")
        return Finding(
            message,
            artifact.source.name,
            counterexample=shown,
            fix="Export the model again. parity.equivalence names the node.",
        )
    diagnosis: Diagnosis | None = KEEPS_STATE
    if not artifact.wrong(actual[few], artifact.scores(rows[few][::-1]).scores[::-1]).any():
        diagnosis = diagnose(Case(forest, artifact.contract(), rows, expected, actual), is_wrong)
    if diagnosis is None:
        return Finding(Lines(*facts), code, counterexample=shown, fix=artifact.mend)
    tree, node = (None, None) if diagnosis.node is None else forest.locate(diagnosis.node)
    if tree is not None and not columns:
        on_the_way = forest.feature[evaluate.path(forest, tree, row)[:-1]].tolist()
        shown = Counterexample.of(row, right, given, artifact.model.forest().named(row, on_the_way))
    message = Lines(*facts, f"{noun.capitalize()} {diagnosis.cause}.")
    # The flags that the fixes name are not for a walker.
    fix = artifact.mend if isinstance(artifact, Readable) else diagnosis.fix or artifact.mend
    return Finding(message, code, tree, node, shown, cause=diagnosis.cause, fix=fix)


def isolated(
    artifact: Artifact, row: Floats, calm: Floats
) -> tuple[Floats, Floats, Floats, list[int]] | None:
    """Copies one value into a row that scores rightly, to find the column that causes the fault.

    Returns that row, both of its scores, and the column.
    """
    columns = np.flatnonzero(row != calm)[:MOST_SUSPECTS]
    if not (artifact.takes_any_row and len(columns)):
        return None
    rows = np.tile(calm, (1 + len(columns), 1))
    rows[1 + np.arange(len(columns)), columns] = row[columns]
    expected = artifact.expected(rows, artifact.model.scores(rows, artifact.contract().gives_raw))
    answers = artifact.scores(rows)
    wrong = artifact.wrong(expected, answers.scores)
    if answers.refusal or wrong[0] or not wrong.any():
        return None
    at = int(wrong.argmax())
    return rows[at], expected[at], answers.scores[at], [int(columns[at - 1])]


def _off_thresholds(artifact: Artifact, row: Floats) -> Floats:
    """Moves numbers that lie on a threshold a little away from it, without changing their branch."""
    forest, contract = artifact.model.forest(), artifact.contract()
    is_at_top = np.isin(row, contract.at_or_below(forest.cut[forest.is_numeric]))
    with np.errstate(all="ignore"):
        moved = row + np.where(is_at_top, -1e-5, 1e-5) * np.maximum(np.abs(row), 1e-3)
    is_category = np.isin(np.arange(len(row)), forest.feature[list(forest.sets)])
    return contract.nearest(np.where(is_category, row, np.nan_to_num(moved)))
