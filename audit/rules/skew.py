import numpy as np

from audit.artifacts.artifact import Artifact
from audit.artifacts.row_causes import unknown_names
from audit.errors import UsageError
from audit.evidence import Evidence
from audit.model import evaluate
from audit.report.message import ROWS_LISTED, Lines, count, some
from audit.report.results import Finding
from audit.report.rule import Caveat, Established, NotApplicable, NotRun, Observations, Rule

CELLS_AT_ONCE = 2_000_000


def scores(artifact: Artifact) -> Observations:
    """The same cases score the same from the training extractor and from the serving one.

    Pass the cases as --rows NAME=FILE and --served-rows NAME=FILE, in the same order. Features that differ
    only in their last bits still take other branches, because thresholds often lie on a column's exact
    values. Both sets go through the walker, and the finding names the columns at which branches flip.
    """
    if "--served-rows" not in artifact.data.rows:
        yield Caveat("but not for", artifact.name)
        return
    as_trained, as_served = artifact.user_rows("--rows"), artifact.user_rows("--served-rows")
    trained, served = as_trained.numbers, as_served.numbers
    if len(served) != len(trained):
        raise UsageError(f"{artifact.name} has {len(trained):,} --rows but {len(served):,} --served-rows")
    before, after = artifact.user_scores("--rows"), artifact.user_scores("--served-rows")
    if before.refusal or after.refusal:
        raise NotRun(f"Your rows for {artifact.name} could not be scored; see replay.rows.")
    wrong = np.flatnonzero(evaluate.differing(before.scores, after.scores))
    if not len(wrong):
        yield from unknown_names(artifact)
        yield Established(f"{artifact.name}: all {count(len(served), 'case')} score the same.")
        return
    forest = artifact.model.forest()
    chunks = np.array_split(wrong, min(len(wrong), 1 + len(wrong) * forest.n_trees // CELLS_AT_ONCE))
    flips = np.sum(
        [evaluate.flipping_columns(forest, trained[rows], served[rows]) for rows in chunks], axis=0
    )
    worst = np.argsort(-flips, kind="stable")[: np.count_nonzero(flips)]
    lines = [
        f"{len(wrong):,} of {count(len(served), 'row')} score differently when served, "
        f"by up to {evaluate.max_delta(before.scores, after.scores):.3g}"
        f"{' in raw score' if artifact.contract().gives_raw else ''}."
    ]
    if len(worst):
        named = (
            f"{artifact.model.forest().column_name(column)} ({count(flips[column], 'row')})"
            for column in worst
        )
        lines.append(f"Branches flip at {some(named, 8)}.")
    for column in as_served.labels:
        if unseen := int((as_served.unseen(column) & ~np.isnan(trained[:, column])).sum()):
            lines.append(
                f"In {count(unseen, 'served row')}, {forest.column_name(column)} holds a name that the "
                "model does not know. Spaces, letter case and the form of accents all count."
            )
    if np.allclose(trained, served, rtol=1e-4, atol=1e-5, equal_nan=True):
        lines.append("The features differ only in their last digits, as float32 and float64 do.")
    fix = "Train and serve with one extractor, in one precision."
    yield Finding(Lines(*lines), artifact.source.name, rows=wrong[:ROWS_LISTED].tolist(), fix=fix)


def _with_served_rows(evidence: Evidence) -> list[Artifact]:
    if not evidence.served_rows:
        raise NotApplicable("No --served-rows were given.")
    return evidence.artifacts()


RULES = [Rule("skew.scores", "served rows score the same", scores, _with_served_rows, "skew", runs_code=True)]
