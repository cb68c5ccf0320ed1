"""For a pipeline: whether a graph takes its columns, and whether what ships turns just where it does."""

import json
from dataclasses import replace

import numpy as np

from audit.artifacts.black_box import Code
from audit.artifacts.comparison import Comparison, probes
from audit.artifacts.onnx.pipeline import OpaquePipelineOnnx, PipelineComparison, PipelineOnnx
from audit.artifacts.user_data import ROWS
from audit.checks.export.replay import CODE
from audit.checks.export.subjects import each_model, each_scorer, require_comparable
from audit.checks.rule import rule
from audit.diagnosis.cuts import cuts_finding, effect_on_rows, rounded_integers, rounded_value
from audit.diagnosis.preprocessing import ROUNDING
from audit.models.pipeline.model import PipelineModel
from audit.models.pipeline.odd_values import is_singled_out, odd_rows
from audit.report.findings import Counterexample, Finding
from audit.report.ledger import Caveat
from audit.report.observations import NotApplicable, NotRun, Observations, Passed
from audit.trees.evaluate import max_delta
from audit.wording import Lines, count, rounded, score


def compare_cuts(comparison: PipelineComparison) -> Observations:
    """For parity.equivalence."""
    forest = comparison.model.forest()
    yield cuts_finding(comparison) or Passed(
        f"{comparison.name}: {count(forest.n_trees, 'tree')} equal at all "
        f"{count(int(forest.is_split.sum()), 'split')}, "
        "pulled back to raw columns, up to float32 rounding.",
        extent="checked at every split",
    )


def compare_rounding(comparison: PipelineComparison) -> Observations:
    """For parity.rounding."""
    exact, file = comparison.model.forest(), comparison.artifact.source.name
    if comparison.differences():
        raise NotRun(f"Rounding was not judged, since parity.equivalence fails for {file}. Fix that first.")
    if not (moved := int((exact.is_numeric & (exact.cut != comparison.reference_forest().cut)).sum())):
        yield Passed(f"{comparison.name}: every split turns at the same raw value in both.")
        return
    for flag in comparison.data.rows:
        rows = comparison.user_rows(flag)
        if len(rerouted := np.flatnonzero(comparison.rerouted_by_rounding(rows))):
            value, cause = rounded_value(comparison, rows.numbers[rerouted])
            effect = effect_on_rows(comparison, rerouted, flag)
            message = Lines(f"At {value} the two take different branches; {effect}.", cause.sentence)
            yield Finding(
                message,
                file,
                rows=rerouted.tolist(),
                cause=ROUNDING,
                fix=cause.fix,
                column=cause.column,
                gist="Rounding to float32 sends rows down other branches than in the pipeline.",
                effect=f"{effect}.",
            )
            return
    has_rows_on_cuts = comparison.model.splits_at_data() and not comparison.artifact.tolerance
    if has_rows_on_cuts and len(integers := rounded_integers(comparison)):
        value, cause = rounded_value(comparison, integers)
        message = Lines(
            f"At {value} the two take different branches. None of your rows shows it, but training rows had "
            "that value, and the column holds small integers.",
            cause.sentence,
        )
        yield Finding(message, file, cause=ROUNDING, fix=cause.fix, column=cause.column)
        return
    value, cause = rounded_value(comparison, comparison.model.sample().numbers)
    message = Lines(
        f"At {moved:,} of {count(int(exact.is_split.sum()), 'split')}, rounding sends a few inputs the "
        "wrong way, "
        f"such as {value}. That changes none of your "
        f"rows{' past the tolerance' * bool(comparison.artifact.tolerance)}.",
        cause.sentence,
    )
    yield Finding(message, file, cause=ROUNDING, fix=cause.fix, warning=True, column=cause.column)


def is_a_pipelines_graph(comparison: Comparison) -> None:
    if not isinstance(comparison.artifact, PipelineOnnx | OpaquePipelineOnnx):
        raise NotApplicable("This is for a pipeline's ONNX file.")


@rule(
    "parity.inputs",
    "takes the pipeline's columns",
    topic="the graph's inputs",
    each=each_model,
    needs=is_a_pipelines_graph,
)
def inputs(comparison: Comparison) -> Observations:
    """Each input of a pipeline's ONNX file is one of its raw columns, in a type that can hold your rows.

    Inputs go by name, as the pipeline or skl2onnx spells it. If they are matrices of several columns, they
    take the pipeline's columns in order. An input that the pipeline lacks fails. So does text for a column of
    numbers, numbers for one of text, or integers for one that has gaps or fractions in your rows.

    ONNX has no missing text. The gate passes a gap as onnxruntime does from Python, as "nan" or "None". It
    passes empty text instead if the graph looks for that and the pipeline does not. The verdict says which.
    """
    assert isinstance(comparison.artifact, PipelineOnnx | OpaquePipelineOnnx)
    graph = comparison.artifact.raw
    for flag in comparison.data.rows:
        graph.arrays(comparison.user_rows(flag))
    yield Passed(f"{comparison.name}: its {count(len(graph.feed().inputs), 'input')} can take your rows.")


def has_margins(comparison: Comparison) -> None:
    is_code = isinstance(comparison.artifact, Code) and comparison.model.has_trees()
    if not (is_code and (margins := comparison.model.margins()) and margins.intervals):
        raise NotApplicable("This is for code that the gate cannot read, of a pipeline with trees.")


