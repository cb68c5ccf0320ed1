"""The columns in the order that deployed models expect."""

from dataclasses import replace

import numpy as np

from colorpoly.errors import InputError
from colorpoly.features.arithmetic import Columns
from colorpoly.features.colours import colour_columns
from colorpoly.features.perceptual import perceptual_columns
from colorpoly.features.timing import timing_columns
from colorpoly.sessions import Sessions, parse_sessions
from colorpoly.sessions.table import Floats

BASE_COUNT = 441
BATCH = 1024  # keeps the temporaries small


def _columns(sessions: Sessions) -> Columns:
    # Squared deviations overflow the table's 32 bits.
    rounds = {name: getattr(sessions, name).astype(np.int64) for name in ("offered", "r1", "r2", "final")}
    sessions = replace(sessions, **rounds)
    colours = colour_columns(sessions)
    timing = timing_columns(sessions, colours["pos_entropy"], colours["mean_decisiveness"])
    return colours | timing | perceptual_columns(sessions)


FEATURE_NAMES = list(_columns(parse_sessions([])))


def extract_features(sessions: Sessions) -> Floats:
    """(n, 474) float64, with the same bits for a session alone or in any batch."""
    if any(sessions.faults):
        raise InputError("some sessions cannot be scored; pass sessions.take(sessions.scorable)")
    features = np.empty((len(sessions), len(FEATURE_NAMES)))
    for start in range(0, len(sessions), BATCH):
        batch = slice(start, start + BATCH)
        features[batch] = np.array([*_columns(sessions.take(batch)).values()]).T
    return features
