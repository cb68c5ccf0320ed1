"""Whether a release can replace the one that is in use."""

import json
from collections.abc import Iterator

from audit.artifacts.comparison import Comparison
from audit.artifacts.folder import TREES
from audit.checks.compare.baseline_scores import (
    NOT_COMPARED,
    OLD_SCORES,
    SCORES_FELL,
    baseline_row,
    compare_scores,
)
from audit.checks.compare.context import CompareContext, recorded_scores
from audit.checks.export.subjects import lane_of
from audit.checks.rule import Subject, rule
from audit.models.predictor import Signature
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.report.observations import NotApplicable, Observations, Passed, Unavailable
from audit.wording import count

CHANGE_TOGETHER = (
    "Keep it as in the baseline, or ship the page that expects the change, and waive this cause."
)
CATEGORIES_CHANGED = "categories changed"


def each_model_of_either(context: CompareContext) -> list[Subject]:
    lanes = {name: lane_of(context.export.scorer_of(name)) for name in context.export.models}
    return [
        Subject(context, name, model=name, lane=lanes.get(name))
        for name in sorted({*context.baseline().models, *lanes})
    ]


@rule(
    "budget.baseline",
    "compared with the baseline",
    topic="comparison with the last release",
    each=each_model_of_either,
    is_main=True,
    grave=(SCORES_FELL,),
)
def baseline(context: CompareContext, name: str) -> Observations:
    """Columns, outputs and labels mean what they did in the baseline, and no score has fallen beyond chance.

    Pass the release now in use as --baseline DIR. Pages and extractors rely on the column order, and on each
    model's link, labels and number of outputs. A change to these fails, and so does a model that is gone;
    waive that cause in a release that changes the page with them.

    With --rows, both releases score the same rows, and the report says how many predictions changed. With
    --target too, their scores are compared in pairs, on the same bootstrap resamples. Use rows that neither
    was trained on. The scores that `colorpoly train` records come from each release's own hold-out, so they
    are compared by their intervals.

    A fall fails if luck would produce it less than 1 time in 100. If AUC or R2 has lost a third of its lead
    over guessing, 1 in 20 is enough. On the same rows, a fall to the level of guessing always fails. A
    smaller fall warns, if it leaves the baseline's interval.

    Without --target or recorded scores, accuracy is not compared, and the verdict says so.
    """
    old, new = context.baseline().models.get(name), context.export.models.get(name)
    if new is None:
        message = "The baseline has this model, and this release does not."
        yield Finding(message, name + TREES, cause="model gone", fix=CHANGE_TOGETHER)
        return
    before = _measures(old) if old else {}
    for key, now in _measures(new).items():
        was = before.get(key)
        change = "new" if was is None else "same" if now == was else f"{now - was:+,}"
        yield baseline_row(name, key, "none" if was is None else f"{was:,}", f"{now:,}", change)
    if old is None:
        yield Passed(f"{name} is new, so no page relies on it yet.")
        yield NotApplicable("It has no earlier scores.", topic=OLD_SCORES)
        yield Caveat(NOT_COMPARED, f"the new model {name}")
        return
    signatures = old.artifact.signature(), new.artifact.signature()
    changes = dict(_changes(*signatures))
    if not all(signature.feature_names for signature in signatures):
        yield Caveat(NOT_COMPARED, "the order of columns")
    try:
        if _has_other_codes(old, new):
            changes[CATEGORIES_CHANGED] = (
                "The codes of its categories changed meaning, and the page passes codes."
            )
    except Unavailable:
        yield Caveat(NOT_COMPARED, "category codes")
    for cause, message in changes.items():
        yield Finding(message, new.artifact.source.name, cause=cause, fix=CHANGE_TOGETHER)
    if not changes:
        yield Passed(
            f"{name}: {count(signatures[1].n_features, 'column')} and {_outputs(signatures[1])}, as before."
        )
    recorded = recorded_scores(context.baseline(), name), recorded_scores(context, name)
    yield from compare_scores(old, context.export.scorer_of(name), *recorded)


def _measures(comparison: Comparison) -> dict[str, int]:
    file = comparison.readable()
    return {
        "bytes": len(file.source.content()),
        "trees": file.forest().n_trees,
        "columns": file.forest().n_features,
    }


def _changes(old: Signature, new: Signature) -> Iterator[tuple[str, str]]:
    """Yields the cause and a sentence for each change that would break a caller."""
    pairs = list(zip(old.feature_names, new.feature_names, strict=False))
    if moved := [column for column, (was, now) in enumerate(pairs) if was != now]:
        was, now = pairs[moved[0]]
        yield (
            "columns changed",
            f"Column {moved[0]} was {was} and is now {now}; {count(len(moved), 'column')} changed meaning.",
        )
    elif old.n_features != new.n_features:
        yield (
            "columns changed",
            f"It takes {count(new.n_features, 'column')}, and the baseline {old.n_features:,}.",
        )
    # A column that only moved keeps its categories, and one that is gone has been reported.
    places = {name: column for column, name in enumerate(new.feature_names)}
    for column, names in old.categories.items():
        place = (
            places.get(old.feature_names[column]) if column < len(old.feature_names) and places else column
        )
        if place is not None and new.categories.get(place, [])[: len(names)] != names:
            name = new.feature_names[place] if place < len(new.feature_names) else f"column {place}"
            yield CATEGORIES_CHANGED, f"The category codes of {name} changed meaning."
    if (old.n_outputs, old.link) != (new.n_outputs, new.link):
        yield "outputs changed", f"It gives {_outputs(new)}, and the baseline {_outputs(old)}."
    # As JSON, since Python takes True for 1.
    were, are = (json.dumps(signature.labels, ensure_ascii=False) for signature in (old, new))
    if old.n_outputs == new.n_outputs and were not in ("null", are):
        now = "It has no labels" if are == "null" else f"Its labels are {are[:200]}"
        yield "labels changed", f"{now}, and the baseline's are {were[:200]}."


def _outputs(signature: Signature) -> str:
    return f"{count(signature.n_outputs, 'output')} with the link {signature.link}"


def _has_other_codes(old: Comparison, new: Comparison) -> bool:
    """Whether the two boosters number their categories otherwise, where the export takes only codes."""
    if old.artifact.signature().categories or not new.model.source.exists:
        return False
    lists = new.model.columns().category_lists
    pairs = zip(old.model.columns().category_lists if lists else (), lists, strict=False)
    return any(list(now[: len(was)]) != was for was, now in pairs)
