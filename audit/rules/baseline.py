import json
import math

import numpy as np

from audit.arrays import Floats
from audit.artifacts.tree_file import TreeFile
from audit.errors import UsageError
from audit.evidence import Evidence
from audit.files.rows import Rows
from audit.model import evaluate
from audit.release.folder import MANIFEST, TREES, booster_file
from audit.report.message import count, joined, with_interval
from audit.report.results import Finding, Table
from audit.report.rule import Caveat, Established, Failed, NotRun, Observations
from audit.scores import on_rows
from audit.scores.falls import fell_on_other_rows, fell_on_the_same_rows, loss
from audit.scores.metrics import bootstrap
from audit.scores.target import CLASSIFYING, predicted_classes

CHANGE_TOGETHER = "Keep it as in the baseline, or ship the page that expects the change and waive the rule."
LOOK_AT_TRAINING = "Look at what changed in the data or settings."
NOT_COMPARED = "without comparing"


def baseline(evidence: Evidence, name: str) -> Observations:
    """Columns, outputs and labels mean what they did in the baseline, and no score has fallen beyond chance.

    Pass the release now in use as --baseline DIR. Pages and extractors rely on the column order, and on
    each model's link, labels and number of outputs. A change to these fails, and so does a model that is
    gone; waive this rule for a release that changes the page with them.

    With --rows, both releases score the same rows, and the report says how many predictions changed. With
    --target too, their scores are compared in pairs, on the same bootstrap resamples. A model that is as
    good as the baseline fails that about once in 100 runs. Use rows that neither was trained on.

    The scores that `colorpoly train` records come from each release's own hold-out, so they are compared by
    their intervals. A fall fails if its chance is under 1 in 100, or under 1 in 20 where AUC or R2 has lost
    a third of its lead on guessing. One that has only left the baseline's interval warns.

    With neither kind of score, none are compared, and the verdict says so.
    """
    old, new = (
        next((file for file in release.tree_files() if file.name == name), None)
        for release in (evidence.baseline(), evidence)
    )
    if new is None:
        yield Finding(
            "The baseline has this model, and this release does not.", name + TREES, fix=CHANGE_TOGETHER
        )
        return
    before = _measures(old) if old else {}
    yield _table([[name, key, before.get(key, "none"), now] for key, now in _measures(new).items()])
    if old is None:
        yield Established(f"{name} is new, so nothing about it was compared.")
        yield Caveat(NOT_COMPARED, f"the new model {name}")
        return
    yield from _compare_columns(old, new)
    outputs = _compare_outputs(old, new)
    yield outputs
    if new.data.rows and isinstance(outputs, Established):
        yield from _compare_on_rows(old, new)
    old_scores, new_scores = (
        recorded_scores(release).get(name, {}) for release in (evidence.baseline(), evidence)
    )
    if new.data.target is None and old_scores and not new_scores:
        raise NotRun(
            f"The baseline has scores for {name}, but this release records none. Pass --rows and --target."
        )
    if new.data.target is None and not old_scores:
        yield Established(f"{name}: scores were not compared. That needs --rows and --target.")
        yield Caveat(NOT_COMPARED, "scores")
    for metric in (metric for metric in old_scores if metric in new_scores):
        yield from _compare_recorded(name, metric, old_scores[metric], new_scores[metric])


def models_of_either(evidence: Evidence) -> list[str]:
    return sorted({*evidence.baseline().folder().model_names(), *evidence.folder().model_names()})


def _table(rows: list[list[str]]) -> Table:
    return Table("Baseline", ["Model", "Measure", "Baseline", "This release"], rows)


def _measures(file: TreeFile) -> dict[str, str]:
    forest = file.forest()
    sizes = {"bytes": len(file.source.content()), "trees": forest.n_trees, "columns": forest.n_features}
    return {name: f"{size:,}" for name, size in sizes.items()}


def recorded_scores(release: Evidence) -> dict[str, dict[str, dict[str, float]]]:
    """By model and metric: the value, and the ends of its interval."""
    models = release.folder().training_record()["heads"] if release.claims("training") else {}
    return {name: entry["scores"] for name, entry in models.items()}


