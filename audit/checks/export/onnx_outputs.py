"""Checking an ONNX file's outputs other than the one that replay compares."""

from typing import Any

import numpy as np

from audit.arrays import Bools, Floats
from audit.artifacts.comparison import Comparison
from audit.artifacts.onnx.comparison import LINK_TOLERANCE, ROUGHLY, OnnxComparison
from audit.artifacts.onnx.file import OnnxFile
from audit.artifacts.onnx.flows import Label, Scores
from audit.artifacts.onnx.opaque import OpaqueOnnx
from audit.artifacts.user_data import ROWS
from audit.models.reference import FLOAT32_AGREE
from audit.probes.random_rows import random_rows
from audit.report.findings import Counterexample, Finding
from audit.report.observations import NotRun, Observations, Passed
from audit.trees.evaluate import class_probabilities, differing, predicted_classes
from audit.wording import count, rounded, score, some


def other_outputs(file: OnnxFile) -> dict[str, Any]:
    return {name: flow for name, flow in file.graph().outputs.items() if flow and name != file.main_output()}


def try_other_outputs(comparison: OnnxComparison) -> Observations:
    file = comparison.artifact
    parts = [comparison.probe_rows(), random_rows(comparison.forest_to_probe(), file.contract())]
    rows, sums = np.vstack(parts), np.vstack([comparison.sums(part) for part in parts])
    predictions, outputs = comparison.from_sums(sums, raw=False), file.outputs(rows)
    for name, flow in other_outputs(file).items():
        if isinstance(flow, Label):
            fault = _wrong_labels(comparison, name, outputs[name], rows, predictions)
        else:
            expected = sums if file.is_raw(flow) else predictions
            fault = _wrong_scores(comparison, name, outputs[name], rows, expected)
        yield fault or Passed(f"{file.name}: its output {name}, on {count(len(rows), 'row')}.")


def try_labels(comparison: Comparison) -> Observations:
    """Holds the labels of a file that is only run to the model's own, on the user's rows."""
    file, model = comparison.artifact, comparison.model
    assert isinstance(file, OpaqueOnnx)
    if comparison.wrong_user_rows(ROWS).any():
        raise NotRun(f"Its labels were not tried, since {file.name} is wrong on your rows; see replay.rows.")
    rows = comparison.user_rows(ROWS)
    given = {name: output for name, output in file.outputs(rows).items() if output.dtype.kind != "f"}
    if not (given and (own := model.table_labels(rows))):
        raise NotRun(f"The gate cannot tell what the other outputs of {file.source.name} should be.")
    scores = comparison.user_scores(ROWS)
    # A classifier's one distance from its boundary is tied at zero.
    is_distance = scores.shape[1] == 1 and not model.signature().is_binary
    is_tied = _is_tied(np.hstack([-scores, scores]) if is_distance else class_probabilities(scores))
    for name, labels in given.items():
        if len(wrong := np.flatnonzero((labels != np.array(own, dtype=object)) & ~is_tied)):
            message = (
                f"On {len(wrong):,} of your rows, its output {name} is not the model's label: {some(wrong)}."
            )
            yield Finding(message, file.source.name, rows=wrong.tolist(), cause="wrong label", fix=file.fix())
        else:
            yield Passed(f"{file.name}: its output {name}, on your {count(len(scores), 'row')}.")


def _is_tied(scores: Floats) -> Bools:
    """Whether rounding could put either of a row's two best classes first."""
    second, first = np.sort(scores, axis=1)[:, -2:].T
    return np.asarray(first - second <= FLOAT32_AGREE)


def link_in_the_runtime(comparison: OnnxComparison) -> Finding | None:
    """Holds the gate's reading of each output against onnxruntime, which has the last word."""
    file = comparison.artifact
    if comparison.differences() or file.forest().n_features != comparison.model.signature().n_features:
        return None
    rows = comparison.ordinary_rows()
    for name, given in file.outputs(rows).items():
        if isinstance(flow := file.graph().outputs[name], Scores):
            expected, actual = (
                comparison.walk(rows, file.is_raw(flow)),
                file.as_predictions(name, given).scores,
            )
            if differing(expected, actual, ROUGHLY).any():
                return _wrong_scores(comparison, name, given, rows, expected)
    return None


def _wrong_scores(
    comparison: OnnxComparison, name: str, given: Any, rows: Floats, expected: Floats
) -> Finding | None:
    file = comparison.artifact
    actual = file.as_predictions(name, given).scores
    if not (wrong := comparison.mismatches(expected, actual, name)).any():
        return None
    at = wrong.argmax()
    return Finding(
        f"For a row, its output {name} is {score(actual[at])}, and should be {score(expected[at])}.",
        file.source.name,
        counterexample=Counterexample.of(rows[at], expected[at], actual[at]),
        cause=f"wrong {name}",
        fix=file.fix(),
    )


def _wrong_labels(
    comparison: OnnxComparison, name: str, given: Any, rows: Floats, predictions: Floats
) -> Finding | NotRun | None:
    file = comparison.artifact
    forest, probabilities = file.forest(), class_probabilities(predictions)
    labels = file.signature().labels or list(range(probabilities.shape[1]))
    chosen = np.array([labels.index(label) if label in labels else -1 for label in given.ravel().tolist()])
    lead = probabilities.max(axis=1) - np.where(chosen >= 0, probabilities[np.arange(len(rows)), chosen], -1)
    if own := file.model.predicted_labels(rows):
        # With a threshold of its own, the model's label is not always the likeliest.
        likeliest = predicted_classes(file.model.scores(rows, raw=False)).tolist()
        names, labelled = file.model.signature().labels or labels, given.ravel().tolist()
        for at in (at for at, label in enumerate(own) if label != names[likeliest[at]]):
            if labelled[at] != own[at] and not _is_tied(probabilities[at : at + 1])[0]:
                message = f"For a row, its output {name} is {labelled[at]}, and the model's is {own[at]}."
                shown = Counterexample.of(rows[at], [names.index(own[at])], [chosen[at]])
                return Finding(
                    message,
                    file.source.name,
                    counterexample=shown,
                    cause="wrong label",
                    fix=file.fix("wrong label"),
                )
            lead[at] = 0
    is_of_shares = file.model.signature().link.of_shares
    has_quirk = predictions.shape[1] == 1 and not is_of_shares and (forest.value[~forest.is_split] >= 0).all()
    if (wrong := lead > LINK_TOLERANCE[True]).any():
        at, best = wrong.argmax(), probabilities[wrong.argmax()].argmax()
        message = (
            f"For a row, its output {name} is {given.ravel()[at]}, though {labels[best]} has the probability "
            f"{rounded(probabilities[at, best], 4)}."
        )
        if has_quirk:
            message += " Where no leaf is negative, onnxruntime compares the raw score with 0.5."
        shown = Counterexample.of(rows[at], [best], [chosen[at]])
        return Finding(
            message, file.source.name, counterexample=shown, cause="wrong label", fix=file.fix("wrong label")
        )
    least = np.minimum.reduceat(np.where(forest.is_split, np.inf, forest.value), forest.roots).sum()
    if has_quirk and least + sum(file.graph().base) <= 0.5:
        return NotRun(
            f"No leaf is negative, so onnxruntime's {name} is wrong for a raw score up to 0.5, which no row "
            "had."
        )
    return None
