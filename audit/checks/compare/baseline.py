import json

from audit.artifacts.folder import TREES
from audit.artifacts.tree_file import TreeFile
from audit.checks.compare.baseline_scores import NOT_COMPARED, baseline_row, compare_scores, recorded_scores
from audit.checks.export.context import Evidence
from audit.report.results import Finding
from audit.report.rule import Caveat, Established, Observations, Unavailable
from audit.wording import count

CHANGE_TOGETHER = (
    "Keep it as in the baseline, or ship the page that expects the change and waive it for this file."
)


def baseline(evidence: Evidence, name: str) -> Observations:
    """Columns, outputs and labels mean what they did in the baseline, and no score has fallen beyond chance.

    Pass the release now in use as --baseline DIR. Pages and extractors rely on the column order, and on each
    model's link, labels and number of outputs. A change to these fails, and so does a model that is gone;
    waive this rule for that tree file in a release that changes the page with them.

    With --rows, both releases score the same rows, and the report says how many predictions changed. With
    --target too, their scores are compared in pairs, on the same bootstrap resamples. Use rows that neither
    was trained on. The scores that `colorpoly train` records come from each release's own hold-out, so they
    are compared by their intervals.

    A fall fails if luck would produce it less than 1 time in 100. If AUC or R2 has lost a third of its lead
    over guessing, 1 in 20 is enough. On the same rows, a fall to the level of guessing always fails. A
    smaller fall warns, if it leaves the baseline's interval.

    Without --target or recorded scores, accuracy is not compared, and the verdict says so.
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
    for key, now in _measures(new).items():
        was = before.get(key)
        change = "new" if was is None else "same" if now == was else f"{now - was:+,}"
        yield baseline_row(name, key, "none" if was is None else f"{was:,}", f"{now:,}", change)
    if old is None:
        yield Established(f"{name} is new, so nothing about it was compared.")
        yield Caveat(NOT_COMPARED, f"the new model {name}")
        return
    yield from _compare_columns(old, new)
    yield from _compare_unnamed_categories(old, new)
    yield _compare_outputs(old, new)
    yield from compare_scores(
        old, new, *(recorded_scores(one).get(name, {}) for one in (evidence.baseline(), evidence))
    )


def models_of_either(evidence: Evidence) -> list[str]:
    return sorted({*evidence.baseline().folder().model_names(), *evidence.folder().model_names()})


def _measures(file: TreeFile) -> dict[str, int]:
    forest = file.forest()
    return {"bytes": len(file.source.content()), "trees": forest.n_trees, "columns": forest.n_features}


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
    were, are = (json.dumps(file.own_labels(), ensure_ascii=False) for file in (old, new))
    if were not in ("null", are):
        now = "It has no labels" if are == "null" else f"Its labels are {are[:200]}"
        return Finding(f"{now}, and the baseline's are {were[:200]}.", new.source.name, fix=CHANGE_TOGETHER)
    return Established(f"{new.name}: {after}, as before.")


def _compare_unnamed_categories(old: TreeFile, new: TreeFile) -> Observations:
    """An export without category names takes codes, so compare the two boosters' lists."""
    if old.category_names() or not (new.model.source.exists and (lists := new.columns().lists)):
        return
    try:
        before = old.columns().lists
    except Unavailable:
        yield Caveat(NOT_COMPARED, "category codes")
        return
    if any(list(now[: len(was)]) != was for was, now in zip(before, lists, strict=False)):
        message = "The codes of its categories changed meaning, and the page passes codes."
        yield Finding(message, new.source.name, fix=CHANGE_TOGETHER)
