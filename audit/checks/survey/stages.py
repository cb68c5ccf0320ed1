"""A trained release's stages, as its folds file tells them, and the matrices that they imply."""

from dataclasses import dataclass

import numpy as np

from audit.arrays import Floats, Ints
from audit.checks.leakage.folds import Fold
from audit.checks.survey import buckets, under_test
from audit.checks.survey.batch import TOTALS
from audit.checks.survey.context import TRAIN_AGAIN, SurveyContext
from audit.checks.survey.grids import HEAD_GRIDS, known_grids
from audit.once import once
from audit.report.findings import Finding
from audit.report.observations import Failed

PASS_ONE, RELEASE = "pass-one", "release"


@dataclass(frozen=True)
class Stage:
    head: str
    outer: Fold
    inner: list[Fold]


@once
def stage(context: SurveyContext, head: str, name: str) -> Stage:
    folds, usable = context.leakage.folds(), context.usable_rows()

    def require(holds: object, fault: str) -> None:
        if not holds:
            raise Failed(
                "provenance.folds",
                Finding(fault, context.leakage.file().name, cause="incomplete folds", fix=TRAIN_AGAIN),
            )

    def covers(parts: list[Ints], rows: Ints) -> bool:
        return bool(parts) and np.array_equal(np.sort(np.concatenate(parts)), np.sort(rows))

    require(f"{head}/{name}" in folds, f"It has no fold {head}/{name}.")
    outer = folds[f"{head}/{name}"]
    inner = [fold for fold in folds.values() if fold.parent == outer.name]
    held_out = context.training_record()["holdout_rows"] if name == PASS_ONE else 0
    require(covers([outer.fit, outer.scored], usable), f"{outer.name} does not divide the usable rows.")
    require(
        len(outer.scored) == held_out, f"{outer.name} holds out {len(outer.scored):,} rows, not {held_out:,}."
    )
    require(
        covers([fold.scored for fold in inner], outer.fit),
        f"{outer.name}'s inner folds do not score each of its fit rows once.",
    )
    for fold in (outer, *inner):
        require(known_grids(fold).keys() >= set(HEAD_GRIDS[head]), f"{fold.name} lacks a grid of {head}.")
        require(np.isin(fold.fit, usable).all(), f"{fold.name} is fitted on rows that are not usable.")
    return Stage(head, outer, inner)


@once
def _usable_inputs(context: SurveyContext) -> tuple[Floats, Floats]:
    sessions = context.sessions().take(context.usable_rows())
    return under_test.extract_features(sessions), buckets.smooth_deltas(sessions)


def matrix(context: SurveyContext, head: str, folds: list[Fold]) -> tuple[Ints, Floats]:
    """The folds' scored rows, and their features beside the totals from each fold's own grids."""
    features, smooth = _usable_inputs(context)
    rows, start = np.concatenate([fold.scored for fold in folds]), 0
    filled = np.empty((len(rows), features.shape[1] + len(TOTALS[head])))
    for fold in folds:
        at = np.searchsorted(context.usable_rows(), fold.scored)
        with np.errstate(all="ignore"):
            totals = buckets.totals(smooth[at], fold.grids, head)
        np.concatenate([features[at], totals], axis=1, out=filled[start : start + len(at)])
        start += len(at)
    return rows, filled
