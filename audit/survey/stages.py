"""A trained release's stages, as its folds file tells them, and the matrices that they imply."""

from dataclasses import dataclass

import numpy as np

from audit.evidence import Evidence
from audit.evidence.loaded import Damaged
from audit.leakage.folds import Fold
from audit.model.forest import Floats, Ints
from audit.report.results import Finding
from audit.survey import buckets
from audit.survey import under_test as subject
from audit.survey.grids import HEAD_GRIDS

PASS_ONE, RELEASE = "pass-one", "release"
TRAIN_AGAIN = "Train again, and keep the release, its sessions and its folds file together."


@dataclass(frozen=True)
class Stage:
    head: str
    outer: Fold
    inner: list[Fold]


def stage(evidence: Evidence, head: str, name: str) -> Stage:
    folds, usable = evidence.training.folds, evidence.training.usable_rows

    def require(holds: object, fault: str) -> None:
        if not holds:
            raise Damaged(Finding(fault, evidence.training.folds_source.name, fix=TRAIN_AGAIN))

    def covers(parts: list[Ints], rows: Ints) -> bool:
        return bool(parts) and np.array_equal(np.sort(np.concatenate(parts)), np.sort(rows))

    require(f"{head}/{name}" in folds, f"It has no fold {head}/{name}.")
    outer = folds[f"{head}/{name}"]
    inner = [fold for fold in folds.values() if fold.parent == outer.name]
    held_out = evidence.training.record["holdout_rows"] if name == PASS_ONE else 0
    require(covers([outer.fit, outer.scored], usable), f"{outer.name} does not divide the usable rows.")
    require(
        len(outer.scored) == held_out, f"{outer.name} holds out {len(outer.scored):,} rows, not {held_out:,}."
    )
    require(
        covers([fold.scored for fold in inner], outer.fit),
        f"{outer.name}'s inner folds do not score each of its fit rows once.",
    )
    for fold in (outer, *inner):
        require(fold.grids.keys() >= set(HEAD_GRIDS[head]), f"{fold.name} lacks a grid of {head}.")
        require(np.isin(fold.fit, usable).all(), f"{fold.name} is fitted on rows that are not usable.")
    return Stage(head, outer, inner)


def _usable_inputs(evidence: Evidence) -> tuple[Floats, Floats]:
    sessions = evidence.training.sessions.take(evidence.training.usable_rows)
    return subject.extract_features(sessions), buckets.smooth_deltas(sessions)


def matrix(evidence: Evidence, head: str, folds: list[Fold]) -> tuple[Ints, Floats]:
    """The folds' scored rows, and their features beside the totals from each fold's own grids."""
    features, smooth = evidence.derived(_usable_inputs)
    places = [np.searchsorted(evidence.training.usable_rows, fold.scored) for fold in folds]
    with np.errstate(all="ignore"):
        totals = [
            buckets.totals(smooth, fold.grids, head)[at] for fold, at in zip(folds, places, strict=True)
        ]
    rows = np.concatenate([fold.scored for fold in folds])
    return rows, np.hstack([features[np.concatenate(places)], np.vstack(totals)])
