"""Whether a release came from the sessions and folds that it names."""

import numpy as np

from audit.artifacts.folder import GRIDS_JSON, GRIDS_NPZ, MANIFEST
from audit.checks.rule import Subject, rule
from audit.checks.survey import training_traces as traces
from audit.checks.survey import under_test
from audit.checks.survey.boosters import pass_one_model, shipped_model
from audit.checks.survey.context import TRAIN_AGAIN, SurveyContext, each_trained_model, the_training
from audit.checks.survey.grid_files import read_grids
from audit.checks.survey.grids import Match
from audit.checks.survey.metrics import is_plausible_interval, metrics, of_the_average
from audit.checks.survey.stages import PASS_ONE, RELEASE, matrix, stage
from audit.report.findings import Finding
from audit.report.observations import NotRun, Observations, Passed
from audit.report.results import Score
from audit.wording import Lines, count, some

SCORE_TOLERANCE = 1e-9
ORIGIN = "the release's origin in its training data"
STAGES = (PASS_ONE, RELEASE)


def each_grid_file(context: SurveyContext) -> list[Subject]:
    context.training_record()
    return [Subject(context, name, file=name) for name in (GRIDS_NPZ, GRIDS_JSON)]


@rule(
    "provenance.sessions",
    "the sessions are the ones named",
    topic=ORIGIN,
    each=the_training,
    needs=SurveyContext.training_record,
)
def sessions(context: SurveyContext) -> Observations:
    """The sessions are the ones that the manifest names.

    The digest is of their parsed content, so indentation and line ends do not matter. The manifest's counts,
    and its word on whether the data is simulated, must be true as well.
    """
    record, table = context.training_record(), context.sessions()
    usable = context.usable_rows()
    trained_on = table.take(usable)
    facts = {"rows": len(table), "usable": len(usable), "simulated": trained_on.simulated}
    if "mixed" in record:
        facts["mixed"] = trained_on.mixed
    claims = record["sessions"] | {key: record.get(key) for key in ("simulated", "mixed")}
    if wrong := [f"{key} is {fact}, not {claims[key]}" for key, fact in facts.items() if claims[key] != fact]:
        yield Finding(
            f"It misdescribes its sessions: {'; '.join(wrong)}.",
            MANIFEST,
            cause="misdescribed sessions",
            fix=TRAIN_AGAIN,
        )
    else:
        yield Passed(f"The digest matches: {count(len(table), 'row')}, {len(usable):,} usable.")


@rule(
    "provenance.folds",
    "the folds are the ones named",
    topic=ORIGIN,
    each=the_training,
    needs=SurveyContext.training_record,
)
def folds(context: SurveyContext) -> Observations:
    """The folds file is the one that the manifest names, and it accounts for every usable row.

    Each model has two stages. Pass one divides the usable rows into a training side and a hold-out, the
    release stage fits on all of them, and in both the inner folds score each training row once.
    """
    stages = [stage(context, head, name) for head in context.training_record()["heads"] for name in STAGES]
    yield Passed(f"{count(len(stages), 'stage')} account for every usable row.")


@rule("provenance.grids", "shipped grids recomputed", topic=ORIGIN, each=each_grid_file)
def grids(context: SurveyContext, name: str) -> Observations:
    """The shipped grids are the grids of all usable rows.

    A new session gets its totals from these. Grids left over from another run, or from one fold, would give
    the boosters totals unlike those that they were trained on.
    """
    usable, maker = context.usable_rows(), context.grid_maker()
    shipped = read_grids(context.folder().file(name)).values
    if wrong := [grid for grid, values in shipped.items() if maker.match({grid: values}, usable) < Match.YES]:
        yield Finding(
            f"Not the grid of the {len(usable):,} usable rows: {some(wrong)}.",
            name,
            cause="other grids",
            fix=TRAIN_AGAIN,
        )
    else:
        yield Passed(f"{name}: recomputed from {count(len(usable), 'row')}.")