def _compare_columns(old: TreeFile, new: TreeFile) -> Observations:
    before, after = old.forest(), new.forest()
    named = before.has_real_names and after.has_real_names
    pairs = list(zip(before.feature_names, after.feature_names, strict=False)) if named else []
    moved = [column for column, (was, now) in enumerate(pairs) if was != now]
    recoded = [
        column
        for column, names in old.category_names().items()
        if new.category_names().get(column, [])[: len(names)] != names
    ]
    if moved:
        was, now = pairs[moved[0]]
        message = (
            f"Column {moved[0]} was {was} and is now {now}; {count(len(moved), 'column')} changed meaning."
        )
    elif before.n_features != after.n_features:
        message = f"It takes {count(after.n_features, 'column')}, and the baseline {before.n_features:,}."
    elif recoded:
        message = f"The category codes of {after.column_name(recoded[0])} changed meaning."
    else:
        yield Established(
            f"{new.name}: the same {'columns' if named else 'number of columns (not both are named)'}."
        )
        if not named:
            yield Caveat(NOT_COMPARED, "the order of columns")
        return
    yield Finding(message, new.source.name, fix=CHANGE_TOGETHER)


def _compare_outputs(old: TreeFile, new: TreeFile) -> Finding | Established:
    before, after = (
        f"{count(file.forest().n_classes, 'output')} with the link {file.forest().link}"
        for file in (old, new)
    )
    if (old.forest().n_classes, old.forest().link) != (new.forest().n_classes, new.forest().link):
        return Finding(f"It gives {after}, and the baseline {before}.", new.source.name, fix=CHANGE_TOGETHER)
    # As JSON, since Python takes True for 1.
    were, are = (json.dumps(file.document().get("classes"), ensure_ascii=False) for file in (old, new))
    if were not in ("null", are):
        now = "It has no labels" if are == "null" else f"Its labels are {are[:200]}"
        return Finding(f"{now}, and the baseline's are {were[:200]}.", new.source.name, fix=CHANGE_TOGETHER)
    return Established(f"{new.name}: {after}, as before.")


def _compare_on_rows(old: TreeFile, new: TreeFile) -> Observations:
    before, after = _baselines_predictions(old, new), on_rows.predictions(new)
    changes = np.abs(after - before).max(axis=1)
    changed = int(evaluate.differing(before, after).sum())
    how = f"{changed:,} of {len(changes):,}"
    if changed:
        how += f", by {np.nansum(changes) / changed:.3g} on average and {np.nanmax(changes):.3g} at most"
    yield _table([[new.name, "predictions changed", "", how]])
    yield Established(f"{new.name}: on your rows, the predictions that changed are {how}.")
    if new.model.booster().objective in CLASSIFYING:
        moved = int((predicted_classes(before) != predicted_classes(after)).sum())
        yield _table([[new.name, "classes changed", "", f"{moved:,} of {len(changes):,}"]])
    if new.data.target is None:
        return
    old_scores, new_scores = (
        bootstrap(on_rows.target(new).measure(before), len(before)),
        on_rows.measured(new),
    )
    falls = []
    for metric, now in new_scores.items():
        was = old_scores[metric]
        if math.isfinite(was.value) and math.isfinite(now.value):
            shown = [with_interval(score.value, *score.interval()) for score in (was, now)]
            yield _table([[new.name, f"{metric} on your rows", *shown]])
            if fell_on_the_same_rows(metric, was, now, len(new_scores)):
                falls.append(f"{metric} went from {was.value:.4g} to {now.value:.4g}")
    if falls:
        message = f"On your rows it is worse than the baseline, beyond chance: {joined(falls)}."
        yield Finding(message, new.source.name, cause="scores fell", fix=LOOK_AT_TRAINING)
    else:
        yield Established(f"{new.name}: no score on your rows has fallen beyond chance.")


def _baselines_predictions(old: TreeFile, new: TreeFile) -> Floats:
    if old.model.source.exists:
        try:
            raw = old.model.raw_scores_as_typed(new.data.read("--rows", old.columns()))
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


def _compare_recorded(name: str, metric: str, was: dict[str, float], now: dict[str, float]) -> Observations:
    before, after = with_interval(**was), with_interval(**now)
    yield _table([[name, metric, before, after]])
    has_fallen = fell_on_other_rows(metric, was, now)
    has_left_interval = (
        loss(metric, was["value"], now["value"]) > 0 and not was["low"] <= now["value"] <= was["high"]
    )
    if has_fallen or has_left_interval:
        how = "beyond chance" if has_fallen else "though a new hold-out alone could do that"
        message = f"{name}: {metric} went from {before} to {after}. That is worse, {how}."
        yield Finding(message, MANIFEST, fix=LOOK_AT_TRAINING, warning=not has_fallen)
