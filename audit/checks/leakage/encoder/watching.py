"""Perturbations of some rows, under which certain other rows must stay still."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from audit.arrays import Bools, Ints
from audit.checks.leakage.encoder.features import Features
from audit.checks.leakage.encoder.shapes import is_renumbered, is_rescaled, keeps_order
from audit.checks.leakage.encoder.trial import Trial
from audit.checks.leakage.perturbation import Perturbation
from audit.wording import count


@dataclass(frozen=True, eq=False)
class Moved:
    """The watched rows of one column that moved under one perturbation."""

    rows: Ints
    example: str
    is_rescaled: bool
    keeps_order: bool
    is_renumbered: bool

    def sentence(self, what: str) -> str:
        return f"With {what}, it moves in {count(len(self.rows), 'row')}. {self.example}".strip()


def watch(trial: Trial, perturbation: Perturbation, watched: Bools) -> dict[str, Moved]:
    """By column, what moved among the watched rows."""
    kept = np.ones_like(watched) if perturbation.left_out is None else ~perturbation.left_out
    before = trial.base() if kept.all() else trial.base().among(kept)
    return _moved(before, trial.run(perturbation), watched[kept], np.flatnonzero(kept))


def watch_near_real_labels(trial: Trial, changed: Bools, watched: Bools) -> dict[str, Moved]:
    """Shuffled labels go with no feature, so code that picks the features that do shows only here."""
    labels = trial.labels.opposite_in(changed & trial.table.labelled)
    found = _moved(trial.on_real_labels(), trial.run(Perturbation(labels)), watched, np.arange(len(watched)))
    return {name: replace(one, example="") for name, one in found.items()}


def _moved(before: Features, after: Features, watched: Bools, positions: Ints) -> dict[str, Moved]:
    found = {}
    for name, moved in after.moves(before):
        # A column of dummies may come or go with a category of the changed rows.
        cells = [one.numbers(name)[watched] for one in (before, after) if name in one.places]
        if len(cells) == 1 and not np.nan_to_num(cells[0]).any():
            continue
        if len(rows := np.flatnonzero(watched & (moved != 0))):
            row, values = int(rows[np.abs(moved[rows]).argmax()]), before.numbers(name)[watched]
            change = f"from {before.spelled(name, row)} to {after.spelled(name, row)}"
            stays = len(cells) == 2 and np.array_equal(np.isnan(cells[0]), np.isnan(cells[1]))
            found[name] = Moved(
                positions[rows],
                f"In row {positions[row]} it goes {change}.",
                stays and is_rescaled(values, moved[watched]),
                stays and keeps_order(values, moved[watched]),
                stays and is_renumbered(values, moved[watched]),
            )
    return found


def by_column(trial: Trial, experiments: Iterable[tuple[Perturbation, Bools]]) -> dict[str, list[Moved]]:
    """Runs each, and then makes sure that the code had not moved anything by itself."""
    found: dict[str, list[Moved]] = {}
    for perturbation, watched in experiments:
        for name, moved in watch(trial, perturbation, watched).items():
            found.setdefault(name, []).append(moved)
    if found:
        trial.require_repeat(trial.base(), Perturbation(trial.labels.base))
    return found


def other_labels(trial: Trial, rows: Bools) -> Perturbation:
    return Perturbation(trial.labels.changed_in(rows & trial.table.labelled, trial.labels.base))


def other_values(trial: Trial, rows: Bools) -> Perturbation:
    return Perturbation(trial.labels.base, rows)
