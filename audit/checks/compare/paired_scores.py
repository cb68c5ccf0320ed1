"""Is it better? The two versions' scores on the same rows, or those that their training recorded."""

import math
from contextlib import suppress
from dataclasses import replace
from enum import Enum

import numpy as np

from audit.artifacts.folder import MANIFEST
from audit.artifacts.user_data import ROWS
from audit.checks.compare import metrics
from audit.checks.compare.interface.question import NOT_COMPARED
from audit.checks.compare.metrics import Measured
from audit.checks.compare.outcomes import OtherOutputs
from audit.checks.compare.pair import Pair
from audit.checks.compare.regressions import (
    SIZE_THAT_FAILS,
    SIZE_THAT_WARNS,
    has_left_interval,
    loss,
    regressed_on_other_rows,
    regressed_on_the_same_rows,
    size_of_change,
)
from audit.checks.compare.table import measure_row
from audit.checks.compare.target import Target, main_metric, read_target
from audit.diagnosis.labels import label_order
from audit.diagnosis.pictures import VAST
from audit.errors import UsageError
from audit.io.rows import Names
from audit.models.reference import Task
from audit.once import once
from audit.report.changes import Answer
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.report.observations import NotApplicable, NotRun, Observations, Passed
from audit.report.pictures import Intervals, Pictures
from audit.report.results import direction
from audit.wording import METRICS, count, figure, joined, some, with_interval
from colorpoly.io.cells import number

QUESTION = "Is it better?"
LOOK_AT_TRAINING = "Look at what changed in the data or settings."
OLD_SCORES = "scores beside the old version's"
SCORES_FELL = "scores fell"
FEWEST_ROWS, FEWEST_OF_OTHER_CLASSES, MANY_ROWS = 10, 5, 100


class Move(Enum):
    """What a score did, as the table has it."""

    FELL = "worse, beyond chance"
    SANK = "a little worse, beyond chance"
    SLIPPED = "worse, perhaps by chance"
    DOWN_A_LITTLE = "slightly worse"
    DOWN_BY_CHANCE = "worse, within chance"
    SAME = "same"
    UP_BY_CHANCE = "better, within chance"
    UP_A_LITTLE = "slightly better"
    ROSE = "better, beyond chance"


HOW_WORSE = {
    Move.FELL: "beyond chance",
    Move.SANK: "beyond chance, though by no more than another seed can do",
    Move.SLIPPED: "though it may be the luck of a few rows",
}


def compare_scores(pair: Pair) -> Observations:
    old_scores, new_scores = pair.old.recorded, pair.new.recorded
    is_paired, needs = pair.data.target is not None, f"{pair.data.usage(ROWS)} and --target"
    try:
        if is_paired:
            yield from _in_pairs(pair)
    except OtherOutputs as reason:
        is_paired, needs = False, str(reason.needs)
    if old_scores and not (new_scores or is_paired):
        raise NotRun(
            f"The old version has scores for {pair.name}, but this one records none. "
            "Pass --rows and --target."
        )
    if not (old_scores or is_paired):
        yield Answer(pair.name, QUESTION, f"Not known. That needs {needs}.")
        yield NotApplicable("Its scores were not compared.", needs, topic=OLD_SCORES)
        yield (
            Caveat("without comparing scores for", pair.name)
            if pair.data.is_one_of_several
            else Caveat(NOT_COMPARED, "scores")
        )
    drawn = {}
    for metric in (metric for metric in old_scores if metric in new_scores):
        yield from _by_intervals(pair.name, metric, old_scores[metric], new_scores[metric])
        sides = {"old": old_scores[metric], "new": new_scores[metric]}
        drawn[metric] = {side: (one["value"], one["low"], one["high"]) for side, one in sides.items()}
    yield from _side_by_side(pair.name, "Scores as recorded", drawn)


def _side_by_side(
    name: str, title: str, scores: dict[str, dict[str, tuple[float, float, float]]]
) -> Observations:
    finite = {
        f"{METRICS.get(metric, metric)}; {direction(metric)}": sides
        for metric, sides in scores.items()
        if (np.abs([*sides.values()]) < VAST).all()
    }
    if finite:
        yield Pictures(name, [Intervals(title, "Each line is a 95% interval.", finite)])


