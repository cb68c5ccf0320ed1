from dataclasses import astuple

import numpy as np

from audit.arrays import Floats
from audit.artifacts.artifact import Answers, Artifact
from audit.artifacts.scores_file import ScoresFile
from audit.artifacts.walked_trees import WalkedTrees
from audit.checks.export.context import Evidence
from audit.checks.export.walker_functions import load_overlapping, try_other_functions
from audit.diagnosis.mismatch import blame
from audit.diagnosis.trees import Cause
from audit.diagnosis.user_rows import misplaced_categories, unknown_names, why_rows_differ
from audit.once import once
from audit.probes.random_rows import random_rows
from audit.report.results import Finding, Number, Replayed, json_number
from audit.report.rule import Caveat, Established, NotApplicable, NotRun, Observations, Rule
from audit.trees import evaluate
from audit.wording import Lines, count, some

PREDICT_STEPS = 2_000_000


def whole(artifact: Artifact) -> Observations:
    """The code, run as its user runs it, gives LightGBM's scores on rows drawn at random.

    JavaScript runs in Deno, as a classic script or a module. Each model comes from the walker's load, if it
    has one. All models share one context and take turns, one row buffer is refilled, and earlier answers are
    looked at again. The rows mix thresholds with zeros, missing values and extremes.

    Code that throws, hangs, eats memory, changes its row or returns anything but numbers fails. Code that
    needs what the gate lacks, such as a DOM, makes the run incomplete.
    """
    if not artifact.takes_any_row:
        raise NotApplicable("A file of scores has only the rows that you gave.")
    rows = random_rows(artifact.model.forest(), artifact.contract())
    lightgbms, answers = artifact.model.scores(rows, artifact.contract().gives_raw), artifact.scores(rows)
    yield Replayed(artifact.name, "whole", len(rows), _delta(lightgbms, answers.scores))
    agrees = f"{_agreement(artifact, lightgbms, answers.scores)} on {count(len(rows), 'row')}"
    yield blame(artifact, rows, lightgbms, answers) or Established(f"{agrees}, {artifact.how_it_runs()}.")


def leaves(artifact: Artifact) -> Observations:
    """The code gives LightGBM's scores at every reachable leaf, and on both sides of every split.

    The gate makes rows from the booster. Between them they come to every split with its threshold, the next
    input above it, zero and NaN, or with each of its categories. LightGBM itself says which leaves they
    reached. For a file of scores, the rows that you gave must do the same, as those of `audit probes` do.

    A raw score must be exact, and a prediction within a few units of its last bit, unless you state a
    --tolerance. A float32 ONNX file must give exactly what the booster's trees add up to in float32.

    Each row goes through the whole model, so an error of a few bits in one leaf can vanish in the sum. Where
    the trees can be read, parity.equivalence sees even that.
    """
    rows, lightgbms, answers = _replay_probes(artifact)
    coverage = artifact.coverage()
    yield from artifact.limits()
    if artifact.model.rounds_unlike_javascript():
        yield Caveat(
            "except in", "the last bits of linear leaves, which LightGBM rounds otherwise on this machine"
        )
    yield Replayed(artifact.name, "leaves", len(rows), _delta(lightgbms, answers.scores), *astuple(coverage))
    if finding := blame(artifact, rows, lightgbms, answers):
        yield finding
    elif not coverage.is_whole:
        raise NotRun(
            f"{artifact.name}: the rows reach {coverage.leaves_reached:,} of "
            f"{coverage.leaves_reachable:,} leaves, "
            f"and fully try {coverage.splits_reached:,} of {coverage.splits_reachable:,} splits."
            + (f" {artifact.more_rows()}" if isinstance(artifact, ScoresFile) else "")
        )
    else:
        yield Established(
            f"{_agreement(artifact, lightgbms, answers.scores)} on {count(len(rows), 'row')}, "
            "reaching 100% of "
            f"{coverage.leaves_reached:,} reachable leaves and {count(coverage.splits_reached, 'split')}."
        )


