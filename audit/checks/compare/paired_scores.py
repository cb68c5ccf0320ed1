"""Is it better? The two versions' scores on the same rows, or those that their training recorded."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from audit.artifacts.folder import MANIFEST
from audit.artifacts.user_data import ROWS
from audit.checks.compare import metrics
from audit.checks.compare.interface import NOT_COMPARED
from audit.checks.compare.outcomes import OtherOutputs
from audit.checks.compare.pair import Pair
from audit.checks.compare.regressions import (
    has_left_interval,
    is_large_enough,
    loss,
    regressed_on_other_rows,
    regressed_on_the_same_rows,
)
from audit.checks.compare.table import measure_row
from audit.checks.compare.target import Target, main_metric, read_target
from audit.diagnosis.labels import label_order
from audit.errors import UsageError
from audit.io.rows import Names
from audit.models.reference import Task
from audit.once import once
from audit.report.changes import Answer
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.report.observations import NotApplicable, NotRun, Observations, Passed
from audit.wording import METRICS, count, figure, joined, some, with_interval
from colorpoly.io.cells import number

QUESTION = "Is it better?"
LOOK_AT_TRAINING = "Look at what changed in the data or settings."
OLD_SCORES = "scores beside the last release's"
SCORES_FELL = "scores fell"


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
    for metric in (metric for metric in old_scores if metric in new_scores):
        yield from _by_intervals(pair.name, metric, old_scores[metric], new_scores[metric])


@once
def paired_target(pair: Pair) -> Target:
    """The target by either version's labels. If neither has those, they are sorted, as scikit-learn does."""
    if pair.data.target is None:
        raise NotApplicable("There is no target.")
    outcomes, cells = pair.outcomes(), pair.rows(pair.new).target or []
    task = pair.new.task() or pair.old.task() or Task("probability" if outcomes.classes else "regression")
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
    if not kept.any():
        return
    target = replace(whole, truth=whole.truth[kept])
    classes = [one[kept] for one in outcomes.classes] if outcomes.classes else [None, None]
    old, new = metrics.bootstrap_in_pairs(
        target.measure(outcomes.old[kept], classes[0]),
        target.measure(outcomes.new[kept], classes[1]),
        len(target.truth),
    )
    average = metrics.values(target.measure(target.average(outcomes.new.shape[1])), len(target.truth))
    _require_a_sound_baseline(pair, old, average)
    told: dict[str, list[str]] = {"fell": [], "slipped": [], "rose": []}
    for metric in (metric for metric in new if math.isfinite(average[metric])):
        was, now = old[metric], new[metric]
        if not math.isfinite(was.value):
            raise NotRun(
                f"The old version's {METRICS[metric]} on your rows is not finite, so it cannot be compared."
            )
        change = f"{METRICS[metric]} went from {figure(was.value)} to {figure(now.value)}"
        if not math.isfinite(now.value):
            told["fell"].append(change)
            continue
        has_regressed = regressed_on_the_same_rows(metric, was, now, len(old))
        has_improved = regressed_on_the_same_rows(metric, now, was, len(old))
        is_large = is_large_enough(metric, was.value, now.value, average[metric])
        shown = [with_interval(score.value, *score.interval()) for score in (was, now)]
        mark = _change(metric, was.value, now.value, has_regressed or has_improved, is_large)
        yield measure_row(pair.name, f"{METRICS[metric]} on your rows", *shown, mark)
        if is_large and (has_regressed or has_improved):
            told["fell" if has_regressed else "rose"].append(change)
        elif is_large and has_left_interval(metric, *was.interval(), now.value):
            told["slipped"].append(change)
    yield from _verdict(pair, told, len(target.truth), is_whole=bool(kept.all()))


def _verdict(pair: Pair, told: dict[str, list[str]], n_rows: int, is_whole: bool) -> Observations:
    if worse := told["fell"] or told["slipped"]:
        how = "beyond chance" if told["fell"] else "though it may be the luck of a few rows"
        message = f"On your rows {pair.name} is worse than the old version, {how}: {joined(worse)}."
        yield Finding(
            message,
            pair.new.trained_file(),
            cause=SCORES_FELL,
            fix=LOOK_AT_TRAINING,
            warning=not told["fell"],
        )
        yield Answer(pair.name, QUESTION, f"No, it is worse, {how}: {joined(worse)}.")
    elif not is_whole:
        yield Answer(pair.name, QUESTION, "Not known, since some predictions are not finite.")
    else:
        answer = f"Yes, beyond chance: {joined(told['rose'])}." if told["rose"] else "About the same."
        yield Answer(pair.name, QUESTION, answer)
        yield Passed(f"{pair.name}: no score on your {count(n_rows, 'row')} has clearly fallen.")


def _require_a_sound_baseline(
    pair: Pair, old: dict[str, metrics.Measured], average: dict[str, float]
) -> None:
    """An old version that got the wrong columns, or whose predictions are for other rows, is easily beaten."""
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


def _change(metric: str, was: float, now: float, is_beyond_chance: bool, is_large: bool = True) -> str:
    if was == now:
        return "same"
    how = "worse" if loss(metric, was, now) > 0 else "better"
    if is_beyond_chance and not is_large:
        return f"slightly {how}"
    return f"{how}, {'beyond' if is_beyond_chance else 'within'} chance"


def _by_intervals(name: str, metric: str, was: dict[str, float], now: dict[str, float]) -> Observations:
    before, after, title = with_interval(**was), with_interval(**now), METRICS.get(metric, metric)
    has_regressed = regressed_on_other_rows(metric, was, now)
    mark = _change(
        metric, was["value"], now["value"], has_regressed or regressed_on_other_rows(metric, now, was)
    )
    yield measure_row(name, title, before, after, mark)
    if has_regressed or has_left_interval(metric, was["low"], was["high"], now["value"]):
        how = "beyond chance" if has_regressed else "though a new hold-out alone could do that"
        message = f"{name}: {title} went from {before} to {after}. That is worse, {how}."
        yield Finding(message, MANIFEST, cause=SCORES_FELL, fix=LOOK_AT_TRAINING, warning=not has_regressed)
    else:
        yield Passed(f"{name}: its recorded {title} has not clearly fallen.")
