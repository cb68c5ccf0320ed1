"""The gate's own bucket arithmetic. Event values are in units of 1/70."""

import numpy as np

from audit.arrays import Floats, Ints
from audit.checks.survey import under_test

UNITS = 70
WEIGHT_UNITS = 32**3
EVENT_VALUES = np.array([-7] * 48 + [16] * 21)
SESSIONS_AT_ONCE = 100


def event_colours(sessions: "under_test.Sessions") -> Ints:
    """The 48 declined colours and then the 21 winners, as (sessions, 69, 3)."""
    declined = np.arange(4) != sessions.picks[:, :16, None]
    groups = sessions.offered.reshape(-1, 16, 4, 3)
    losers = groups.reshape(-1, 3).compress(declined.ravel(), axis=0).reshape(-1, 48, 3)
    parts = [losers, sessions.r1, sessions.r2, sessions.final[:, None]]
    return np.concatenate(parts, axis=1, dtype=np.int64)


def event_cubes(sessions: "under_test.Sessions") -> Ints:
    """Each event's bucket, as (sessions, 69)."""
    cubes = event_colours(sessions) // 32
    return 64 * cubes[..., 0] + 8 * cubes[..., 1] + cubes[..., 2]


def smooth_deltas(sessions: "under_test.Sessions") -> Floats:
    """The interpolated deltas, as (sessions, 512). float32 holds them: each is some 32768ths, under 512."""
    # Each channel's share of each of the 8 centres falls off in a straight line.
    shares = np.maximum(0, 1 - np.abs(np.arange(256).clip(16, 240)[:, None] - np.arange(16, 256, 32)) / 32)
    colours = event_colours(sessions)
    deltas = np.empty((len(colours), 64, 8), np.float32)
    for start in range(0, len(colours), SESSIONS_AT_ONCE):
        red, green, blue = (
            shares[colours[start : start + SESSIONS_AT_ONCE, :, channel]] for channel in range(3)
        )
        planes = (red[..., :, None] * green[..., None, :]).reshape(len(red), 69, 64)
        deltas[start : start + SESSIONS_AT_ONCE] = planes.transpose(0, 2, 1) @ (blue * EVENT_VALUES[:, None])
    return np.asarray(deltas.reshape(-1, 512))


def totals(smooth: Floats, grids: dict[str, Floats], head: str) -> Floats:
    """A head's totals, as (sessions, totals)."""
    if head != "gender":
        return (smooth @ grids[f"{head}_grid"] / UNITS)[:, None]
    girly, masc = smooth @ grids["girly_grid"] / UNITS, smooth @ grids["masc_grid"] / UNITS
    return np.column_stack([girly, masc, girly - masc])
