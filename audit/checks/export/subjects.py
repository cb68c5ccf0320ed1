"""The subjects that several rules run on, and what must hold before scores can be compared."""

import numpy as np

from audit.artifacts.comparison import Comparison
from audit.artifacts.folder import WALKER
from audit.artifacts.onnx.file import OnnxFile
from audit.artifacts.tree_file import TreeFile
from audit.artifacts.user_data import ROWS
from audit.checks.export.context import ExportContext
from audit.checks.rule import Subject
from audit.diagnosis.readable import diagnose_link
from audit.diagnosis.user_rows import reordered_scores
from audit.errors import UsageError
from audit.report.findings import Finding
from audit.report.observations import Failed, NotApplicable, NotRun


def each_model(context: ExportContext) -> list[Subject]:
    return [Subject(one, model=one.name, file=one.artifact.source.name) for one in context.models.values()]


def each_scorer(context: ExportContext) -> list[Subject]:
    """Each model under each file of code that runs it."""
    subjects = []
    for comparison in context.scorers():
        file = comparison.artifact.code.name
        subjects.append(Subject(comparison, model=comparison.name, file=file, lane=lane_of(comparison)))
    return subjects


def lane_of(comparison: Comparison) -> object:
    """The lane of every rule that runs its code."""
    return None if comparison.artifact.needs_callers_thread else comparison.artifact.code


def require_code(comparison: Comparison) -> None:
    if isinstance(comparison.artifact, TreeFile):
        raise NotRun(f"There is no {WALKER} to run the trees with. Pass --walker FILE.", needs="--walker")


def require_trees(comparison: Comparison) -> None:
    require_code(comparison)
    if not comparison.model.has_trees():
        raise NotApplicable(
            "The gate cannot read the model's trees.", needs="a model whose trees can be read"
        )


def require_comparable(comparison: Comparison) -> None:
    """Stops a rule that compares scores, where another finding already explains why all of them differ."""
    artifact, wanted = comparison.artifact, comparison.model.signature()
    signature = artifact.signature()
    if (signature.n_features, signature.n_outputs) != (wanted.n_features, wanted.n_outputs):
        raise NotRun(f"{artifact.name} has other columns or classes than its booster; see parity.")
    # An output that the gate cannot follow may still be shown to be wrong.
    if (
        isinstance(artifact, OnnxFile)
        and None not in artifact.graph().outputs.values()
        and diagnose_link(comparison)
    ):
        raise NotRun(
            f"{artifact.source.name} was not run, since parity.objective finds its outputs wrong. Fix that "
            "first."
        )
    if not comparison.takes_any_row and (cause := reordered_scores(comparison)):
        raise Failed(
            "replay.leaves", Finding(cause.sentence, artifact.source.name, cause=cause.name, fix=cause.fix)
        )
    if tolerance := artifact.contract().tolerance:
        _refuse_loose_tolerance(comparison, tolerance)


def _refuse_loose_tolerance(comparison: Comparison, tolerance: float) -> None:
    """Refuses a tolerance that code with no model in it would meet."""
    if comparison.model.has_trees():
        scores = comparison.probe_scores()
    else:
        scores = comparison.user_scores(ROWS) if comparison.data.rows else np.empty(0)
    slack = tolerance * (1 + np.abs(scores))
    if (
        len(scores)
        and np.ptp(scores, axis=0).any()
        and ((scores - slack).max(axis=0) <= (scores + slack).min(axis=0)).all()
    ):
        raise UsageError(
            f"--tolerance {tolerance:g} is so loose that a constant would pass: the scores of "
            f"{comparison.name} "
            f"only run from {scores.min():.6g} to {scores.max():.6g}"
        )
