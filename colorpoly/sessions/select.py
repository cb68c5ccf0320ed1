"""Which sessions can be trained on, and why the others cannot."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from colorpoly.errors import InputError
from colorpoly.heads import MOODS
from colorpoly.sessions.table import Ints, Sessions

MIN_AGE, MAX_AGE = 6, 68
OLDEST = 150
MIN_SECONDS, MAX_SECONDS = 15, 600
REPEAT = "a repeat of an earlier session"


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    rows: Ints  # ascending positions of the usable sessions
    reasons: list[str]  # for each row of the file, the first thing wrong with it; empty if usable

    def dropped(self) -> dict[str, int]:
        """How many rows each reason cost, largest first."""
        return dict(Counter(filter(None, self.reasons)).most_common())


def select_usable(
    sessions: Sessions, *, min_age: int = MIN_AGE, max_age: int = MAX_AGE, keep_repeats: bool = False
) -> Selection:
    """Keep scorable sessions with all three labels and a believable duration; of repeats, the first."""
    if not 0 <= min_age <= max_age <= OLDEST:
        raise InputError(f"ages must run upward within 0-{OLDEST}, not from {min_age} to {max_age}")
    age, mood, duration = sessions.age, sessions.mood, sessions.elapsed[:, -1]
    failures = {
        "gender is not boy or girl": np.isnan(sessions.gender),
        "age is blank or not a whole number": np.isnan(age),
        f"age is outside {min_age}-{max_age}": (age < min_age) | (age > max_age),
        "mood is blank or not a whole number": np.isnan(mood),
        f"mood is outside {MOODS[0]}-{MOODS[1]}": (mood < MOODS[0]) | (mood > MOODS[1]),
        f"finished in under {MIN_SECONDS} s": duration < 1000 * MIN_SECONDS,
        f"took over {MAX_SECONDS} s": duration > 1000 * MAX_SECONDS,
    }
    reasons = list(sessions.faults)
    for reason, failed in failures.items():
        for row in np.flatnonzero(failed).tolist():
            reasons[row] = reasons[row] or reason
    if not keep_repeats:
        _mark_repeats(sessions, reasons)
    return Selection(np.flatnonzero([not reason for reason in reasons]), reasons)


def _mark_repeats(sessions: Sessions, reasons: list[str]) -> None:
    parts = sessions.offered.reshape(-1, 64 * 3), sessions.picks, sessions.final
    surveys = np.hstack([part.astype(np.uint8) for part in parts])
    seen = set()
    for row, reason in enumerate(reasons):
        if not reason:
            survey = surveys[row].tobytes()
            reasons[row] = REPEAT if survey in seen else ""
            seen.add(survey)
