"""Findings about a column that moves with its row's own label, or with those of its row's group."""

import numpy as np

from audit.checks.leakage.encoder.dependence import Dependence, Kind, dependence, repeated
from audit.checks.leakage.encoder.flips import Move, flips
from audit.checks.leakage.encoder.suspects import suspects
from audit.checks.leakage.encoder.trial import Trial
from audit.checks.leakage.pictures import against_the_label
from audit.once import once
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.report.observations import NotRun, Observations, Passed
from audit.report.pictures import Picture
from audit.wording import Lines, count, some

GIVES_ITS_LABEL_AWAY = 0.9
MADE_UP = "The gate made these labels up for the experiment."
CROSS_FIT = (
    "Encode each row from other rows' labels only. With scikit-learn's TargetEncoder, call fit_transform in "
    "place of fit().transform(). Otherwise encode each of five folds from the other four."
)
SHIFT = (
    "Use only the labels of earlier moments. Sort by time, and shift the labels by one before any window or "
    "expanding mean. Where rows share a moment, total them by moment first. Fill its gaps with a constant."
)
BY_GROUP = "Draw the encoder's folds by group, as GroupKFold does."


def moving_columns(trial: Trial) -> list[str]:
    return list(dict.fromkeys([*suspects(trial), *flips(trial)]))


@once
def own_dependence(trial: Trial, name: str) -> Dependence | None:
    found = _worst(
        [dependence(trial, name, one, one.own, len(one.has_moved)) for one in flips(trial).get(name, ())]
    )
    if (not found or found.kind is not Kind.LEAK) and (rows := _telling_rows(trial, name)):
        # A leak in a few rows, which the flips may not have met.
        row = max(rows, key=lambda row: abs(suspects(trial)[name].correlations[row]))
        step = int(trial.labels.lower[row]), int(trial.labels.higher[row])
        if move := repeated(trial, name, row, row, step):
            return Dependence(Kind.LEAK, move)
    return found


def leaks_own_label(trial: Trial, name: str) -> bool:
    return bool((found := own_dependence(trial, name)) and found.kind is Kind.LEAK)


def judge_own_label(trial: Trial, name: str) -> Observations:
    found = own_dependence(trial, name)
    if found and found.kind is Kind.LEAK:
        yield _leak(trial, name, found.move)
    elif found and found.kind is Kind.UNCLEAR:
        yield NotRun(
            f"{name} is centred, and moves with a row's own label only as a whole block of rows does. "
            "A mean by fold and a mean by category look alike then. Check it before it is centred."
        )
    elif found and found.kind is Kind.STATISTIC:
        message = Lines(
            "It moves with the row's own label, but only through a statistic of all rows, such as a prior.",
            f"{_told(trial, found.move)} {MADE_UP}",
        )
        fix = "That is harmless on many rows. To be rid of it, take that from the training folds alone."
        yield Finding(
            message,
            trial.name,
            rows=[found.move.row],
            cause="a mean over all rows",
            fix=fix,
            warning=True,
            column=name,
        )
    else:
        if found:
            yield Caveat("short of a faint leak in", f"{name}, whose folds the gate cannot pin")
        yield Passed(f"{name} moves with other rows' labels, and shows no trace of the row's own.")


def group_finding(trial: Trial, name: str) -> Finding | None:
    """A column that leaks its row's own label has its finding already."""
    series = () if leaks_own_label(trial, name) else flips(trial).get(name, ())
    found = _worst([dependence(trial, name, one, one.in_group, one.n_with_group) for one in series])
    if not found or found.kind is Kind.STATISTIC:
        return None
    message = Lines(
        f"It moves with the label of {'another' if trial.table.time is None else 'a'} row of its own group"
        f"{'' if trial.table.time is None else ' that is no earlier'}.",
        f"{_told(trial, found.move)} {MADE_UP}",
    )
    fix = BY_GROUP if trial.table.time is None else SHIFT
    return Finding(
        message,
        trial.name,
        rows=[found.move.row, found.move.flipped],
        cause="group's label",
        fix=fix,
        column=name,
    )


def _worst(found: list[Dependence | None]) -> Dependence | None:
    return min(filter(None, found), key=lambda one: one.kind.value, default=None)


def _telling_rows(trial: Trial, name: str) -> list[int]:
    found = suspects(trial).get(name)
    return np.flatnonzero(np.abs(found.correlations) > GIVES_ITS_LABEL_AWAY).tolist() if found else []


def _leak(trial: Trial, name: str, move: Move) -> Finding:
    rows = _telling_rows(trial, name)
    is_whole_target = name.isdigit() and len(rows) == trial.table.labelled.sum()
    message = Lines(
        "It moves with the row's own label.",
        f"{_told(trial, move)} {MADE_UP}",
        f"In about {count(len(rows), 'row')} it gives the label away: {some(rows)}." if rows else None,
        "If it is the target itself, return a DataFrame in which it keeps its name."
        if is_whole_target
        else None,
    )
    fix = CROSS_FIT if trial.table.time is None else SHIFT
    series = next(iter(flips(trial).get(name, ())), None)
    tried = (
        series
        and series.own
        and f"It did so in {len(series.own):,} of the {len(series.rows):,} rows that the gate tried."
    )
    return Finding(
        message,
        trial.name,
        rows=rows or [move.row],
        cause="own label",
        fix=fix,
        column=name,
        effect=f"In about {count(len(rows), 'row')} it gives the label away." if rows else tried or None,
        pictures=against_shuffled_labels(trial, name),
    )


def against_shuffled_labels(trial: Trial, name: str) -> list[Picture]:
    rows, labels = trial.table.training, trial.labels
    note = "The labels were shuffled first, so a feature that does not leak would give level bars."
    return against_the_label(
        name, trial.base().numbers(name)[rows], labels.values.iloc[labels.base[rows]], note
    )


def _told(trial: Trial, move: Move) -> str:
    start, end = map(trial.labels.spelled, move.step)
    where = "" if move.row == move.flipped else f" in row {move.row}"
    return (
        f"With the label of row {move.flipped} changed from {start} to {end}, its value{where} goes from "
        f"{move.before} to {move.after}."
    )