@rule(
    "replay.cuts",
    "turns just where the pipeline does",
    topic=CODE,
    each=each_scorer,
    needs=has_margins,
    runs_code=True,
)
def cuts(comparison: Comparison) -> Observations:
    """Code for a pipeline also takes the right branch at the very value where each split turns.

    A scaler in float32 moves that value a little, so replay.leaves keeps about a millionth away from it. This
    rule tries the doubles on each side of it. A difference is a warning, and the verdict then holds "up to
    float32 rounding". replay.rows fails if your own rows show it.
    """
    require_comparable(comparison)
    artifact, contract = comparison.artifact, comparison.artifact.contract()
    if comparison.mismatches(comparison.probe_scores(), comparison.probe_predictions().scores).any():
        raise NotRun(
            f"The cuts themselves were not tried, since {artifact.name} is wrong beside them. Fix that first."
        )
    assert contract.domain
    rows = probes(comparison.model, replace(contract, domain=replace(contract.domain, margins=None))).rows
    expected, actual = comparison.reference_scores(rows), artifact.predict(rows).scores
    if not (wrong := comparison.mismatches(expected, actual)).any():
        yield Passed(f"{artifact.name}: the same on {count(len(rows), 'row')} at the cuts.")
        return
    at = int(wrong.argmax())
    yield Caveat("up to", ROUNDING)
    yield Finding(
        Lines(
            "Within a millionth of some splits, it takes another branch than the pipeline.",
            f"A row there scores {score(expected[at])} in the pipeline and {score(actual[at])} in "
            f"{artifact.noun}.",
        ),
        artifact.code.name,
        counterexample=Counterexample.of(rows[at], expected[at], actual[at]),
        cause=ROUNDING,
        fix="Do the preprocessing in doubles, and compare as the last step does.",
        warning=True,
    )


def scores_any_raw_row(comparison: Comparison) -> None:
    artifact = comparison.artifact
    if not (isinstance(comparison.model, PipelineModel) and comparison.takes_any_row):
        raise NotApplicable("This is for a pipeline's ONNX file, function or script.")
    if isinstance(artifact, Code) and artifact.options.domain:
        raise NotApplicable("--domain rows keeps the gate to values like those of your rows.")


@rule(
    "replay.cleaning",
    "cleans odd values as the pipeline does",
    topic=CODE,
    each=each_scorer,
    needs=scores_any_raw_row,
    runs_code=True,
)
def cleaning(comparison: Comparison) -> Observations:
    """What ships a pipeline treats respelled names, and numbers that may stand for a gap, as it does.

    A step that trims text, or turns -999 into a gap, is easily left out of a graph or added to a service.
    Clean rows never show that. So this rule puts such values into some of your rows: known names with spaces
    around them or in another letter case; 0, -1, -999 and the like; and each number that a step holds as a
    setting. A value that the pipeline refuses is left out.
    """
    require_comparable(comparison)
    artifact, model = comparison.artifact, comparison.model
    assert isinstance(model, PipelineModel)
    if _is_wrong_already(comparison):
        raise NotRun(f"Odd values were not tried, since {artifact.name} is wrong on others. Fix that first.")
    if not (odd := odd_rows(model)):
        raise NotApplicable("The pipeline takes no such value.")
    expected = model.table_scores(odd.rows, artifact.contract().gives_raw)
    predictions = artifact.predict_table(odd.rows)
    wrong, is_rounding = comparison.compare_rows(odd.rows, expected, predictions.scores)
    if len(doubtful := np.flatnonzero(is_rounding)):
        wrong[doubtful] = is_singled_out(model, odd, doubtful)
    if not wrong.any():
        yield Passed(f"{artifact.name}: the same on {count(len(expected), 'row')} with an odd value.")
        return
    at, error = int(wrong.argmax()), predictions.error
    at = error.row if error else at
    name, value = model.columns().names[odd.columns[at]], odd.values[at]
    what = (
        f"{artifact.noun} {'throws' if error.threw else error.text}, and the pipeline does not"
        if error
        else f"a row's score in {artifact.noun} is "
        f"{rounded(max_delta(expected[[at]], predictions.scores[[at]]))} from the pipeline's"
    )
    why = (
        "One of the two trims text or changes its case, and the other does not."
        if isinstance(value, str)
        else "One of the two replaces that number, and the other keeps it or puts in another."
    )
    yield Finding(
        Lines(f"At {name} = {json.dumps(value, ensure_ascii=False)}, {what}.", why),
        artifact.code.name,
        cause="other cleaning",
        fix="Ship every step of the pipeline that was tested, and no other. Where the cleaning cannot be "
        "converted, take it out of the pipeline and do it before both.",
        column=name,
    )


def _is_wrong_already(comparison: Comparison) -> bool:
    if isinstance(comparison, PipelineComparison):
        if comparison.differences():
            return True
    elif comparison.model.has_trees():
        wrong = comparison.mismatches(comparison.probe_scores(), comparison.probe_predictions().scores)
        if wrong.any():
            return True
    return bool(comparison.user_predictions(ROWS).error or comparison.wrong_user_rows(ROWS).any())
