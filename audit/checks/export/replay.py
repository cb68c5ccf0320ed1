"""Whether the code that ships, when it is run, gives the model's scores."""

from dataclasses import astuple

import numpy as np

from audit.arrays import Floats
from audit.artifacts.artifact import TreeArtifact
from audit.artifacts.black_box import CANNOT_PREDICT
from audit.artifacts.comparison import Comparison
from audit.artifacts.function import Function
from audit.artifacts.onnx.comparison import OnnxComparison
from audit.artifacts.onnx.opaque import OpaqueOnnx
from audit.artifacts.scores_file import ScoresFile
from audit.artifacts.user_data import ROWS
from audit.artifacts.walked_trees import WalkedTrees
from audit.checks.export.onnx_outputs import other_outputs, try_labels, try_other_outputs
from audit.checks.export.subjects import each_scorer, require_code, require_comparable, require_trees
from audit.checks.export.user_names import require_known_names, unknown_names
from audit.checks.export.walker_functions import load_overlapping, try_other_functions
from audit.checks.rule import rule
from audit.diagnosis.cause import Cause
from audit.diagnosis.mismatch import diagnose_mismatch, other_scores
from audit.diagnosis.pictures import differences
from audit.diagnosis.user_rows import diagnose_rows, misplaced_categories
from audit.models.predictor import Predictions
from audit.probes.random_rows import random_rows
from audit.report.findings import Finding, json_number
from audit.report.ledger import Caveat
from audit.report.observations import NotApplicable, NotRun, Observations, Passed
from audit.report.results import Replayed
from audit.trees import evaluate
from audit.wording import Lines, count, rounded, some

CODE = "the code that runs the model"
SINGLE_CALLS = 60
PREDICT_STEPS = 2_000_000


def takes_any_row(comparison: Comparison) -> None:
    require_trees(comparison)
    if not comparison.takes_any_row:
        raise NotApplicable("A file of scores has only the rows that you gave.")


@rule(
    "replay.whole",
    "right on random rows",
    topic=CODE,
    each=each_scorer,
    needs=takes_any_row,
    runs_code=True,
    prepare=lambda one: one.artifact.start(),
)
def whole(comparison: Comparison) -> Observations:
    """The code, run as its user runs it, gives the model's scores on rows drawn at random.

    JavaScript runs in Deno, as a classic script or a module. Each model comes from the walker's load, if it
    has one. All models share one context and take turns, one row buffer is refilled, and earlier answers are
    looked at again. The rows mix thresholds with zeros, missing values and extremes. A Python function gets
    them all at once, and then some one at a time.

    Where the script and the module are byte for byte colorpoly's own, they are the same code. Each is loaded
    and run, but in every replay rule they share the rows between them.

    Code that throws, hangs, eats memory, changes its row or returns anything but numbers fails. Code that
    needs what the gate lacks, such as a DOM, makes the run incomplete.
    """
    require_comparable(comparison)
    artifact = comparison.artifact
    rows = random_rows(comparison.model.forest(), artifact.contract())
    rows = rows[artifact.share_of(len(rows))]
    reference_scores, predictions = comparison.reference_scores(rows), artifact.predict(rows)
    delta = evaluate.max_delta(reference_scores, predictions.scores)
    yield Replayed(artifact.name, "whole", len(rows), json_number(delta))
    yield (
        diagnose_mismatch(comparison, rows, reference_scores, predictions)
        or _one_at_a_time(comparison, rows, reference_scores)
        or Passed(
            f"{artifact.name}: max|delta| = {rounded(delta)} on {count(len(rows), 'row')}, "
            f"{artifact.how_it_runs()}."
        )
    )


