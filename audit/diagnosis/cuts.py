"""Findings about a pipeline's graph whose splits, pulled back to raw columns, are not the pipeline's."""

from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import numpy as np
from msgspec import structs

from audit.arrays import Floats, Ints
from audit.artifacts.onnx.pipeline import PipelineComparison
from audit.artifacts.user_data import ROWS
from audit.diagnosis.cause import Cause
from audit.diagnosis.preprocessing import ALIKE, diagnose_matrices, rounding_cause
from audit.diagnosis.raw_rows import spelled
from audit.diagnosis.readable import trees_finding
from audit.models.reference import FLOAT32_AGREE
from audit.report.findings import Counterexample, Finding
from audit.report.gist import sentences
from audit.report.observations import Unavailable
from audit.trees import evaluate
from audit.trees.alignment import align
from audit.trees.contract import Contract
from audit.trees.domain import roundest
from audit.trees.equivalence import Difference
from audit.wording import Lines, count, rounded, score

SMALL_INTEGER = 1_000


def cuts_finding(comparison: PipelineComparison) -> Finding | None:
    if not comparison.differences():
        return None
    assert comparison.model.last
    trees, its_trees = comparison.model.last.forest(), comparison.artifact.raw.trees().forest
    are_alike = (
        trees.n_trees == its_trees.n_trees
        and not align(its_trees, trees, Contract()).differences["shapes"].any()
    )
    # Trees of other shapes are no fault of the preprocessing, whatever else is.
    if are_alike and (finding := _in_the_preprocessing(comparison)):
        return finding
    return trees_finding(comparison)


def rounded_value(comparison: PipelineComparison, rows: Floats) -> tuple[str, Cause]:
    """Words for a raw value that rounding sends the other way, the commonest among these rows, and why."""
    intervals = _rounded_intervals(comparison)
    n_inside = np.zeros(len(intervals), int)
    for at in np.unique(intervals[:, 0]).tolist():
        here = intervals[:, 0] == at
        n_inside[here] = np.diff(
            np.searchsorted(np.sort(rows[:, int(at)]), intervals[here, 1:], side="right")
        )[:, 0]
    at, low, high = intervals[n_inside.argmax()].tolist()
    column = comparison.model.raw_columns().columns[int(at)]
    return spelled(column, _plainest(low, high)), rounding_cause(comparison.model, column.name)


def rounded_integers(comparison: PipelineComparison) -> Floats:
    """A row for each integer that rounding takes across a split, in the columns of small integers.

    Real rows have such a value as often as they have a category. Each row has NaN in the other columns.
    """
    sample, intervals = comparison.model.sample().numbers, _rounded_intervals(comparison)
    is_small = (sample % 1 == 0) & (np.abs(sample) <= SMALL_INTEGER)
    holds_them = (is_small | np.isnan(sample)).all(axis=0) & is_small.any(axis=0)
    columns, values = intervals[:, :1].astype(int), np.floor(intervals[:, 2:])
    rows = np.where(columns == np.arange(sample.shape[1]), values, np.nan)
    return rows.compress((holds_them[columns] & (values > intervals[:, 1:2]))[:, 0], axis=0)


def _rounded_intervals(comparison: PipelineComparison) -> Floats:
    """Each column and pair of cuts, of the pipeline and the file, that only rounding parts."""
    exact, as_float32 = comparison.model.forest(), comparison.reference_forest()
    nodes = np.flatnonzero(exact.is_numeric & (exact.cut != as_float32.cut))
    ends = np.sort([exact.cut[nodes], as_float32.cut[nodes]], axis=0)
    return np.unique(np.column_stack([exact.feature[nodes], *ends]), axis=0)


def effect_on_rows(comparison: PipelineComparison, rows: Ints, flag: str = ROWS) -> str:
    expected, actual = comparison.user_scores(flag), comparison.user_predictions(flag).scores
    if not len(rows):
        return f"none of your {count(len(expected), 'row')} shows it"
    delta = evaluate.max_delta(expected[rows], actual[rows])
    verb = "changes" if len(rows) == 1 else "change"
    return f"{len(rows):,} of your {count(len(expected), 'row')} {verb}, by up to {rounded(delta)}"


