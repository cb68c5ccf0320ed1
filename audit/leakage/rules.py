import difflib

import numpy as np

from audit.evidence import Evidence
from audit.evidence.loaded import Damaged, Unclaimed
from audit.leakage.folds import Fold, ancestors
from audit.model.forest import Ints
from audit.report.results import Finding
from audit.report.rule import Established, Observations
from audit.report.words import ROWS_LISTED, count, some

WHOLE_LIST_IS_TELLING_ABOVE = 20


def overlap(evidence: Evidence) -> Observations:
    """No row helps to build a grid that then scores it.

    A grid is an average of labels. If a row's own label is in the grid that gives it a total, the total
    carries a trace of the answer. The model learns to read that trace, which no new session will have, so it
    trusts the total more than it should. The cure is cross-fitting: each row is scored by a grid built from
    other rows. This rule needs only the folds file.
    """
    folds = evidence.training.folds
    shared = {fold.name: np.intersect1d(fold.fit, fold.scored) for fold in folds.values()}
    leaky = {name: rows for name, rows in shared.items() if len(rows)}
    if not leaky:
        yield Established(f"In {count(len(folds), 'fold')}, fit and scored share no row.")
        return
    yield _leaky_folds(
        evidence,
        leaky,
        "both in fit and in scored",
        "Each such row's own label went into the grid that gives its total. The model learns to read the "
        "answer from that total, and a new session's total will not hold it.",
        "Score each row with a grid built from other rows: `colorpoly train --encoding cross-fit`.",
    )


def holdout(evidence: Evidence) -> Observations:
    """No hold-out row enters a grid or a booster of its stage.

    A fold's scored rows are the hold-out of every inner fold that names it as parent. They may not be among
    an inner fold's fit rows, which build grids, nor among its scored rows or any trained rows, which train
    the booster. Otherwise the hold-out's scores flatter the model.
    """
    folds = evidence.training.folds
    staged = [fold for fold in folds.values() if fold.parent is not None or fold.trained is not None]
    keys = {key for fold in folds.values() for key in fold.keys}
    for meant in sorted({"parent", "trained"} - keys):
        for key in difflib.get_close_matches(meant, keys, n=1, cutoff=0.7):
            message = f"The key {key} means nothing to the gate, so no hold-out was checked through it."
            yield Finding(
                message, evidence.training.folds_source.name, fix=f"Did you mean {meant}?", warning=True
            )
    if not staged:
        raise Unclaimed("The folds file has no stages: no fold has a parent or trained rows.")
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
            evidence, leaky, "held out, yet used", why, "Split off the hold-out before all else."
        )
    else:
        yield Established(f"{count(len(staged), 'fold')} keep clear of their stage's hold-out.")


def repeats(evidence: Evidence) -> Observations:
    """No scored row has a repeat among the fit rows.

    Sessions with the same offered colours, picks and final colour are one survey submitted twice. With one
    copy on each side, a row is in effect scored by its own label, whatever the ids say.
    """
    folds, sessions = checked_folds(evidence), evidence.training.sessions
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
        yield Established(f"In {count(len(folds), 'fold')}, no scored session is repeated in fit.")
        return
    listed = sorted(pairs)
    yield Finding(
        f"One survey is on both sides of a fold in {count(len(pairs), 'pair')} of rows: "
        f"{some(f'({a}, {b})' for a, b in listed)}.",
        evidence.training.folds_source.name,
        rows=[row for pair in listed[: ROWS_LISTED // 2] for row in pair],
        fix="Drop repeats before splitting, as `colorpoly train` does without --keep-repeats.",
    )


def checked_folds(evidence: Evidence) -> dict[str, Fold]:
    """The folds, once their rows are known to be scorable rows of these sessions."""
    folds, sessions = evidence.training.folds, evidence.training.sessions
    for fold in folds.values():
        rows = np.concatenate([fold.fit, fold.scored, fold.fit[:0] if fold.trained is None else fold.trained])
        bad = rows[(rows >= len(sessions)) | ~sessions.scorable[rows.clip(max=len(sessions) - 1)]]
        if len(bad):
            raise Damaged(
                Finding(
                    f"{fold.name} uses row {bad.min()}, which is not a session that can be scored; "
                    f"the sessions file has {count(len(sessions), 'row')}.",
                    evidence.training.folds_source.name,
                    fix="Give zero-based positions in the sessions file as it is, unusable rows counted.",
                )
            )
    return folds


def _leaky_folds(evidence: Evidence, leaky: dict[str, Ints], what: str, why: str, fix: str) -> Finding:
    folds = evidence.training.folds
    rows = np.unique(np.concatenate(list(leaky.values())))
    # A stratified fold's whole row list, with the seed, gives away its rows' genders.
    telling = len(rows) > ROWS_LISTED or any(
        len(fold.scored) > WHOLE_LIST_IS_TELLING_ABOVE and np.isin(fold.scored, rows).all()
        for fold in folds.values()
    )
    where = f"{count(len(leaky), 'fold')} ({some(leaky, 3)})"
    message = f"In {where}, {count(len(rows), 'row')} {'is' if len(rows) == 1 else 'are'} {what}"
    message += "." if telling else f": {some(rows, 10)}."
    name = evidence.training.folds_source.name
    return Finding(f"{message}\n{why}", name, rows=None if telling else rows.tolist(), fix=fix)
