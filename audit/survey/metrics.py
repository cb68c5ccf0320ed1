"""The gate's own scores, on a hold-out and on its bootstrap resamples."""

import numpy as np

from audit.arrays import Floats

RESAMPLES = 1_000
RESAMPLES_AT_ONCE = 100


def metrics(head: str, truth: Floats, raw: Floats) -> dict[str, tuple[float, Floats]]:
    """Each metric's value, and its values over resamples."""
    measure = _classifier if head == "gender" else _regressor
    random, n = np.random.default_rng(0), len(truth)
    with np.errstate(all="ignore"):
        values = measure(np.ones((1, n)), truth, raw)
        batches = []
        for _ in range(RESAMPLES // RESAMPLES_AT_ONCE):
            drawn = (
                random.integers(n, size=(RESAMPLES_AT_ONCE, n)) + n * np.arange(RESAMPLES_AT_ONCE)[:, None]
            )
            counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
            batches.append(measure(counts.astype(np.float64), truth, raw))
    resampled = {name: np.concatenate([batch[name] for batch in batches]) for name in values}
    return {name: (float(values[name][0]), spread[np.isfinite(spread)]) for name, spread in resampled.items()}


def _classifier(counts: Floats, truth: Floats, raw: Floats) -> dict[str, Floats]:
    """`counts` is (resamples, rows): how often each row was drawn."""
    order = np.argsort(raw)
    ties = np.flatnonzero(np.diff(raw[order], prepend=-np.inf))
    girls = np.add.reduceat((counts * truth)[:, order], ties, axis=1)
    boys = np.add.reduceat((counts * (1 - truth))[:, order], ties, axis=1)
    guess = (raw >= 0).astype(np.float64)
    return {
        "auc": (girls * (boys.cumsum(axis=1) - boys / 2)).sum(axis=1)
        / (girls.sum(axis=1) * boys.sum(axis=1)),
        "accuracy": counts @ (guess == truth) / len(truth),
        "f1": np.nan_to_num(2 * counts @ (guess * truth) / (counts @ (guess + truth))),
    }


def _regressor(counts: Floats, truth: Floats, raw: Floats) -> dict[str, Floats]:
    spread = counts @ truth**2 - (counts @ truth) ** 2 / len(truth)
    return {"mae": counts @ np.abs(truth - raw) / len(truth), "r2": 1 - counts @ (truth - raw) ** 2 / spread}


def is_plausible_interval(low: float, high: float, resampled: Floats) -> bool:
    """Another generator draws other resamples, so the ends of an honest 95% interval agree only roughly."""
    if not len(resampled):
        return True
    least, inner_low, inner_high, most = np.quantile(resampled, [0, 0.1, 0.9, 1])
    slack = (most - least) / 4 + 1e-9
    return bool(least - slack <= low <= inner_low + 1e-9 and inner_high - 1e-9 <= high <= most + slack)
