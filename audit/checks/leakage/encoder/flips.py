"""Changing one row's label at a time. With the splits pinned, any cell that moves depends on that label."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from audit.arrays import Bools, Floats, Ints
from audit.checks.leakage.encoder.features import Features, as_numbers
from audit.checks.leakage.encoder.shapes import is_only_rescaled, moves_as_a_whole, stays_centred
from audit.checks.leakage.encoder.suspects import suspects
from audit.checks.leakage.encoder.trial import Trial
from audit.checks.leakage.perturbation import Perturbation
from audit.once import once

FLIPS, FLIPS_FOR_OTHER_CLASSES = 20, 3
SUSPECTS, RARE_VALUES, FEW_VALUES = 3, 4, 12
MOST_OF_A_GROUP = 20
FAR, MANY = 0.1, 0.02  # shares of the largest move, and of the cells

Step = tuple[int, int]


@dataclass(frozen=True)
class Move:
    """What one change of label did to one cell."""

    flipped: int
    row: int
    step: Step
    size: float  # with its sign
    before: str
    after: str
    largest: float  # among the other cells' moves
    usual: float  # their upper quartile if a scaler may have moved every cell; or else 0
    is_scattered: bool  # many other cells moved far, some up and some down, as when folds are dealt anew
    # The whole column is centred, and apart from that, other cells moved and this one did not.
    may_be_centring: bool


@dataclass(eq=False)
class Series:
    """One column's moves, as each of `rows` is flipped in turn along the same step."""

    rows: Ints
    watched: Ints  # those, and other rows of their groups
    sizes: Floats  # (rows, watched)
    has_moved: list[int] = field(default_factory=list)  # the flips that moved any cell
    own: list[Move] = field(default_factory=list)
    in_group: list[Move] = field(default_factory=list)
    n_with_group: int = 0  # the flips that had another row of their group to watch

    def by_strangers(self, move: Move, trial: Trial) -> Floats:
        """What the flips of rows outside its group did to the same cell."""
        groups, flips = trial.table.groups, np.array(self.has_moved, int)
        is_other = (self.rows[flips] != move.row) & (self.rows[flips] != move.flipped)
        if groups is not None and groups[move.row] >= 0:
            is_other &= groups[self.rows[flips]] != groups[move.row]
        return np.asarray(self.sizes[flips[is_other], np.searchsorted(self.watched, move.row)])


@once
def flips(trial: Trial) -> dict[str, list[Series]]:
    """By column, for each step that moved it."""
    sample, labels = _sample(trial), trial.labels.base.copy()
    labels[sample] = trial.labels.steps[0][0]
    before, found = trial.run(Perturbation(labels)), dict[str, list[Series]]()
    for number, step in enumerate(trial.labels.steps):
        first = trial.run(Perturbation.of_one_label(labels, sample[0], step[1]))
        rows = _few_of(sample, before, first) if number else sample
        mates = [_mates(trial, row) for row in rows.tolist()]
        watched, by_name = np.unique(np.concatenate([rows, *mates])), dict[str, Series]()
        for at, row in enumerate(rows.tolist()):
            after = trial.run(Perturbation.of_one_label(labels, row, step[1])) if at else first
            for name, moved in _moves(before, after):
                series = by_name.setdefault(name, Series(rows, watched, np.zeros((len(rows), len(watched)))))
                series.sizes[at] = moved[watched]
                series.has_moved.append(at)
                series.n_with_group += bool(len(mates[at]))
                if moved[row] and not is_only_rescaled(before.numbers(name), moved, row):
                    series.own.append(_move(trial, name, row, row, step, before, after, moved))
                if moved[mates[at]].any():
                    mate = int(mates[at][np.abs(moved[mates[at]]).argmax()])
                    series.in_group.append(_move(trial, name, row, mate, step, before, after, moved))
        for name, series in by_name.items():
            found.setdefault(name, []).append(series)
    # Code that remembers its earlier calls would have moved cells by itself.
    trial.require_repeat(before, Perturbation(labels))
    return found


