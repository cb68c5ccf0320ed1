"""The part of budget.baseline that compares predictions and scores."""

import math
from contextlib import suppress

import numpy as np

from audit.arrays import Floats
from audit.artifacts.folder import MANIFEST, booster_file
from audit.artifacts.tree_file import TreeFile
from audit.checks.compare import on_rows
from audit.checks.compare.metrics import bootstrap
from audit.checks.compare.regressions import (
    fell_on_other_rows,
    fell_on_the_same_rows,
    has_left_interval,
    loss,
)
from audit.checks.compare.target import CLASSIFYING, Target, predicted_classes, read_target
from audit.checks.export.context import Evidence
from audit.errors import UsageError
from audit.io.rows import Rows
from audit.report.results import Finding, Table
from audit.report.rule import Caveat, Established, Failed, NotRun, Observations
from audit.trees import evaluate
from audit.wording import METRICS, joined, with_interval

LOOK_AT_TRAINING = "Look at what changed in the data or settings."
NOT_COMPARED = "without comparing"

Recorded = dict[str, dict[str, float]]


def baseline_row(model: str, measure: str, before: str, after: str, change: str = "") -> Table:
    return Table(
        "",
        ["Model", "Measure", "Baseline", "This release", "Change"],
        [[model, measure, before, after, change]],
    )


def _change(metric: str, was: float, now: float, *, has_fallen: bool, has_risen: bool) -> str:
    if was == now:
        return "same"
    how = "worse" if loss(metric, was, now) > 0 else "better"
    return f"{how}, {'beyond' if has_fallen or has_risen else 'within'} chance"


def recorded_scores(release: Evidence) -> dict[str, Recorded]:
    """By model and metric: the value, and the ends of its interval."""
    models = release.folder().training_record()["heads"] if release.claims("training") else {}
    return {name: entry["scores"] for name, entry in models.items()}


def compare_scores(old: TreeFile, new: TreeFile, old_scores: Recorded, new_scores: Recorded) -> Observations:
    can_pair = old.forest().n_classes == new.forest().n_classes and (
        old.forest().link.gives_chances == new.forest().link.gives_chances
    )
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
        yield Established(
            f"{new.name}: scores were not compared. That needs like outputs, --rows and --target."
        )
        yield Caveat(NOT_COMPARED, "scores")
    for metric, was in old_scores.items():
        if metric in new_scores:
            yield from _by_intervals(new.name, metric, was, new_scores[metric])


def _what_changed(new: TreeFile, before: Floats) -> Observations:
    after = on_rows.predictions(new)
    changes, changed = np.abs(after - before).max(axis=1), int(evaluate.differing(before, after).sum())
    how = f"{changed:,} of {len(changes):,}"
    if changed:
        how += f", by {np.nansum(changes) / changed:.3g} on average and {np.nanmax(changes):.3g} at most"
    yield baseline_row(new.name, "predictions changed", "", how)
    yield Established(f"{new.name}: on your rows, the predictions that changed are {how}.")
    if new.model.booster().objective in CLASSIFYING:
        moved = int((predicted_classes(before) != predicted_classes(after)).sum())
        yield baseline_row(new.name, "classes changed", "", f"{moved:,} of {len(changes):,}")


def _in_pairs(old: TreeFile, new: TreeFile, before: Floats) -> Observations:
    old_scores = bootstrap(_baselines_target(old, new).measure(before), len(before))
    falls, slips = [], []
    for metric, now in on_rows.measured(new).items():
        was = old_scores[metric]
        if not (math.isfinite(was.value) and math.isfinite(now.value)):
            continue
        shown = [with_interval(score.value, *score.interval()) for score in (was, now)]
        has_fallen = fell_on_the_same_rows(metric, was, now, len(old_scores))
        has_risen = fell_on_the_same_rows(metric, now, was, len(old_scores))
        mark = _change(metric, was.value, now.value, has_fallen=has_fallen, has_risen=has_risen)
        yield baseline_row(new.name, f"{METRICS[metric]} on your rows", shown[0], shown[1], mark)
        change = f"{METRICS[metric]} went from {was.value:.4g} to {now.value:.4g}"
        if has_fallen:
            falls.append(change)
        elif has_left_interval(metric, *was.interval(), now.value):
            slips.append(change)
    if falls or slips:
        how = "beyond chance" if falls else "though it may be the luck of a few rows"
        message = f"On your rows {new.name} is worse than the baseline, {how}: {joined(falls or slips)}."
        # Against the booster, so that a waiver for the tree file's columns does not cover it.
        yield Finding(
            message, new.model.source.name, cause="scores fell", fix=LOOK_AT_TRAINING, warning=not falls
        )
    else:
        yield Established(f"{new.name}: no score on your rows has fallen beyond chance.")


def _baselines_target(old: TreeFile, new: TreeFile) -> Target:
    """By the baseline's own labels, unless they have been renamed since."""
    with suppress(UsageError):
        cells = new.user_rows("--rows").target or []
        return read_target(old.name, cells, new.model.booster(), old.own_labels() or new.labels())
    return on_rows.target(new)


def _baselines_predictions(old: TreeFile, new: TreeFile) -> Floats:
    if old.model.source.exists:
        try:
            return on_rows.predictions_for(old.model, new.data.read("--rows", old.columns()))
        except Failed as damage:
            raise NotRun(f"The baseline's booster cannot be used. {damage.finding.message}") from None
        except UsageError as error:
            raise NotRun(f"The baseline cannot score your rows. {error}.") from None
    elif old.forest().n_features == new.forest().n_features and (
        old.category_names() or not new.columns().lists
    ):
        raw = evaluate.raw_scores(old.forest(), _with_codes_of(old, new.user_rows("--rows")))
    else:
        raise NotRun(f"To score your rows, the baseline needs its booster as {booster_file(old.name)}.")
    return evaluate.apply_link(old.forest(), raw)


def _with_codes_of(file: TreeFile, rows: Rows) -> Floats:
    numbers = rows.numbers.copy()
    for column in rows.labels.keys() & file.category_names().keys():
        codes = {name: code for code, name in enumerate(file.category_names()[column])}
        numbers[:, column] = [codes.get(label, math.nan) for label in rows.labels[column]]
    return numbers


def _by_intervals(name: str, metric: str, was: dict[str, float], now: dict[str, float]) -> Observations:
    before, after = with_interval(**was), with_interval(**now)
    has_fallen, has_risen = fell_on_other_rows(metric, was, now), fell_on_other_rows(metric, now, was)
    mark = _change(metric, was["value"], now["value"], has_fallen=has_fallen, has_risen=has_risen)
    yield baseline_row(name, METRICS.get(metric, metric), before, after, mark)
    if has_fallen or has_left_interval(metric, was["low"], was["high"], now["value"]):
        how = "beyond chance" if has_fallen else "though a new hold-out alone could do that"
        message = (
            f"{name}: {METRICS.get(metric, metric)} went from {before} to {after}. That is worse, {how}."
        )
        yield Finding(message, MANIFEST, fix=LOOK_AT_TRAINING, warning=not has_fallen)
