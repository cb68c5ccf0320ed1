import numpy as np

from audit.evidence import Evidence
from audit.evidence.head import BoosterFile
from audit.evidence.loaded import Damaged, Missing
from audit.release.folder import GRIDS_JSON, GRIDS_NPZ, MANIFEST
from audit.report.results import Finding
from audit.report.rule import Established, Observations, each
from audit.report.words import count, some
from audit.survey import training_traces as traces
from audit.survey import under_test as subject
from audit.survey.batch import TOTALS
from audit.survey.grids import GridMaker, Match
from audit.survey.metrics import is_plausible_interval, metrics
from audit.survey.rules.fold_grids import grid_maker
from audit.survey.stages import PASS_ONE, RELEASE, TRAIN_AGAIN, matrix, stage
from audit.survey.training import SIMULATED

SCORE_TOLERANCE = 1e-9


def sessions(evidence: Evidence) -> Observations:
    """The sessions are the ones that the manifest names.

    The digest is of their parsed content, so indentation and line ends do not matter. The manifest's counts,
    and its word on whether the data is simulated, must be true as well.
    """
    record, table, usable = (
        evidence.training.record,
        evidence.training.sessions,
        evidence.training.usable_rows,
    )
    simulated = any(table.ids[row].startswith(SIMULATED) for row in usable)
    facts = {"rows": len(table), "usable": len(usable), "simulated": simulated}
    claims = record["sessions"] | {"simulated": record["simulated"]}
    if wrong := [f"{key} is {fact}, not {claims[key]}" for key, fact in facts.items() if claims[key] != fact]:
        yield Finding(f"It misdescribes its sessions: {'; '.join(wrong)}.", MANIFEST, fix=TRAIN_AGAIN)
    else:
        yield Established(f"The digest matches: {count(len(table), 'row')}, {len(usable):,} usable.")


def folds(evidence: Evidence) -> Observations:
    """The folds file is the one that the manifest names, and it accounts for every usable row.

    Each head has two stages. Pass one divides the usable rows into a training side and a hold-out, the
    release stage fits on all of them, and in both the inner folds score each training row once.
    """
    record, source = evidence.training.record, evidence.training.folds_source
    if source.sha256 != record["folds"]["sha256"]:
        yield Finding(
            "It is not the folds file that the manifest names: its hash differs.",
            source.name,
            fix=TRAIN_AGAIN,
        )
    stages = [evidence.derived(stage, head, name) for head in record["heads"] for name in (PASS_ONE, RELEASE)]
    yield Established(f"{count(len(stages), 'stage')} account for every usable row.")


def grids(evidence: Evidence) -> Observations:
    """The shipped grids are the grids of all usable rows.

    A new session gets its totals from these. Grids left over from another run, or from one fold, would give
    the boosters totals unlike those that they were trained on.
    """
    evidence.training.record  # noqa: B018 (raises where no training is claimed)
    usable = evidence.training.usable_rows
    maker: GridMaker = evidence.derived(grid_maker)

    def check(name: str) -> Observations:
        shipped = evidence.grids(evidence.folder.file(name)).values
        if wrong := [
            grid for grid, values in shipped.items() if maker.match({grid: values}, usable) < Match.YES
        ]:
            yield Finding(
                f"Not the grid of the {len(usable):,} usable rows: {some(wrong)}.", name, fix=TRAIN_AGAIN
            )
        else:
            yield Established(f"{name}: recomputed from {count(len(usable), 'row')}.")

    yield from each((GRIDS_NPZ, GRIDS_JSON), check)


def boosters(evidence: Evidence) -> Observations:
    """Each booster was trained on the matrix and labels that the sessions and folds give.

    A booster records each column's extremes, its thresholds on the totals lie midway between neighbouring
    training values, and its first tree follows the labels. The gate rebuilds each matrix and compares, so a
    folds file cannot claim cross-fitting that did not happen.

    This is evidence and not proof. It is strong when a whole matrix is wrong, but a change to a few rows that
    moves no extreme and no threshold leaves no trace. Labels are judged only if the first tree has 15 leaves.
    """
    names = [(head, name) for head in evidence.training.record["heads"] for name in (PASS_ONE, RELEASE)]

    def check(which: tuple[str, str]) -> Observations:
        head, name = which
        rows, features = matrix(evidence, head, evidence.derived(stage, head, name).inner)
        file = with_our_columns(
            evidence.pass_one_boosters[head] if name == PASS_ONE else evidence.head(head).booster, head
        )
        if len(rows) > traces.BINNED_ROWS:
            raise Missing(
                f"Above {traces.BINNED_ROWS:,} rows, a booster records only a sample of its matrix."
            )
        totals = range(len(subject.FEATURE_NAMES), features.shape[1])
        wrong = {*traces.columns_with_other_extremes(file.model, features)}
        wrong.update(traces.columns_with_other_thresholds(file.model, features, totals))
        if wrong:
            columns = some(map(file.model.forest.column_name, sorted(wrong)))
            message = (
                "It was trained on other totals than the folds file's grids give: its extremes or thresholds "
                "on them do not fit.\nThe folds file does not describe this training."
                if wrong <= set(totals)
                else f"It was not trained on the matrix that the sessions give: it does not fit {columns}."
            )
            yield Finding(message, file.source.name, fix=TRAIN_AGAIN)
        elif traces.fits_other_labels(file.model, features, evidence.derived(grid_maker).targets[head][rows]):
            yield Finding(
                f"Its first tree does not follow the sessions' {head}.", file.source.name, fix=TRAIN_AGAIN
            )
        else:
            yield Established(
                f"{head}/{name}: consistent with its {len(rows):,} x {features.shape[1]} matrix."
            )

    return each(names, check)


def scores(evidence: Evidence) -> Observations:
    """The reported scores are those of the pass-one boosters on the hold-out.

    LightGBM scores the hold-out again, and the gate computes each metric itself. Values must agree within
    1e-9. Each interval must be plausible beside the gate's own bootstrap.
    """
    record = evidence.training.record

    def check(head: str) -> Observations:
        rows, features = matrix(evidence, head, [evidence.derived(stage, head, PASS_ONE).outer])
        raw = with_our_columns(evidence.pass_one_boosters[head], head).oracle.raw_scores(features)[:, 0]
        wrong = []
        for metric, (value, resampled) in metrics(
            head, evidence.derived(grid_maker).targets[head][rows], raw
        ).items():
            claim = record["heads"][head]["scores"][metric]
            # A hold-out of one class or one age has no AUC or R2.
            if np.isfinite(value) and abs(value - claim["value"]) > SCORE_TOLERANCE * max(1, abs(value)):
                wrong.append(f"{metric} is {value:.10g}, not {claim['value']:.10g}")
            elif not is_plausible_interval(claim["low"], claim["high"], resampled):
                wrong.append(f"{metric}'s interval is not a 95% bootstrap interval")
        if wrong:
            yield Finding(f"On {head}'s hold-out, {'; '.join(wrong)}.", MANIFEST, fix=TRAIN_AGAIN)
        else:
            yield Established(f"{head}: recomputed on {count(len(rows), 'hold-out row')}.")

    return each(record["heads"], check)


def with_our_columns(file: BoosterFile, head: str) -> BoosterFile:
    if file.model.forest.feature_names != (*subject.FEATURE_NAMES, *TOTALS[head]):
        raise Damaged(
            Finding(f"Its columns are not those of the {head} head.", file.source.name, fix=TRAIN_AGAIN)
        )
    return file
