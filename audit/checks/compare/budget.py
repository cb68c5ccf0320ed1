import gzip
import math
from collections.abc import Iterator

from audit.artifacts.artifact import Artifact
from audit.artifacts.folder import MANIFEST
from audit.artifacts.javascript.context import Call
from audit.artifacts.walked_trees import WalkedTrees
from audit.checks.compare import on_rows
from audit.checks.compare.baseline import baseline, models_of_either
from audit.checks.compare.baseline_scores import recorded_scores
from audit.checks.compare.regressions import loss
from audit.checks.export.context import Evidence
from audit.errors import UsageError
from audit.io.source import InMemory, Source
from audit.options.settings import suggestion
from audit.probes.random_rows import random_rows
from audit.report.results import HAVE_UNITS, LOWER_IS_BETTER, Finding, Score
from audit.report.rule import Caveat, Established, NotApplicable, NotRun, Observations, Rule, with_evidence
from audit.report.summary import NO_LIMITS
from audit.wording import count

BUDGET_MS = 10
TIMED_ROWS = 10
ROUNDS = 3


def size(evidence: Evidence, file: Source) -> Observations:
    """Each file that the browser fetches is within the size limits.

    Set max-bytes, max-gzip-bytes or both in [tool.colorpoly.audit]. They apply to each tree file and to the
    walker. Gzip is at level 6, as most servers have it.
    """
    settings = evidence.settings
    for key, limit in (("max-bytes", settings.max_bytes), ("max-gzip-bytes", settings.max_gzip_bytes)):
        if limit is None:
            continue
        is_zipped = key == "max-gzip-bytes"
        measured = len(gzip.compress(file.content(), 6) if is_zipped else file.content())
        fact = f"{measured:,} bytes{' gzipped' if is_zipped else ''}, and {key} is {limit:,}."
        if measured > limit:
            yield Finding(f"It is {fact}", file.name, fix="Train fewer or smaller trees.")
        else:
            yield Established(f"{file.name} is {fact}")


def _fetched_files(evidence: Evidence) -> list[Source]:
    if evidence.settings.max_bytes is None and evidence.settings.max_gzip_bytes is None:
        raise NotApplicable("No limit on size is set.")
    files = [*(trees.source for trees in evidence.models()), *evidence.walkers()]
    return [file for file in files if file.exists and not isinstance(file, InMemory)]


def scores(evidence: Evidence) -> Observations:
    """Each model beats predicting the average, and its scores are within any limits that are set.

    With --rows and --target, the gate measures the usual scores for the model's objective, each with a 95%
    bootstrap interval and beside what always predicting the average would score. Otherwise the scores are
    those that `colorpoly train` recorded; provenance.scores checks that they are true.

    Set min-scores for auc, accuracy, f1 and r2, and max-scores for mae, rmse, log_loss and pinball, in
    [tool.colorpoly.audit]. A model whose AUC is clearly under 0.5 fails without a limit, since its labels
    must be mixed up. One that is no better than predicting the average warns.
    """
    settings, targets = (
        evidence.settings,
        [file for file in evidence.models() if file.data.target is not None],
    )
    has_limits = bool(settings.min_scores or settings.max_scores)
    if not (has_limits or targets):
        raise NotApplicable("No limit on scores is set, and no --target was given.")
    known = recorded_scores(evidence)
    values = {name: {metric: score["value"] for metric, score in by.items()} for name, by in known.items()}
    files = dict.fromkeys(values, MANIFEST)
    for file in targets:
        measured = list(_on_your_rows(file))
        yield from measured
        yield from _against_the_average(file, measured)
        yield Established(f"{file.name}: scored on your {count(len(on_rows.target(file).truth), 'row')}.")
        values[file.name], files[file.name] = (
            {one.metric: one.value for one in measured},
            file.model.source.name,
        )
    if not has_limits:
        yield Established(NO_LIMITS)
        yield Caveat("with no limit set on", "scores")
    models = [file.name for file in evidence.models()]
    for key, by_model in (("min-scores", settings.min_scores), ("max-scores", settings.max_scores)):
        for model, limits in by_model.items():
            if model not in models:
                raise UsageError(f"{key} names the model {model}. {suggestion(model, models)}")
            if model in values:
                yield from _within_limits(key, model, limits, values[model], files[model])
            else:
                yield NotRun(
                    f"Limits are set on the scores of {model}. Pass --rows and --target to measure them."
                )


