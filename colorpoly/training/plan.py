"""Every split of rows. Nothing else divides them, so the folds file tells the whole story."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split

from colorpoly.errors import InputError
from colorpoly.heads import HEADS, Head
from colorpoly.sessions.table import Ints
from colorpoly.training.data import TrainingData
from colorpoly.training.settings import SEED, Encoding, Settings

PASS_ONE, RELEASE = "pass-one", "release"
HOLDOUT_SHARE = 710 / 6710
FOLDS = 5


@dataclass(frozen=True, eq=False)
class Fold:
    """Grids built from the `fit` rows give totals to the `scored` rows. Rows are ascending file positions."""

    name: str
    head: Head
    stage: str
    fit: Ints
    scored: Ints
    parent: str | None = None
    inner: tuple["Fold", ...] = ()  # these give the `fit` rows their own totals


def plan_release(data: TrainingData, settings: Settings) -> list[Fold]:
    """For each head, the pass that is scored and the pass that ships."""
    training, holdout = _hold_out(data, settings)
    return [
        _outer_fold(head, stage, fit, scored, settings.encoding)
        for head in HEADS
        for stage, fit, scored in ((PASS_ONE, training, holdout), (RELEASE, data.rows, data.rows[:0]))
    ]


def plan_cv(data: TrainingData, head: Head, encoding: Encoding) -> list[Fold]:
    """Five folds whose `scored` rows cover the data, then one on all rows for the importance."""
    splitter = (StratifiedKFold if head.is_binary else KFold)(FOLDS, shuffle=True, random_state=SEED)
    folds = [
        _outer_fold(head, f"fold-{number}", data.rows[fit], data.rows[scored], encoding)
        for number, (fit, scored) in enumerate(splitter.split(data.rows, data.targets[head.name]), 1)
    ]
    return [*folds, _outer_fold(head, "all", data.rows, data.rows[:0], encoding)]


def _hold_out(data: TrainingData, settings: Settings) -> tuple[Ints, Ints]:
    size = round(len(data.rows) * HOLDOUT_SHARE)
    if settings.split == "temporal":
        training, holdout = data.rows[:-size], data.rows[-size:]
    else:
        sides = train_test_split(
            data.rows, test_size=size, stratify=data.targets["gender"], random_state=SEED
        )
        training, holdout = map(np.sort, sides)
    for head in HEADS:
        for side, rows in (("held-out", holdout), ("training", training)):
            if np.ptp(data.target(head.name, rows)) == 0:
                raise InputError(
                    f"under the {settings.split} split all {len(rows):,} {side} sessions have the same "
                    f"{head.name}, so that head cannot be scored. Is the file sorted by {head.name}?"
                )
    return training, holdout


def _outer_fold(head: Head, stage: str, fit: Ints, scored: Ints, encoding: Encoding) -> Fold:
    name = f"{head.name}/{stage}"
    inner = tuple(
        Fold(f"{name}/inner-{number}", head, stage, inner_fit, inner_scored, parent=name)
        for number, (inner_fit, inner_scored) in enumerate(_inner_splits(fit, encoding), 1)
    )
    return Fold(name, head, stage, fit, scored, inner=inner)


def _inner_splits(rows: Ints, encoding: Encoding) -> Iterator[tuple[Ints, Ints]]:
    if encoding == "in-fold":
        yield rows, rows
        return
    # Never stratified: a row's label would then shape the grid that scores it.
    for fit, scored in KFold(FOLDS, shuffle=True, random_state=SEED).split(rows):
        yield rows[fit], rows[scored]
