"""Whether each model is accurate enough."""

import math
from collections.abc import Iterator

import numpy as np

from audit.artifacts.comparison import Comparison
from audit.artifacts.folder import MANIFEST
from audit.artifacts.user_data import ROWS
from audit.checks.compare import measure
from audit.checks.compare.context import CompareContext
from audit.checks.compare.regressions import CHANCE_LEVELS, loss
from audit.checks.compare.score_pictures import score_pictures
from audit.checks.compare.target import main_metric
from audit.checks.compare.versions.opening import recorded_scores
from audit.checks.export.subjects import lane_of
from audit.checks.export.user_names import unknown_names
from audit.checks.rule import Subject, rule
from audit.diagnosis.labels import label_order
from audit.errors import UsageError
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.report.observations import NotApplicable, NotRun, Observations, Passed, ScorePictures
from audit.report.pictures import Pictures
from audit.report.results import HAVE_UNITS, LOWER_IS_BETTER, Score
from audit.wording import METRICS, count, figure, rounded, some, suggestion

WORSE_THAN_GUESSING = "worse than guessing"
# A score that some rows do not define, and another of the same model's that all do.
UNDEFINED_BESIDE = {"auc": "f1", "r2": "mae"}
# Its square, summed over the rows, may not fit in a double.
WILD = 1e150


def each_model(context: CompareContext) -> list[Subject]:
    models = context.export.models
    for name in sorted({*context.options.min_scores, *context.options.max_scores} - {*models}):
        raise UsageError(f"a limit on scores names the model {name}. {suggestion(name, models)}")
    scorers = map(context.export.scorer_of, models)
    return [Subject(context, one, model=one.name, lane=lane_of(one)) for one in scorers]


def has_target_or_limits(context: CompareContext, comparison: Comparison) -> None:
    if comparison.data.target is not None or _limits(context, comparison.name):
        return
    if context.has_folder and comparison.name in context.folder().manifest_if_sound().get("training", {}).get(
        "heads", ()
    ):
        raise _no_limits()
    raise NotApplicable(
        "It has no rows with a target, and no limit on scores is set.",
        needs=f"{comparison.data.usage(ROWS)} and --target",
    )


@rule(
    "budget.scores",
    "above average, and within any limits",
    topic="accuracy",
    each=each_model,
    needs=has_target_or_limits,
    is_main=True,
    grave=(WORSE_THAN_GUESSING,),
)
def scores(context: CompareContext, comparison: Comparison) -> Observations:
    """Each model beats predicting the average, and its scores are within any limits that are set.

    With --rows and --target, the gate runs what ships, and measures the usual scores for the model's
    objective. Each has a 95% bootstrap interval, and stands beside what always predicting the average would
    score. Otherwise the scores are those that `colorpoly train` recorded; provenance.scores checks that they
    are true.

    Set min-scores for auc, accuracy, f1 and r2, and max-scores for mae, rmse, log_loss and pinball, in
    [tool.colorpoly.audit]. A model whose AUC between any two classes is clearly under 0.5 fails without a
    limit, since its labels must be mixed up.
    One that is not clearly better than predicting the average warns.
    """
    name, limits = comparison.name, _limits(context, comparison.name)
    if comparison.data.target is not None:
        measured = {score.metric: score for score in _on_your_rows(comparison)}
        values, file = (
            {metric: score.value for metric, score in measured.items()},
            comparison.model.source.name,
        )
        yield from measured.values()
        drawn = score_pictures(
            measure.target(comparison), measure.predictions(comparison), comparison.target_labels()
        )
        yield from [ScorePictures(Pictures(name, drawn))] if drawn else []
        yield from _against_guessing(comparison, measured, file)
        yield from unknown_names(comparison)
        yield Passed(f"{name}: scored on your {count(len(measure.target(comparison).truth), 'row')}.")
    else:
        values, file = (
            {metric: score["value"] for metric, score in recorded_scores(context, name).items()},
            MANIFEST,
        )
        if not values:
            reason = f"Limits are set on the scores of {name}. Pass --rows and --target to measure them."
            raise NotRun(reason, needs=f"{comparison.data.usage(ROWS)} and --target")
        for metric, score in recorded_scores(context, name).items():
            if score["low"] <= CHANCE_LEVELS.get(metric, -math.inf):
                yield _no_better(f"As recorded, {name}", metric, score["value"], CHANCE_LEVELS[metric], file)
    if not limits:
        yield _no_limits()
        others_have_some = any(_limits(context, other) for other in context.export.models)
        yield (
            Caveat("with no limit set for", name)
            if others_have_some
            else Caveat("with no limit set on", "scores")
        )
    for key, metric, limit in limits:
        yield _within_limit(name, key, metric, limit, values, file)


