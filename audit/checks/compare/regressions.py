"""Whether a score has fallen by more than chance would explain."""

import math
from collections.abc import Mapping
from statistics import NormalDist

import numpy as np

from audit.checks.compare.metrics import Measured
from audit.report.results import LOWER_IS_BETTER

# How often an equally good model may fail: on the same rows over all its scores, on others for each score.
FALSE_ALARMS = 0.01
FALSE_ALARMS_FOR_A_LARGE_FALL = 0.05
LARGE_SHARE = 1 / 3
# What guessing scores.
CHANCE_LEVELS = {"auc": 0.5, "r2": 0.0}
ROUNDING = 1e-9
# On many rows, even what another seed does is beyond chance. It seldom passes the first of these sizes.
SIZE_THAT_FAILS, SIZE_THAT_WARNS = 0.07, 0.02
SHARE_THAT_FAILS = 0.2  # of the lead over guessing, which for a weak model is less


def loss(metric: str, was: float, now: float) -> float:
    return now - was if metric in LOWER_IS_BETTER else was - now


def regressed_on_the_same_rows(metric: str, was: Measured, now: Measured, n_scores: int) -> bool:
    """Whether a score fell beyond chance. Both models score each resample, so the rows' luck cancels out."""
    spread = float(np.nanstd(np.append(now.resampled - was.resampled, now.value - was.value)))
    share_lost = _share_of_lead_lost(metric, was.value, was.interval()[0], now.value)
    # A few wild predictions make the spread as large as the fall, however large that is.
    if share_lost >= 1:
        return True
    significance = FALSE_ALARMS_FOR_A_LARGE_FALL if share_lost > LARGE_SHARE else FALSE_ALARMS / n_scores
    return loss(metric, was.value, now.value) > _standard_errors(significance) * spread + ROUNDING * abs(
        was.value
    )


def size_of_change(metric: str, was: Measured, now: float, of_the_average: float) -> float:
    """How far a score moved, as a share of the geometric mean of the old error and that of guessing.

    Another seed moves a strong model's error by a large share of itself, and a weak one's by a small share.
    On this scale it moves both about as far. It is infinite if much of the lead over guessing is lost.
    """
    if _share_of_lead_lost(metric, was.value, was.interval()[0], now) > SHARE_THAT_FAILS:
        return math.inf
    errors = [one if metric in LOWER_IS_BETTER else 1 - one for one in (was.value, of_the_average)]
    return abs(now - was.value) / max(math.sqrt(abs(math.prod(errors))), math.ulp(0))


def regressed_on_other_rows(metric: str, was: Mapping[str, float], now: Mapping[str, float]) -> bool:
    """The same for scores on different rows. Each is given as its value and 95% interval."""
    spread = float(np.hypot(was["high"] - was["low"], now["high"] - now["low"])) / 2 / _standard_errors(0.025)
    is_large = _share_of_lead_lost(metric, was["value"], was["low"], now["value"]) > LARGE_SHARE
    significance = FALSE_ALARMS_FOR_A_LARGE_FALL if is_large else FALSE_ALARMS
    return loss(metric, was["value"], now["value"]) > _standard_errors(significance) * spread


def has_left_interval(metric: str, low: float, high: float, now: float) -> bool:
    return loss(metric, low, now) > 0 and loss(metric, high, now) > 0


def _share_of_lead_lost(metric: str, was: float, was_at_least: float, now: float) -> float:
    """How much of its lead over guessing the score has lost, if it clearly had a lead."""
    if was_at_least <= CHANCE_LEVELS.get(metric, np.inf):
        return 0
    return (was - now) / (was - CHANCE_LEVELS[metric])


def _standard_errors(significance: float) -> float:
    return NormalDist().inv_cdf(1 - significance)