@once
def flipped_again(trial: Trial, flipped: int, row: int, step: Step, attempt: int) -> dict[str, Move]:
    """By column, what the same change does to that row's cell among other labels."""
    labels = trial.labels.shuffled(trial.random(f"again {attempt}"))
    before, after = (trial.run(Perturbation.of_one_label(labels, flipped, label)) for label in step)
    return {
        name: _move(trial, name, flipped, row, step, before, after, moved)
        for name, moved in _moves(before, after)
        if moved[row]
    }


def _moves(before: Features, after: Features) -> list[tuple[str, Floats]]:
    """A column that comes or goes, as when a selector chooses another, says nothing of any one row."""
    return [
        (name, moved) for name, moved in after.moves(before) if name in before.places and name in after.places
    ]


def _move(
    trial: Trial,
    name: str,
    flipped: int,
    row: int,
    step: Step,
    before: Features,
    after: Features,
    moved: Floats,
) -> Move:
    values, others = before.numbers(name), np.delete(moved, [row, flipped])
    leads_a_category = abs(moved[row]) >= np.abs(others).max() and _is_a_category(
        trial, (values == values[row]) & (moved == moved[row])
    )
    may_be_scaled = moves_as_a_whole(values, moved) and not leads_a_category
    is_with_many = (values == values[row]).mean() > 1 / FLIPS
    return Move(
        flipped,
        row,
        step,
        float(moved[row]),
        before.spelled(name, row),
        after.spelled(name, row),
        float(np.abs(others).max()),
        float(np.quantile(np.abs(others), 0.75)) if may_be_scaled else 0,
        bool(min((side * others > FAR * np.abs(others).max()).mean() for side in (1, -1)) > MANY),
        bool(may_be_scaled and stays_centred(moved) and is_with_many and np.isclose(moved[row], moved.min())),
    )


def _is_a_category(trial: Trial, rows: Bools) -> bool:
    """Whether, among the training rows, these are all those of one category and no others."""
    rows = rows[trial.table.training]
    return any(np.array_equal(rows, codes == codes[rows.argmax()]) for codes in trial.categories())


def _mates(trial: Trial, row: int) -> Ints:
    """The other rows of its group that must not know its label: all but the later ones."""
    groups, time = trial.table.groups, trial.table.time
    if groups is None or groups[row] < 0:
        return np.empty(0, np.int64)
    is_mate = (groups == groups[row]) & (True if time is None else time <= time[row])
    is_mate[row] = False
    return np.flatnonzero(is_mate)[-MOST_OF_A_GROUP:]


def _few_of(sample: Ints, before: Features, after_first: Features) -> Ints:
    """A few rows, among them one that the first flip did not move.

    If all were in one large group, that group's mean would look like a harmless mean over all rows.
    """
    left_alone = [row for _, moved in after_first.moves(before) for row in sample[moved[sample] == 0][:1]]
    return np.array(list(dict.fromkeys([sample[0], *left_alone, *sample]))[:FLIPS_FOR_OTHER_CLASSES])


def _sample(trial: Trial) -> Ints:
    """Rows at random, and some that are likelier to show a leak."""
    table, random = trial.table, trial.random("flips")
    candidates = random.permutation(np.flatnonzero(table.training))
    chosen = [*candidates[:FLIPS_FOR_OTHER_CLASSES]]
    if by_column := [*suspects(trial).values()]:
        for suspicion in (
            np.max([np.abs(one.correlations) for one in by_column], axis=0),
            np.max([one.unrest for one in by_column], axis=0),
        ):
            chosen += [*candidates[np.argsort(-suspicion[candidates], kind="stable")[:SUSPECTS]]]
    rare = []
    for _, column in table.frame.drop(columns=table.target).items():
        codes = pd.factorize(as_numbers(column)[candidates], use_na_sentinel=False)[0]
        if 0 < codes.max() < FEW_VALUES:
            rare.append(candidates[(codes == np.bincount(codes).argmin()).argmax()])
    if table.groups is not None:
        # Few rows may share a group.
        is_shared = pd.Series(table.groups).duplicated().to_numpy() & (table.groups >= 0)
        chosen += [*candidates[is_shared[candidates]][: FLIPS // 3]]
    return np.array(list(dict.fromkeys([*chosen, *rare[:RARE_VALUES], *candidates[:FLIPS]]))[:FLIPS])
