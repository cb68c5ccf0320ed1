"""The predictions and scores of what ships, on the user's --rows."""

from dataclasses import replace

import numpy as np

from audit.arrays import Floats
from audit.artifacts.comparison import Comparison
from audit.artifacts.user_data import ROWS
from audit.checks.compare import metrics
from audit.checks.compare.target import Target, read_target
from audit.checks.export.subjects import require_comparable
from audit.checks.export.user_names import require_known_names
from audit.once import once
from audit.report.observations import NotRun
from audit.trees import evaluate


@once
def predictions(comparison: Comparison) -> Floats:
    require_comparable(comparison)
    require_known_names(comparison)
    given = comparison.user_predictions(ROWS)
    if given.error or np.isnan(given.scores).any():
        raise NotRun(f"Your rows for {comparison.name} could not be scored; see replay.rows.")
    return linked(comparison, given.scores)


def linked(comparison: Comparison, given: Floats) -> Floats:
    """The predictions for what the artifact gave, which may be raw scores."""
    artifact = comparison.artifact
    if not artifact.contract().gives_raw:
        return given
    return evaluate.apply_link(replace(comparison.model.forest(), link=artifact.signature().link), given)


@once
def target(comparison: Comparison) -> Target:
    model, cells = comparison.model, comparison.user_rows(ROWS).target or []
    return read_target(
        model.name, model.task(), model.signature().n_outputs, cells, comparison.target_labels()
    )


@once
def scores(comparison: Comparison) -> dict[str, metrics.Measured]:
    return metrics.bootstrap(
        target(comparison).measure(predictions(comparison)), len(target(comparison).truth)
    )


def scores_of_the_average(comparison: Comparison) -> dict[str, float]:
    labels = target(comparison)
    return metrics.values(labels.measure(labels.average(predictions(comparison).shape[1])), len(labels.truth))
