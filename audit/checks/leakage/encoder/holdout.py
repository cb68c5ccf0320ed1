"""Whether the hold-out's labels or values reach the features."""

import numpy as np

from audit.arrays import Bools
from audit.checks.leakage.encoder.trial import Trial
from audit.checks.leakage.encoder.watching import (
    Moved,
    by_column,
    other_labels,
    other_values,
    watch,
    watch_near_real_labels,
)
from audit.checks.leakage.perturbation import Perturbation
from audit.checks.leakage.values import changeable_columns
from audit.once import once
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.report.observations import Observations, Passed
from audit.wording import Lines, count, some

SPLIT_FIRST = "Split first. Fit on the training rows alone, and only transform the hold-out."
FITTED_ON_ALL = "fitted on all rows"


def judge_labels(trial: Trial) -> Observations:
    table, labels = trial.table, trial.labels
    assert table.holdout is not None
    if not (held_out := table.holdout & table.labelled).any():
        yield Passed("The hold-out has no labels, so none can leak.")
        return
    # A lag may read a held-out label once that is known, so with a time only the rows up to the first count.
    everyone = np.ones_like(held_out)
    watched = everyone if table.time is None else table.time <= table.time[held_out].min()
    # The second set moves the hold-out's mean, which the first may leave as it is.
    is_raised = held_out & (trial.random("hold-out").random(len(held_out)) < 0.9)
    perturbations = (
        other_labels(trial, held_out),
        Perturbation(np.where(is_raised, labels.higher, labels.base)),
    )
    found = by_column(trial, ((one, watched) for one in perturbations))
    for name, moved in watch_near_real_labels(trial, held_out, watched).items():
        found.setdefault(name, []).append(moved)
    for name, moves in found.items():
        if leak := next((one for one in moves if not one.is_rescaled), None):
            message = Lines("It moves with the hold-out's labels.", leak.sentence("those changed"))
            yield Finding(
                message,
                trial.name,
                rows=leak.rows.tolist(),
                cause="hold-out label",
                fix=SPLIT_FIRST,
                column=name,
            )
    if rescaled := {name: moves[0] for name, moves in found.items() if all(one.is_rescaled for one in moves)}:
        yield fitted_on_all(trial, rescaled, "the hold-out's labels", SPLIT_FIRST)
    if not found:
        if not watched.all() and (lags := watch(trial, perturbations[0], everyone)):
            yield Caveat("with earlier hold-out labels known to", some(lags, 3))
        yield Passed(f"No feature moves with the hold-out's {count(int(held_out.sum()), 'label')} too soon.")


def judge_values(trial: Trial) -> Observations:
    if moved := moved_by_held_out_values(trial):
        yield fitted_on_all(trial, moved, "the hold-out's values", SPLIT_FIRST)
    else:
        yield Passed(f"No training feature moves with the hold-out's values. {columns_changed(trial)}")
    yield from refusals(trial)


@once
def moved_by_held_out_values(trial: Trial) -> dict[str, Moved]:
    table = trial.table
    assert table.holdout is not None
    changed: Bools = table.holdout
    watched = ~changed
    if table.time is not None:
        # A lag may read earlier held-out values too. So the later half is changed, and earlier rows watched.
        middle = np.sort(table.time[changed])[(changed.sum() - 1) // 2]
        is_later = table.time > middle if (table.time[changed] > middle).any() else table.time >= middle
        changed, watched = changed & is_later, ~is_later
    return {
        name: moves[0] for name, moves in by_column(trial, [(other_values(trial, changed), watched)]).items()
    }


def fitted_on_all(trial: Trial, moved: dict[str, Moved], whose: str, fix: str) -> Finding:
    """One warning for all these columns, since one step is mostly behind them."""
    name, first = next(iter(moved.items()))
    others = f" So {'does' if len(moved) == 2 else 'do'} {some([*moved][1:])}." if len(moved) > 1 else ""
    message = Lines(
        f"It moves with {whose}, as a scaler or an imputer does that was fitted on all rows.{others}",
        first.sentence("those changed"),
    )
    return Finding(
        message, trial.name, rows=first.rows.tolist(), cause=FITTED_ON_ALL, fix=fix, warning=True, column=name
    )


def refusals(trial: Trial) -> Observations:
    if trial.refused:
        yield Caveat("with no other values tried in", some(trial.refused, 3))


def columns_changed(trial: Trial) -> str:
    columns = [name for name in changeable_columns(trial.table) if name not in trial.refused]
    return f"The gate changed {some(columns, 12)}." if columns else "No column could be changed."
