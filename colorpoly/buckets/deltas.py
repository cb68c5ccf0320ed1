"""A session's 69 events spread over the buckets, as integers."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from colorpoly.features.spaces import cube_index
from colorpoly.sessions import Sessions
from colorpoly.sessions.table import Floats, Ints

BUCKETS = 512
WIDTH = 32
CENTRE_OFFSET = 16
WINNER, DECLINED, EVENT_UNITS = 16, -7, 70
WEIGHT_UNITS = WIDTH**3
BATCH = 1024

_EVENT_VALUES = np.array([DECLINED] * 48 + [WINNER] * 21)
_OTHER_POSITIONS = np.array([[1, 2, 3], [0, 2, 3], [0, 1, 3], [0, 1, 2]])
_CORNERS = np.array([64 * r + 8 * g + b for r in (0, 1) for g in (0, 1) for b in (0, 1)])


def bucket_centre(bucket: int) -> tuple[int, int, int]:
    r, g, b = (CENTRE_OFFSET + WIDTH * (bucket // step % 8) for step in (64, 8, 1))
    return r, g, b


def trilinear_weights(colours: ArrayLike) -> tuple[Ints, Floats]:
    """(..., 3) colours to their 8 surrounding buckets and weights, which sum to exactly 1."""
    offsets = np.clip(np.asarray(colours, dtype=np.int64) - CENTRE_OFFSET, 0, 7 * WIDTH)
    lower = np.minimum(offsets // WIDTH, 6)
    upper_share = (offsets - WIDTH * lower) / WIDTH
    r, g, b = (np.stack([1 - share, share], axis=-1) for share in np.moveaxis(upper_share, -1, 0))
    weights = r[..., :, None, None] * g[..., None, :, None] * b[..., None, None, :]
    buckets = (lower @ np.array([64, 8, 1]))[..., None] + _CORNERS
    return buckets, weights.reshape(buckets.shape)


def discrete_deltas(sessions: Sessions) -> Ints:
    """(n, 512) in units of 1/70: each event in the bucket that holds its colour."""
    return _spread(sessions, lambda colours: (cube_index(colours, WIDTH)[..., None], np.ones(1)), 1)


def smooth_deltas(sessions: Sessions) -> Ints:
    """(n, 512) in units of 1/(70 * 32768): each event over its 8 surrounding buckets."""
    return _spread(sessions, trilinear_weights, WEIGHT_UNITS)


def _event_colours(sessions: Sessions) -> Ints:
    declined = _OTHER_POSITIONS[sessions.picks[:, :16]] + 4 * np.arange(16)[:, None]
    colours = np.take_along_axis(sessions.offered, declined.reshape(-1, 48, 1), axis=1)
    return np.concatenate([colours, sessions.r1, sessions.r2, sessions.final[:, None]], axis=1)


def _spread(sessions: Sessions, place: Callable[[Ints], tuple[Ints, Floats]], units: int) -> Ints:
    events = _event_colours(sessions)
    deltas = np.empty((len(sessions), BUCKETS), dtype=np.int64)
    for start in range(0, len(events), BATCH):
        buckets, weights = place(events[start : start + BATCH])  # (n, 69, k)
        cells = buckets + BUCKETS * np.arange(len(buckets))[:, None, None]
        values = np.broadcast_to(weights * (units * _EVENT_VALUES[:, None]), cells.shape)
        # bincount adds doubles, but these are whole and small, so it is exact.
        sums = np.bincount(cells.ravel(), values.ravel(), len(buckets) * BUCKETS)
        deltas[start : start + BATCH] = sums.reshape(-1, BUCKETS)
    return deltas
