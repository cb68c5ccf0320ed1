import numpy as np

from audit.arrays import Floats
from audit.artifacts.artifact import Artifact
from audit.checks.compare.target import CLASSIFYING, predicted_classes
from audit.checks.export.context import Evidence
from audit.diagnosis.user_rows import unknown_names
from audit.errors import UsageError
from audit.report.results import Finding
from audit.report.rule import Caveat, Established, NotApplicable, NotRun, Observations, Rule
from audit.trees import evaluate
from audit.wording import Lines, count

ROWS_MEASURED = 500


def scores(artifact: Artifact) -> Observations:
    """The same cases score the same from the training extractor and from the serving one.

    Pass the cases as --rows NAME=FILE and --served-rows NAME=FILE, in the same order. Features that differ
    only in their last bits still take other branches, because thresholds often lie on a column's exact
    values. Both sets go through the walker, and the finding names every column at fault, the worst first. A
    column's effect is measured on at most 500 rows, those that changed most.
    """
    if "--served-rows" not in artifact.data.rows:
        yield Caveat("but not for", artifact.name)
        return
    as_trained, as_served = artifact.user_rows("--rows"), artifact.user_rows("--served-rows")
    trained, served = as_trained.numbers, as_served.numbers
    if len(served) != len(trained):
        raise UsageError(f"{artifact.name} has {len(trained):,} --rows but {len(served):,} --served-rows")
    before, after = artifact.user_scores("--rows"), artifact.user_scores("--served-rows")
    if before.refusal or after.refusal:
        raise NotRun(f"Your rows for {artifact.name} could not be scored; see replay.rows.")
    wrong = np.flatnonzero(evaluate.differing(before.scores, after.scores))
    if not len(wrong):
        yield from unknown_names(artifact)
        yield Established(f"{artifact.name}: all {count(len(served), 'case')} score the same.")
        return
    forest = artifact.model.forest()
    lines = [
        f"{len(wrong):,} of {count(len(served), 'row')} score differently when served. "
        + _effect_on_predictions(artifact, before.scores[wrong], after.scores[wrong])
    ]
    if guilty := _guilty_columns(artifact, trained[wrong], served[wrong]):
        named = (
            f"{forest.column_name(column)} (by {effect:.2g}, in {count(n_rows, 'row')})"
            for effect, n_rows, column in guilty
        )
        lines.append(
            f"It comes from {count(len(guilty), 'column')}, the worst first. Each, by itself, moves the raw "
            f"score by at most this much: {', '.join(named)}."
        )
    for column in as_served.labels:
        if unseen := int((as_served.unseen(column) & ~np.isnan(trained[:, column])).sum()):
            lines.append(
                f"In {count(unseen, 'served row')}, {forest.column_name(column)} holds a name that the "
                "model does not know. Spaces, letter case and the form of accents all count."
            )
    if np.allclose(trained, served, rtol=1e-4, atol=1e-5, equal_nan=True):
        lines.append("The features differ only in their last digits, as float32 and float64 do.")
    fix = "Train and serve with one extractor, in one precision."
    yield Finding(Lines(*lines), artifact.source.name, rows=wrong.tolist(), fix=fix)


def _effect_on_predictions(artifact: Artifact, before: Floats, after: Floats) -> str:
    change = raw_change = evaluate.max_delta(before, after)
    if artifact.contract().gives_raw:
        before, after = (evaluate.apply_link(artifact.model.forest(), raw) for raw in (before, after))
        change = evaluate.max_delta(before, after)
    sentence = f"The prediction changes by up to {change:.3g}"
    if change != raw_change:
        sentence += f" (the raw score by up to {raw_change:.3g})"
    if artifact.model.booster().objective not in CLASSIFYING:
        return f"{sentence}."
    moved = int((predicted_classes(before) != predicted_classes(after)).sum())
    return f"{sentence}, and the predicted class in {count(moved, 'row') if moved else 'no row'}."


def _guilty_columns(artifact: Artifact, trained: Floats, served: Floats) -> list[tuple[float, int, int]]:
    """The worst first: its effect when it alone is served, the number of its rows, and the column."""
    model, forest = artifact.model, artifact.model.forest()
    blocks = zip(evaluate.in_blocks(forest, trained), evaluate.in_blocks(forest, served), strict=True)
    is_guilty = np.vstack([evaluate.flipping_columns(forest, *pair) for pair in blocks])
    in_leaves = sorted({column for leaf in forest.linear.values() for column, _ in leaf.terms})
    is_guilty[:, in_leaves] |= ~np.isclose(trained[:, in_leaves], served[:, in_leaves], 0, 0, equal_nan=True)
    usual = model.raw_scores(trained)
    worst_first, found = np.argsort(-np.abs(model.raw_scores(served) - usual).max(axis=1)), []
    for column in np.flatnonzero(is_guilty.any(axis=0)).tolist():
        rows = worst_first[is_guilty[worst_first, column]][:ROWS_MEASURED]
        changed = trained[rows]
        changed[:, column] = served[rows, column]
        found.append(
            (
                evaluate.max_delta(usual[rows], model.raw_scores(changed)),
                int(is_guilty[:, column].sum()),
                column,
            )
        )
    return sorted(found, reverse=True)


def _with_served_rows(evidence: Evidence) -> list[Artifact]:
    if not evidence.served_rows:
        raise NotApplicable("No --served-rows were given.")
    return evidence.artifacts()


RULES = [Rule("skew.scores", "served rows score the same", scores, _with_served_rows, "skew", runs_code=True)]