def _limits(context: CompareContext, model: str) -> list[tuple[str, str, float]]:
    by_key = {"min-scores": context.options.min_scores, "max-scores": context.options.max_scores}
    return [(key, *limit) for key, by_model in by_key.items() for limit in by_model.get(model, {}).items()]


def _no_limits() -> NotApplicable:
    return NotApplicable(
        "No limit on scores is set.", "min-scores or max-scores in the settings", "limits on accuracy"
    )


def _on_your_rows(comparison: Comparison) -> Iterator[Score]:
    """Yields each score that the rows define. AUC on one class, for example, is left out."""
    average, column = measure.scores_of_the_average(comparison), comparison.data.target
    unit = f"the units of {column if isinstance(column, str) else 'the target'}"
    for metric, score in measure.scores(comparison).items():
        if math.isfinite(average[metric]) and not math.isfinite(score.value):
            wild = np.flatnonzero(~(np.abs(measure.predictions(comparison)) < WILD).all(axis=1))
            raise NotRun(
                f"The {METRICS[metric]} of {comparison.name} is not finite, "
                "since its prediction is infinite or "
                f"vast for {len(wild):,} of your rows: {some(wild)}. Correct those rows, or leave them out."
            )
        if math.isfinite(average[metric]):
            yield Score(
                comparison.name,
                metric,
                score.value,
                *score.interval(),
                holdout_rows=len(measure.target(comparison).truth),
                verified=True,
                on_your_rows=True,
                average=average[metric],
                unit=unit if metric in HAVE_UNITS else None,
            )


def _against_guessing(comparison: Comparison, measured: dict[str, Score], file: str) -> Observations:
    name, target, how = comparison.name, measure.target(comparison), None
    if "auc" in measured and measured["auc"].high < 0.5:
        how = f"its AUC is {measured['auc'].value:.3f}"
    elif target.is_class and (
        pair := label_order(target.truth, measure.predictions(comparison)).reversed_pair
    ):
        labels = comparison.target_labels() or range(pair[1] + 1)
        how = f"between the classes {labels[pair[0]]} and {labels[pair[1]]}, its AUC is {pair[2]:.3f}"
    if how:
        fix = "Check the order of its classes, and that the target is in the rows' order."
        yield Finding(
            f"On your rows, {name} is worse than guessing: {how}.", file, cause=WORSE_THAN_GUESSING, fix=fix
        )
        return
    # AUC and R2 are relative to the average already, so their intervals show whether it is beaten.
    main = measured[main_metric(measured)]
    main = measured.get("r2", main) if main.metric == "rmse" else main
    worst = main.low if main.metric in CHANCE_LEVELS else main.value
    if main.average is not None and loss(main.metric, main.average, worst) >= 0:
        yield _no_better(f"On your rows, {name}", main.metric, main.value, main.average, file)


def _no_better(who: str, metric: str, value: float, average: float, file: str) -> Finding:
    how = "no better" if loss(metric, average, value) >= 0 else "not clearly better"
    message = (
        f"{who} is {how} than predicting the average. "
        f"Its {METRICS[metric]} is {figure(value)}, and the average's is {figure(average)}."
    )
    fix = "Check the target, and the model. If there are few rows, measure it on more."
    return Finding(message, file, cause="no better than the average", fix=fix, warning=True)


def _within_limit(
    model: str, key: str, metric: str, limit: float, values: dict[str, float], file: str
) -> Finding | Passed | NotRun:
    if metric not in values and UNDEFINED_BESIDE.get(metric) in values:
        return NotRun(
            f"{model} has no {metric}: that needs two classes, or a target that varies, in your rows."
        )
    if metric not in values:
        raise UsageError(
            f"{key} names {model}.{metric}, which is not among its scores. {suggestion(metric, values)}"
        )
    if (metric in LOWER_IS_BETTER) != (key == "max-scores"):
        raise UsageError(f"{model}.{metric} under {key} would only refuse better models")
    fact = f"{model}: {metric} is {rounded(values[metric], 4)}, and its limit in {key} is {limit:g}."
    if loss(metric, limit, values[metric]) > 0:
        return Finding(
            fact, file, cause="past its limit", fix="Look at the data and settings that trained it."
        )
    return Passed(fact)
