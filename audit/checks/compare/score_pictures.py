"""Pictures of how well a model predicts the user's rows."""

from collections.abc import Sequence

import numpy as np

from audit.arrays import Bools, Floats, Ints
from audit.checks.compare.target import Target
from audit.diagnosis.pictures import FEWEST_ROWS, VAST, histogram, in_groups
from audit.report.changes import Segment
from audit.report.pictures import Bars, ConfusionMatrix, Curve, Picture
from audit.trees.evaluate import class_probabilities, predicted_classes

MOST_CLASSES = 10
ROC_POINTS = 60


def score_pictures(target: Target, predictions: Floats, labels: Sequence[object] | None) -> list[Picture]:
    if len(target.truth) < 2 * FEWEST_ROWS:
        return []
    if not target.is_class:
        return _of_a_regressor(target.truth.clip(-VAST, VAST), predictions[:, 0].clip(-VAST, VAST))
    probabilities, actual = class_probabilities(predictions), target.truth.astype(int)
    names = [str(label) for label in labels or range(probabilities.shape[1])]
    draw = _confusion_matrix if len(names) <= MOST_CLASSES else _worst_classes
    pictures = [draw(actual, predicted_classes(predictions), names)]
    if len(names) == 2:
        return [
            *pictures,
            *_of_probabilities(probabilities[:, 1], actual == 1, f"The probability is that of {names[1]}."),
        ]
    is_class = actual[:, None] == np.arange(len(names))
    return [*pictures, *_of_probabilities(probabilities.ravel(), is_class.ravel(), "All classes are pooled.")]


def segments_picture(segments: list[Segment]) -> Picture:
    names, title = (
        [f"{one.rows:,} rows where {one.condition}" for one in segments],
        "The segments that changed",
    )
    if error := segments[0].error:
        errors = {
            "old": [one.old_error or 0 for one in segments],
            "new": [one.new_error or 0 for one in segments],
        }
        return Bars(title, "A longer bar is worse.", error, names, errors)
    changes = {
        "in it": [one.change for one in segments],
        "elsewhere": [one.change_elsewhere for one in segments],
    }
    return Bars(title, "", "mean change in the prediction", names, changes)


def _confusion_matrix(actual: Ints, predicted: Ints, names: list[str]) -> Picture:
    counts = np.bincount(actual * len(names) + predicted, minlength=len(names) ** 2).reshape(len(names), -1)
    return ConfusionMatrix("Confusion matrix", "The rows on the diagonal are right.", names, counts.tolist())


def _worst_classes(actual: Ints, predicted: Ints, names: list[str]) -> Picture:
    """A confusion matrix of so many could not be read."""
    wrong = np.bincount(actual, actual != predicted)
    worst, right = np.argsort(-wrong, kind="stable")[:MOST_CLASSES], np.bincount(actual) - wrong
    rows = {"right": right[worst].tolist(), "wrong": wrong[worst].tolist()}
    caption = f"These are {len(worst)} of the {len(names):,} classes."
    return Bars("The classes with the most errors", caption, "rows", [names[at] for at in worst], rows)


def _of_probabilities(probabilities: Floats, is_true: Bools, note: str) -> list[Picture]:
    if is_true.all() or not is_true.any():
        return []
    cuts = np.unique(np.quantile(probabilities, np.linspace(0, 1, ROC_POINTS)))[::-1]
    false, true = (
        [0, *(1 - np.searchsorted(side, cuts) / len(side)).round(4).tolist()]
        for side in (np.sort(probabilities[~is_true]), np.sort(probabilities[is_true]))
    )
    groups = in_groups(probabilities)
    predicted, seen = (
        [round(float(one[rows].mean()), 4) for rows in groups] for one in (probabilities, is_true)
    )
    return [
        Curve(
            "ROC curve",
            "Guessing gives the diagonal. Further above it is better.",
            "false positive rate",
            "true positive rate",
            false,
            true,
        ),
        Curve(
            "Calibration",
            f"Probabilities that can be trusted lie on the diagonal. {note}",
            "predicted probability",
            "observed share",
            predicted,
            seen,
        ),
    ]


def _of_a_regressor(actual: Floats, predicted: Floats) -> list[Picture]:
    groups = in_groups(predicted)
    means, spreads = ([float(summary(actual[rows])) for rows in groups] for summary in (np.mean, np.std))
    curve = Curve(
        "Predicted against actual",
        "Each point is the mean of a group of rows, and the band is a standard deviation. "
        "The diagonal is perfect.",
        "predicted",
        "actual",
        [float(predicted[rows].mean()) for rows in groups],
        means,
        np.subtract(means, spreads).tolist(),
        np.add(means, spreads).tolist(),
    )
    caption = "They should be narrow, and centred on zero."
    return [curve, *histogram("Residuals", caption, "actual less predicted", {"rows": actual - predicted})]
