"""What differs between two runs, and the line at which it first does."""

import numpy as np
import pandas as pd

from audit.arrays import Ints
from audit.checks.leakage.script.records import Place, Step, Trace, Version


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


def first_moved(before: Trace, after: Trace, version: Version, among: Ints) -> tuple[Version, Version] | None:
    """The earliest table behind a model's input that moved, as all after it did. It comes from both runs."""
    others, found = {one.key: one for one in after.versions}, None
    left, seen = [before.versions.index(version)], set[int]()
    while left:
        seen.add(at := left.pop())
        ours = before.versions[at]
        if (theirs := others.get(ours.key)) and len(moved_rows(ours, theirs, among)):
            found = min(found or (at, theirs), (at, theirs), key=lambda pair: pair[0])
            left += {*ours.parents} - seen - {*left}
    return found and (before.versions[found[0]], found[1])


def step_behind(trace: Trace, version: Version) -> Step | None:
    step = trace.events.get(version.step) if version.step else None
    return step if isinstance(step, Step) else None


def place_of(trace: Trace, version: Version, held_out: Ints) -> Place:
    """That of the table, or of the fit of its transformer if that saw the held-out rows."""
    step = step_behind(trace, version)
    return step.key.place if step and saw(step, held_out) else version.key.place


def saw(step: Step, rows: Ints) -> bool:
    return step.rows is not None and bool(np.isin(rows, step.rows).any())
