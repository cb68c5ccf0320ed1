"""Turning a walker's wrong answers into one finding that blames the right file."""

import numpy as np

from audit.engines.v8 import Answers
from audit.evidence.head import Head
from audit.evidence.walker import WalkerFile
from audit.model import walk
from audit.model.forest import Floats, Forest
from audit.report.results import Counterexample, Finding
from audit.report.words import count, score

MEND_WALKER = "Mend the walker, or ship the one that `colorpoly export` writes."
ROWS_EXPLAINED = 30


def mismatch(
    head: Head, walker: WalkerFile, rows: Floats, expected: Floats, answers: Answers
) -> Finding | None:
    """For generated rows only: the finding shows one."""
    actual = answers.scores
    wrong = np.flatnonzero(walk.differing(expected, actual))
    if answers.problem:
        at, problem = answers.problem
        counterexample = Counterexample.of(rows[at], expected[at], actual[at])
        message = f"On a row for {head.name}, TreeWalker.score {problem.rstrip('.')}."
        return Finding(message, walker.source.name, counterexample=counterexample, fix=MEND_WALKER)
    if not len(wrong):
        return None

    at, few = wrong[0], wrong[:ROWS_EXPLAINED]
    message = (
        f"A row for {head.name} scores {score(expected[at])} in LightGBM and {score(actual[at])} in the "
        f"walker.\n{len(wrong):,} of {count(len(rows), 'row')} differ; "
        f"max|delta| = {walk.max_delta(expected, actual):.3g}."
    )
    counterexample = Counterexample.of(rows[at], expected[at], actual[at])
    if not walk.differing(walk.raw_scores(head.export, rows[few]), actual[few]).any():
        message += "\nThe walker follows the file, so the trees are at fault."
        return Finding(message, head.trees.name, counterexample=counterexample, fix="See parity.equivalence.")
    cause = _walker_cause(head.export, rows[few], expected[few], actual[few])
    message += f"\nThe walker {cause}." if cause else ""
    return Finding(message, walker.source.name, counterexample=counterexample, cause=cause, fix=MEND_WALKER)


def _walker_cause(export: Forest, rows: Floats, expected: Floats, actual: Floats) -> str | None:
    with np.errstate(over="ignore"):
        as_if = {
            "compares with < where LightGBM has <=": np.nextafter(rows, np.inf),
            "rounds its input to float32": rows.astype(np.float32).astype(np.float64),
            "sends NaN right at every split": np.where(np.isnan(rows), np.inf, rows),
        }
    for cause, altered in as_if.items():
        if not walk.differing(walk.raw_scores(export, altered), actual).any():
            return cause
    if np.allclose(actual, expected, rtol=1e-5, atol=1e-5):
        return "seems to add the leaves in another order or precision"
    return None
