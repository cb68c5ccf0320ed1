"""Whether a row's features know the labels or the values of rows that are not yet there."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from audit.arrays import Bools, Ints
from audit.checks.leakage.encoder.features import as_numbers
from audit.checks.leakage.encoder.holdout import (
    columns_changed,
    fitted_on_all,
    moved_by_held_out_values,
    refusals,
)
from audit.checks.leakage.encoder.own_label import SHIFT, moving_columns
from audit.checks.leakage.encoder.trial import Trial
from audit.checks.leakage.encoder.watching import Moved, by_column, other_labels, other_values, watch
from audit.checks.leakage.perturbation import Perturbation
from audit.errors import UsageError
from audit.report.findings import Finding
from audit.report.observations import NotRun, Observations, Passed
from audit.wording import Lines, count

CUTS, MOST_KEYS, MOST_MOMENTS = 8, 12, 4
LOOK_BACK = (
    "Use only earlier rows: a window that ends at the row, with no center=True, negative shift or bfill; and "
    "an expanding statistic in place of one over a whole group."
)
FIT_ON_EARLIER = "Fit it on the earliest rows alone, and pass the others as --holdout."


def judge_labels(trial: Trial) -> Observations:
    times, cuts = _times(trial), _cuts(trial, trial.table.labelled)
    later = by_column(trial, ((other_labels(trial, times > cut), times <= cut) for cut in cuts))
    beside = by_column(trial, _within_moments(trial))
    leaks = {}
    for found, whose, cause in (
        (beside, "another row of the same moment", "same moment's label"),
        (later, "later rows", "later label"),
    ):
        for name, moves in found.items():
            if moved := next((one for one in moves if not one.is_rescaled), None):
                message = Lines(f"It moves with the label of {whose}.", moved.sentence("such labels changed"))
                leaks[name] = Finding(
                    message, trial.name, rows=moved.rows.tolist(), cause=cause, fix=SHIFT, column=name
                )
    yield from leaks.values()
    rescaled = {name: moves[0] for name, moves in later.items() if name not in leaks}
    if rescaled and trial.table.holdout is None:
        yield fitted_on_all(trial, rescaled, "later rows' labels", FIT_ON_EARLIER)
    if not leaks:
        yield Passed(f"At {count(len(cuts), 'moment')}, no row moves with another label of then or later.")


def judge_values(trial: Trial) -> Observations:
    times, has_holdout = _times(trial), trial.table.holdout is not None
    cuts = _cuts(trial, np.ones(len(times), bool))
    found = by_column(trial, ((other_values(trial, times > cut), times <= cut) for cut in cuts))
    by_holdout = moved_by_held_out_values(trial) if has_holdout and found else {}
    fitted, n_leaks = {}, 0
    for name, moves in found.items():
        is_statistic = trial.code.transformer or all(one.keeps_order for one in moves)
        if _reaches_far_back(moves) and has_holdout and (is_statistic or name not in by_holdout):
            continue  # it was fitted on the training rows, or encoder.preprocessing says that it was not
        if _reaches_far_back(moves) and is_statistic:
            fitted[name] = moves[0]
            continue
        n_leaks += 1
        message = Lines("It moves with the values of later rows.", moves[-1].sentence("those changed"))
        yield Finding(
            message, trial.name, rows=moves[-1].rows.tolist(), cause="later value", fix=LOOK_BACK, column=name
        )
    for name, moved in _without_later_rows(trial, cuts).items():
        if name not in found:
            n_leaks += 1
            message = Lines("It depends on later rows.", moved.sentence("those left out"))
            yield Finding(
                message, trial.name, rows=moved.rows.tolist(), cause="later value", fix=LOOK_BACK, column=name
            )
    yield from refusals(trial)
    # A transformer is fitted on the rows that it is given, so only a hold-out could show more.
    if fitted and not trial.code.transformer:
        yield fitted_on_all(trial, fitted, "later rows' values", FIT_ON_EARLIER)
    if not n_leaks:
        yield Passed(f"At {count(len(cuts), 'moment')}, no row looks ahead. {columns_changed(trial)}")


def _without_later_rows(trial: Trial, cuts: list[int]) -> dict[str, Moved]:
    """Finds what no change of value can: a count of all visits, or the days to the next."""
    times, holdout = _times(trial), trial.table.holdout
    # What is fitted on the training rows must keep them all.
    last_in_training = -1 if holdout is None else int(times[~holdout].max())
    cut = max(cuts[len(cuts) // 2], last_in_training)
    if holdout is not None and cut < times.max():
        cut = (cut + int(times.max())) // 2
    if trial.code.transformer or cut == times.max():
        return {}
    found = {}
    with suppress(UsageError):  # the code may need every row
        found = watch(trial, Perturbation(trial.labels.base, left_out=times > cut), times <= cut)
    # With fewer rows, scalers shift, categories get other codes, and folds are drawn anew.
    return {
        name: one
        for name, one in found.items()
        if not (one.keeps_order or one.is_renumbered or name in moving_columns(trial))
    }


def _reaches_far_back(moves: list[Moved]) -> bool:
    """Whether the same cells move at most moments, as with something fitted. A window moves other ones."""
    return len(moves) > 1 and np.isin(moves[0].rows, moves[len(moves) // 2].rows).mean() > 0.5


def _times(trial: Trial) -> Ints:
    assert trial.table.time is not None
    return trial.table.time


def _cuts(trial: Trial, among: Bools) -> list[int]:
    """Moments at uneven places, so that they do not all fall on the ends of weeks or months."""
    if (last := int(_times(trial)[among].max())) == 0:
        raise NotRun("No labelled row is later than any other, so time was not checked.")
    parts = np.array_split(np.arange(last), min(CUTS, last))
    return [int(trial.random(f"time {at}").choice(part)) for at, part in enumerate(parts)]


def _within_moments(trial: Trial) -> Iterator[tuple[Perturbation, Bools]]:
    """Changes the first of some rows that share a moment and a category, and watches the others of then."""
    times, table = _times(trial), trial.table
    codes = (
        pd.factorize(as_numbers(cells))[0] for name, cells in table.frame.items() if name != table.target
    )
    tried: set[bytes] = set()
    for code in [*sorted(codes, key=lambda one: -one.max()), np.zeros(len(times), int)]:
        pairs = pd.Series(times * (code.max() + 2) + code)
        is_first = (pairs.duplicated(keep="last") & ~pairs.duplicated()).to_numpy() & table.labelled
        if len(tried) < MOST_KEYS and is_first.any() and is_first.tobytes() not in tried:
            tried.add(is_first.tobytes())
            # Among several classes, one change may not touch the class that a feature counts.
            moments = trial.random("moments").permutation(np.unique(times[is_first]))
            for moment in moments[
                : 1 if trial.labels.is_amount else min(MOST_MOMENTS, 2 * len(trial.labels.steps) - 1)
            ]:
                changed = is_first & (times == moment)
                yield other_labels(trial, changed), (times <= moment) & ~changed
    # All may read one row's label, such as the market leader's. It is in one of two halves.
    fullest = np.bincount(times[table.labelled]).argmax()
    is_in_half = trial.random("halves").random(len(times)) < 0.5
    for half in (is_in_half, ~is_in_half) if tried else ():
        changed = half & (times == fullest)
        yield other_labels(trial, changed), (times <= fullest) & ~changed
