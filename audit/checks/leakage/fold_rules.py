"""Leakage that a folds file shows by itself, whatever its data."""

import numpy as np

from audit.arrays import Ints
from audit.checks.leakage import gaps
from audit.checks.leakage.context import FoldsContext
from audit.checks.leakage.folds import ancestors
from audit.checks.leakage.wording import looked_at, not_looked_at
from audit.checks.rule import Subject, rule
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.report.observations import NotApplicable, NotRun, Observations, Passed
from audit.wording import ROWS_LISTED, Lines, count, some

WHOLE_LIST_IS_TELLING_ABOVE = 20
LEAKAGE = "target leakage in training"


def the_folds(context: FoldsContext) -> list[Subject]:
    return [Subject(context), *context.untrained_models()]


@rule(
    "leakage.overlap",
    "no row is scored by its own grid",
    topic=LEAKAGE,
    each=the_folds,
    needs=FoldsContext.file,
    is_main=True,
)
def overlap(context: FoldsContext) -> Observations:
    """No row helps to build a grid that then scores it.

    A grid is an average of labels. If a row's own label is in the grid that gives it a total, the total
    carries a trace of the answer. The model learns to read that trace, which no new session will have, so it
    trusts the total more than it should. The cure is cross-fitting: each row is scored by a grid built from
    other rows. This rule needs only the folds file.

    Where the file shows what a booster was trained on, inner folds must score all of those rows, or the run
    is incomplete. Where it says nothing of that, the verdict says that only the scored rows were checked.
    """
    if context.has_folder and not context.claims("training"):
        yield Caveat("in a folds file that nothing ties to", "these models")
    folds = context.folds()
    yield looked_at("the folds")
    yield not_looked_at("the other features")
    yield from map(NotRun, gaps.unaccounted_training(folds))
    if gaps.says_nothing_of_training(folds):
        yield Caveat("but only for", "the scored rows")
    shared = {fold.name: np.intersect1d(fold.fit, fold.scored) for fold in folds.values()}
    leaky = {name: rows for name, rows in shared.items() if len(rows)}
    if not leaky:
        yield Passed(f"In {count(len(folds), 'fold')}, fit and scored share no row.")
        return
    yield _leaky_folds(
        context,
        leaky,
        "row in its own grid",
        "both in fit and in scored",
        "Each such row's own label went into the grid that gives its total. The model learns to read the "
        "answer from that total, and a new session's total will not hold it.",
        "Score each row with a grid built from other rows. "
        "colorpoly does, unless it is given --encoding in-fold.",
    )


@rule("leakage.holdout", "the hold-out stays out", topic=LEAKAGE, each=the_folds, needs=FoldsContext.file)
def holdout(context: FoldsContext) -> Observations:
    """No hold-out row enters a grid or a booster of its stage.

    A fold's scored rows are the hold-out of every inner fold that names it as parent. They may not be among
    an inner fold's fit rows, which build grids, nor among its scored rows or any trained rows, which train
    the booster. Otherwise the hold-out's scores flatter the model.
    """
    folds = context.folds()
    staged = [fold for fold in folds.values() if fold.parent is not None or fold.trained is not None]
    yield from map(NotRun, gaps.unlinked_holdouts(folds, context.file().validate("folds")))
    if not staged:
        raise NotApplicable("The folds file has no stages: no fold has a parent or trained rows.")
    yield looked_at("the hold-out")
    leaky = {}
    for fold in staged:
        trained = fold.fit[:0] if fold.trained is None else fold.trained
        used = np.concatenate([fold.fit, fold.scored, trained])
        held_out = [np.intersect1d(used, outer.scored) for outer in ancestors(fold, folds)]
        rows = np.unique(np.concatenate([np.intersect1d(trained, fold.scored), *held_out]))
        if len(rows):
            leaky[fold.name] = rows
    if leaky:
        why = "The model has seen rows that are meant to test it, so its scores are too good."
        yield _leaky_folds(
            context,
            leaky,
            "hold-out used",
            "held out, yet used",
            why,
            "Split off the hold-out before all else.",
        )
    else:
        yield Passed(f"{count(len(staged), 'fold')} keep clear of their stage's hold-out.")


def _leaky_folds(
    context: FoldsContext, leaky: dict[str, Ints], cause: str, what: str, why: str, fix: str
) -> Finding:
    folds = context.folds()
    rows = np.unique(np.concatenate(list(leaky.values())))
    # A stratified fold's whole row list, with the seed, gives away its rows' labels.
    telling = len(rows) > ROWS_LISTED or any(
        len(fold.scored) > WHOLE_LIST_IS_TELLING_ABOVE and np.isin(fold.scored, rows).all()
        for fold in folds.values()
    )
    where = f"{count(len(leaky), 'fold')} ({some(leaky, 3)})"
    message = f"In {where}, {count(len(rows), 'row')} {'is' if len(rows) == 1 else 'are'} {what}"
    message += "." if telling else f": {some(rows, 10)}."
    name = context.file().name
    return Finding(Lines(message, why), name, rows=None if telling else rows.tolist(), cause=cause, fix=fix)
