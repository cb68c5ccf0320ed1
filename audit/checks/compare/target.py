"""The usual scores for a model's objective, against the labels of the user's rows."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from audit.arrays import Floats, Ints
from audit.checks.compare import metrics
from audit.diagnosis.labels import class_numbers
from audit.errors import UsageError
from audit.models.reference import Task
from audit.report.observations import NotRun
from audit.trees.evaluate import predicted_classes
from audit.wording import some
from colorpoly.io.cells import number


@dataclass(frozen=True, eq=False)
class Target:
    """Each row's class number, or its value. Predictions are (rows, outputs), after the link."""

    truth: Floats
    is_class: bool
    quantile: float | None

    def measure(self, predictions: Floats, classes: Ints | None = None) -> metrics.Measure:
        """`classes` are those that the model chose, if they may not be the likeliest."""
        truth, first = self.truth, predictions[:, 0]
        if self.quantile:
            return metrics.with_mean_loss(
                metrics.regression(truth, first), "pinball", self.errors(predictions)
            )
        if not self.is_class:
            return metrics.regression(truth, first)
        predicted = (predicted_classes(predictions) if classes is None else classes).astype(float)
        if predictions.shape[1] == 1:
            measure, probabilities = (
                metrics.two_classes(truth, first, predicted),
                np.where(truth, first, 1 - first),
            )
        else:
            measure = metrics.several_classes(truth, predicted)
            probabilities = predictions[np.arange(len(truth)), truth.astype(int)] / predictions.sum(axis=1)
        return metrics.with_mean_loss(measure, "log_loss", metrics.log_loss(probabilities))

    def errors(self, predictions: Floats) -> Floats:
        """Each row's error. For classes it is the Brier score, which no single row can dominate."""
        with np.errstate(all="ignore"):
            if self.is_class and predictions.shape[1] > 1:
                return np.asarray(
                    ((predictions - np.eye(predictions.shape[1])[self.truth.astype(int)]) ** 2).sum(axis=1)
                )
            residuals = self.truth - predictions[:, 0]
            if self.quantile:
                return np.maximum(self.quantile * residuals, (self.quantile - 1) * residuals)
            return residuals**2 if self.is_class else np.abs(residuals)

    @property
    def error_name(self) -> str:
        return "Brier score" if self.is_class else "pinball loss" if self.quantile else "MAE"

    def average(self, n_outputs: int) -> Floats:
        """The same prediction for every row: the mean, or each class's share."""
        if n_outputs > 1:
            mean = np.bincount(self.truth.astype(int), minlength=n_outputs) / len(self.truth)
        else:
            mean = np.array([np.quantile(self.truth, self.quantile) if self.quantile else self.truth.mean()])
        return np.tile(mean, (len(self.truth), 1))


def main_metric(names: Collection[str]) -> str:
    """The one of these that says best whether a model knows anything."""
    return next(metric for metric in ("auc", "pinball", "log_loss", "rmse") if metric in names)


def read_target(
    name: str, task: Task, n_outputs: int, cells: Sequence[object], labels: list[object] | None
) -> Target:
    if task.kind == "ranking":
        raise NotRun(f"{name} ranks rows within groups, and the gate has no scores for that.")
    if task.kind == "other":
        raise NotRun(f"The gate has no scores for what {name} predicts.")
    if task.kind not in ("classification", "probability") and n_outputs > 1:
        raise NotRun(
            f"The gate does not know how the outputs of {name} stand for classes, so it cannot score them."
        )
    known = {cell: _number(cell) for cell in {*cells}}
    is_class = task.kind == "classification" or (
        task.kind == "probability" and bool(labels or {*known.values()} <= {0, 1})
    )
    if is_class:
        truth = class_numbers(cells, labels or range(max(2, n_outputs)))
    else:
        truth = np.array([known[cell] for cell in cells], dtype=float)
    if len(bad := np.flatnonzero(~np.isfinite(truth))):
        wanted = f"one of {some(labels or range(max(2, n_outputs)))}" if is_class else "a number"
        advice = (
            " If it has other labels, give their numbers, or export it with --classes."
            if is_class and not labels
            else ""
        )
        raise UsageError(
            f"--target: a label for {name} must be {wanted}, and is not in {len(bad):,} of the rows, "
            f"the first at position {bad[0]}.{advice}"
        )
    return Target(truth, is_class, task.quantile)


def _number(cell: object) -> float:
    value = number(str(cell))
    return math.nan if value is None else value
