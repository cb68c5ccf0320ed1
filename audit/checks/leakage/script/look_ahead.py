"""Features that move with the values of the rows just after their own."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from audit.arrays import Ints
from audit.checks.leakage.script import plans
from audit.checks.leakage.script.clock import Clock, clock_of
from audit.checks.leakage.script.evaluations import Evaluation, is_made_up
from audit.checks.leakage.script.investigation import Investigation, Split
from audit.checks.leakage.script.moves import Culprit, find_culprit
from audit.checks.leakage.script.records import ROWS_IN_A_SOURCE
from audit.report.findings import Finding
from audit.wording import count

LATER_VALUE = "later value"
LOOK_BACK = (
    "Use only earlier rows: a window that ends at the row, with no center=True, negative shift or bfill."
)
# A window reaches back over no more than this share of the rows. Something fitted reaches them all.
LAST_PART = 0.2
FEWEST_GAPS, CUT = 3, 0.83


def within_training(case: Investigation, split: Split) -> Iterator[Finding]:
    """Changes the values after a moment in training, since a window need not reach across the split."""
    one, clock = split.first, clock_of(split.first)
    if not (clock and one.prediction):
        return
    trained = one.trained[~is_made_up(case.trace, one.trained)]
    earlier = trained[clock.of(trained) <= _moment(one, clock, trained)]
    later = np.setdiff1d(np.union1d(trained, one.held_out), earlier)
    again = case.rerun(plans.other_values(split, later, one.key, level=1)).evaluations.get(one.key)
    if (
        again
        and (culprit := find_culprit(one, again, earlier))
        and (found := looks_ahead(case, one, culprit))
    ):
        case.require_repeat(one)
        yield found


def looks_ahead(case: Investigation, one: Evaluation, culprit: Culprit) -> Finding | None:
    """If the rows that moved are the last of those that were watched."""
    moved, watched = (rows[~is_made_up(case.trace, rows)] for rows in (culprit.moved, culprit.watched))
    if not ((clock := clock_of(one)) and len(moved)):
        return None
    times, all_times = clock.of(moved), clock.of(watched)
    if times.max() < all_times.max() or times.min() < np.quantile(all_times, 1 - LAST_PART):
        return None
    sentence = (
        f"With other values in later rows, {count(len(moved), 'row')} just before them got other features."
    )
    place = culprit.version.key.place
    return case.finding_in_own_code(
        place,
        "A feature looks ahead, at later rows.",
        sentence,
        cause=LATER_VALUE,
        fix=LOOK_BACK,
        column=culprit.column,
    )


def _moment(one: Evaluation, clock: Clock, trained: Ints) -> Any:
    """That of a late gap if there are several, since a backward fill shows only there."""
    frame = one.trace.sources[trained[0] // ROWS_IN_A_SOURCE].frame
    gaps = np.unique(clock.of(trained[frame.isna().any(axis=1).to_numpy()[trained % ROWS_IN_A_SOURCE]]))
    if clock.is_dated and len(gaps) >= FEWEST_GAPS and gaps[-2] > np.median(clock.of(trained)):
        return gaps[-2]
    return np.quantile(clock.of(trained), CUT, method="lower")
