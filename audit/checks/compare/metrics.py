"""The gate's own scores, on some rows and on their bootstrap resamples.

A measure takes `counts`, which is (resamples, rows): how often each row was drawn.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from audit.arrays import Floats
from audit.cores import cores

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
    step = max(1, DRAWS_AT_ONCE // n_rows)

    def resample(done: int) -> dict[str, Floats]:
        size = min(step, total - done)
        drawn = np.random.default_rng(done).integers(n_rows, size=(size, n_rows))
        drawn += n_rows * np.arange(size)[:, None]
        counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        with np.errstate(all="ignore"):
            return measure(counts.astype(np.float64))

    with ThreadPoolExecutor(cores()) as pool:
        batches = list(pool.map(resample, range(0, total, step)))
    measured = {}
    for name, value in values(measure, n_rows).items():
        resampled = np.concatenate([batch[name] for batch in batches])
        measured[name] = Measured(value, np.where(np.isfinite(resampled), resampled, np.nan))
    return measured


def bootstrap_in_pairs(
    old: Measure, new: Measure, n_rows: int
) -> tuple[dict[str, Measured], dict[str, Measured]]:
    """The same for two models, with one drawing of the resamples."""
    both = bootstrap(
        lambda counts: old(counts) | {f"new {name}": its for name, its in new(counts).items()}, n_rows
    )
    names = [name for name in both if f"new {name}" in both]
    return {name: both[name] for name in names}, {name: both[f"new {name}"] for name in names}


def values(measure: Measure, n_rows: int) -> dict[str, float]:
    with np.errstate(all="ignore"):
        return {name: float(value[0]) for name, value in measure(np.ones((1, n_rows))).items()}


def two_classes(truth: Floats, rank: Floats, predicted: Floats) -> Measure:
    """Measures a binary classifier. `rank` is any score that rises with the probability of a 1."""
    order = np.argsort(rank)
    ones, zeros = order[truth[order] == 1], order[truth[order] == 0]
    # For each 1, the number of 0s that rank below it, without its ties and with them.
    below, up_to = (np.searchsorted(rank[zeros], rank[ones], side) for side in ("left", "right"))
    is_right, hits, either = (predicted == truth).astype(float), predicted * truth, predicted + truth

    def measure(counts: Floats) -> dict[str, Floats]:
        of_ones, so_far = counts.take(ones, axis=1), np.zeros((len(counts), 1 + len(zeros)), int)
        counts.take(zeros, axis=1).astype(int).cumsum(axis=1, out=so_far[:, 1:])
        in_order = (of_ones * (so_far.take(below, axis=1) + so_far.take(up_to, axis=1))).sum(axis=1) / 2
        return {
            "auc": in_order / (of_ones.sum(axis=1) * so_far[:, -1]),
            "accuracy": _totals(counts, is_right) / len(truth),
            "f1": np.nan_to_num(2 * _totals(counts, hits) / _totals(counts, either)),
        }

    return measure


def several_classes(truth: Floats, predicted: Floats) -> Measure:
    """Measures a classifier. F1 is the mean over the classes that occur or are guessed."""
    classes, is_right = np.union1d(truth, predicted), (truth == predicted).astype(float)
    hits = is_right[:, None] * (truth[:, None] == classes)
    either = (truth[:, None] == classes).astype(float) + (predicted[:, None] == classes)

    def measure(counts: Floats) -> dict[str, Floats]:
        f1 = np.nanmean(2 * (counts @ hits) / (counts @ either), axis=1)
        return {"accuracy": _totals(counts, is_right) / len(truth), "f1": f1}

    return measure


def regression(truth: Floats, prediction: Floats) -> Measure:
    errors, centred = truth - prediction, truth - truth.mean()
    terms = np.stack([np.abs(errors), errors**2, centred, centred**2])

    def measure(counts: Floats) -> dict[str, Floats]:
        sizes, squares, total, about_the_mean = (_totals(counts, term) for term in terms)
        return {
            "mae": sizes / len(truth),
            "rmse": np.sqrt(squares / len(truth)),
            "r2": 1 - squares / (about_the_mean - total**2 / len(truth)),
        }

    return measure


def with_mean_loss(measure: Measure, name: str, losses: Floats) -> Measure:
    return lambda counts: measure(counts) | {name: _totals(counts, losses) / len(losses)}


def _totals(counts: Floats, by_row: Floats) -> Floats:
    # `@` would start threads of its own, which cost more than they save here.
    return np.asarray(np.einsum("ij,j", counts, by_row))


def log_loss(probabilities: Floats) -> Floats:
    return np.asarray(-np.log(probabilities.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)))
