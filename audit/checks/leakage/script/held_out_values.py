"""The experiment with other held-out values. No training row's features may move."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from audit.arrays import Ints
from audit.checks.leakage.script.clock import Clock, clock_of
from audit.checks.leakage.script.evaluations import Evaluation, events
from audit.checks.leakage.script.held_out_labels import (
    SPLIT_FIRST,
    distinct_inputs,
    has_seen,
    leaks_of_labels,
    share_of_training,
)
from audit.checks.leakage.script.investigation import Investigation, Rerun, Split
from audit.checks.leakage.script.moves import (
    common_positions,
    first_moved,
    moved_column,
    moved_rows,
    place_of,
    saw,
    step_behind,
)
from audit.checks.leakage.script.records import (
    ROWS_IN_A_SOURCE,
    UNKNOWN,
    Edit,
    Fit,
    Key,
    Place,
    Plan,
    Step,
    Version,
    known,
)
from audit.checks.leakage.script.tracer.label_site import ancestors
from audit.once import once
from audit.report.findings import Finding
from audit.report.observations import NotRun
from audit.wording import count

LEVELS = 3
FITTED_ON_ALL, LATER_VALUE = "fitted on all rows", "later value"
LOOK_BACK = (
    "Use only earlier rows: a window that ends at the row, with no center=True, negative shift or bfill."
)
# A window reaches back over no more than this share of the rows. Something fitted reaches them all.
LAST_PART = 0.2
FEWEST_GAPS = 3
FITTED_TO_VALUES = ("Scaler", "Imputer", "PCA", "SVD", "Discretizer", "TfidfVectorizer", "TfidfTransformer")


@once
def leaks_of_values(case: Investigation, split: Split) -> list[Finding]:
    for level in range(LEVELS):
        rerun = _with_other_values(case, split, split.held_out, split.tests[-1].key, level)
        try:
            found = dict(pair for one in distinct_inputs(split) for pair in _judge(case, one, rerun, level))
        except Unsettled as reason:
            trouble = reason
            continue
        return [
            *found.values(),
            *(
                one
                for one in _backward_fills(case, split)
                if not any(other.line == one.line for other in found.values())
            ),
        ]
    case.require_repeat(split.first)
    raise NotRun(f"With other held-out values, {trouble}.")


def fitted_on_all(case: Investigation, split: Split) -> list[Finding]:
    """A line that saw the test labels has a finding already."""
    if not (found := [one for one in leaks_of_values(case, split) if one.cause == FITTED_ON_ALL]):
        return []
    worse = []
    with suppress(NotRun):
        worse = [
            (one.file, one.cell, one.line) for one in leaks_of_labels(case, split) if isinstance(one, Finding)
        ]
    return [one for one in found if (one.file, one.cell, one.line) not in worse]


class Unsettled(Exception):
    """A milder change may settle it."""


def _with_other_values(case: Investigation, split: Split, rows: Ints, stop_after: Key, level: int) -> Rerun:
    first, trace, clock = split.first, case.trace, clock_of(split.first)
    has_words = any("Vectorizer" in step.name for step in events(trace, Step))
    edits = []
    for number in np.unique(rows // ROWS_IN_A_SOURCE).tolist():
        source = trace.sources[number]
        label_column = next(
            (site.column for site, _ in first.label_sites if site.version == source.version), None
        )
        fixed = (clock.column,) if clock and clock.column is not None else ()
        # It may have been read more than once.
        for version in trace.versions if source.frame is not None else ():
            if (
                not version.parents
                and version.rows is not None
                and version.rows[0] == number * ROWS_IN_A_SOURCE
            ):
                used = np.union1d(first.trained, rows)
                edits.append(Edit("values", version.key, rows, used, label_column, level, has_words, fixed))
    fits = frozenset(one.key for one in events(trace, Fit) if one.name != "cross_val_predict")
    return case.rerun(Plan(edits=tuple(edits), stop_after=stop_after, not_fitted_again=fits))


def _judge(case: Investigation, one: Evaluation, rerun: Rerun, level: int) -> Iterator[tuple[Place, Finding]]:
    where = case.where(one.fit.key.place)
    if not (again := rerun.evaluations.get(one.key)) or again.lost():
        place, what = rerun.trace.error or (None, "it takes another course")
        raise Unsettled(
            f"the script stops{f' at {case.where(place)}' if place else ''} ({what.partition(':')[0]})"
        )
    moved, is_same_rows = (
        moved_rows(one.training, again.training, one.trained),
        np.array_equal(one.trained, again.trained),
    )
    if len(moved):
        case.require_repeat(one)
        watched = _with_the_same_labels(one, again)
        watched = watched if np.isin(moved, watched).any() else one.trained
        culprit, other = first_moved(case.trace, rerun.trace, one.training, watched) or (
            one.training,
            again.training,
        )
        step = step_behind(case.trace, culprit)
        # Categories that come or go shift the columns of dummies, and that is no leak.
        if step and ("Encoder" in step.name or (culprit.width != other.width and "Column" in step.name)):
            if level == LEVELS - 1:
                return
            raise Unsettled(f"{step.name} finds other categories")
        if not (step or level or np.array_equal(one.tested, again.tested)):
            raise Unsettled("the script filters them out")  # and so may number its categories otherwise
        if is_same_rows or has_seen(case, culprit, one):
            yield from _findings(case, one, again, culprit, moved_rows(culprit, other, watched), watched)
            return
    if found := _other_rows_kept(case, one, rerun):
        case.require_repeat(one)
        sentence = "The test rows decide which training rows are kept here, as with a cut-off from all rows."
        yield found, case.finding(found, sentence, cause=FITTED_ON_ALL, fix=SPLIT_FIRST, warning=True)
    elif len(moved) or np.isin(one.trained, again.trained).mean() < 0.5:
        raise Unsettled(f"the model at {where} is trained on other rows")
    elif level < LEVELS - 1 and np.isin(one.held_out, again.tested).mean() < 0.25:
        raise Unsettled("the script filters them out")


def _with_the_same_labels(one: Evaluation, again: Evaluation) -> Ints:
    """A label such as tomorrow's price rightly moves with later values, and must not draw the blame."""
    if one.training.rows is None:
        return one.trained
    ours, theirs = common_positions(one.training.rows, again.training.rows, one.trained)
    return np.unique(one.training.rows[ours[one.fit.labels.values[ours] == again.fit.labels.values[theirs]]])


