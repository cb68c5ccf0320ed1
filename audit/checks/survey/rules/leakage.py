"""Leakage that shows only beside the sessions."""

from collections import defaultdict

import numpy as np

from audit.checks.leakage.fold_rules import LEAKAGE
from audit.checks.leakage.folds import Fold
from audit.checks.leakage.wording import looked_at
from audit.checks.rule import rule
from audit.checks.survey import leaks
from audit.checks.survey.context import SurveyContext, the_training
from audit.checks.survey.grids import GRID_HEAD, HEAD_GRIDS, known_grids
from audit.report.findings import Finding
from audit.report.observations import Failed, NotRun, Observations, Passed
from audit.wording import Lines, count, joined, some

KNOWN = f"It knows {joined(GRID_HEAD)}, each a flat list of 512 numbers."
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


def has_folds(context: SurveyContext) -> None:
    context.leakage.file()


@rule("leakage.repeats", "no repeat crosses a fold", topic=LEAKAGE, each=the_training, needs=has_folds)
def repeats(context: SurveyContext) -> Observations:
    """No scored row has a repeat among the fit rows.

    Sessions with the same offered colours, picks and final colour are one survey submitted twice. With one
    copy on each side, a row is in effect scored by its own label, whatever the ids say.
    """
    folds, sessions = _checked_folds(context), context.sessions()
    yield looked_at("repeats")
    content = np.hstack([sessions.offered.reshape(len(sessions), -1), sessions.picks, sessions.final])
    first_seen: dict[bytes, int] = {}
    survey = np.array(
        [first_seen.setdefault(row.tobytes(), at) for at, row in enumerate(content.astype(np.uint8))]
    )
    pairs: set[tuple[int, int]] = set()
    for fold in folds.values():
        # A row that is itself on both sides is leakage.overlap's to report.
        known = fold.fit if fold.trained is None else np.union1d(fold.fit, fold.trained)
        lowest, highest = np.full(len(survey), len(survey)), np.full(len(survey), -1)
        np.minimum.at(lowest, survey[known], known)
        np.maximum.at(highest, survey[known], known)
        scored = fold.scored[highest[survey[fold.scored]] >= 0]
        twins = np.where(lowest[survey[scored]] != scored, lowest[survey[scored]], highest[survey[scored]])
        pairs |= {
            (min(a, b), max(a, b)) for a, b in zip(scored.tolist(), twins.tolist(), strict=True) if a != b
        }
    if not pairs:
        yield Passed(f"In {count(len(folds), 'fold')}, no scored session is repeated in fit.")
        return
    listed = sorted(pairs)
    yield Finding(
        f"One survey is on both sides of a fold in {count(len(pairs), 'pair')} of rows: "
        f"{some(f'({a}, {b})' for a, b in listed)}.",
        context.leakage.file().name,
        rows=[row for pair in listed for row in pair],
        cause="repeats",
        fix="Drop repeats before splitting, as colorpoly does unless it is given --keep-repeats.",
    )


@rule(
    "leakage.grids", "fold grids hold only their fit rows", topic=LEAKAGE, each=the_training, needs=has_folds
)
def grids(context: SurveyContext) -> Observations:
    """Each fold's grids are the grids of its fit rows, and of no others.

    A grid is a sum over known rows, so the gate recomputes it with its own code, allowing for float32. On a
    mismatch it tries the usual causes, and solves for the rows that leaked in. It believes an explanation
    only if recomputing with it gives the stored grid. Rows are named per fold and never per class grid, which
    would give away their gender.

    A residual that nothing explains, but that is far below the effect of one row, is only a warning.
    """
    if not any(map(known_grids, context.leakage.folds().values())):
        raise NotRun(f"No fold has a grid that the gate can recompute. {KNOWN}")
    folds, maker = _checked_folds(context), context.grid_maker()
    yield looked_at("the grids")
    file = context.leakage.file().name
    mentioned = np.unique(
        np.concatenate([rows for fold in folds.values() for rows in (fold.fit, fold.scored)])
    )
    finder = leaks.LeakFinder(maker, [mentioned, np.flatnonzero(maker.scorable)])
    folds_by_cause: dict[str, list[str]] = defaultdict(list)
    folds_by_rows: dict[tuple[int, ...], list[str]] = defaultdict(list)
    unchecked, n_sound = [], 0
    for fold in folds.values():
        known = known_grids(fold)
        if not known or len(known) < len(fold.grids):
            unchecked.append(fold.name)
        causes: set[str] = set()
        leaked: set[int] = set()
        for head, names in HEAD_GRIDS.items():
            if not (stored := {name: known[name] for name in names if name in known}):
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
        those = "that row" if len(rows) == 1 else "those rows"
        lines = Lines(
            f"The grids of {some(leaky, 3)} were built with {count(len(rows), 'row')} that they should not "
            f"have seen: {'row' if len(rows) == 1 else 'rows'} {some(rows, 10)}.",
            f"Recomputing with {those} added gives the stored grids.",
        )
        yield Finding(lines, file, rows=list(rows), cause=leaks.LEAKED_ROWS, fix=FROM_FIT)
    for cause, affected in folds_by_cause.items():
        what, fix = CAUSES[cause]
        message = f"The grids of {count(len(affected), 'fold')} ({some(affected, 3)}) {what}"
        yield Finding(message, file, cause=cause, fix=fix, warning=cause == leaks.ROUNDING)
    if unchecked:
        yield NotRun(f"{some(unchecked, 3)}: no grids, or some that the gate cannot recompute. {KNOWN}")
    yield from _omitted_grids(list(folds.values()))
    # Beside a named row, a count of sound class grids could hint at its gender.
    if not folds_by_rows and (n_sound or folds_by_cause):
        yield Passed(
            f"{count(n_sound, 'grid')} in {count(len(folds), 'fold')} recomputed from their fit rows."
        )


def _omitted_grids(folds: list[Fold]) -> Observations:
    """Grids that related folds have and this one lacks. It probably used them, unchecked."""
    by_name = {fold.name: fold for fold in folds}
    kinds = {(fold.head, frozenset(fold.grids)) for fold in folds}
    for fold in folds:
        fellows = [grids for head, grids in kinds if head == fold.head and grids > fold.grids.keys()]
        parents = by_name[fold.parent].grids if fold.parent else {}
        if fold.grids and (omitted := sorted({*parents}.union(*fellows) - fold.grids.keys())):
            yield NotRun(f"{fold.name} has no {some(omitted)}, although other folds do. Record every grid.")
            return


def _checked_folds(context: SurveyContext) -> dict[str, Fold]:
    """The folds, once their rows are known to be scorable rows of these sessions."""
    folds, sessions = context.leakage.folds(), context.sessions()
    for fold in folds.values():
        rows = np.concatenate([fold.fit, fold.scored, fold.fit[:0] if fold.trained is None else fold.trained])
        bad = rows[(rows >= len(sessions)) | ~sessions.scorable[rows.clip(max=len(sessions) - 1)]]
        if len(bad):
            raise Failed(
                "leakage.grids",
                Finding(
                    f"{fold.name} uses row {bad.min()}, which is not a session that can be scored; "
                    f"the sessions file has {count(len(sessions), 'row')}.",
                    context.leakage.file().name,
                    cause="rows out of range",
                    fix="Give zero-based positions in the sessions file as it is, unusable rows counted.",
                ),
            )
    return folds
