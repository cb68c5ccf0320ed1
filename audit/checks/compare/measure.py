"""The predictions and scores of what ships, on the user's --rows."""

from dataclasses import replace

import numpy as np

from audit.arrays import Floats
from audit.artifacts.artifact import TreeArtifact
from audit.artifacts.comparison import Comparison
from audit.artifacts.user_data import ROWS
from audit.checks.compare import metrics
from audit.checks.compare.target import Target, read_target
from audit.checks.export.subjects import require_comparable
from audit.checks.export.user_names import require_known_names
from audit.io.rows import Rows
from audit.models.reference import ReferenceModel
from audit.once import once
from audit.report.observations import NotRun
from audit.trees import evaluate


def after_link(predictor: ReferenceModel | TreeArtifact, rows: Rows) -> Floats:
    """Its predictions by the gate's own link, so that a model and a tree file can be compared to the bit."""
    return evaluate.apply_link(predictor.forest(), predictor.predict_table(rows).scores)


@once
def predictions(comparison: Comparison) -> Floats:
    require_comparable(comparison)
    require_known_names(comparison)
    artifact, given = comparison.artifact, comparison.user_predictions(ROWS)
    if given.error or np.isnan(given.scores).any():
        raise NotRun(f"Your rows for {comparison.name} could not be scored; see replay.rows.")
    if not artifact.contract().gives_raw:
        return given.scores
    return evaluate.apply_link(
        replace(comparison.model.forest(), link=artifact.signature().link), given.scores
    )


@once
def target(comparison: Comparison) -> Target:
    return read_target(comparison.model, comparison.user_rows(ROWS).target or [], comparison.target_labels())


@once
def scores(comparison: Comparison) -> dict[str, metrics.Measured]:
    return metrics.bootstrap(
        target(comparison).measure(predictions(comparison)), len(target(comparison).truth)
    )


def scores_of_the_average(comparison: Comparison) -> dict[str, float]:
    labels = target(comparison)
    return metrics.values(labels.measure(labels.average(predictions(comparison).shape[1])), len(labels.truth))
