"""The part of budget.baseline that compares predictions and scores."""

import math
from contextlib import suppress

import numpy as np

from audit.arrays import Floats
from audit.artifacts.comparison import Comparison
from audit.artifacts.folder import MANIFEST, booster_file
from audit.artifacts.user_data import ROWS
from audit.checks.compare import measure
from audit.checks.compare.context import Recorded
from audit.checks.compare.metrics import bootstrap
from audit.checks.compare.regressions import (
    has_left_interval,
    loss,
    regressed_on_other_rows,
    regressed_on_the_same_rows,
)
from audit.checks.compare.target import Target, read_target
from audit.errors import UsageError
from audit.io.rows import Names, Rows
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.report.observations import Failed, NotApplicable, NotRun, Observations, Passed
from audit.report.results import Table
from audit.trees.evaluate import differing, predicted_classes
from audit.wording import METRICS, joined, with_interval

LOOK_AT_TRAINING = "Look at what changed in the data or settings."
NOT_COMPARED = "without comparing"
OLD_SCORES = "scores beside the last release's"
SCORES_FELL = "scores fell"


def baseline_row(model: str, measure: str, before: str, after: str, change: str = "") -> Table:
    return Table(
        "",
        ["Model", "Measure", "Baseline", "This release", "Change"],
        [[model, measure, before, after, change]],
    )


def _change(metric: str, was: float, now: float, *, has_regressed: bool, has_improved: bool) -> str:
    if was == now:
        return "same"
    how = "worse" if loss(metric, was, now) > 0 else "better"
    return f"{how}, {'beyond' if has_regressed or has_improved else 'within'} chance"


def compare_scores(
    old: Comparison, new: Comparison, old_scores: Recorded, new_scores: Recorded
) -> Observations:
    outputs = [
        (one.n_outputs, one.link.gives_probabilities)
        for one in (old.artifact.signature(), new.artifact.signature())
    ]
    can_pair = outputs[0] == outputs[1]
    is_paired = can_pair and new.data.target is not None
    if can_pair and new.data.rows:
        before = _baselines_predictions(old, new)
        yield from _what_changed(new, before)
        if is_paired:
            yield from _in_pairs(old, new, before)
    if old_scores and not (new_scores or is_paired):
        raise NotRun(
            f"The baseline has scores for {new.name}, but this release records none. "
            "Pass --rows and --target."
        )
    if not (old_scores or is_paired):
        needs = f"{new.data.usage(ROWS)} and --target" if can_pair else "two models with like outputs"
        yield NotApplicable("Its scores were not compared.", needs, topic=OLD_SCORES)
        yield (
            Caveat("without comparing scores for", new.name)
            if new.data.is_one_of_several
            else Caveat(NOT_COMPARED, "scores")
        )
    for metric, was in old_scores.items():
        if metric in new_scores:
            yield from _by_intervals(new.name, metric, was, new_scores[metric])


def _what_changed(new: Comparison, before: Floats) -> Observations:
    after = measure.predictions(new)
    changes, changed = np.abs(after - before).max(axis=1), int(differing(before, after).sum())
    how = f"{changed:,} of {len(changes):,}"
    if changed:
        how += f", by {np.nansum(changes) / changed:.3g} on average and {np.nanmax(changes):.3g} at most"
    yield baseline_row(new.name, "predictions changed", "", how)
    yield Passed(f"{new.name}: on your rows, the predictions that changed are {how}.")
    if new.model.task().kind == "classification":
        moved = int((predicted_classes(before) != predicted_classes(after)).sum())
        yield baseline_row(new.name, "classes changed", "", f"{moved:,} of {len(changes):,}")


def _in_pairs(old: Comparison, new: Comparison, before: Floats) -> Observations:
    old_scores = bootstrap(_baselines_target(old, new).measure(before), len(before))
    regressions, slips = [], []
    for metric, now in measure.scores(new).items():
        was = old_scores[metric]
        if not (math.isfinite(was.value) and math.isfinite(now.value)):
            continue
        shown = [with_interval(score.value, *score.interval()) for score in (was, now)]
        has_regressed = regressed_on_the_same_rows(metric, was, now, len(old_scores))
        has_improved = regressed_on_the_same_rows(metric, now, was, len(old_scores))
        mark = _change(metric, was.value, now.value, has_regressed=has_regressed, has_improved=has_improved)
        yield baseline_row(new.name, f"{METRICS[metric]} on your rows", shown[0], shown[1], mark)
        change = f"{METRICS[metric]} went from {was.value:.4g} to {now.value:.4g}"
        if has_regressed:
            regressions.append(change)
        elif has_left_interval(metric, *was.interval(), now.value):
            slips.append(change)
    if regressions or slips:
        how = "beyond chance" if regressions else "though it may be the luck of a few rows"
        message = (
            f"On your rows {new.name} is worse than the baseline, {how}: {joined(regressions or slips)}."
        )
        yield Finding(
            message, new.model.source.name, cause=SCORES_FELL, fix=LOOK_AT_TRAINING, warning=not regressions
        )
    else:
        yield Passed(f"{new.name}: no score on your rows has fallen beyond chance.")


def _baselines_target(old: Comparison, new: Comparison) -> Target:
    """The target by the baseline's own labels, unless they have been renamed since."""
    with suppress(UsageError):
        labels = old.artifact.signature().labels or new.target_labels()
        return read_target(new.model, new.user_rows(ROWS).target or [], labels)
    return measure.target(new)


def _baselines_predictions(old: Comparison, new: Comparison) -> Floats:
    if old.model.source.exists:
        try:
            return measure.after_link(old.model, new.data.read(ROWS, old.artifact.columns()))
        except Failed as damage:
            raise NotRun(f"The baseline's booster cannot be used. {damage.finding.message}") from None
        except UsageError as error:
            raise NotRun(f"The baseline cannot score your rows. {error}.") from None
    signature = old.artifact.signature()
    knows_the_codes = signature.categories or not new.model.columns().category_lists
    if signature.n_features != new.artifact.signature().n_features or not knows_the_codes:
        raise NotRun(f"To score your rows, the baseline needs its booster as {booster_file(old.name)}.")
    return measure.after_link(old.readable(), _with_codes(new.user_rows(ROWS), signature.categories))


def _with_codes(rows: Rows, categories: dict[int, Names]) -> Rows:
    numbers = rows.numbers.copy()
    for column in rows.labels.keys() & categories.keys():
        codes = {name: code for code, name in enumerate(categories[column])}
        numbers[:, column] = [codes.get(label, math.nan) for label in rows.labels[column]]
    return Rows(numbers, numbers)


def _by_intervals(name: str, metric: str, was: dict[str, float], now: dict[str, float]) -> Observations:
    before, after = with_interval(**was), with_interval(**now)
    has_regressed, has_improved = (
        regressed_on_other_rows(metric, was, now),
        regressed_on_other_rows(metric, now, was),
    )
    mark = _change(metric, was["value"], now["value"], has_regressed=has_regressed, has_improved=has_improved)
    yield baseline_row(name, METRICS.get(metric, metric), before, after, mark)
    if has_regressed or has_left_interval(metric, was["low"], was["high"], now["value"]):
        how = "beyond chance" if has_regressed else "though a new hold-out alone could do that"
        message = (
            f"{name}: {METRICS.get(metric, metric)} went from {before} to {after}. That is worse, {how}."
        )
        yield Finding(message, MANIFEST, cause=SCORES_FELL, fix=LOOK_AT_TRAINING, warning=not has_regressed)
