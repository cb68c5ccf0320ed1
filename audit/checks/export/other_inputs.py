"""Replay beyond the probes: on doubles for a model in float32, and on rows for one with no trees."""

import numpy as np
from msgspec.structs import replace

from audit.arrays import Bools, Floats
from audit.artifacts.black_box import CANNOT_PREDICT, BlackBox, Code
from audit.artifacts.comparison import Comparison
from audit.artifacts.user_data import ROWS
from audit.checks.export.replay import CODE
from audit.checks.export.subjects import each_scorer, require_comparable
from audit.checks.rule import rule
from audit.diagnosis.cause import Cause
from audit.diagnosis.raw_rows import diagnose_raw_rows
from audit.diagnosis.user_rows import unrounded_input
from audit.errors import UsageError
from audit.models.predictor import Predictions
from audit.probes.variations import Variation
from audit.report.findings import Counterexample, Finding, json_number
from audit.report.ledger import Caveat
from audit.report.observations import Failed, NotApplicable, NotRun, Observations, Passed
from audit.report.results import Replayed
from audit.trees import evaluate
from audit.trees.contract import cuts_for_float32
from audit.wording import Lines, count, rounded, score, some


def may_take_doubles(comparison: Comparison) -> None:
    if not (isinstance(comparison.artifact, BlackBox) and comparison.artifact.may_take_doubles()):
        raise NotApplicable("This is for code whose model rounds its input to float32.")


@rule(
    "replay.doubles",
    "rounds doubles as the model does",
    topic=CODE,
    each=each_scorer,
    needs=may_take_doubles,
    runs_code=True,
)
def doubles(comparison: Comparison) -> Observations:
    """Code for a model that rounds its input to float32 does that too.

    XGBoost, CatBoost and most of scikit-learn's trees round each value before they compare it, so their
    probes are float32. Real values are not: 0.1 is below the threshold 0.1 of a float32. This rule moves each
    probe to the least and the greatest double that rounds to it.

    A difference is a warning, and the verdict then holds only for float32 inputs, or for short decimals.
    replay.rows fails if your own rows show it, and replay.leaves does if you pass --input float64.
    """
    require_comparable(comparison)
    artifact, forest = comparison.artifact, comparison.model.forest()
    probes, expected = comparison.probe_rows(), comparison.probe_scores()
    if comparison.mismatches(expected, comparison.probe_predictions().scores).any():
        raise NotRun(
            f"Doubles were not tried, since {artifact.name} is wrong on float32 inputs. Fix that first."
        )
    is_kept = (
        forest.has_category_split
        | np.isin(np.arange(forest.n_features), [*forest.categories])
        | (probes == 0)
        | ~np.isfinite(probes)
    )
    for side in (1, -1):
        rows = np.where(is_kept, probes, side * cuts_for_float32(side * probes))
        actual = artifact.predict(rows).scores
        if (wrong := comparison.mismatches(expected, actual)).any():
            at, cause = int(wrong.argmax()), unrounded_input(comparison)
            both = f"{score(expected[at])} in {comparison.model.library} and {score(actual[at])} here"
            is_short = isinstance(artifact, Code) and artifact.takes_decimals()
            yield Caveat("for", "inputs of up to six digits" if is_short else "float32 inputs")
            yield Finding(
                Lines(cause.sentence, f"A row of doubles beside the thresholds scores {both}."),
                artifact.code.name,
                counterexample=Counterexample.of(rows[at], expected[at], actual[at]),
                cause=cause.name,
                fix=cause.fix,
                warning=True,
            )
            return
    yield Passed(f"{artifact.name}: the same on {count(2 * len(probes), 'row')} of doubles.")


def has_no_trees(comparison: Comparison) -> None:
    if comparison.model.has_trees():
        raise NotApplicable("This is for a model whose trees the gate cannot read.")


