"""What differs between two runs, and the line at which it first does."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from audit.arrays import Ints
from audit.checks.leakage.script.evaluations import Evaluation
from audit.checks.leakage.script.records import Place, Step, Trace, Version, known


def common_positions(before: Ints | None, after: Ints | None, among: Ints) -> tuple[Ints, Ints]:
    """Where those of these rows that both have are, in each."""
    if before is None or after is None:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    ours = np.flatnonzero(np.isin(before, among))
    if np.array_equal(before, after):
        return ours, ours
    ids, first = np.unique(after, return_index=True)
    found = pd.Index(ids).get_indexer(pd.Index(before[ours]))
    return ours[found >= 0], first[found[found >= 0]]


def moved_rows(before: Version, after: Version, among: Ints) -> Ints:
    ours, theirs = common_positions(before.rows, after.rows, among)
    if before.rows is None:
        return ours
    return np.unique(before.rows[ours[before.hashes[ours] != after.hashes[theirs]]])


def moved_column(before: Version, after: Version, among: Ints) -> str | None:
    """The name of the one in which the most of these rows differ."""
    if before.cells is None or after.cells is None or not before.names or before.names != after.names:
        return None
    ours, theirs = common_positions(before.rows, after.rows, among)
    return before.names[int((before.cells[ours] != after.cells[theirs]).sum(axis=0).argmax())]


@dataclass(frozen=True, eq=False)
class Culprit:
    """The first table that moved, in both runs. `column` is that of the model's input that moved most."""

    version: Version
    other: Version
    step: Step | None
    watched: Ints
    moved: Ints
    column: str | None

    def has_seen(self, rows: Ints) -> bool:
        """Whether it, or the transformer that made it, had any of these rows."""
        return bool(np.isin(rows, known(self.version.rows)).any() or (self.step and saw(self.step, rows)))

    def place(self, held_out: Ints) -> Place:
        """Its own, or that of its transformer's fit if that saw the held-out rows."""
        return self.step.key.place if self.step and saw(self.step, held_out) else self.version.key.place


def find_culprit(one: Evaluation, again: Evaluation, watched: Ints) -> Culprit | None:
    """If these training rows moved, walks back from the model through the tables in which they did."""
    if not len(moved := moved_rows(one.training, again.training, watched)):
        return None
    # A label such as tomorrow's price rightly moves with later values, and must not draw the blame.
    if np.isin(moved, steady := _with_the_same_labels(one, again, watched)).any():
        watched = steady
    trace, others = one.trace, {version.key: version for version in again.trace.versions}
    earliest, other = one.fit.features, again.training
    left, seen = list(one.training.parents), set[int]()
    while left:
        seen.add(at := left.pop())
        if (theirs := others.get(trace.versions[at].key)) and len(
            moved_rows(trace.versions[at], theirs, watched)
        ):
            earliest, other = (at, theirs) if at < earliest else (earliest, other)
            left += {*trace.versions[at].parents} - seen - {*left}
    version, column = trace.versions[earliest], moved_column(one.training, again.training, watched)
    return Culprit(
        version, other, step_behind(trace, version), watched, moved_rows(version, other, watched), column
    )


def _with_the_same_labels(one: Evaluation, again: Evaluation, among: Ints) -> Ints:
    ours, theirs = common_positions(one.training.rows, again.training.rows, among)
    is_same = one.fit.labels.values[ours] == again.fit.labels.values[theirs]
    return among if one.training.rows is None else np.unique(one.training.rows[ours[is_same]])


def behind(trace: Trace, version: Version) -> list[Version]:
    """The tables that it was made from and itself, the earliest first."""
    return [trace.versions[at] for at in trace.ancestors(trace.versions.index(version))]


def step_behind(trace: Trace, version: Version) -> Step | None:
    step = trace.events.get(version.step) if version.step else None
    return step if isinstance(step, Step) else None


def saw(step: Step, rows: Ints) -> bool:
    return step.rows is not None and bool(np.isin(rows, step.rows).any())
