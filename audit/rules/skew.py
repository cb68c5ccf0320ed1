import numpy as np

from audit.errors import UsageError
from audit.evidence import Evidence
from audit.evidence.head import Head
from audit.model import walk
from audit.report.results import Finding
from audit.report.rule import Established, Observations, each
from audit.report.words import ROWS_LISTED, count, some

CELLS_AT_ONCE = 2_000_000


def scores(evidence: Evidence) -> Observations:
    """The same cases score the same from the training extractor and from the serving one.

    Pass the cases as --rows NAME=FILE and --served-rows NAME=FILE, in the same order. Features that differ
    only in their last bits still take other branches, because thresholds often lie on a column's exact
    values. The finding names the columns at which branches flip.
    """

    def check(head: Head) -> Observations:
        served, trained = head.served_rows, head.rows
        if len(served) != len(trained):
            raise UsageError(f"{head.name} has {len(trained):,} --rows but {len(served):,} --served-rows")
        forest, oracle = head.booster.model.forest, head.booster.oracle
        before, after = oracle.raw_scores(trained), oracle.raw_scores(served)
        wrong = np.flatnonzero(walk.differing(before, after))
        if not len(wrong):
            yield Established(f"{head.name}: all {count(len(served), 'case')} score the same.")
            return
        chunks = np.array_split(wrong, min(len(wrong), 1 + len(wrong) * forest.n_trees // CELLS_AT_ONCE))
        flips = np.sum(
            [walk.flipping_columns(forest, trained[chunk], served[chunk]) for chunk in chunks], axis=0
        )
        worst = np.argsort(-flips, kind="stable")[: np.count_nonzero(flips)]
        lines = [
            f"{len(wrong):,} of {count(len(served), 'row')} score differently when served, "
            f"by up to {walk.max_delta(before, after):.3g} in raw score."
        ]
        if len(worst):
            named = (f"{forest.column_name(column)} ({count(flips[column], 'row')})" for column in worst)
            lines.append(f"Branches flip at {some(named, 8)}.")
        if np.allclose(trained, served, rtol=1e-4, atol=1e-5, equal_nan=True):
            lines.append("The features differ only in their last digits, as float32 and float64 do.")
        fix = "Train and serve with one extractor, in one precision."
        yield Finding("\n".join(lines), head.trees.name, rows=wrong[:ROWS_LISTED].tolist(), fix=fix)

    return each(evidence.heads, check)
