"""Whether the held-out rows decide which other rows a script keeps, as with a cut-off from all rows."""

import numpy as np

from audit.checks.leakage.script.evaluations import Evaluation
from audit.checks.leakage.script.investigation import Investigation, Rerun
from audit.checks.leakage.script.moves import behind
from audit.checks.leakage.script.records import UNKNOWN, Version, known
from audit.report.findings import Finding

FITTED_ON_ALL = "fitted on all rows"
SPLIT_FIRST = "Split first, and work this out from the training rows alone."


def other_rows_kept(case: Investigation, one: Evaluation, rerun: Rerun, what: str) -> Finding | None:
    """The first filter before the split that treats the rows that were not changed otherwise."""
    others = {version.key: version for version in rerun.trace.versions}
    rows = np.union1d(one.trained, one.held_out)
    for ours in behind(case.trace, one.training):
        theirs = others.get(ours.key)
        if theirs and _is_followed(ours) and _is_followed(theirs) and np.isin(rows, known(ours.rows)).all():
            differing = np.setxor1d(known(ours.rows), known(theirs.rows), assume_unique=True)
            if not np.isin(differing, one.held_out).all():
                case.require_repeat(one)
                sentence = f"The test rows' {what} decide which training rows are kept here."
                return case.finding(
                    ours.key.place, sentence, cause=FITTED_ON_ALL, fix=SPLIT_FIRST, warning=True
                )
    return None


def _is_followed(version: Version) -> bool:
    return version.rows is not None and bool((version.rows != UNKNOWN).all())