@rule(
    "replay.variations",
    "right on variations of your rows",
    topic=CODE,
    each=each_scorer,
    needs=has_no_trees,
    is_main=True,
    runs_code=True,
)
def varied(comparison: Comparison) -> Observations:
    """Where the trees cannot be read, the code gives the model's scores on variations of your rows.

    That is so for CatBoost's categories, a linear model, or any other estimator with predict. It needs
    --rows. One column at a time takes values from other rows, and then values beyond its range, unless the
    model refuses those or you pass --domain rows. A file of scores has only the rows themselves.

    It is so too for a pipeline whose splits cannot be pulled back to raw columns, as after PCA. There a
    column is also made missing, empty, each of its categories and a new one. A made-up row that float32
    arithmetic takes across a split only warns.

    This is a test and no proof, and the verdict says on how many rows. A fault that none of them meets is
    missed. The report names rows by position only.
    """
    artifact = comparison.artifact
    assert isinstance(artifact, BlackBox)
    try:
        comparison.model.forest()
    except Failed:
        raise
    except NotRun as reason:
        why = str(reason)
        if not comparison.data.rows:
            raise NotRun(
                why if reason.needs else f"{why} Pass --rows FILE to compare on those.", needs="--rows"
            ) from None
    require_comparable(comparison)
    if comparison.user_predictions(ROWS).error or comparison.wrong_user_rows(ROWS).any():
        raise NotRun(
            f"Variations were not tried, since {artifact.name} is wrong on your own rows; see replay.rows."
        )
    yield from artifact.caveats()
    given, n_varied, worst = comparison.user_rows(ROWS), 0, 0.0
    variations = comparison.model.variations(given, bool(artifact.options.domain))
    near_miss: Finding | None = None
    for variation in variations if comparison.takes_any_row else ():
        try:
            expected = comparison.model.table_scores(variation.rows, artifact.contract().gives_raw)
        except UsageError:
            continue
        predictions = artifact.predict_table(variation.rows)
        wrong, is_rounding = comparison.compare_rows(variation.rows, expected, predictions.scores)
        if predictions.error or (wrong & ~is_rounding).any():
            yield _finding(comparison, variation, expected, predictions, wrong & ~is_rounding)
            return
        if wrong.any() and not near_miss:
            near_miss = replace(_finding(comparison, variation, expected, predictions, wrong), warning=True)
        n_varied += len(expected)
        worst = max(worst, evaluate.max_delta(expected, predictions.scores))
    if n_varied:
        yield Replayed(artifact.name, "variations", n_varied, json_number(worst))
    if near_miss:
        yield near_miss
    if near_miss or (worst and comparison.allowance().float32):
        yield Caveat("up to", "float32 rounding")
    yield Passed(
        f"{artifact.name}: equal on your {count(len(given.numbers), 'row')} and on "
        f"{count(n_varied, 'variation')} of them. {why}",
        extent=f"compared on {count(len(given.numbers) + n_varied, 'row')}",
    )


def _finding(
    comparison: Comparison, variation: Variation, expected: Floats, predictions: Predictions, wrong: Bools
) -> Finding:
    artifact, name = comparison.artifact, comparison.model.columns().names[variation.column]
    change = f"With {name} {variation.how}"
    if error := predictions.error:
        row = int(variation.places[error.row])
        message = f"{change}, {artifact.noun} {'throws' if error.threw else error.text} on your row {row}."
        return Finding(
            message,
            artifact.code.name,
            rows=[row],
            cause=CANNOT_PREDICT,
            fix=artifact.fix_for_refusal(),
            column=name,
        )
    rows = np.unique(variation.places[wrong]).tolist()
    delta = evaluate.max_delta(expected[wrong], predictions.scores[wrong])
    what = (
        f"{change}, {wrong.sum():,} of {count(len(expected), 'row')} score differently in "
        f"{artifact.noun}, by up to {rounded(delta)}: {some(rows)}."
    )
    cause = (
        diagnose_raw_rows(comparison, variation.rows, np.flatnonzero(wrong), predictions.scores) or Cause()
    )
    return Finding(
        Lines(what, cause.sentence),
        artifact.code.name,
        rows=rows,
        cause=cause.name,
        fix=cause.fix or artifact.fix(),
        column=cause.column or name,
    )