def _one_at_a_time(comparison: Comparison, rows: Floats, reference_scores: Floats) -> Finding | None:
    if not isinstance(function := comparison.artifact, Function):
        return None
    some_rows = slice(None, None, 1 + len(rows) // SINGLE_CALLS)
    rows, reference_scores = rows[some_rows], reference_scores[some_rows]
    return diagnose_mismatch(comparison, rows, reference_scores, function.predict_singly(rows))


def score_probes(comparison: Comparison) -> None:
    """Starts the model on the probes, so that it works while the artifact scores them."""
    comparison.probe_rows()
    require_comparable(comparison)
    comparison.probe_scores()
    comparison.coverage()


def _replay_probes(comparison: Comparison) -> tuple[Floats, Floats, Predictions]:
    require_comparable(comparison)
    predictions = comparison.probe_predictions()
    return comparison.probe_rows(), comparison.probe_scores(), predictions


@rule(
    "replay.leaves",
    "right at every leaf and split",
    topic=CODE,
    each=each_scorer,
    needs=require_trees,
    is_main=True,
    runs_code=True,
    prepare=score_probes,
)
def leaves(comparison: Comparison) -> Observations:
    """The code gives the model's scores at every reachable leaf, and on both sides of every split.

    The gate makes rows from the booster. Between them they come to every split with its threshold, the next
    input above it, zero and NaN, or with categories: its own, and for unreadable code every known one. For a
    file of scores, the rows that you gave must do the same, as those of `audit probes` do.

    Unless you state a --tolerance, LightGBM's raw score must be exact, and its prediction within a few units
    of its last bit. The other libraries' sums may differ as another order or precision makes them. A float32
    ONNX file must give exactly what the booster's trees add up to in float32.

    Each row goes through the whole model, so an error of a few bits in one leaf can vanish in the sum. Where
    the trees can be read, parity.equivalence sees even that.
    """
    artifact, (rows, reference_scores, predictions) = comparison.artifact, _replay_probes(comparison)
    coverage, delta = comparison.coverage(), evaluate.max_delta(reference_scores, predictions.scores)
    yield from artifact.caveats()
    yield from comparison.model.caveats()
    if delta and not isinstance(artifact, TreeArtifact) and comparison.allowance().float32:
        yield Caveat("up to", "float32 sums")
    if (domain := artifact.contract().domain) and domain.margins and not comparison.takes_any_row:
        yield Caveat("up to", "float32 rounding")
    if domain and domain.is_of_rows:
        n_leaves = int((~comparison.model.forest().is_split).sum())
        reach = f"{coverage.leaves_reachable:,} of the model's {n_leaves:,} leaves"
        yield Caveat("within the ranges and categories of your rows, which cover", reach)
    yield Replayed(artifact.name, "leaves", len(rows), json_number(delta), *astuple(coverage))
    if finding := diagnose_mismatch(comparison, rows, reference_scores, predictions):
        yield finding
    elif not coverage.is_whole:
        raise NotRun(
            f"{artifact.name}: the rows reach {coverage.leaves_reached:,} of {coverage.leaves_reachable:,} "
            f"leaves, and fully try {coverage.splits_reached:,} of {coverage.splits_reachable:,} splits."
            + (f" {artifact.more_rows()}" if isinstance(artifact, ScoresFile) else "")
        )
    else:
        yield Passed(
            f"{artifact.name}: max|delta| = {rounded(delta)} on {count(len(rows), 'row')}, reaching 100% of "
            f"{coverage.leaves_reached:,} reachable leaves and {count(coverage.splits_reached, 'split')}.",
            extent=None if isinstance(artifact, TreeArtifact) else "tested at every leaf and split",
        )


def has_rows(comparison: Comparison) -> None:
    if not comparison.data.rows:
        raise NotApplicable("No rows were given.", needs=comparison.data.usage(ROWS))
    require_code(comparison)


def score_rows(comparison: Comparison) -> None:
    """Reads the user's rows, and starts the model on them."""
    for flag in comparison.data.rows:
        if comparison.is_users(flag).any():
            comparison.user_scores(flag)


@rule(
    "replay.rows",
    "right on your rows",
    topic="predictions on your own rows",
    each=each_scorer,
    needs=has_rows,
    runs_code=True,
    prepare=score_rows,
)
def rows(comparison: Comparison) -> Observations:
    """The code gives the model's scores on your own rows.

    Pass --rows FILE: CSV or Parquet with the model's column names, or a .npy array. Any --served-rows are
    replayed too. The model's own predict gets the rows with their types, and colorpoly's walker gets a
    table's rows by name, as a page sends them. So this also checks the names of categories from end to end.

    NaN gets no allowance here: in your rows, it fails code that treats it differently. A float32 ONNX file
    may round the sum, but may not take another branch. The rows on which it is furthest from the model must
    be exactly what its trees add up to in float32. The report names your rows by position only.

    The model reads a category that it does not know as missing, and the verdict says how many rows hold one.
    If it knows none in a column, or would know one but for spaces or letter case, the run is incomplete.
    """
    require_comparable(comparison)
    for flag in comparison.data.rows:
        yield from _replay_rows(comparison, flag)
    require_known_names(comparison)
    yield from unknown_names(comparison)


def _replay_rows(comparison: Comparison, flag: str) -> Observations:
    artifact, given, predictions = (
        comparison.artifact,
        comparison.user_rows(flag),
        comparison.user_predictions(flag),
    )
    batch = flag.removeprefix("--")
    noun = batch.removesuffix("s").replace("-", " ")
    if error := predictions.error:
        names = [comparison.model.columns().names[at] for at in given.labels if given.unseen(at)[error.row]]
        unknown = (
            f"The model does not know the name under {some(names)}, {given.place(error.row)}."
            if names
            else ""
        )
        cause = misplaced_categories(comparison, given) or Cause(CANNOT_PREDICT, unknown)
        text = "throws" if error.threw else error.text
        what = f"On your {noun} {error.row} for {artifact.name}, {artifact.noun} {text}."
        fix = cause.fix or artifact.fix()
        yield Finding(
            Lines(what, cause.sentence), artifact.code.name, rows=[error.row], cause=cause.name, fix=fix
        )
        return
    if not (is_users := comparison.is_users(flag)).any():
        raise NotApplicable("The rows are all the gate's own.", needs="some rows of your own among --rows")
    wrong = np.flatnonzero(is_users & comparison.wrong_user_rows(flag))
    delta = evaluate.max_delta(comparison.user_scores(flag)[is_users], predictions.scores[is_users])
    yours = f"your {count(int(is_users.sum()), noun)}"
    yield Replayed(artifact.name, batch, int(is_users.sum()), json_number(delta))
    if not len(wrong):
        yield Passed(f"{artifact.name}: max|delta| = {rounded(delta)} on {yours}.")
        return
    cause = diagnose_rows(comparison, given, wrong, predictions.scores)
    how = f"in {artifact.noun}, by up to {rounded(delta)}"
    what = f"{len(wrong):,} of {yours} score differently {how}: {some(wrong)}."
    fix = cause.fix or artifact.fix()
    yield Finding(
        Lines(what, cause.sentence),
        artifact.source.name,
        rows=wrong.tolist(),
        cause=cause.name,
        fix=fix,
        column=cause.column,
        gist=other_scores(comparison, cause),
        effect=f"{len(wrong):,} of {yours} score differently, by up to {rounded(delta)}.",
        pictures=differences(comparison.user_scores(flag)[is_users], predictions.scores[is_users], yours),
    )


def has_other_outputs(comparison: Comparison) -> None:
    require_code(comparison)
    has_more = isinstance(comparison, OnnxComparison) and bool(other_outputs(comparison.artifact))
    if isinstance(comparison.artifact, OpaqueOnnx):
        has_more = len(comparison.artifact.output_names()) > 1
    if not (has_more or isinstance(comparison.artifact, WalkedTrees)):
        raise NotApplicable("It has only one output.")


@rule(
    "replay.interface",
    "other functions and outputs agree",
    topic=CODE,
    each=each_scorer,
    needs=has_other_outputs,
    runs_code=True,
    prepare=load_overlapping,
)
def interface(comparison: Comparison) -> Observations:
    """A walker's other functions, and an ONNX file's other outputs and labels, agree with the model.

    predict runs on the loaded model with the rows of replay.leaves, or for a large model at least 100 of
    them. It must give the model's prediction, and sigmoid must be the standard one. A wrong number or an
    error fails. A predict that gives exactly the model's class instead warns, and one that answers with a
    list or an object makes the run incomplete.

    In a folder of several models, one page loads them all at once. Wrong scores there fail, and a load
    that refuses to overlap with another warns.

    colorpoly's own walker must also take every form of row that the manual lists, throw on each kind of bad
    row, and give the right label from classify. Its script must work through require and import, and its
    module must export each function by name and set no global.
    """
    require_comparable(comparison)
    if isinstance(comparison, OnnxComparison):
        yield from try_other_outputs(comparison)
        return
    if isinstance(comparison.artifact, OpaqueOnnx):
        if not comparison.data.rows:
            raise NotRun("Its labels can be compared only on rows. Pass --rows FILE.", needs="--rows")
        yield from try_labels(comparison)
        return
    artifact, (rows, raw, predictions) = comparison.artifact, _replay_probes(comparison)
    assert isinstance(artifact, WalkedTrees)
    if (
        evaluate.differing(raw, predictions.scores).any()
        or artifact.signature().link != comparison.model.signature().link
    ):
        raise NotRun(
            f"The walker's other functions were not tried, since the scores of {artifact.name} are wrong. "
            "Fix that first."
        )
    spread = slice(None, None, max(1, len(rows) // artifact.forest().affordable_rows(PREDICT_STEPS, 100)))
    share = artifact.share_of(len(rows[spread]))
    outcomes = dict(try_other_functions(artifact, rows[spread][share], raw[spread][share]))
    if not outcomes:
        raise NotApplicable("The walker has no other function to try.")
    for what, finding in outcomes.items():
        yield finding or Passed(f"{artifact.name}: {what}.")
