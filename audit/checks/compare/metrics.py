"""The gate's own scores, on some rows and on their bootstrap resamples.

A measure takes `counts`, which is (resamples, rows): how often each row was drawn.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from audit.arrays import Floats

RESAMPLES, FEWEST_RESAMPLES = 1_000, 200
MOST_DRAWS = 100_000_000
DRAWS_AT_ONCE = 100_000
LEAST_PROBABILITY = np.finfo(float).eps

Measure = Callable[[Floats], dict[str, Floats]]


@dataclass(frozen=True, eq=False)
class Measured:
    """A score on the rows and on their resamples. The resamples are seeded, so two models' come in pairs."""

    value: float
    resampled: Floats  # NaN where a resample has no score

    def interval(self) -> tuple[float, float]:
        low, high = np.nanpercentile(np.append(self.resampled, self.value), [2.5, 97.5])
        return float(low), float(high)


def bootstrap(measure: Measure, n_rows: int) -> dict[str, Measured]:
    total = min(RESAMPLES, max(FEWEST_RESAMPLES, MOST_DRAWS // n_rows))
    random, step, batches = np.random.default_rng(0), 1 + DRAWS_AT_ONCE // n_rows, []
    with np.errstate(all="ignore"):
        for done in range(0, total, step):
            size = min(step, total - done)
            drawn = random.integers(n_rows, size=(size, n_rows)) + n_rows * np.arange(size)[:, None]
            counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
            batches.append(measure(counts.astype(np.float64)))
    measured = {}
    for name, value in values(measure, n_rows).items():
        resampled = np.concatenate([batch[name] for batch in batches])
        measured[name] = Measured(value, np.where(np.isfinite(resampled), resampled, np.nan))
    return measured


def values(measure: Measure, n_rows: int) -> dict[str, float]:
    with np.errstate(all="ignore"):
        return {name: float(value[0]) for name, value in measure(np.ones((1, n_rows))).items()}


def two_classes(truth: Floats, rank: Floats, predicted: Floats) -> Measure:
    """Measures a binary classifier. `rank` is any score that rises with the probability of a 1."""
    order = np.argsort(rank)
    ties = np.flatnonzero(np.append(True, np.diff(rank[order]) != 0))

    def measure(counts: Floats) -> dict[str, Floats]:
        ones = np.add.reduceat((counts * truth)[:, order], ties, axis=1)
        zeros = np.add.reduceat((counts * (1 - truth))[:, order], ties, axis=1)
        in_order = (ones * (zeros.cumsum(axis=1) - zeros / 2)).sum(axis=1)
        return {
            "auc": in_order / (ones.sum(axis=1) * zeros.sum(axis=1)),
            "accuracy": counts @ (predicted == truth) / len(truth),
            "f1": np.nan_to_num(2 * counts @ (predicted * truth) / (counts @ (predicted + truth))),
        }

    return measure


def several_classes(truth: Floats, predicted: Floats) -> Measure:
    """Measures a classifier. F1 is the mean over the classes that occur or are guessed."""
    classes = np.union1d(truth, predicted)
    hits = ((truth == predicted)[:, None] & (truth[:, None] == classes)).astype(np.float32)
    either = (truth[:, None] == classes).astype(np.float32) + (predicted[:, None] == classes)

    def measure(counts: Floats) -> dict[str, Floats]:
        f1 = np.nanmean(2 * (counts @ hits) / (counts @ either), axis=1)
        return {"accuracy": counts @ (predicted == truth) / len(truth), "f1": f1}

    return measure


def regression(truth: Floats, prediction: Floats) -> Measure:
    errors, centred = truth - prediction, truth - truth.mean()

    def measure(counts: Floats) -> dict[str, Floats]:
        squares = counts @ errors**2
        spread = counts @ centred**2 - (counts @ centred) ** 2 / len(truth)
        return {
            "mae": counts @ np.abs(errors) / len(truth),
            "rmse": np.sqrt(squares / len(truth)),
            "r2": 1 - squares / spread,
        }

    return measure


def with_mean_loss(measure: Measure, name: str, losses: Floats) -> Measure:
    return lambda counts: measure(counts) | {name: counts @ losses / len(losses)}


def log_loss(probabilities: Floats) -> Floats:
    return np.asarray(-np.log(probabilities.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)))
