"""Scores of raw predictions. They work along the last axis, so a bootstrap is a few array operations."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from colorpoly.heads import Head
from colorpoly.sessions.table import Floats
from colorpoly.training.settings import SEED

RESAMPLES = 1000
RESAMPLES_AT_ONCE = 100


@dataclass(frozen=True)
class Score:
    """A value and its 95% percentile bootstrap interval."""

    value: float
    low: float
    high: float


def measure(head: Head, truth: Floats, raw: Floats) -> dict[str, float]:
    return {name: float(value) for name, value in _metrics(head, truth, raw).items()}


def measure_with_intervals(head: Head, truth: Floats, raw: Floats) -> dict[str, Score]:
    rng = np.random.RandomState(SEED)  # unlike Generator's, this stream is the same in every NumPy
    batches = []
    for _ in range(RESAMPLES // RESAMPLES_AT_ONCE):
        draws = rng.randint(len(truth), size=(RESAMPLES_AT_ONCE, len(truth)))
        batches.append(_metrics(head, truth[draws], raw[draws]))
    scores = {}
    for name, value in measure(head, truth, raw).items():
        resampled = np.concatenate([batch[name] for batch in batches])
        # A resample of one gender, or of one age, has no score.
        low, high = np.percentile(resampled[np.isfinite(resampled)], [2.5, 97.5])
        scores[name] = Score(value, float(low), float(high))
    return scores


def _metrics(head: Head, truth: Floats, raw: Floats) -> dict[str, Floats]:
    with np.errstate(divide="ignore", invalid="ignore"):
        if not head.is_binary:
            errors = truth - raw
            return {"mae": np.abs(errors).mean(-1), "r2": 1 - (errors**2).mean(-1) / truth.var(-1)}
        girls, boys, guessed = truth.sum(-1), (1 - truth).sum(-1), raw >= 0
        girls_ranks = (rankdata(raw, axis=-1) * truth).sum(-1)
        return {
            "auc": (girls_ranks - girls * (girls + 1) / 2) / (girls * boys),
            "accuracy": (guessed == truth).mean(-1),
            "f1": 2 * (guessed * truth).sum(-1) / (guessed.sum(-1) + girls),
        }
