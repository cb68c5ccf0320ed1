"""Whether a score has fallen by more than chance would explain."""

from collections.abc import Mapping
from statistics import NormalDist

import numpy as np

from audit.report.results import LOWER_IS_BETTER
from audit.scores.metrics import Measured

# How often an equally good model may fail: on the same rows over all its scores, on others for each score.
FALSE_ALARMS = 0.01
FALSE_ALARMS_FOR_A_LARGE_FALL = 0.05
LARGE_SHARE = 1 / 3
# What guessing scores.
CHANCE_LEVELS = {"auc": 0.5, "r2": 0.0}
ROUNDING = 1e-9


def loss(metric: str, was: float, now: float) -> float:
    return now - was if metric in LOWER_IS_BETTER else was - now


def fell_on_the_same_rows(metric: str, was: Measured, now: Measured, n_scores: int) -> bool:
    """Each resample is scored by both models, so the luck of the rows cancels out."""
    spread = float(np.nanstd(np.append(now.resampled - was.resampled, now.value - was.value)))
    margin = _standard_errors(FALSE_ALARMS / n_scores) * spread
    return loss(metric, was.value, now.value) > margin + ROUNDING * abs(was.value)


def fell_on_other_rows(metric: str, was: Mapping[str, float], now: Mapping[str, float]) -> bool:
    """Each has its value and 95% interval. A large fall needs less proof."""
    spread = float(np.hypot(was["high"] - was["low"], now["high"] - now["low"])) / 2 / _standard_errors(0.025)
    lost = loss(metric, was["value"], now["value"])
    lead = was["value"] - CHANCE_LEVELS[metric] if metric in CHANCE_LEVELS else 0
    is_large = lead > 0 and was["low"] > CHANCE_LEVELS[metric] and lost > LARGE_SHARE * lead
    return lost > spread * _standard_errors(FALSE_ALARMS_FOR_A_LARGE_FALL if is_large else FALSE_ALARMS)


def _standard_errors(chance: float) -> float:
    return NormalDist().inv_cdf(1 - chance)
