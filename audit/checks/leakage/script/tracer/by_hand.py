"""Scores that a script works out by itself, such as (predictions == labels).mean()."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from audit.checks.leakage.script.records import BY_HAND, Place, Score

if TYPE_CHECKING:
    from audit.checks.leakage.script.tracer.run import Run


def note_if_predicted(run: "Run", version: int) -> None:
    """What is made from predictions alone, as by a threshold, is a prediction too."""
    versions = run.trace.versions
    parents = [
        at for at in versions[version].parents if len(versions[at].hashes) == len(versions[version].hashes)
    ]
    made = [run.predicted[at] for at in parents if at in run.predicted]
    if made and all(at in run.predicted or at in {one.features for one in made} for at in parents):
        run.predicted.setdefault(version, made[0])


def note_comparison(run: "Run", place: Place, named: Sequence[int]) -> None:
    """If a statement has a prediction, and beside it some other column of the same rows."""
    versions, cells = run.trace.versions, run.tables.cells
    for ours in (at for at in named if at in run.predicted and at in cells):
        rows = versions[ours].rows
        for theirs in (at for at in named if at in cells and versions[at].width == 1):
            is_other = (
                run.predicted.keys().isdisjoint(run.trace.ancestors(theirs))
                and theirs != run.predicted[ours].features
            )
            other_rows = versions[theirs].rows
            if is_other and rows is not None and other_rows is not None and np.array_equal(rows, other_rows):
                digests = cells[theirs].digest(), cells[ours].digest()
                run.record(
                    Score(run.key("comparison", place), BY_HAND, None, run.predicted[ours].key, None, digests)
                )
                return
