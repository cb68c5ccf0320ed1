"""How many sessions two sets of grids differ by. If it is few, subtracting the grids describes those people.

A grid is a mean of deltas, and the deltas of different sessions are nearly at right angles. So the squared
length of the difference between two grids counts the sessions that only one of them holds.
"""

from dataclasses import dataclass

import numpy as np

from colorpoly.buckets.deltas import DECLINED, EVENT_UNITS, WINNER
from colorpoly.buckets.grids import Grids
from colorpoly.sessions.table import Floats

FEWEST_SESSIONS = 50
# Each gender has a grid of its own, so many new girls do not hide one new boy.
FEWEST_OF_A_GENDER = 10
# A count from the grids is good to about 6%, so it must clear the limit by more.
MARGIN = 1.1
# 48 declined colours; 12 that win once, 3 twice and 1 three times.
SQUARED_LENGTH = (48 * DECLINED**2 + (12 + 3 * 2**2 + 3**2) * WINNER**2) / EVENT_UNITS**2
# A session that changes gender brings the other gender's taste with it, and so looks like more than one.
RELABELLED_SHARE = 0.7
ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Published:
    grids: Grids
    sessions: int

    def girls(self) -> int:
        """The number of girls: the only count at which both genders' grids are sums of whole events."""
        girls = np.arange(1, self.sessions)
        misfit = np.zeros(len(girls))
        for name, count in (("girly_grid", girls), ("masc_grid", self.sessions - girls)):
            sums = np.outer(count, EVENT_UNITS * self.grids[name][::16])
            misfit += np.abs(sums - sums.round()).sum(axis=1)
        return int(girls[misfit.argmin()])


def few_changed(old: Published, new: Published) -> str | None:
    """If few sessions changed, words such as "about 3 sessions". None if many did, or none."""
    if min(old.sessions, new.sessions) < 2:
        return "every session"
    girls = old.girls(), new.girls()
    counts = {"girly_grid": girls, "masc_grid": (old.sessions - girls[0], new.sessions - girls[1])}
    # Many sessions that change gender also move a grid along the genders' means, which would inflate a count.
    means = np.linalg.qr(np.column_stack([new.grids[name] for name in counts]))[0]

    def differing(before: Floats, after: Floats, sizes: tuple[int, int]) -> float:
        if _same(before, after):
            return 0
        change = after - before - means @ (means.T @ (after - before))
        return max(1, sizes[0] * sizes[1] * float(change @ change) / SQUARED_LENGTH)

    by_gender = [differing(old.grids[name], new.grids[name], sizes) for name, sizes in counts.items()]
    overall = [
        np.average([release.grids[name] for name in counts], 0, [sizes[side] for sizes in counts.values()])
        for side, release in enumerate((old, new))
    ]
    came_or_went = differing(overall[0], overall[1], (old.sessions, new.sessions))
    # A replaced session is one that came and one that went; a relabelled one leaves one grid for the other.
    growth = abs(new.sessions - old.sessions)
    relabelled = max(0, sum(by_gender) - came_or_went) / 2
    changed = max(growth, (came_or_went + growth) / 2 + RELABELLED_SHARE * relabelled)
    if 0 < changed < MARGIN * FEWEST_SESSIONS and growth < FEWEST_SESSIONS:
        return _about(changed, "session")
    for gender, count in zip(("girl", "boy"), by_gender, strict=True):
        if 0 < count < FEWEST_OF_A_GENDER:
            return _about(count, gender)
    # A label changes by an unknown amount, so one large correction looks like many small ones.
    corrected = [
        label
        for label in ("age", "mood")
        if not _same(old.grids[f"{label}_grid"], new.grids[f"{label}_grid"])
    ]
    return f"the {corrected[0]} of some sessions, perhaps of one" if corrected and not came_or_went else None


def _same(before: Floats, after: Floats) -> bool:
    return bool(np.abs(after - before).max() <= ROUNDING * np.abs(before).max())


def _about(count: float, noun: str) -> str:
    whole = max(1, round(count))
    return f"about {whole} {noun}{'' if whole == 1 else 's'}"
