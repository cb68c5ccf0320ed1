from collections import defaultdict

import numpy as np

from audit.evidence import Evidence
from audit.evidence.loaded import Missing
from audit.leakage.rules import checked_folds
from audit.report.results import Finding
from audit.report.rule import Established, Observations
from audit.report.words import count, some
from audit.survey import leaks
from audit.survey.grids import GRID_HEAD, HEAD_GRIDS, GridMaker

FROM_FIT = "Build each fold's grids from its fit rows alone."
CAUSES = {
    leaks.ALL_ROWS: ("are those of all rows, the scored ones included.", FROM_FIT),
    leaks.CENTRED_ON_ALL: (
        "have the target centred on the mean of all rows, through which the scored rows' labels leak.",
        "Take the mean over the fit rows alone.",
    ),
    leaks.CLASSES_SWAPPED: (
        "have their classes swapped: girly_grid is the boys'.",
        "Code girl as 1, boy as 0.",
    ),
    leaks.LEAKED_ROWS: (
        "hold rows from outside fit. With one class grid alone, naming them would give away their gender.",
        FROM_FIT,
    ),
    leaks.UNEXPLAINED: (
        "are not the grids of the fit rows, and no leak that the gate knows rebuilds them.",
        "Check that the rows are positions in this sessions file, and that the grids follow the method.",
    ),
    leaks.ROUNDING: (
        "differ from their recomputation by more than float32 explains, but far less than one row would.",
        "Compute and store grids as doubles.",
    ),
}


def grid_maker(evidence: Evidence) -> GridMaker:
    return GridMaker(evidence.training.sessions)


def grids(evidence: Evidence) -> Observations:
    """Each fold's grids are the grids of its fit rows, and of no others.

    A grid is a sum over known rows, so the gate recomputes it with its own code, allowing for float32. On a
    mismatch it tries the usual causes, and solves for the rows that leaked in. It believes an explanation
    only if recomputing with it gives the stored grid. Rows are named per fold and never per class grid, which
    would give away their gender.

    A residual that nothing explains, but that is far below the effect of one row, is only a warning.
    """
    folds, maker = checked_folds(evidence), evidence.derived(grid_maker)
    file = evidence.training.folds_source.name
    mentioned = np.unique(
        np.concatenate([rows for fold in folds.values() for rows in (fold.fit, fold.scored)])
    )
    finder = leaks.LeakFinder(maker, [mentioned, np.flatnonzero(maker.scorable)])
    folds_by_cause: dict[str, list[str]] = defaultdict(list)
    folds_by_rows: dict[tuple[int, ...], list[str]] = defaultdict(list)
    unchecked, n_sound = [], 0
    for fold in folds.values():
        if not fold.grids or fold.grids.keys() - GRID_HEAD:
            unchecked.append(fold.name)
        causes: set[str] = set()
        leaked: set[int] = set()
        for head, names in HEAD_GRIDS.items():
            if not (stored := {name: fold.grids[name] for name in names if name in fold.grids}):
                continue
            explanation = finder.explain(stored, fold.fit, fold.scored)
            if explanation is None:
                n_sound += len(stored)
            elif explanation.rows and len(stored) == len(HEAD_GRIDS[head]):
                leaked.update(explanation.rows)
            else:
                causes.add(explanation.cause)
        for cause in sorted(causes):
            folds_by_cause[cause].append(fold.name)
        if leaked:
            folds_by_rows[tuple(sorted(leaked))].append(fold.name)

    for rows, leaky in folds_by_rows.items():
        message = (
            f"{count(len(rows), 'row')} outside fit leaked into the grids of {some(leaky, 3)}: "
            f"{some(rows, 10)}.\n"
            f"Recomputing with {'that row' if len(rows) == 1 else 'those rows'} added gives the stored grids."
        )
        yield Finding(message, file, rows=list(rows), cause=leaks.LEAKED_ROWS, fix=FROM_FIT)
    for cause, affected in folds_by_cause.items():
        what, fix = CAUSES[cause]
        message = f"The grids of {count(len(affected), 'fold')} ({some(affected, 3)}) {what}"
        yield Finding(message, file, cause=cause, fix=fix, warning=cause == leaks.ROUNDING)
    if unchecked:
        yield Missing(f"{some(unchecked, 3)}: no grids, or some not named {', '.join(GRID_HEAD)}.")
    # Beside a named row, a count of sound class grids could hint at its gender.
    if not folds_by_rows and (n_sound or folds_by_cause):
        yield Established(
            f"{count(n_sound, 'grid')} in {count(len(folds), 'fold')} recomputed from their fit rows."
        )