def _other_rows_kept(case: Investigation, one: Evaluation, rerun: Rerun) -> Place | None:
    """The first filter before the split that treats the rows that were not changed otherwise."""
    others = {version.key: version for version in rerun.trace.versions}
    rows = np.union1d(one.trained, one.held_out)
    for at in ancestors(case.trace, case.trace.versions.index(one.training)):
        ours, theirs = case.trace.versions[at], others.get(case.trace.versions[at].key)
        if theirs and is_followed(ours) and is_followed(theirs) and np.isin(rows, known(ours.rows)).all():
            differing = np.setxor1d(known(ours.rows), known(theirs.rows), assume_unique=True)
            if not np.isin(differing, one.held_out).all():
                return ours.key.place
    return None


def is_followed(version: Version) -> bool:
    return version.rows is not None and bool((version.rows != UNKNOWN).all())


def _findings(
    case: Investigation, one: Evaluation, again: Evaluation, culprit: Version, moved: Ints, watched: Ints
) -> Iterator[tuple[Place, Finding]]:
    place, column = (
        place_of(case.trace, culprit, one.held_out),
        moved_column(one.training, again.training, one.trained),
    )
    if (clock := clock_of(one)) and _are_the_last(clock, moved, watched):
        yield place, _look_ahead(case, place, moved, column)
        return
    step = step_behind(case.trace, culprit)
    name = step.name if step and saw(step, one.held_out) else None
    yield (
        place,
        case.finding(
            place,
            f"{name} was fitted on the test rows too."
            if name
            else "This is worked out from the test rows too.",
            f"With other test values, {share_of_training(len(moved), one)} got other features.",
            case.score_without_leak(one, culprit) if name else None,
            cause=FITTED_ON_ALL,
            fix=f"Split first, or put {name} in a Pipeline." if name else SPLIT_FIRST,
            warning=True,
        ),
    )
    # What comes later has moved already, so the experiment cannot single it out.
    for at in ancestors(case.trace, case.trace.versions.index(one.training)):
        later = step_behind(case.trace, case.trace.versions[at])
        if (
            later
            and later.key.place != place
            and saw(later, one.held_out)
            and later.name.endswith(FITTED_TO_VALUES)
        ):
            sentence = f"{later.name} was fitted on the test rows too."
            yield (
                later.key.place,
                case.finding(
                    later.key.place,
                    sentence,
                    cause=FITTED_ON_ALL,
                    fix=f"Split first, or put {later.name} in a Pipeline.",
                    warning=True,
                ),
            )


def _backward_fills(case: Investigation, split: Split) -> Iterator[Finding]:
    """Changes the values after the last gap in training. A gap seldom lies right before the split."""
    one, clock = split.first, clock_of(split.first)
    if not (clock and clock.is_dated and one.prediction):
        return
    trained = one.trained[one.trained // ROWS_IN_A_SOURCE == one.held_out[0] // ROWS_IN_A_SOURCE]
    frame = case.trace.sources[trained[0] // ROWS_IN_A_SOURCE].frame
    gaps = np.unique(clock.of(trained[frame.isna().any(axis=1).to_numpy()[trained % ROWS_IN_A_SOURCE]]))
    if len(gaps) < FEWEST_GAPS:
        return
    earlier = trained[clock.of(trained) <= gaps[-2]]
    rerun = _with_other_values(
        case, split, np.setdiff1d(np.union1d(trained, one.held_out), earlier), one.key, level=1
    )
    again = rerun.evaluations.get(one.key)
    found = first_moved(case.trace, rerun.trace, one.training, earlier)
    if again and found and _are_the_last(clock, moved := moved_rows(*found, earlier), earlier):
        case.require_repeat(one)
        yield _look_ahead(
            case, found[0].key.place, moved, moved_column(one.training, again.training, earlier)
        )


def _are_the_last(clock: Clock, moved: Ints, rows: Ints) -> bool:
    moved = moved[moved // ROWS_IN_A_SOURCE == rows[0] // ROWS_IN_A_SOURCE]
    times = clock.of(rows[rows // ROWS_IN_A_SOURCE == rows[0] // ROWS_IN_A_SOURCE])
    return bool(
        len(moved)
        and clock.of(moved).max() == times.max()
        and clock.of(moved).min() >= np.quantile(times, 1 - LAST_PART)
    )


def _look_ahead(case: Investigation, place: Place, moved: Ints, column: str | None) -> Finding:
    sentence = (
        f"With other values in later rows, {count(len(moved), 'row')} just before them got other features."
    )
    return case.finding(place, "This looks ahead.", sentence, cause=LATER_VALUE, fix=LOOK_BACK, column=column)
