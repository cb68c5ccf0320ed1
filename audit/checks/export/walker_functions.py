"""Trying a walker's functions other than score, and whatever else it promises."""

from collections.abc import Iterator

import numpy as np

from audit.arrays import Floats
from audit.artifacts.artifact import Answers, Artifact
from audit.artifacts.javascript.context import Call
from audit.artifacts.javascript.page import Page
from audit.artifacts.walked_trees import WalkedTrees
from audit.checks.export import conformance_cases as promises
from audit.once import once
from audit.probes.random_rows import random_rows
from audit.report.results import Counterexample, Finding
from audit.report.rule import Failed
from audit.trees import evaluate
from audit.trees.contract import OTHER_EXPORTERS
from audit.wording import Lines, count, score, some

OVERLAP_ROWS = 10
RAW_SCORES = np.concatenate([np.linspace(-40, 40, 321), [-800.0, 800.0]])[:, None]


def try_other_functions(
    artifact: WalkedTrees, rows: Floats, raw: Floats
) -> Iterator[tuple[str, Finding | None]]:
    """Each thing that was tried, and what was wrong with it. `raw` has LightGBM's raw scores for the rows."""
    functions, has_promises = artifact.page.functions(), artifact.contract().walker_edition
    if absent := sorted({*promises.functions(artifact)} - {*functions}):
        yield "its functions", Finding(f"It has no {some(absent)}.", artifact.code.name, fix=artifact.mend)
        return
    if "sigmoid" in functions and (has_promises or artifact.forest().link.name == "sigmoid"):
        expected = np.exp(-np.logaddexp(0, -RAW_SCORES))
        yield (
            "sigmoid",
            _compare(artifact, "sigmoid", RAW_SCORES, expected, artifact.page.sigmoid(RAW_SCORES)),
        )
    if "predict" in functions:
        yield f"predict on {count(len(rows), 'row')}", _check_predict(artifact, rows, raw)
    if "classify" in promises.functions(artifact) and artifact.own_labels():
        yield f"classify on {count(len(rows), 'row')}", _check_classify(artifact, rows)
    if "load" in functions and len(artifact.page.files()) > 1:
        yield "load, with calls that overlap", _check_overlapping_loads(artifact)
    if has_promises:
        yield "every form of row, and every way to load it", _broken_promise(artifact)


def load_overlapping(artifact: Artifact) -> None:
    """Loads all models at once. It uses a fresh page, so it can run beside the other rules."""
    if isinstance(artifact, WalkedTrees) and len(artifact.page.files()) > 1:
        _after_overlapping_loads(artifact.page)


def _check_predict(artifact: WalkedTrees, rows: Floats, raw: Floats) -> Finding | None:
    expected, answers = artifact.model.predictions(rows), artifact.answers(rows, Call("predict"))
    finding = _compare(artifact, "predict", rows, expected, answers)
    may_give_classes = not artifact.contract().walker_edition and artifact.forest().link.name == "sigmoid"
    if finding and may_give_classes and np.array_equal(answers.scores, expected > 0.5):
        message = f"On {artifact.name}, its predict gives LightGBM's class, 0 or 1, and not a probability."
        return Finding(message, artifact.code.name, fix="Check that your page expects a class.", warning=True)
    if finding and np.array_equal(answers.scores, raw):
        message = Lines(finding.message, "That is the raw score: the link is missing.")
        return Finding(message, finding.file, counterexample=finding.counterexample, fix=artifact.mend)
    return finding


def _check_classify(artifact: WalkedTrees, rows: Floats) -> Finding | None:
    predictions, answers = artifact.model.predictions(rows), artifact.answers(rows, Call("classify"))
    chances = np.hstack([1 - predictions, predictions]) if predictions.shape[1] == 1 else predictions
    expected, given = chances.argmax(axis=1), np.nan_to_num(answers.scores[:, 0]).astype(int)
    # Where two classes differ only in the last bits, another exp may put either first.
    lead = chances.max(axis=1) - chances[np.arange(len(rows)), given.clip(0, chances.shape[1] - 1)]
    expected = np.where((lead > 0) & (lead < artifact.contract().link_tolerance), given, expected)
    return _compare(
        artifact, "classify, as a class's number,", rows, expected[:, None].astype(float), answers
    )


def _check_overlapping_loads(artifact: WalkedTrees) -> Finding | None:
    outcome = _after_overlapping_loads(artifact.page)[artifact.name]
    if isinstance(outcome, Failed):
        message = f"It cannot load two models at once. {outcome.finding.message}"
        return Finding(
            message,
            artifact.code.name,
            cause="loads cannot overlap",
            fix="Wait for each load before the next.",
            warning=True,
        )
    rows, answers = outcome
    what = "score, with all models loaded at once,"
    return _compare(artifact, what, rows, artifact.model.raw_scores(rows), answers)


@once
def _after_overlapping_loads(page: Page) -> dict[str, tuple[Floats, Answers] | Failed]:
    outcomes: dict[str, tuple[Floats, Answers] | Failed] = {}
    with page.with_overlapping_loads() as other:
        for file in page.files():
            rows = random_rows(file.forest(), OTHER_EXPORTERS)[:OVERLAP_ROWS]
            try:
                outcomes[file.name] = rows, other.answers(file, rows, Call())
            except Failed as failure:
                outcomes[file.name] = failure
    return outcomes


def _broken_promise(artifact: WalkedTrees) -> Finding | None:
    for promise in promises.accepted(artifact):
        call, rows, model = promise.call, promise.rows, artifact.model
        expected = model.raw_scores(rows) if call.method == "score" else model.predictions(rows)
        answers = artifact.answers(rows, call)
        if finding := _compare(artifact, f"{call.method} with {promise.what}", rows, expected, answers):
            return finding
    for promise in promises.refused(artifact):
        refusal = artifact.answers(promise.rows, promise.call).refusal
        if not (refusal and refusal.threw):
            message = f"Its {promise.call.method} does not throw on {promise.what}."
            return Finding(message, artifact.code.name, fix=artifact.mend)
    return None


def _compare(
    artifact: Artifact, what: str, rows: Floats, expected: Floats, answers: Answers
) -> Finding | None:
    tolerance = 0 if what.startswith("score") else artifact.contract().link_tolerance
    wrong = evaluate.differing(expected, answers.scores, tolerance)
    at = answers.refusal.row if answers.refusal else int(wrong.argmax())
    if not (answers.refusal or wrong[at]):
        return None
    right, given = expected[at], answers.scores[at]
    outcome = answers.refusal.text if answers.refusal else f"gives {score(given)} instead of {score(right)}"
    shown = Counterexample.of(rows[at], right, given)
    message = f"Trying {what} on {artifact.name}, the walker {outcome}."
    line = answers.refusal.line if answers.refusal else None
    return Finding(message, artifact.code.name, counterexample=shown, fix=artifact.mend, line=line)