@once
def paired_target(pair: Pair) -> Target:
    """The target by either version's labels. If neither has those, they are sorted, as scikit-learn does."""
    if pair.data.target is None:
        raise NotApplicable("There is no target.")
    outcomes, cells = pair.outcomes(), pair.rows(pair.new).target or []
    by_outputs = Task("classification") if outcomes.new.shape[1] > 1 else Task("probability")
    task = pair.new.task() or pair.old.task() or (by_outputs if outcomes.classes else Task("regression"))
    if len({round(one, 6) for version in pair.sides if (one := pair.interface(version).quantile)}) > 1:
        raise OtherOutputs("The two predict other quantiles.")
    if task.kind == "classification" and not outcomes.classes:
        task = Task("other")
    n_outputs, refusal = outcomes.new.shape[1], None
    for labels in (pair.new.target_labels(), pair.old.target_labels()):
        try:
            return read_target(pair.name, task, n_outputs, cells, labels)
        except UsageError as error:
            refusal = refusal or error
    names = _sorted({*cells})
    if outcomes.classes and len(names) == max(2, n_outputs):
        with suppress(UsageError):
            target = read_target(pair.name, task, n_outputs, cells, names)
            if label_order(target.truth[outcomes.is_finite], outcomes.old[outcomes.is_finite]).is_confirmed:
                return target
    assert refusal
    raise refusal


def _sorted(cells: set[object]) -> Names:
    are_numbers = all(number(str(cell)) is not None for cell in cells)
    return sorted(cells, key=(lambda cell: number(str(cell)) or 0) if are_numbers else str)


def _in_pairs(pair: Pair) -> Observations:
    outcomes, whole = pair.outcomes(), paired_target(pair)
    kept = outcomes.is_finite
    if not kept.all():
        # They are compared on the other rows, which may still show a fall.
        lost = np.flatnonzero(~kept)
        yield NotRun(
            f"A prediction is NaN or infinite for {len(lost):,} of your rows, so no score is finite: "
            f"{some(lost)}. "
            "Correct those rows, or leave them out."
        )
    if kept.sum() < FEWEST_ROWS:
        raise NotRun(f"Scores cannot be compared on fewer than {FEWEST_ROWS} rows. Give it more rows.")
    target = replace(whole, truth=whole.truth[kept])
    _require_varied_labels(target)
    classes = [one[kept] for one in outcomes.classes] if outcomes.classes else [None, None]
    old, new = metrics.bootstrap_in_pairs(
        target.measure(outcomes.old[kept], classes[0]),
        target.measure(outcomes.new[kept], classes[1]),
        len(target.truth),
    )
    average = metrics.values(target.measure(target.average(outcomes.new.shape[1])), len(target.truth))
    _require_a_sound_baseline(pair, old, average)
    told: dict[Move, list[str]] = {}
    drawn = {}
    for metric in (metric for metric in new if math.isfinite(average[metric])):
        was, now, title = old[metric], new[metric], METRICS[metric]
        if not math.isfinite(was.value):
            raise NotRun(f"The old version's {title} on your rows is not finite, so it cannot be compared.")
        move = _move(metric, was, now, average[metric], len(old))
        told.setdefault(move, []).append(f"{title} went from {figure(was.value)} to {figure(now.value)}")
        shown = [with_interval(score.value, *score.interval()) for score in (was, now)]
        yield measure_row(pair.name, title, *shown, move.value)
        drawn[metric] = {"old": (was.value, *was.interval()), "new": (now.value, *now.interval())}
    yield from _side_by_side(pair.name, "Scores on your rows", drawn)
    yield from _verdict(pair, told, len(target.truth), is_whole=bool(kept.all()))


def _require_varied_labels(target: Target) -> None:
    """On one class, a model that always predicts it would win."""
    counts = np.unique(target.truth, return_counts=True)[1]
    if target.is_class and counts.sum() - counts.max() < FEWEST_OF_OTHER_CLASSES:
        raise NotRun(
            f"{counts.max():,} of your {counts.sum():,} rows have one class, so scores cannot be compared. "
            f"Pass at least {FEWEST_OF_OTHER_CLASSES} rows of the others."
        )
    if len(counts) == 1:
        raise NotRun("All of your rows have the same label, so scores cannot be compared.")