@rule(
    "provenance.boosters",
    "boosters fit their training data",
    topic=ORIGIN,
    each=each_trained_model,
    is_main=True,
)
def boosters(context: SurveyContext, head: str) -> Observations:
    """Each booster was trained on the matrix that the sessions and folds give.

    A booster records each column's extremes, its thresholds on the totals lie midway between neighbouring
    training values, and its first tree follows the labels. The gate rebuilds each matrix and compares, so a
    folds file cannot claim cross-fitting that did not happen.

    This is evidence and not proof. It is strong when a whole matrix is wrong, but a change to a few rows that
    moves no extreme and no threshold leaves no trace. Labels are judged only if the first tree has 15 leaves.
    """
    for name in STAGES:
        yield from _check_booster(context, head, name)


def _check_booster(context: SurveyContext, head: str, name: str) -> Observations:
    rows, features = matrix(context, head, stage(context, head, name).inner)
    model = (pass_one_model if name == PASS_ONE else shipped_model)(context, head)
    booster, file = model.booster(), model.source.name
    if len(rows) > traces.BINNED_ROWS:
        raise NotRun(f"Above {traces.BINNED_ROWS:,} rows, a booster records only a sample of its matrix.")
    totals = range(len(under_test.FEATURE_NAMES), features.shape[1])
    wrong = {*traces.columns_with_other_extremes(booster, features)}
    wrong.update(traces.columns_with_other_thresholds(booster, features, totals))
    if wrong - {*totals}:
        columns = some(map(booster.forest.column_name, sorted(wrong)))
        message = f"It was not trained on the matrix that the sessions give: it does not fit {columns}."
    elif wrong:
        message = Lines(
            "It was trained on other totals than the folds file's grids give: its extremes or thresholds "
            "on them do not fit.",
            "The folds file does not describe this training.",
        )
    elif traces.fits_other_labels(booster, features, context.grid_maker().targets[head][rows]):
        message = f"Its first tree does not follow the sessions' {head}."
    else:
        labels = (
            "and its labels"
            if traces.shows_labels(booster)
            else "(its first tree is too small to show the labels)"
        )
        yield Passed(
            f"{head}/{name}: consistent with its {len(rows):,} x {features.shape[1]} matrix {labels}."
        )
        return
    yield Finding(message, file, cause="other training data", fix=TRAIN_AGAIN)


@rule(
    "provenance.scores",
    "scores recomputed",
    topic=ORIGIN,
    each=each_trained_model,
    prepare=lambda context, head: pass_one_model(context, head).load(),
)
def scores(context: SurveyContext, head: str) -> Observations:
    """The reported scores are those of the pass-one boosters on the hold-out.

    LightGBM scores the hold-out again, and the gate computes each metric itself. Values must agree within
    1e-9. Each interval must be plausible beside the gate's own bootstrap.
    """
    rows, features = matrix(context, head, [stage(context, head, PASS_ONE).outer])
    raw = pass_one_model(context, head).scores(features, raw=True)[:, 0]
    truth, wrong = context.grid_maker().targets[head][rows], []
    for metric, (value, resampled) in metrics(head, truth, raw).items():
        claim = context.training_record()["heads"][head]["scores"][metric]
        if np.isfinite(average := of_the_average(head, truth)[metric]):
            yield Score(head, metric, **claim, holdout_rows=len(rows), verified=True, average=average)
        if not np.isfinite(value):
            yield NotRun(f"{head}'s hold-out has only one label, so its {metric} cannot be recomputed.")
        elif abs(value - claim["value"]) > SCORE_TOLERANCE * max(1, abs(value)):
            wrong.append(f"{metric} is {value:.10g}, not {claim['value']:.10g}")
        elif not is_plausible_interval(claim["low"], claim["high"], resampled):
            wrong.append(f"{metric}'s interval is not a 95% bootstrap interval")
    if wrong:
        yield Finding(
            f"On {head}'s hold-out, {'; '.join(wrong)}.", MANIFEST, cause="other scores", fix=TRAIN_AGAIN
        )
    else:
        yield Passed(f"{head}: recomputed on {count(len(rows), 'hold-out row')}.")
