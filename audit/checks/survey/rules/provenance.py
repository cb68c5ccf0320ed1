import numpy as np

from audit.artifacts.folder import GRIDS_JSON, GRIDS_NPZ, MANIFEST
from audit.checks.export.context import Evidence
from audit.checks.survey import training, under_test
from audit.checks.survey import training_traces as traces
from audit.checks.survey.grid_files import read_grids
from audit.checks.survey.grids import Match
from audit.checks.survey.metrics import is_plausible_interval, metrics, of_the_average
from audit.checks.survey.stages import PASS_ONE, RELEASE, matrix, stage
from audit.checks.survey.training import TRAIN_AGAIN
from audit.report.results import Finding, Score
from audit.report.rule import Established, NotRun, Observations
from audit.wording import Lines, count, some

SCORE_TOLERANCE = 1e-9


def sessions(evidence: Evidence) -> Observations:
    """The sessions are the ones that the manifest names.

    The digest is of their parsed content, so indentation and line ends do not matter. The manifest's counts,
    and its word on whether the data is simulated, must be true as well.
    """
    record, table = evidence.folder().training_record(), training.sessions(evidence)
    usable = training.usable_rows(evidence)
    trained_on = table.take(usable)
    facts = {"rows": len(table), "usable": len(usable), "simulated": trained_on.simulated}
    if "mixed" in record:
        facts["mixed"] = trained_on.mixed
    claims = record["sessions"] | {key: record.get(key) for key in ("simulated", "mixed")}
    if wrong := [f"{key} is {fact}, not {claims[key]}" for key, fact in facts.items() if claims[key] != fact]:
        yield Finding(f"It misdescribes its sessions: {'; '.join(wrong)}.", MANIFEST, fix=TRAIN_AGAIN)
    else:
        yield Established(f"The digest matches: {count(len(table), 'row')}, {len(usable):,} usable.")


def folds(evidence: Evidence) -> Observations:
    """The folds file is the one that the manifest names, and it accounts for every usable row.

    Each model has two stages. Pass one divides the usable rows into a training side and a hold-out, the
    release stage fits on all of them, and in both the inner folds score each training row once.
    """
    stages = [stage(*which) for which in each_stage(evidence)]
    yield Established(f"{count(len(stages), 'stage')} account for every usable row.")


def grids(evidence: Evidence, name: str) -> Observations:
    """The shipped grids are the grids of all usable rows.

    A new session gets its totals from these. Grids left over from another run, or from one fold, would give
    the boosters totals unlike those that they were trained on.
    """
    usable, maker = training.usable_rows(evidence), training.grid_maker(evidence)
    shipped = read_grids(evidence.folder().file(name)).values
    if wrong := [grid for grid, values in shipped.items() if maker.match({grid: values}, usable) < Match.YES]:
        yield Finding(
            f"Not the grid of the {len(usable):,} usable rows: {some(wrong)}.", name, fix=TRAIN_AGAIN
        )
    else:
        yield Established(f"{name}: recomputed from {count(len(usable), 'row')}.")


def boosters(evidence: Evidence, head: str, name: str) -> Observations:
    """Each booster was trained on the matrix that the sessions and folds give.

    A booster records each column's extremes, its thresholds on the totals lie midway between neighbouring
    training values, and its first tree follows the labels. The gate rebuilds each matrix and compares, so a
    folds file cannot claim cross-fitting that did not happen.

    This is evidence and not proof. It is strong when a whole matrix is wrong, but a change to a few rows that
    moves no extreme and no threshold leaves no trace. Labels are judged only if the first tree has 15 leaves.
    """
    rows, features = matrix(evidence, head, stage(evidence, head, name).inner)
    model = (training.pass_one_model if name == PASS_ONE else training.shipped_model)(evidence, head)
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
    elif traces.fits_other_labels(booster, features, training.grid_maker(evidence).targets[head][rows]):
        message = f"Its first tree does not follow the sessions' {head}."
    else:
        labels = (
            "and its labels"
            if traces.shows_labels(booster)
            else "(its first tree is too small to show the labels)"
        )
        yield Established(
            f"{head}/{name}: consistent with its {len(rows):,} x {features.shape[1]} matrix {labels}."
        )
        return
    yield Finding(message, file, fix=TRAIN_AGAIN)


def scores(evidence: Evidence, head: str) -> Observations:
    """The reported scores are those of the pass-one boosters on the hold-out.

    LightGBM scores the hold-out again, and the gate computes each metric itself. Values must agree within
    1e-9. Each interval must be plausible beside the gate's own bootstrap.
    """
    rows, features = matrix(evidence, head, [stage(evidence, head, PASS_ONE).outer])
    raw = training.pass_one_model(evidence, head).raw_scores(features)[:, 0]
    truth, wrong = training.grid_maker(evidence).targets[head][rows], []
    for metric, (value, resampled) in metrics(head, truth, raw).items():
        claim = evidence.folder().training_record()["heads"][head]["scores"][metric]
        if np.isfinite(average := of_the_average(head, truth)[metric]):
            yield Score(head, metric, **claim, holdout_rows=len(rows), verified=True, average=average)
        if not np.isfinite(value):
            yield NotRun(f"{head}'s hold-out has only one label, so its {metric} cannot be recomputed.")
        elif abs(value - claim["value"]) > SCORE_TOLERANCE * max(1, abs(value)):
            wrong.append(f"{metric} is {value:.10g}, not {claim['value']:.10g}")
        elif not is_plausible_interval(claim["low"], claim["high"], resampled):
            wrong.append(f"{metric}'s interval is not a 95% bootstrap interval")
    if wrong:
        yield Finding(f"On {head}'s hold-out, {'; '.join(wrong)}.", MANIFEST, fix=TRAIN_AGAIN)
    else:
        yield Established(f"{head}: recomputed on {count(len(rows), 'hold-out row')}.")


def each_grid_file(evidence: Evidence) -> list[tuple[Evidence, str]]:
    return [(evidence, GRIDS_NPZ), (evidence, GRIDS_JSON)]


def each_head(evidence: Evidence) -> list[tuple[Evidence, str]]:
    return [(evidence, head) for head in evidence.folder().training_record()["heads"]]


def each_stage(evidence: Evidence) -> list[tuple[Evidence, str, str]]:
    return [(evidence, head, name) for _, head in each_head(evidence) for name in (PASS_ONE, RELEASE)]
