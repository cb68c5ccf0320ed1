from dataclasses import astuple

import numpy as np

from audit.arrays import Floats
from audit.artifacts.artifact import Answers, Artifact
from audit.artifacts.blame import blame
from audit.artifacts.javascript.page import MEND_WALKER
from audit.artifacts.other_functions import load_overlapping, try_other_functions
from audit.artifacts.row_causes import misplaced_categories, why_rows_differ
from audit.artifacts.walked_trees import WalkedTrees
from audit.evidence import Evidence
from audit.model import evaluate
from audit.model.random_rows import random_rows
from audit.once import once
from audit.report.message import ROWS_LISTED, Lines, count, some
from audit.report.results import Finding, Number, Replayed, json_number
from audit.report.rule import Caveat, Established, NotApplicable, NotRun, Observations, Rule

PREDICT_STEPS = 2_000_000


def whole(artifact: Artifact) -> Observations:
    """The walker, run as a page runs it, gives LightGBM's exact raw score on rows drawn at random.

    It runs in Deno, as a classic script or an ES module. Each model comes from the walker's load, if it has
    one. All models share one context and take turns, one row buffer is refilled, and earlier answers are
    looked at again. The rows mix thresholds with zeros, missing values and extremes.

    A walker that throws, hangs, eats memory, changes its row or returns anything but a number fails. One that
    needs what the gate lacks, such as a DOM, makes the run incomplete.
    """
    rows = random_rows(artifact.model.forest(), artifact.contract())
    expected, answers = artifact.model.raw_scores(rows), artifact.raw_scores(rows)
    yield Replayed(artifact.name, "whole", len(rows), _delta(expected, answers))
    finding = blame(artifact, rows, expected, answers)
    yield finding or Established(
        f"{artifact.name}: max|delta| = 0 on {count(len(rows), 'row')}, {artifact.how_it_runs()}."
    )


def leaves(artifact: Artifact) -> Observations:
    """The walker gives LightGBM's exact score at every reachable leaf, and on both sides of every split.

    The gate makes rows from the booster. Between them they come to every split with its threshold, the next
    double, zero and NaN, or with each of its categories. LightGBM itself says which leaves they reached.

    Each row goes through the whole model, so an error of a few bits in one leaf can vanish in the sum. For
    the tree file, parity.equivalence sees even that.
    """
    rows, expected, answers = _replay_probes(artifact)
    coverage = artifact.model.coverage(artifact.contract())
    if artifact.model.rounds_unlike_javascript():
        yield Caveat(
            "except in", "the last bits of linear leaves, which LightGBM rounds otherwise on this machine"
        )
    yield Replayed(artifact.name, "leaves", len(rows), _delta(expected, answers), *astuple(coverage))
    if finding := blame(artifact, rows, expected, answers):
        yield finding
    elif not coverage.is_whole:
        raise NotRun(f"{artifact.name}: the gate's rows missed some of the leaves or splits.")
    else:
        yield Established(
            f"{artifact.name}: max|delta| = 0 on {count(len(rows), 'row')}, reaching 100% of "
            f"{coverage.leaves_reached:,} reachable leaves and {count(coverage.splits_reached, 'split')}."
        )


def rows(artifact: Artifact) -> Observations:
    """The walker gives LightGBM's exact raw score on your own rows.

    Pass --rows FILE: CSV or Parquet with the model's column names, or a .npy array. Any --served-rows are
    replayed too. LightGBM's own predict gets the rows with their types, and colorpoly's walker gets a table's
    rows by name, as a page sends them. So this also checks the names of categories from end to end.

    Nothing is excused here, so NaN in your rows fails a walker that treats it differently. The report names
    your rows by position only.
    """
    for flag in artifact.data.rows:
        given, answers = artifact.user_rows(flag), artifact.user_scores(flag)
        noun = flag.removeprefix("--").removesuffix("s").replace("-", " ")
        if refusal := answers.refusal:
            text = "throws" if refusal.threw else refusal.text
            cause = misplaced_categories(artifact, given)
            message = f"On your {noun} {refusal.row} for {artifact.name}, the walker's score {text}."
            fix = cause.fix if cause else MEND_WALKER
            yield Finding(
                Lines(message, cause.sentence if cause else None),
                artifact.code.name,
                rows=[refusal.row],
                fix=fix,
            )
            return
        expected, total = artifact.model.raw_scores_as_typed(given), len(given.numbers)
        wrong, delta = np.flatnonzero(evaluate.differing(expected, answers.scores)), _delta(expected, answers)
        yield Replayed(artifact.name, flag.removeprefix("--"), total, delta)
        if not len(wrong):
            yield Established(f"{artifact.name}: max|delta| = 0 on your {count(total, noun)}.")
            continue
        cause = why_rows_differ(artifact, given, wrong, answers.scores)
        message = Lines(
            f"{len(wrong):,} of your {count(total, noun)} score differently in the walker, "
            f"by up to {float(delta or 'inf'):.3g}: {some(wrong)}.",
            cause.sentence,
        )
        shown = wrong[:ROWS_LISTED].tolist()
        yield Finding(message, artifact.source.name, rows=shown, cause=cause.name, fix=cause.fix)
        return


def interface(artifact: WalkedTrees) -> Observations:
    """The walker's other functions agree with LightGBM, and colorpoly's walker keeps its other promises.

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
    rows, raw, answers = _replay_probes(artifact)
    link = artifact.forest().link
    if evaluate.differing(raw, answers.scores).any() or link != artifact.model.forest().link:
        raise NotRun(f"The scores of {artifact.name} are at fault already; see parity and replay.leaves.")
    spread = slice(None, None, max(1, len(rows) // artifact.forest().affordable_rows(PREDICT_STEPS, 100)))
    outcomes = dict(try_other_functions(artifact, rows[spread], raw[spread]))
    if not outcomes:
        raise NotApplicable("The walker has no other function to try.")
    for what, finding in outcomes.items():
        yield finding or Established(f"{artifact.name}: {what}.")


def _score_probes_in_lightgbm(artifact: Artifact) -> None:
    """That goes on while the artifact scores them."""
    artifact.model.probe_scores(artifact.contract())
    artifact.model.coverage(artifact.contract())


@once
def _replay_probes(artifact: Artifact) -> tuple[Floats, Floats, Answers]:
    rows = artifact.model.probes(artifact.contract()).rows
    answers = artifact.raw_scores(rows)
    return rows, artifact.model.probe_scores(artifact.contract()), answers


def _delta(expected: Floats, answers: Answers) -> Number:
    return json_number(evaluate.max_delta(expected, answers.scores))


def _with_rows(evidence: Evidence) -> list[WalkedTrees]:
    if not evidence.rows:
        raise NotApplicable("No --rows were given.")
    return [artifact for artifact in evidence.walked_trees() if artifact.data.rows]


RULES = [
    Rule("replay.whole", "walker exact on random rows", whole, Evidence.walked_trees, runs_code=True),
    Rule(
        "replay.leaves",
        "walker exact at every leaf and split",
        leaves,
        Evidence.walked_trees,
        runs_code=True,
        prepare=_score_probes_in_lightgbm,
    ),
    Rule("replay.rows", "walker exact on your rows", rows, _with_rows, runs_code=True),
    Rule(
        "replay.interface",
        "walker's other functions agree",
        interface,
        Evidence.walked_trees,
        runs_code=True,
        prepare=load_overlapping,
    ),
]
