"""How many sessions two releases differ by. If it is few, subtracting their grids describes those people."""

import hashlib
from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from colorpoly.buckets.deltas import DECLINED, EVENT_UNITS, WINNER
from colorpoly.buckets.grids import Grids
from colorpoly.heads import GENDER, HEADS
from colorpoly.sessions.table import Floats, Ints

FEWEST_SESSIONS = 50
# Each gender has a grid of its own, so many new girls do not hide one new boy.
FEWEST_OF_A_GENDER = 10
GENDERS = {"girl": 1, "boy": 0}
# An estimate has a standard deviation of about 6%, so it must clear a limit by far more.
MARGIN = 1.5
# 48 declined colours; 12 that win once, 3 twice and 1 three times.
SQUARED_LENGTH = (48 * DECLINED**2 + (12 + 3 * 2**2 + 3**2) * WINNER**2) / EVENT_UNITS**2
# A session that changes gender brings the other gender's taste with it, and so looks like more than one.
RELABELLED_SHARE = 0.7
ROUNDING = 1e-6
FINGERPRINT_BYTES = 7  # so that a fingerprint and a label fit in one integer


@dataclass(frozen=True)
class Few:
    """A difference that is too small, or may be."""

    words: str  # such as "3 sessions"
    is_near_limit: bool = False  # an estimate above the limit, but within its margin


class Members(Struct, frozen=True):
    """The sessions of a release: a keyed fingerprint of each, and a byte for each of its labels."""

    fingerprints: bytes
    labels: dict[str, bytes]

    @classmethod
    def of(cls, deltas: Ints, targets: dict[str, Floats], key: bytes) -> "Members":
        """A fingerprint is of what a session adds to the grids, so a new id or time is no change."""
        hashes = (
            hashlib.blake2b(delta.tobytes(), key=key, digest_size=FINGERPRINT_BYTES).digest()
            for delta in deltas.astype("<i2", copy=False)
        )
        return cls(b"".join(hashes), {name: bytes(each.astype(np.uint8)) for name, each in targets.items()})

    def with_label(self, name: str) -> NDArray[np.uint64]:
        """An integer for each session, whose lowest byte is the label."""
        fingerprints = np.frombuffer(self.fingerprints, np.uint8).reshape(-1, FINGERPRINT_BYTES)
        return np.column_stack([np.frombuffer(self.labels[name], np.uint8), fingerprints]).view("<u8").ravel()


def count_few(old: Members, new: Members) -> Few | None:
    """The exact difference, if it is too small. A session that takes the place of another counts once."""
    differences = {head.name: _gone_and_come(old, new, head.name) for head in HEADS}
    # Each label has its own grid, so many corrected moods do not hide one corrected age.
    counts = {name: max(map(_sessions_among, sides)) for name, sides in differences.items()}
    for name, count in counts.items():
        if 0 < count < FEWEST_SESSIONS:
            is_alike = len(set(counts.values())) == 1
            return Few(_counted(count, "session") + ("" if is_alike else f" in its {name} grid"))
    changed = np.concatenate(differences[GENDER.name])
    for gender, code in GENDERS.items():
        if 0 < (count := _sessions_among(changed[changed % 256 == code])) < FEWEST_OF_A_GENDER:
            return Few(_counted(count, gender))
    return None


def _gone_and_come(old: Members, new: Members, label: str) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
    before, after = old.with_label(label), new.with_label(label)
    values, places = np.unique(np.concatenate([before, after]), return_inverse=True)
    gain = np.bincount(places, np.repeat([-1, 1], [len(before), len(after)]))
    return values[gain < 0], values[gain > 0]


def _sessions_among(labelled: NDArray[np.uint64]) -> int:
    """Copies of one session count once, since they hide nobody."""
    return len(np.unique(labelled // 256))


@dataclass(frozen=True, eq=False)
class Published:
    """What anyone can see of a release."""

    grids: Grids
    sessions: int

    def digest(self) -> str:
        values = np.concatenate([self.grids[name] for head in HEADS for name in head.grids])
        return hashlib.sha256(values.astype("<f8").tobytes()).hexdigest()

    def girls(self) -> int:
        """The number of girls: the only count at which both genders' grids are sums of whole events."""
        girls = np.arange(1, self.sessions)
        misfit = np.zeros(len(girls))
        for name, count in (("girly_grid", girls), ("masc_grid", self.sessions - girls)):
            sums = np.outer(count, EVENT_UNITS * self.grids[name][::16])
            misfit += np.abs(sums - sums.round()).sum(axis=1)
        return int(girls[misfit.argmin()])


def estimate_few(old: Published, new: Published) -> Few | None:
    """The difference, if it may be too small, for releases whose sessions are not on record.

    A grid is a mean of deltas, and the deltas of different sessions are nearly at right angles. So the
    squared length of the difference between two grids counts the sessions that only one of them holds.
    """
    if min(old.sessions, new.sessions) < 2:
        return Few("every session")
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
    corrected = [
        name for name in ("age", "mood") if not _same(*(one.grids[f"{name}_grid"] for one in (old, new)))
    ]
    if corrected and not came_or_went:
        # A label changes by an unknown amount, so one large correction looks like many small ones.
        return Few(f"the {corrected[0]} of some sessions, perhaps of one")
    growth = abs(new.sessions - old.sessions)
    # A replaced session is one that came and one that went; a relabelled one leaves one grid for the other.
    # Relabelled ones hide nobody who came or went, since the age grid shows those alone.
    changed = (came_or_went + growth) / 2 if came_or_went else RELABELLED_SHARE * sum(by_gender) / 2
    estimates = [_below(FEWEST_SESSIONS, changed, growth, "session")] + [
        _below(FEWEST_OF_A_GENDER, count, abs(after - before), gender)
        for gender, count, (before, after) in zip(GENDERS, by_gender, counts.values(), strict=True)
    ]
    return min(filter(None, estimates), key=lambda few: few.is_near_limit, default=None)


def _below(limit: int, estimate: float, at_least: int, noun: str) -> Few | None:
    if not estimate or at_least >= limit or estimate >= MARGIN * limit:
        return None
    count = max(1, at_least, round(estimate))
    return Few(f"about {_counted(count, noun)}", is_near_limit=count >= limit)


def _same(before: Floats, after: Floats) -> bool:
    return bool(np.abs(after - before).max() <= ROUNDING * np.abs(before).max())


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
