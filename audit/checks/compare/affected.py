"""Who is affected? The rows that change, and the segments that change most or get worse."""

from collections.abc import Iterator
from statistics import NormalDist

import numpy as np

from audit.arrays import Ints
from audit.checks.compare.cells import FEWEST_ROWS
from audit.checks.compare.outcomes import Outcomes
from audit.checks.compare.pair import Pair
from audit.checks.compare.paired_scores import paired_target
from audit.checks.compare.regressions import FALSE_ALARMS
from audit.checks.compare.score_pictures import segments_picture
from audit.checks.compare.segments import changed_segments
from audit.checks.compare.table import measure_row
from audit.checks.compare.weights import shifted_weights
from audit.report.changes import WHO_IS_AFFECTED, Answer, Segment
from audit.report.findings import Finding
from audit.report.observations import NotApplicable, Observations, Passed, Unavailable
from audit.report.pictures import Pictures
from audit.wording import count, figure, rounded, some

NOT_FINITE, WORSE_SEGMENT, MANY_CHANGED = "predictions not finite", "segment got worse", "predictions changed"
WORSE_CLASS, FALL_IN_RECALL = "class got worse", 0.25
# Training again with another seed seldom changes the class of so many rows, or moves a regressor so far.
MANY_ROWS, MOST_OF_A_CLASS, FEWEST_OF_A_CLASS = 0.2, 0.5, 20
FAR = 0.5  # of the old predictions' spread
# A change that is no larger than this share of the spread is rounding.
ROUNDING = 1e-4


def find_the_affected(pair: Pair) -> Observations:
    outcomes, file = pair.outcomes(), pair.new.source.name
    changed, total = int(outcomes.moved.sum()), len(outcomes.moved)
    yield measure_row(pair.name, "predictions changed", "", f"{changed:,} of {total:,}")
    told = [f"The prediction changes for {changed:,} of your {count(total, 'row')}."]
    if changed:
        mean, most = outcomes.sizes.sum() / changed, outcomes.sizes.max()
        told += [f"Those move by {rounded(mean)} on average, and by {rounded(most)} at most."]
    if outcomes.classes:
        moved = int(outcomes.changed_class.sum())
        yield measure_row(pair.name, "classes changed", "", f"{moved:,} of {total:,}")
        told += [f"The class changes for {moved:,} ({moved / total:.1%})."] * bool(changed or moved)
    if len(
        lost := np.flatnonzero(~np.isfinite(outcomes.new).all(axis=1) & np.isfinite(outcomes.old).all(axis=1))
    ):
        yield Finding(
            f"For {len(lost):,} of your rows it gives NaN or infinity, where the old version gave a number: "
            f"{some(lost)}.",
            file,
            rows=lost.tolist(),
            cause=NOT_FINITE,
            fix="Look at what those rows hold. An infinite input can do this to a linear term.",
        )
    if pair.data.target is None and (sentence := _large_change(outcomes)):
        fix = "Pass --target to see whether it is better or worse. If the change is meant, waive this cause."
        yield Finding(sentence, file, cause=MANY_CHANGED, fix=fix, warning=True)
    if (
        pair.data.target is not None
        and outcomes.classes
        and (sentence := _worse_class(pair, *outcomes.classes))
    ):
        fix = "Look at what changed in the training data for that class."
        yield Finding(sentence, file, cause=WORSE_CLASS, fix=fix, warning=True)
        told += [sentence]
    has_changed = outcomes.sizes.max() > ROUNDING * outcomes.spread
    if has_changed and total < 2 * FEWEST_ROWS:
        yield NotApplicable(
            "There are too few rows for segments.", f"{2 * FEWEST_ROWS} rows or more", "segments"
        )
    elif has_changed:
        found = list(changed_segments(pair))
        yield from found
        yield from _worse(found, file)
        yield from [Pictures(pair.name, [segments_picture(found)])] if found else []
        yield from shifted_weights(pair)
        told += [_summed_up(found)]
    yield Answer(pair.name, WHO_IS_AFFECTED, " ".join(told))
    yield Passed(
        f"{pair.name}: {' '.join(told)}",
        extent="compared on your rows"
        if pair.data.is_one_of_several
        else f"compared on {count(total, 'row')}",
    )


def _large_change(outcomes: Outcomes) -> str | None:
    if not outcomes.classes:
        typical = float(outcomes.sizes.mean())
        if typical > FAR * outcomes.spread and typical > ROUNDING * np.abs(
            outcomes.old[outcomes.is_finite]
        ).max(initial=0):
            return (
                f"Predictions move by {figure(typical)} on average, "
                "where the old ones have a standard deviation of "
                f"{figure(outcomes.spread)}."
            )
        return None
    moved = outcomes.changed_class
    if moved.mean() > MANY_ROWS:
        return f"{moved.sum():,} of your {count(len(moved), 'row')} ({moved.mean():.0%}) get another class."
    for one in np.unique(outcomes.classes[0]).tolist():
        its = moved[outcomes.classes[0] == one]
        if len(its) >= FEWEST_OF_A_CLASS and its.mean() > MOST_OF_A_CLASS:
            return f"Of the {count(len(its), 'row')} that had class number {one}, {its.sum():,} get another."
    return None


def _worse_class(pair: Pair, old: Ints, new: Ints) -> str | None:
    """The class whose recall fell most, if that is by much, and beyond chance by McNemar's test."""
    try:
        target = paired_target(pair)
    except Unavailable:
        return None  # the comparison of scores says why
    if not target.is_class:
        return None
    truth = target.truth.astype(int)
    sizes = np.bincount(truth)
    lost, gained = (np.bincount(truth, (a == truth) & (b != truth)) for a, b in ((old, new), (new, old)))
    is_clear = lost - gained > NormalDist().inv_cdf(1 - FALSE_ALARMS / len(sizes)) * np.sqrt(lost + gained)
    falls = np.where(is_clear, (lost - gained) / sizes.clip(1), 0)
    if falls[at := int(falls.argmax())] < FALL_IN_RECALL:
        return None
    labels = pair.new.target_labels() or pair.old.target_labels()
    was, now = (int((one[truth == at] == at).sum()) for one in (old, new))
    name = labels[at] if labels and at < len(labels) else f"number {at}"
    return f"Of the {count(int(sizes[at]), 'row')} of class {name}, {was:,} were right, and now {now:,} are."


def _worse(found: list[Segment], file: str) -> Iterator[Finding]:
    if worse := [one for one in found if one.is_worse]:
        sentences = (
            f"Where {one.condition}, in {count(one.rows, 'row')}, the {one.error} goes from "
            f"{figure(one.old_error or 0)} to {figure(one.new_error or 0)}."
            for one in worse
        )
        fix = "Look at what changed in the training data for those rows."
        yield Finding(" ".join(sentences), file, cause=WORSE_SEGMENT, fix=fix, warning=True)


def _summed_up(found: list[Segment]) -> str:
    if not found:
        return "No segment stands out."
    return f"It {'gets worse' if found[0].is_worse else 'changes most'} where {found[0].condition}."
