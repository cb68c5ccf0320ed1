"""Trying a walker's functions other than score, and whatever else it promises."""

from collections.abc import Iterator

import numpy as np

from audit.arrays import Floats
from audit.artifacts.comparison import Comparison
from audit.artifacts.javascript.page import Page
from audit.artifacts.javascript.realm import Call
from audit.artifacts.walked_trees import WalkedTrees
from audit.checks.export import conformance_cases
from audit.models.predictor import Predictions
from audit.once import once
from audit.probes.random_rows import random_rows
from audit.report.findings import Counterexample, Finding
from audit.report.observations import Failed, NotRun
from audit.trees import evaluate
from audit.trees.contract import OTHER_EXPORTERS
from audit.wording import Lines, count, score, some

OVERLAP_ROWS = 10
RAW_SCORES = np.concatenate([np.linspace(-40, 40, 321), [-800.0, 800.0]])[:, None]


def try_other_functions(
    artifact: WalkedTrees, rows: Floats, raw: Floats
) -> Iterator[tuple[str, Finding | None]]:
    """Yields each thing that was tried, and what was wrong with it. `raw` has the model's raw scores."""
    functions, is_colorpolys = artifact.page.functions(), artifact.contract().walker_edition
    if absent := sorted({*conformance_cases.functions(artifact)} - {*functions}):
        yield (
            "its functions",
            Finding(
                f"It has no {some(absent)}.",
                artifact.code.name,
                cause="missing functions",
                fix=artifact.fix(),
            ),
        )
        return
    if "sigmoid" in functions and (is_colorpolys or artifact.forest().link.name == "sigmoid"):
        expected = np.exp(-np.logaddexp(0, -RAW_SCORES))
        yield (
            "sigmoid",
            _compare(artifact, "sigmoid", "", RAW_SCORES, expected, artifact.page.sigmoid(RAW_SCORES)),
        )
    if "predict" in functions:
        yield f"predict on {count(len(rows), 'row')}", _check_predict(artifact, rows, raw)
    if "classify" in conformance_cases.functions(artifact) and artifact.signature().labels:
        yield f"classify on {count(len(rows), 'row')}", _check_classify(artifact, rows)
    if "load" in functions and _needs_another_page(artifact.page):
        yield "load, with calls that overlap", _check_overlapping_loads(artifact)
    if is_colorpolys:
        yield "every form of row, and every way to load it", _check_conformance(artifact)


def load_overlapping(comparison: Comparison) -> None:
    """Loads all models at once. It uses a fresh page, so it can run beside the other rules."""
    artifact = comparison.artifact
    if isinstance(artifact, WalkedTrees) and _needs_another_page(artifact.page):
        _after_overlapping_loads(artifact.page)


def _needs_another_page(page: Page) -> bool:
    return page.half is None and len(page.files()) > 1


def _check_predict(artifact: WalkedTrees, rows: Floats, raw: Floats) -> Finding | None:
    expected, predictions = artifact.model.scores(rows, raw=False), artifact.predict(rows, Call("predict"))
    finding = _compare(artifact, "predict", "", rows, expected, predictions)
    may_give_classes = not artifact.contract().walker_edition and artifact.forest().link.name == "sigmoid"
    if finding and may_give_classes and np.array_equal(predictions.scores, expected > 0.5):
        message = f"On {artifact.name}, its predict gives the class, 0 or 1, and not a probability."
        return Finding(
            message,
            artifact.code.name,
            cause="predict gives the class",
            fix="Check that your page expects a class.",
            warning=True,
        )
    if finding and np.array_equal(predictions.scores, raw):
        message = Lines(finding.message, "That is the raw score: the link is missing.")
        return Finding(
            message,
            finding.file,
            counterexample=finding.counterexample,
            cause="link lost",
            fix=artifact.fix(),
        )
    return finding


def _check_classify(artifact: WalkedTrees, rows: Floats) -> Finding | None:
    probabilities = evaluate.class_probabilities(artifact.model.scores(rows, raw=False))
    predictions = artifact.predict(rows, Call("classify"))
    expected, given = probabilities.argmax(axis=1), np.nan_to_num(predictions.scores[:, 0]).astype(int)
    # Where two classes differ only in the last bits, another exp may put either first.
    lead = (
        probabilities.max(axis=1)
        - probabilities[np.arange(len(rows)), given.clip(0, probabilities.shape[1] - 1)]
    )
    expected = np.where((lead > 0) & (lead < artifact.contract().link_tolerance), given, expected)
    return _compare(
        artifact, "classify", ", as a class's number,", rows, expected[:, None].astype(float), predictions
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
    if isinstance(outcome, NotRun):
        raise outcome
    rows, predictions = outcome
    return _compare(
        artifact,
        "score",
        ", with all models loaded at once,",
        rows,
        artifact.model.scores(rows, raw=True),
        predictions,
    )


@once
def _after_overlapping_loads(page: Page) -> dict[str, tuple[Floats, Predictions] | NotRun]:
    outcomes: dict[str, tuple[Floats, Predictions] | NotRun] = {}
    with page.with_overlapping_loads() as other:
        for file in page.files():
            try:
                rows = random_rows(file.model.forest(), OTHER_EXPORTERS)[:OVERLAP_ROWS]
                outcomes[file.name] = rows, other.predict(file, rows, Call())
            except NotRun as reason:
                outcomes[file.name] = reason
    return outcomes


def _check_conformance(artifact: WalkedTrees) -> Finding | None:
    scored: dict[tuple[bytes, str], Floats] = {}  # most forms have the same rows
    for case in conformance_cases.accepted(artifact):
        call, rows = case.call, case.rows
        if (key := (rows.tobytes(), call.method)) not in scored:
            scored[key] = artifact.model.scores(rows, raw=call.method == "score")
        expected, predictions = scored[key], artifact.predict(rows, call)
        if finding := _compare(artifact, call.method, f" with {case.what}", rows, expected, predictions):
            return finding
    for case in conformance_cases.refused(artifact):
        error = artifact.predict(case.rows, case.call).error
        if not (error and error.threw):
            message = f"Its {case.call.method} does not throw on {case.what}."
            return Finding(message, artifact.code.name, cause="bad row accepted", fix=artifact.fix())
    return None


def _compare(
    artifact: WalkedTrees, function: str, how: str, rows: Floats, expected: Floats, predictions: Predictions
) -> Finding | None:
    tolerance = 0 if function == "score" else artifact.contract().link_tolerance
    wrong = evaluate.differing(expected, predictions.scores, tolerance)
    at = predictions.error.row if predictions.error else int(wrong.argmax())
    if not (predictions.error or wrong[at]):
        return None
    right, given = expected[at], predictions.scores[at]
    outcome = (
        predictions.error.text if predictions.error else f"gives {score(given)} instead of {score(right)}"
    )
    shown = Counterexample.of(rows[at], right, given)
    message = f"Trying {function}{how} on {artifact.name}, the walker {outcome}."
    line = predictions.error.line if predictions.error else None
    cause = f"wrong {function}"
    return Finding(
        message, artifact.code.name, counterexample=shown, cause=cause, fix=artifact.fix(), line=line
    )
