"""A model's predictions and scores on the user's --rows."""

from audit.arrays import Floats
from audit.artifacts.artifact import Artifact
from audit.checks.compare import metrics
from audit.checks.compare.target import Target, read_target
from audit.io.rows import Rows
from audit.models.reference import Model
from audit.once import once
from audit.trees import evaluate


@once
def predictions(artifact: Artifact) -> Floats:
    return predictions_for(artifact.model, artifact.user_rows("--rows"))


def predictions_for(model: Model, rows: Rows) -> Floats:
    """It applies the gate's own link, so that a tree file with no walker can be compared too."""
    return evaluate.apply_link(model.forest(), model.scores_as_typed(rows, True))


@once
def target(artifact: Artifact) -> Target:
    cells = artifact.user_rows("--rows").target or []
    return read_target(artifact.name, cells, artifact.model.booster(), artifact.labels())


@once
def measured(artifact: Artifact) -> dict[str, metrics.Measured]:
    return metrics.bootstrap(target(artifact).measure(predictions(artifact)), len(target(artifact).truth))


def of_the_average(artifact: Artifact) -> dict[str, float]:
    labels = target(artifact)
    return metrics.values(labels.measure(labels.average(predictions(artifact).shape[1])), len(labels.truth))
