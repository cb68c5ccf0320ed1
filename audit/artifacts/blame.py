"""Turning an artifact's wrong answers into one finding, against the file that is at fault."""

import numpy as np

from audit.arrays import Floats
from audit.artifacts.artifact import Answers, Artifact, Readable
from audit.model import evaluate
from audit.model.diagnosis import ROWS_TRIED, Case, Diagnosis, diagnose
from audit.report.message import Lines, count, score
from audit.report.results import Counterexample, Finding

KEEPS_STATE = Diagnosis(
    "keeps state between calls: given the same rows in another order, it answers differently"
)


def blame(artifact: Artifact, rows: Floats, lightgbms: Floats, answers: Answers) -> Finding | None:
    """For generated rows only, since the finding shows one."""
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
    shown = Counterexample.of(rows[at], expected[at], actual[at])
    if answers.refusal:
        message = f"On a row for {artifact.name}, {noun} {answers.refusal.text}."
        return Finding(message, code, counterexample=shown, fix=artifact.mend, line=answers.refusal.line)

    judge = "in LightGBM" if expected is lightgbms else "by the file's own trees"
    facts = (
        f"A row for {artifact.name} scores {score(expected[at])} {judge} and {score(actual[at])} in {noun}.",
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
        return Finding(message, artifact.source.name, counterexample=shown, fix="See parity.equivalence.")
    diagnosis: Diagnosis | None = KEEPS_STATE
    if not artifact.wrong(actual[few], artifact.scores(rows[few][::-1]).scores[::-1]).any():
        diagnosis = diagnose(Case(forest, artifact.contract(), rows, expected, actual), is_wrong)
    if diagnosis is None:
        return Finding(Lines(*facts), code, counterexample=shown, fix=artifact.mend)
    tree, node = (None, None) if diagnosis.node is None else forest.locate(diagnosis.node)
    message = Lines(*facts, f"{noun.capitalize()} {diagnosis.cause}.")
    # The flags that the fixes name are not for a walker.
    fix = artifact.mend if isinstance(artifact, Readable) else diagnosis.fix or artifact.mend
    return Finding(message, code, tree, node, shown, cause=diagnosis.cause, fix=fix)