def _on_your_rows(artifact: Artifact) -> Iterator[Score]:
    """A score that these rows do not define, as AUC on one class, is left out."""
    average, n_rows = on_rows.of_the_average(artifact), len(on_rows.target(artifact).truth)
    column = artifact.data.target
    unit = f"the units of {column if isinstance(column, str) else 'the target'}"
    for metric, score in on_rows.measured(artifact).items():
        if math.isfinite(score.value) and math.isfinite(average[metric]):
            low, high = score.interval()
            yield Score(
                artifact.name,
                metric,
                score.value,
                low,
                high,
                n_rows,
                True,
                True,
                average[metric],
                unit if metric in HAVE_UNITS else None,
            )


def _against_the_average(artifact: Artifact, measured: list[Score]) -> Observations:
    by_metric, name = {score.metric: score for score in measured}, artifact.name
    if "auc" in by_metric and by_metric["auc"].high < 0.5:
        message = f"On your rows, {name} is worse than guessing: its AUC is {by_metric['auc'].value:.3f}."
        fix = "Check the order of its classes, and that the target is in the rows' order."
        yield Finding(message, artifact.model.source.name, fix=fix)
        return
    main = next(by_metric[metric] for metric in ("auc", "pinball", "log_loss", "rmse") if metric in by_metric)
    if main.average is not None and loss(main.metric, main.average, main.value) >= 0:
        message = f"On your rows, {name} is no better than predicting the average, by its {main.metric}."
        yield Finding(
            message, artifact.model.source.name, fix="Check the target, and the model.", warning=True
        )


def _within_limits(
    key: str, model: str, limits: dict[str, float], values: dict[str, float], file: str
) -> Observations:
    for metric, limit in limits.items():
        if (
            metric in ("auc", "r2")
            and metric not in values
            and ({"auc": "f1", "r2": "mae"}[metric] in values)
        ):
            yield NotRun(
                f"{model} has no {metric}: that needs two classes, or a target that varies, in your rows."
            )
            continue
        if metric not in values:
            raise UsageError(
                f"{key} names {model}.{metric}, which is not among its scores. {suggestion(metric, values)}"
            )
        if (metric in LOWER_IS_BETTER) != (key == "max-scores"):
            raise UsageError(f"{model}.{metric} under {key} would only refuse better models")
        fact = f"{model}: {metric} is {values[metric]:.4g}, and its limit in {key} is {limit:g}."
        if loss(metric, limit, values[metric]) > 0:
            yield Finding(fact, file, fix="Look at the data and settings that trained it.")
        else:
            yield Established(fact)


def speed(artifact: WalkedTrees) -> Observations:
    """Each model scores a row within 10 ms in warm V8.

    The time is this machine's, and a phone's will be longer. It only ever warns, since a timing must not make
    a gate flaky.
    """
    rows = random_rows(artifact.model.forest(), artifact.contract())[:TIMED_ROWS]
    rounds = [artifact.answers(rows, Call(takes_turns=False)) for _ in range(ROUNDS)]
    if any(answers.refusal for answers in rounds):
        raise NotRun(f"The walker cannot score {artifact.name}; see replay.")
    milliseconds = 1000 * min(answers.seconds for answers in rounds) / len(rows)
    if milliseconds > BUDGET_MS:
        message = f"One row takes {milliseconds:.1f} ms, and the budget is {BUDGET_MS} ms."
        yield Finding(message, artifact.source.name, fix="Train fewer or shallower trees.", warning=True)
    else:
        yield Established(f"{artifact.name}: {milliseconds:.2g} ms a row.")


RULES = [
    Rule("budget.size", "trees and walker within size limits", size, with_evidence(_fetched_files), "budget"),
    Rule("budget.scores", "above average, and within any limits", scores, topic="budget"),
    Rule(
        "budget.baseline", "compared with the baseline", baseline, with_evidence(models_of_either), "budget"
    ),
    Rule("budget.speed", "under 10 ms a row", speed, Evidence.walked_trees, topic=None, runs_code=True),
]
