"""Findings about a file whose trees can be read: how its trees, or its link, differ from the model's."""

import numpy as np

from audit.artifacts.comparison import Comparison
from audit.artifacts.onnx.comparison import OnnxComparison
from audit.artifacts.onnx.file import OnnxFile
from audit.diagnosis.cause import EXPORT_AGAIN, Cause
from audit.diagnosis.onnx import apply_onnx_link, diagnose_onnx_link, diagnose_onnx_trees
from audit.diagnosis.trees import NEEDS_MORE, diagnose_trees
from audit.diagnosis.witness import find_witness
from audit.probes.random_rows import random_rows
from audit.report.findings import Counterexample, Finding
from audit.trees import evaluate
from audit.trees.contract import OTHER_EXPORTERS
from audit.wording import Lines, count, score


def trees_finding(comparison: Comparison) -> Finding | None:
    comparison.require_provable()
    if not comparison.differences():
        return None
    file, model, alignment = comparison.readable(), comparison.model, comparison.alignment()
    witness = find_witness(
        alignment,
        comparison.differences(),
        lambda rows: comparison.in_the_files_units(model.predict(rows).scores),
    )
    cause = diagnose_onnx_trees(file, alignment) if isinstance(file, OnnxFile) else diagnose_trees(alignment)
    if evaluate.differing(witness.expected[None], witness.actual[None])[0]:
        scores = (
            f"scores {score(witness.expected)} in {model.library} and {score(witness.actual)} from this file."
        )
    else:
        scores = f"scores {score(witness.expected)} in both: the rounding of the sum hides the difference."
    why = f" ({cause.name})" if cause.name else ""
    return Finding(
        Lines(witness.difference, f"{witness.row_phrase} {scores}", cause.sentence),
        file.source.name,
        witness.tree,
        witness.node,
        Counterexample.of(witness.row, witness.expected, witness.actual, witness.deciding),
        cause=cause.name,
        fix=cause.fix or EXPORT_AGAIN,
        gist=f"The trees in {file.source.path.name} are not the trained model's{why}.",
    )


def link_finding(comparison: Comparison) -> Finding | None:
    if not (cause := diagnose_link(comparison)):
        return None
    file, model = comparison.readable(), comparison.model
    export, reference = file.forest(), model.forest()
    # A little off the thresholds, where rounding would show as well.
    rows = random_rows(reference, OTHER_EXPORTERS.within(model.contract()))[:1] * 1.001
    raw = evaluate.raw_scores(
        export, np.pad(rows, ((0, 0), (0, max(0, export.n_features - reference.n_features))))
    )
    expected = model.scores(rows, raw=False)[0]
    actual = (apply_onnx_link(file, raw) if isinstance(file, OnnxFile) else evaluate.apply_link(export, raw))[
        0
    ]
    both = f"{score(expected)} in {model.library} and {score(actual)} from this file"
    return Finding(
        Lines(cause.sentence, f"After the link, a row gives {both}."),
        file.source.name,
        counterexample=Counterexample.of(rows[0], expected, actual),
        cause=cause.name,
        fix=cause.fix or file.fix(),
    )


def diagnose_link(comparison: Comparison) -> Cause | None:
    """How the file's way from leaves to a prediction differs from the model's, if it does."""
    file = comparison.readable()
    export, reference = file.forest(), comparison.model.forest()
    comparison.require_provable()
    if isinstance(comparison, OnnxComparison):
        return diagnose_onnx_link(comparison.artifact, comparison.base_needed())
    if export.summation != reference.summation:
        sentence = "It does not add the leaves as the booster does: from its base score, in its precision."
        return Cause("wrong summation", sentence, EXPORT_AGAIN)
    if (export.link, export.n_classes) == (reference.link, reference.n_classes):
        return None
    return Cause(
        "wrong link" if export.n_classes == reference.n_classes else "wrong outputs",
        f"It has {count(export.n_classes, 'output')} with the link {export.link}, and the booster "
        f"{count(reference.n_classes, 'output')} with the link {reference.link}.",
        NEEDS_MORE if file.contract().excused else EXPORT_AGAIN,
    )