def rows(artifact: Artifact) -> Observations:
    """The code gives LightGBM's scores on your own rows.

    Pass --rows FILE: CSV or Parquet with the model's column names, or a .npy array. Any --served-rows are
    replayed too. LightGBM's own predict gets the rows with their types, and colorpoly's walker gets a table's
    rows by name, as a page sends them. So this also checks the names of categories from end to end.

    NaN gets no allowance here: in your rows, it fails code that treats it differently. A float32 ONNX file
    may round the sum, but may not take another branch. The report names your rows by position only.
    """
    for flag in artifact.data.rows:
        given, answers, own = artifact.user_rows(flag), artifact.user_scores(flag), artifact.own_rows(flag)
        noun = flag.removeprefix("--").removesuffix("s").replace("-", " ")
        if refusal := answers.refusal:
            text = "throws" if refusal.threw else refusal.text
            cause = misplaced_categories(artifact, given) or Cause(None, "", artifact.mend)
            message = Lines(
                f"On your {noun} {refusal.row} for {artifact.name}, {artifact.noun} {text}.", cause.sentence
            )
            yield Finding(message, artifact.code.name, rows=[refusal.row], fix=cause.fix)
            return
        if not own.any():
            raise NotApplicable("The rows are all the gate's own.")
        lightgbms = artifact.model.scores_as_typed(given, artifact.contract().gives_raw)
        is_wrong = artifact.wrong(artifact.expected(given.numbers, lightgbms), answers.scores)
        wrong = np.flatnonzero(own & (is_wrong | artifact.rounded_astray(given.numbers)))
        delta, yours = _delta(lightgbms[own], answers.scores[own]), f"your {count(int(own.sum()), noun)}"
        yield Replayed(artifact.name, flag.removeprefix("--"), int(own.sum()), delta)
        if not len(wrong):
            yield Established(f"{_agreement(artifact, lightgbms[own], answers.scores[own])} on {yours}.")
            continue
        cause = why_rows_differ(artifact, given, wrong, answers.scores)
        message = Lines(
            f"{len(wrong):,} of {yours} score differently in {artifact.noun}, by up to "
            f"{float(delta or 'inf'):.3g}: {some(wrong)}.",
            cause.sentence,
        )
        shown = wrong.tolist()
        yield Finding(message, artifact.source.name, rows=shown, cause=cause.name, fix=cause.fix)
        return
    yield from unknown_names(artifact)


def interface(artifact: Artifact) -> Observations:
    """A walker's other functions, and an ONNX file's other outputs and labels, agree with LightGBM.

    predict runs on the loaded model with the rows of replay.leaves, or for a large model at least 100 of
    them. It must give LightGBM's prediction, and sigmoid must be the standard one. A wrong number or an error
    fails. A predict that gives exactly LightGBM's class instead warns, and one that answers with a list or an
    object makes the run incomplete.

    In a folder of several models, a second page loads them all at once. Wrong scores there fail, and a load
    that refuses to overlap with another warns.

    colorpoly's own walker must also take every form of row that the manual lists, throw on each kind of bad
    row, and give the right label from classify. Its script must work through require and import, and its
    module must export each function by name and set no global.
    """
    if not isinstance(artifact, WalkedTrees):
        yield from artifact.other_outputs()
        return
    rows, raw, answers = _replay_probes(artifact)
    link = artifact.forest().link
    if evaluate.differing(raw, answers.scores).any() or link != artifact.model.forest().link:
        raise NotRun(
            f"The walker's other functions were not tried, since the scores of {artifact.name} are "
            "wrong. Mend that first."
        )
    spread = slice(None, None, max(1, len(rows) // artifact.forest().affordable_rows(PREDICT_STEPS, 100)))
    outcomes = dict(try_other_functions(artifact, rows[spread], raw[spread]))
    if not outcomes:
        raise NotApplicable("The walker has no other function to try.")
    for what, finding in outcomes.items():
        yield finding or Established(f"{artifact.name}: {what}.")


def _score_probes_in_lightgbm(artifact: Artifact) -> None:
    """Starts LightGBM on the probes, so that it works while the artifact scores them."""
    artifact.lightgbms_probe_scores()
    artifact.coverage()


@once
def _replay_probes(artifact: Artifact) -> tuple[Floats, Floats, Answers]:
    rows = artifact.probe_rows()
    answers = artifact.scores(rows)
    return rows, artifact.lightgbms_probe_scores(), answers


def _delta(lightgbms: Floats, actual: Floats) -> Number:
    return json_number(evaluate.max_delta(lightgbms, actual))


def _agreement(artifact: Artifact, lightgbms: Floats, actual: Floats) -> str:
    return f"{artifact.name}: max|delta| = {evaluate.max_delta(lightgbms, actual):.3g}"


def _with_rows(evidence: Evidence) -> list[Artifact]:
    if not evidence.rows:
        raise NotApplicable("No --rows were given.")
    return [artifact for artifact in evidence.runnable() if artifact.data.rows]


RULES = [
    Rule("replay.whole", "right on random rows", whole, Evidence.runnable, runs_code=True),
    Rule(
        "replay.leaves",
        "right at every leaf and split",
        leaves,
        Evidence.runnable,
        runs_code=True,
        prepare=_score_probes_in_lightgbm,
    ),
    Rule("replay.rows", "right on your rows", rows, _with_rows, runs_code=True),
    Rule(
        "replay.interface",
        "other functions and outputs agree",
        interface,
        Evidence.runnable,
        runs_code=True,
        prepare=load_overlapping,
    ),
]
