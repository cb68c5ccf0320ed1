"""A model's predictions and scores on the user's --rows."""

from audit.arrays import Floats
from audit.artifacts.artifact import TreeArtifact
from audit.artifacts.comparison import Comparison
from audit.artifacts.user_data import ROWS
from audit.checks.compare import metrics
from audit.checks.compare.target import Target, read_target
from audit.io.rows import Rows
from audit.models.reference import ReferenceModel
from audit.once import once
from audit.trees import evaluate


def after_link(predictor: ReferenceModel | TreeArtifact, rows: Rows) -> Floats:
    """Its predictions by the gate's own link, so that a model and a tree file can be compared to the bit."""
    return evaluate.apply_link(predictor.forest(), predictor.predict_table(rows).scores)


@once
def predictions(comparison: Comparison) -> Floats:
    return after_link(comparison.model, comparison.user_rows(ROWS))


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
