"""Columns 398-440: how long the picks took, and the time of day."""

import math
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np

from colorpoly.features.arithmetic import Columns, Numbers, mean, named, shares, slope, std
from colorpoly.sessions import Sessions

SURVEY_ZONE = ZoneInfo("Europe/Oslo")
_TIME_BUCKET_EDGES = (1000, 3000, 7000, 15_000)


def question_times(sessions: Sessions) -> Numbers:
    """(n, 21) ms. A clock that stepped backwards gives 0."""
    return np.maximum(np.diff(sessions.elapsed, axis=1, prepend=0), 0) + 0.0


def timing_columns(sessions: Sessions, entropy: Numbers, decisiveness: Numbers) -> Columns:
    times = question_times(sessions)
    average = mean(times)
    return {
        **named("r1_tbucket_{}", range(5), shares(np.digitize(times[:, :16], _TIME_BUCKET_EDGES), 5)),
        "time_x_low_entropy": average * (1 - entropy / math.log(4)),
        "time_per_decisive": average / (decisiveness + 50),
        "total_sec": sessions.elapsed[:, -1] / 1000,
        "mean_q_ms": average,
        "std_q_ms": std(times),
        "min_q_ms": times.min(axis=1),
        "max_q_ms": times.max(axis=1),
        "median_q_ms": np.sort(times, axis=1)[:, 10],
        "first5_mean_ms": mean(times[:, :5]),
        "last5_mean_ms": mean(times[:, -5:]),
        "time_slope": slope(times),
        "r1_mean_ms": mean(times[:, :16]),
        "r2_mean_ms": mean(times[:, 16:20]),
        "final_ms": times[:, 20],
        **named("t_q{:02d}", range(21), times / 1000),
        **named(
            "hour_{}", ("sin", "cos", "known"), np.reshape([*map(_clock, sessions.time.tolist())], (-1, 3))
        ),
    }


def _clock(seconds: int) -> tuple[float, float, float]:
    if seconds <= 0:
        return 0.0, 0.0, 0.0
    local = datetime.fromtimestamp(seconds, SURVEY_ZONE)
    angle = 2 * math.pi * (local.hour + local.minute / 60) / 24
    return math.sin(angle), math.cos(angle), 1.0
