"""The usable sessions of a file, as the arrays that every fit shares."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from colorpoly.buckets import discrete_deltas, smooth_deltas
from colorpoly.errors import InputError
from colorpoly.features import extract_features
from colorpoly.heads import HEADS
from colorpoly.sessions import Selection, read_sessions, select_usable
from colorpoly.sessions.select import MAX_AGE, MIN_AGE
from colorpoly.sessions.table import Floats, Ints

MIN_USABLE = 100
MIN_OF_EACH_GENDER = 10


@dataclass(frozen=True, eq=False, repr=False)
class TrainingData:
    """Arrays have a line for each usable session. Elsewhere a row is always a position in the file."""

    path: Path
    digest: str
    simulated: bool  # in part or whole
    mixed: bool  # in part only
    selection: Selection
    filters: dict[str, int | bool]
    unreadable_times: int
    features: Floats
    discrete: Ints
    smooth: Ints
    targets: dict[str, Floats]

    @property
    def is_anyones(self) -> bool:
        return self.mixed or not self.simulated

    @property
    def rows(self) -> Ints:
        return self.selection.rows

    def lines(self, rows: Ints) -> Ints:
        """Where these rows of the file are in the arrays."""
        return np.searchsorted(self.rows, rows)

    def target(self, name: str, rows: Ints) -> Floats:
        return self.targets[name][self.lines(rows)]


def load_training_data(
    path: Path | str, *, min_age: int = MIN_AGE, max_age: int = MAX_AGE, keep_repeats: bool = False
) -> TrainingData:
    """Read a sessions file and extract its usable rows. Raises `InputError` if they cannot train a model."""
    sessions = read_sessions(path)
    selection = select_usable(sessions, min_age=min_age, max_age=max_age, keep_repeats=keep_repeats)
    usable = sessions.take(selection.rows)
    if len(usable) < MIN_USABLE:
        reasons = [f"{count:>8,}  {reason}" for reason, count in selection.dropped().items()]
        raise InputError(
            f"training needs {MIN_USABLE} usable sessions, and {path} has {len(usable)} "
            f"in {len(sessions):,} rows",
            *reasons,
        )
    targets = {head.name: getattr(usable, head.name) for head in HEADS}
    _check_targets(targets)
    return TrainingData(
        path=Path(path),
        digest=sessions.digest(),
        simulated=usable.simulated,
        mixed=usable.mixed,
        selection=selection,
        filters={"min_age": min_age, "max_age": max_age, "keep_repeats": keep_repeats},
        unreadable_times=usable.unreadable_times,
        features=extract_features(usable),
        # A discrete delta is within 69 * 16 of zero, and a smooth one within 32768 times that.
        discrete=discrete_deltas(usable).astype(np.int16),
        smooth=smooth_deltas(usable).astype(np.int32),
        targets=targets,
    )


def _check_targets(targets: dict[str, Floats]) -> None:
    boys, girls = np.bincount(targets["gender"].astype(int), minlength=2)
    if min(boys, girls) < MIN_OF_EACH_GENDER:
        raise InputError(
            f"training needs {MIN_OF_EACH_GENDER} girls and {MIN_OF_EACH_GENDER} boys; "
            f"the usable sessions have {girls:,} and {boys:,}"
        )
    for name, values in targets.items():
        if np.ptp(values) == 0:
            raise InputError(f"every usable session has the same {name}, so there is nothing to learn")
