"""Whether the same cases score the same with production's features as with training's."""

import numpy as np

from audit.arrays import Floats
from audit.artifacts.comparison import Comparison
from audit.artifacts.user_data import ROWS, SERVED_ROWS
from audit.artifacts.walked_trees import WalkedTrees
from audit.checks.export.subjects import each_scorer, require_comparable
from audit.checks.export.user_names import require_known_names
from audit.checks.rule import rule
from audit.diagnosis.pictures import differences
from audit.diagnosis.skew import explain_skew, skew_pictures, skew_table, skewed_columns
from audit.errors import UsageError
from audit.io.rows import Rows
from audit.report.findings import Finding
from audit.report.observations import NotApplicable, NotRun, Observations, Passed
from audit.trees import evaluate
from audit.wording import Lines, count, rounded


def has_served_rows(comparison: Comparison) -> None:
    if SERVED_ROWS not in comparison.data.rows:
        raise NotApplicable(
            "No served rows were given.",
            needs=f"{comparison.data.usage(SERVED_ROWS)}: the same cases, as production computes them",
        )


@rule(
    "skew.scores",
    "served rows score the same",
    topic="serving skew",
    each=each_scorer,
    needs=has_served_rows,
    is_main=True,
    runs_code=True,
)
def scores(comparison: Comparison) -> Observations:
    """The same cases score the same from the training extractor and from the serving one.

    Pass the cases as --rows NAME=FILE and --served-rows NAME=FILE, in the same order. Features that differ
    only in their last bits still take other branches, because thresholds often lie on a column's exact
    values. Both sets go through the walker, and the finding names every column at fault, the worst first. A
    column's effect is measured on at most 500 rows, those that changed most.

    Served rows are not tidied. Their headings must be exact for a walker that takes rows by name, and in the
    model's order for code that takes a list.
    """
    name, trained, served = comparison.name, comparison.user_rows(ROWS), comparison.user_rows(SERVED_ROWS)
    n_rows = len(trained.numbers)
    if len(served.numbers) != n_rows:
        raise UsageError(f"{name} has {n_rows:,} --rows but {len(served.numbers):,} --served-rows")
    require_comparable(comparison)
    if finding := _as_production_passes_them(comparison, served):
        yield finding
        return
    before, after = comparison.user_predictions(ROWS), comparison.user_predictions(SERVED_ROWS)
    if before.error or after.error:
        raise NotRun(f"Your rows for {name} could not be scored; see replay.rows.")
    wrong = np.flatnonzero(evaluate.differing(before.scores, after.scores))
    if not len(wrong):
        for flag in (ROWS, SERVED_ROWS):
            require_known_names(comparison, flag)
        yield Passed(f"{name}: all {count(n_rows, 'case')} score the same.")
        return
    effect = _effect_on_predictions(comparison, before.scores[wrong], after.scores[wrong])
    names, columns = (
        comparison.model.columns().names,
        skewed_columns(comparison.model, trained, served, wrong),
    )
    message = Lines(
        f"{len(wrong):,} of {count(n_rows, 'row')} score differently when served. {effect}",
        *explain_skew(names, columns, trained, served),
    )
    fix = "Train and serve with one extractor, in one precision."
    yield Finding(
        message,
        comparison.artifact.source.name,
        rows=wrong.tolist(),
        cause="skew",
        fix=fix,
        table=skew_table(names, columns),
        pictures=[
            *differences(before.scores, after.scores, f"your {n_rows:,} rows"),
            *skew_pictures(names, columns, trained, served),
        ],
    )


def _as_production_passes_them(comparison: Comparison, served: Rows) -> Finding | None:
    """Finds a fault that the gate's reader would otherwise tidy away: other keys, or another order."""
    artifact, columns, places = comparison.artifact, comparison.artifact.columns(), [*served.headings]
    if isinstance(artifact, WalkedTrees) and artifact.takes_names(served):
        pairs = zip(served.headings.values(), columns.names, strict=True)
        if not (other := [(key, name) for key, name in pairs if columns.spell(key) != name]):
            return None
        message = f'Served rows have the key "{other[0][0]}" for {other[0][1]}. The walker needs exact keys.'
        fix = "Give production's keys the model's spelling, and save served rows with those keys."
        return Finding(message, artifact.source.name, cause="other keys", fix=fix)
    if places == sorted(places):
        return None
    order = np.argsort(places)
    as_passed = comparison.model.predict(np.ascontiguousarray(served.numbers[:, order])).scores
    if not len(
        wrong := np.flatnonzero(
            evaluate.differing(comparison.model.predict(served.numbers).scores, as_passed)
        )
    ):
        return None
    at = int((order != np.arange(len(order))).argmax())
    message = Lines(
        f"Served rows have {columns.names[order[at]]} where the model has {columns.names[at]}, and "
        f"{artifact.noun} takes a list.",
        f"In that order, {len(wrong):,} of {count(len(as_passed), 'row')} score differently.",
    )
    fix = "Pass the columns in the model's order, and save served rows in the order in which they are passed."
    return Finding(
        message, artifact.source.name, rows=wrong.tolist(), cause="columns in another order", fix=fix
    )


def _effect_on_predictions(comparison: Comparison, before: Floats, after: Floats) -> str:
    change = raw_change = evaluate.max_delta(before, after)
    if comparison.artifact.contract().gives_raw:
        before, after = (evaluate.apply_link(comparison.model.forest(), raw) for raw in (before, after))
        change = evaluate.max_delta(before, after)
    sentence = f"The prediction changes by up to {rounded(change)}"
    if change != raw_change:
        sentence += f" (the raw score by up to {rounded(raw_change)})"
    if comparison.model.task().kind != "classification":
        return f"{sentence}."
    moved = int((evaluate.predicted_classes(before) != evaluate.predicted_classes(after)).sum())
    return f"{sentence}, and the predicted class in {count(moved, 'row') if moved else 'no row'}."
