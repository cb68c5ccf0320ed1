"""The survey's scores, recomputed."""

import numpy as np

from audit.arrays import Floats
from audit.checks.compare.metrics import bootstrap, regression, two_classes, values
from audit.checks.compare.target import Target

UNITS = {"age": "years", "mood": "points from 0 to 60"}


def of_the_average(head: str, truth: Floats) -> dict[str, float]:
    """What one prediction for everyone would score."""
    target = Target(truth, head == "gender", None)
    return values(target.measure(target.average(1)), len(truth))


def metrics(head: str, truth: Floats, raw: Floats) -> dict[str, tuple[float, Floats]]:
    """Each recorded metric's value, and its values over resamples."""
    measure = (
        two_classes(truth, raw, (raw >= 0).astype(float)) if head == "gender" else regression(truth, raw)
    )
    return {
        name: (score.value, score.resampled[np.isfinite(score.resampled)])
        for name, score in bootstrap(measure, len(truth)).items()
        if name != "rmse"
    }


def is_plausible_interval(low: float, high: float, resampled: Floats) -> bool:
    """Whether this could be a 95% interval. Another generator's resamples agree only roughly."""
    if not len(resampled):
        return True
    least, inner_low, inner_high, most = np.quantile(resampled, [0, 0.1, 0.9, 1])
    slack = (most - least) / 4 + 1e-9
    return bool(least - slack <= low <= inner_low + 1e-9 and inner_high - 1e-9 <= high <= most + slack)
