"""Turning an artifact's wrong answers into one finding, against the file that is at fault."""

import numpy as np

from audit.arrays import Floats
from audit.artifacts.artifact import Answers, Artifact
from audit.artifacts.javascript.page import MEND_WALKER
from audit.model import evaluate
from audit.model.forest import Forest
from audit.report.message import Lines, count, score
from audit.report.results import Counterexample, Finding

ROWS_EXPLAINED = 30


def blame(artifact: Artifact, rows: Floats, expected: Floats, answers: Answers) -> Finding | None:
    """For generated rows only, since the finding shows one."""
    actual, code = answers.scores, artifact.code.name
    wrong = np.flatnonzero(evaluate.differing(expected, actual))
    if not (answers.refusal or len(wrong)):
        return None
    at = answers.refusal.row if answers.refusal else wrong[0]
    shown = Counterexample.of(rows[at], expected[at], actual[at])
    if answers.refusal:
        message = f"On a row for {artifact.name}, the walker's score {answers.refusal.text}."
        return Finding(message, code, counterexample=shown, fix=MEND_WALKER, line=answers.refusal.line)

    few = wrong[:ROWS_EXPLAINED]
    facts = (
        f"A row for {artifact.name} scores {score(expected[at])} in LightGBM and {score(actual[at])} "
        "in the walker.",
        f"{len(wrong):,} of {count(len(rows), 'row')} differ; "
        f"max|delta| = {evaluate.max_delta(expected, actual):.3g}.",
    )
    if not evaluate.differing(evaluate.raw_scores(artifact.forest(), rows[few]), actual[few]).any():
        message = Lines(*facts, "The walker follows the file, so the trees are at fault.")
        return Finding(message, artifact.source.name, counterexample=shown, fix="See parity.equivalence.")
    cause: str | None = (
        "keeps state between calls: given the same rows in another order, it answers differently"
    )
    if not _depends_on_earlier_calls(artifact, rows[few], actual[few]):
        cause = _cause(artifact.forest(), rows[few], expected[few], actual[few])
    message = Lines(*facts, cause and f"The walker {cause}.")
    return Finding(message, code, counterexample=shown, cause=cause, fix=MEND_WALKER)


def _cause(forest: Forest, rows: Floats, expected: Floats, actual: Floats) -> str | None:
    with np.errstate(over="ignore"):
        as_if = {
            "compares with < where LightGBM has <=": np.nextafter(rows, np.inf),
            "scores as if it rounded its input to float32": rows.astype(np.float32).astype(np.float64),
            "sends NaN right at every split": np.where(np.isnan(rows), np.inf, rows),
            "sends NaN left at every split": np.where(np.isnan(rows), -np.inf, rows),
        }
    for cause, altered in as_if.items():
        if not evaluate.differing(evaluate.raw_scores(forest, altered), actual).any():
            return cause
    if np.allclose(actual, expected, rtol=1e-5, atol=1e-5):
        return "seems to add the leaves in another order or precision"
    return None


def _depends_on_earlier_calls(artifact: Artifact, rows: Floats, actual: Floats) -> bool:
    return bool(evaluate.differing(artifact.raw_scores(rows[::-1]).scores[::-1], actual).any())