def _in_the_preprocessing(comparison: PipelineComparison) -> Finding | None:
    file, model, difference = comparison.artifact, comparison.model, comparison.differences()[0]
    row, reference = _row_for(comparison, difference), comparison.reference_forest()
    if not (parting := _parting(comparison, difference.tree, row)):
        return None
    at = int(reference.feature[parting[0]])
    plainer = row.copy()
    if reference.is_numeric[parting[0]] and not np.isnan(row[at]):
        plainer[at] = _plainest(*sorted([reference.cut[parting[0]], file.forest().cut[parting[1]]]))
        plainer = file.contract().confine(plainer[None])[0]
    row = plainer if _parting(comparison, difference.tree, plainer) == parting else row
    if not (cause := _cause(comparison, row, *parting)):
        return None

    place = f"At {spelled(model.raw_columns().columns[at], row[at])} the two take different branches"
    finding = Finding(
        Lines(f"{place}.", cause.sentence),
        file.source.name,
        cause=cause.name,
        fix=cause.fix or file.fix(),
        column=model.columns().names[at],
        gist=sentences(cause.sentence)[0],
    )
    # A graph that is this wrong may not even run.
    with suppress(Unavailable):
        expected, actual = comparison.reference_scores(row[None])[0], file.predict(row[None]).scores[0]
        changed = np.flatnonzero(
            evaluate.differing(
                comparison.user_scores(ROWS), comparison.user_predictions(ROWS).scores, FLOAT32_AGREE
            )
        )
        effect = effect_on_rows(comparison, changed)
        message = Lines(
            f"{place}; {effect}.",
            cause.sentence,
            f"Such a row scores {score(expected)} in the pipeline and {score(actual)} in onnxruntime.",
        )
        shown = Counterexample.of(row, expected, actual)
        finding = structs.replace(
            finding,
            message=message,
            counterexample=shown,
            rows=changed.tolist() or None,
            effect=f"{effect[0].upper()}{effect[1:]}.",
        )
    return finding


def _row_for(comparison: PipelineComparison, difference: Difference) -> Floats:
    """A raw row for a difference, whose values may lie between the inputs or beyond them."""
    domain = comparison.model.raw_columns().domain()
    row = np.zeros(len(domain.low))
    for at, value in difference.values.items():
        if np.isnan(value):
            row[at] = value if domain.has_missing[at] else 0 if at in domain.categories else domain.high[at]
        elif at in domain.categories:
            row[at] = np.trunc(value) if np.trunc(value) in domain.categories[at] else 0
        else:
            row[at] = np.ceil(value) if domain.is_whole[at] else value
    return np.asarray(domain.confine(row[None])[0])


def _parting(comparison: PipelineComparison, tree: int, row: Floats) -> tuple[int, int] | None:
    """The pipeline's node and the file's, at which the row first goes different ways."""
    assert comparison.model.last
    in_pipeline, in_file = comparison.model.last.forest(), comparison.artifact.raw.trees().forest
    paths = (
        evaluate.path(forest, tree, row)
        for forest in (comparison.reference_forest(), comparison.artifact.forest())
    )
    for (first, second), (after_first, after_second) in pairwise(zip(*paths, strict=False)):
        if (after_first == in_pipeline.left[first]) != (after_second == in_file.left[second]):
            return first, second
    return None


def _cause(comparison: PipelineComparison, row: Floats, node: int, its_node: int) -> Cause | None:
    """None if the trees themselves are at fault."""
    graph, model = comparison.artifact.raw, comparison.model
    assert model.last
    trees, its_trees, frame = model.last.forest(), graph.trees().forest, model.raw_columns().frame(row[None])
    feature = int(trees.feature[node])
    if its_trees.feature[its_node] != feature:
        return None
    if cause := diagnose_matrices(graph, frame, feature):
        return cause
    name = model.columns().names[model.forest().feature[node]]
    if np.isnan(model.matrix(frame, np.array([feature]))).all():
        sentence = f"A gap under {name} comes to the trees as NaN, and the graph sends that another way."
        return Cause("NaN direction lost", sentence, model.conversion_fix("NaN direction lost"))
    # A number that rounding alone could turn is left to parity.rounding.
    is_fixed_value = not model.forest().is_numeric[node] or np.isnan(row[model.forest().feature[node]])
    if trees.is_numeric[node] and np.isclose(its_trees.cut[its_node], trees.cut[node], ALIKE / 10, 0):
        cause = rounding_cause(model, name)
        return (
            cause
            if is_fixed_value
            else replace(
                cause,
                name="other preprocessing",
                sentence=f"The graph moves {name} by more than a few roundings of float32 would.",
            )
        )
    return None


def _plainest(low: float, high: float) -> float:
    """The number with the fewest digits that is above `low`, and not above `high`."""
    if low < 0 <= high:
        return 0.0
    return roundest(float(np.nextafter(low, np.inf)), min(high, 2 * abs(low) + 10))