def _move(metric: str, was: Measured, now: Measured, of_the_average: float, n_scores: int) -> Move:
    if not math.isfinite(now.value):
        return Move.FELL
    if was.value == now.value:
        return Move.SAME
    size = size_of_change(metric, was, now.value, of_the_average)
    if loss(metric, was.value, now.value) < 0:
        if not regressed_on_the_same_rows(metric, now, was, n_scores):
            return Move.UP_BY_CHANCE
        return Move.ROSE if size > SIZE_THAT_WARNS else Move.UP_A_LITTLE
    if regressed_on_the_same_rows(metric, was, now, n_scores):
        return (
            Move.FELL
            if size > SIZE_THAT_FAILS
            else Move.SANK
            if size > SIZE_THAT_WARNS
            else Move.DOWN_A_LITTLE
        )
    has_slipped = size > SIZE_THAT_WARNS and has_left_interval(metric, *was.interval(), now.value)
    return Move.SLIPPED if has_slipped else Move.DOWN_BY_CHANCE


def _verdict(pair: Pair, told: dict[Move, list[str]], n_rows: int, is_whole: bool) -> Observations:
    if move := next((move for move in HOW_WORSE if move in told), None):
        how = f"{HOW_WORSE[move]}: {joined(told[move])}."
        yield Finding(
            f"On your rows {pair.title} is worse than the old, {how}",
            pair.new.trained_file(),
            cause=SCORES_FELL,
            fix=LOOK_AT_TRAINING,
            warning=move is not Move.FELL,
            gist=f"On your rows {pair.title} is worse than the old: {told[move][0]}.",
        )
        yield Answer(pair.name, QUESTION, f"No. It is worse, {how}")
    elif not is_whole:
        yield Answer(pair.name, QUESTION, "Not known, since some predictions are not finite.")
    else:
        rose = told.get(Move.ROSE)
        same = "About the same." if n_rows >= MANY_ROWS else f"{n_rows} rows are too few to show a change."
        yield Answer(pair.name, QUESTION, f"Yes, beyond chance: {joined(rose)}." if rose else same)
        yield Passed(f"{pair.name}: no score on your {count(n_rows, 'row')} has clearly fallen.")


def _require_a_sound_baseline(pair: Pair, old: dict[str, Measured], average: dict[str, float]) -> None:
    """An old version that got the wrong columns, or was saved for other rows, is easily beaten."""
    metric = main_metric([metric for metric in old if math.isfinite(average[metric])])
    is_guessing = any(loss(metric, average[metric], end) >= 0 for end in old[metric].interval())
    if pair.is_fed_by_position(pair.old) and is_guessing and pair.outcomes().changed.any():
        what = (
            "takes these columns in this order"
            if pair.old.takes_any_row
            else "is for these rows in this order"
        )
        raise NotRun(
            f"On your rows, {pair.old.source.name} is not clearly better than predicting the average, "
            "so the gate "
            f"cannot tell that it {what}. Check that, or compare with the model that it came from."
        )


def _by_intervals(name: str, metric: str, was: dict[str, float], now: dict[str, float]) -> Observations:
    before, after, title = with_interval(**was), with_interval(**now), METRICS.get(metric, metric)
    has_regressed = regressed_on_other_rows(metric, was, now)
    if loss(metric, was["value"], now["value"]) > 0:
        move = Move.FELL if has_regressed else Move.DOWN_BY_CHANCE
    else:
        move = Move.ROSE if regressed_on_other_rows(metric, now, was) else Move.UP_BY_CHANCE
    yield measure_row(
        name,
        f"{title}, as recorded",
        before,
        after,
        (Move.SAME if was["value"] == now["value"] else move).value,
    )
    if has_regressed or has_left_interval(metric, was["low"], was["high"], now["value"]):
        how = "beyond chance" if has_regressed else "though a new hold-out alone could do that"
        message = f"{name}: {title} went from {before} to {after}. That is worse, {how}."
        yield Finding(message, MANIFEST, cause=SCORES_FELL, fix=LOOK_AT_TRAINING, warning=not has_regressed)
    else:
        yield Passed(f"{name}: its recorded {title} has not clearly fallen.")
