from typing import Any

from audit.artifacts.tree_file import TreeFile
from audit.evidence import Evidence
from audit.release.folder import MANIFEST, TREES
from audit.report.message import count
from audit.report.results import Finding, Table
from audit.report.rule import Caveat, Established, NotRun, Observations

CHANGE_TOGETHER = "Keep it as in the baseline, or ship the page that expects the change and waive the rule."
NOT_COMPARED = "without comparing"


def baseline(evidence: Evidence, name: str) -> Observations:
    """Columns and outputs mean what they did in the baseline, and no recorded score has clearly fallen.

    Pass the release now in use as --baseline DIR. Pages and extractors rely on the column order, and on
    each model's link and number of outputs. A change to these fails, and so does a model that is gone; waive
    this rule for a release that changes the page with them.

    A score fails when it is worse by more than the width of the baseline's 95% interval. One that has only
    left that interval warns, since a new hold-out alone often does that. Where the releases record no scores,
    none are compared, and the verdict says so.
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
    yield _compare_outputs(old, new)
    old_scores, new_scores = _scores(evidence.baseline(), name), _scores(evidence, name)
    if old_scores and not new_scores:
        raise NotRun(f"The baseline has scores for {name}, but this release records none.")
    if not old_scores:
        yield Established(f"{name}: scores were not compared, since the baseline records none.")
        yield Caveat(NOT_COMPARED, "scores")
    for metric, was in old_scores.items():
        yield _table([[name, metric, _with_interval(was), _with_interval(new_scores[metric])]])
        yield from _compare_score(name, metric, was, new_scores[metric]["value"])


def models_of_either(evidence: Evidence) -> list[str]:
    return sorted({*evidence.baseline().folder().model_names(), *evidence.folder().model_names()})


def _table(rows: list[list[str]]) -> Table:
    return Table("Baseline", ["Model", "Measure", "Baseline", "This release"], rows)


def _measures(file: TreeFile) -> dict[str, str]:
    forest = file.forest()
    sizes = {"bytes": len(file.source.content()), "trees": forest.n_trees, "columns": forest.n_features}
    return {name: f"{size:,}" for name, size in sizes.items()}


def _scores(release: Evidence, name: str) -> dict[str, Any]:
    models = release.folder().training_record()["heads"] if release.claims("training") else {}
    return dict(models[name]["scores"]) if name in models else {}


def _with_interval(score: dict[str, float]) -> str:
    return f"{score['value']:.3f} ({score['low']:.3f} to {score['high']:.3f})"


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
    if (old.forest().n_classes, old.forest().link) == (new.forest().n_classes, new.forest().link):
        return Established(f"{new.name}: {after}, as before.")
    return Finding(f"It gives {after}, and the baseline {before}.", new.source.name, fix=CHANGE_TOGETHER)


def _compare_score(name: str, metric: str, was: dict[str, float], now: float) -> Observations:
    loss, slack = (
        (now - was["value"], was["high"] - now) if metric == "mae" else (was["value"] - now, now - was["low"])
    )
    if slack < 0:
        clear = loss > was["high"] - was["low"]
        how = "by more than the width of that interval" if clear else "and outside that interval"
        message = f"{name}: {metric} went from {_with_interval(was)} to {now:.3f}, worse {how}."
        yield Finding(
            message, MANIFEST, fix="Look at what changed in the data or settings.", warning=not clear
        )
