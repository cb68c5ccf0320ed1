"""Changing one row's label at a time, and seeing what that does to its own cell and to the others."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from audit.arrays import Bools, Floats, Ints
from audit.leakage.encoder.features import as_numbers
from audit.leakage.encoder.shuffles import shuffles
from audit.leakage.encoder.trial import Trial
from audit.once import once

FLIPS, FLIPS_FOR_OTHER_CLASSES = 32, 3
SUSPECTS, RARE_VALUES = 4, 6
# Folds that are dealt by label move an honest cell too, but either way.
ONE_WAY = 28
STANDS_OUT = 2.5  # times the mean move
OTHER_DEALS = 3
FEW_VALUES = 12
SMALLEST_CATEGORY, FEWEST_ROWS_IN_CATEGORIES = 4, 30
EXACTLY = 0.99


@dataclass(frozen=True)
class Proof:
    row: int
    label_before: str
    label_after: str
    before: str
    after: str


@dataclass(eq=False)
class Flipped:
    """What the flips did to one column. Arrays have an entry for each flip, except where it says."""

    among_sample: Floats  # (flips, flips): what each did to the cell of each flipped row
    largest: Floats  # its largest move of another row, with its sign
    mean_size: Floats
    is_rescaled: Bools
    has_risen: Bools  # by row
    has_fallen: Bools
    proofs: dict[int, Proof] = field(default_factory=dict)
    # For each flip that moved a category of mixed labels: its rows, and whether their values follow them.
    categories: list[tuple[Ints, bool]] = field(default_factory=list)
    spread: float = 0

    @property
    def own(self) -> Floats:
        return np.diag(self.among_sample)

    def leak_in_most_rows(self) -> Proof | None:
        """The own cell always goes one way, as far as any other, and further than other labels take it."""
        own, others = self.own, np.nanmean(self._from_others(), axis=0)
        is_largest = (own * np.sign(self.largest) >= np.abs(self.largest) / 2) & ~self.is_rescaled
        is_more_than_others = 0.6 * abs(own.sum()) > np.sign(own.sum()) * others.sum()
        if self._goes_one_way() and is_largest.mean() > 0.25 and is_more_than_others:
            return self.proofs[int(np.abs(own).argmax())]
        return None

    def likeliest_leak(self) -> Proof | None:
        """The flip whose own cell stands out most, if no cell suggests that folds are dealt afresh."""
        # A mean over all rows moves a cell as much, whichever row's label changes.
        is_special = np.abs(self.own) > 2 * np.nanmin(np.abs(self._from_others()), axis=0)
        telling = is_special & (np.abs(self.own) > STANDS_OUT * self.mean_size)
        if not telling.any() or (self.has_risen & self.has_fallen).any():
            return None
        return self.proofs[int(np.where(telling, np.abs(self.own), 0).argmax())]

    def through_a_mean(self) -> Proof | None:
        moved = self.own != 0
        is_shared = np.isclose(
            np.abs(self.own), np.nanmin(np.abs(self._from_others()), axis=0), rtol=1e-3, atol=0
        )
        if self._goes_one_way() or (moved.any() and is_shared[moved].all()):
            return self.proofs[int(np.abs(self.own).argmax())]
        return None

    def leave_one_out(self) -> list[Ints]:
        """The categories in which the value follows the label, if nearly all of them do."""
        following = [rows for rows, follows in self.categories if follows]
        n_following, n_all = (
            len(np.unique(np.concatenate([[], *groups])))
            for groups in (following, [rows for rows, _ in self.categories])
        )
        return following if n_following >= max(FEWEST_ROWS_IN_CATEGORIES, 0.95 * n_all) else []

    def _goes_one_way(self) -> bool:
        fewer, more = sorted([(self.own > 0).sum(), (self.own < 0).sum()])
        return bool(fewer == 0 and more >= ONE_WAY)

    def _from_others(self) -> Floats:
        return np.where(np.eye(len(self.own), dtype=bool), np.nan, self.among_sample)


@dataclass(frozen=True, eq=False)
class Series:
    """Flips from one label to one other. `labels` are the ones that they start from."""

    labels: Ints
    step: tuple[int, int]
    columns: dict[str, Flipped]
    values: dict[str, Floats]


@once
def flips(trial: Trial) -> list[Series]:
    if not shuffles(trial):
        return []
    sample = _sample(trial)
    labels = trial.labels.base.copy()
    labels[sample] = trial.labels.steps[0][0]
    before, found = trial.run(labels), list[Series]()
    for step in trial.labels.steps:
        rows = sample[: FLIPS_FOR_OTHER_CLASSES if found else FLIPS]
        series, as_counted = Series(labels, step, {}, {}), trial.labels.as_numbers(labels, step)
        for at, row in enumerate(rows.tolist()):
            after = trial.run(np.where(np.arange(len(labels)) == row, step[1], labels))
            for name, moved in after.moves(before):
                if name not in series.columns:
                    series.values[name] = as_numbers(before.column(name))
                    series.columns[name] = _blank(len(rows), series.values[name])
                column = series.columns[name]
                column.proofs[at] = Proof(
                    row,
                    trial.labels.spelled(step[0]),
                    trial.labels.spelled(step[1]),
                    before.spelled(name, row),
                    after.spelled(name, row),
                )
                _record(column, at, rows, moved)
                column.is_rescaled[at] = _is_rescaled(row, moved, series.values[name])
                column.categories += _category(
                    row, moved, series.values[name], as_counted, trial.table.training
                )
        found.append(series)
    # Code that remembers its earlier calls would have moved cells by itself.
    trial.require_repeat(before, labels)
    return found


def leak(trial: Trial, name: str) -> Proof | None:
    for series in (one for one in flips(trial) if name in one.columns):
        if proof := series.columns[name].leak_in_most_rows():
            return proof
        # A row at the edge of a stratified fold may jump too, but not whatever the other labels are.
        if proof := series.columns[name].likeliest_leak():
            ways = {
                _flip_among_others(trial, proof.row, series.step, deal).get(name, 0)
                for deal in range(OTHER_DEALS)
            }
            if ways in ({1}, {-1}):
                return proof
    return None


@once
def _flip_among_others(trial: Trial, row: int, step: tuple[int, int], deal: int) -> dict[str, float]:
    """Which way the row's own cell goes, in each column where it stands out."""
    labels = trial.labels.either(trial.random(f"deal {deal}").random(len(trial.table.frame)) < 0.5)
    before, after = (trial.run(np.where(np.arange(len(labels)) == row, label, labels)) for label in step)
    return {
        name: float(np.sign(moved[row]))
        for name, moved in after.moves(before)
        if abs(moved[row]) > STANDS_OUT * np.abs(moved).mean()
    }


def _sample(trial: Trial) -> Ints:
    """Rows at random, the most suspect ones, and some that hold a rare value of a small category."""
    random, table = trial.random("flips"), trial.table
    candidates = random.permutation(np.flatnonzero(table.training))
    suspicion = np.max([np.abs(sums.correlations()) for sums in shuffles(trial).values()], axis=0)
    suspects, rare = candidates[np.argsort(-suspicion[candidates])[:SUSPECTS]], []
    for _, column in table.frame.drop(columns=table.target).items():
        codes = pd.factorize(as_numbers(column)[candidates], use_na_sentinel=False)[0]
        if 0 < codes.max() < FEW_VALUES:
            rare.append(candidates[(codes == np.bincount(codes).argmin()).argmax()])
    chosen = [*candidates[:FLIPS_FOR_OTHER_CLASSES], *suspects, *rare[:RARE_VALUES], *candidates[:FLIPS]]
    return np.array(list(dict.fromkeys(chosen))[:FLIPS])


def _blank(n_flips: int, values: Floats) -> Flipped:
    by_row, known = np.zeros((2, len(values)), dtype=bool), values[np.isfinite(values)]
    spread = float(known.std()) if len(known) else 0
    return Flipped(
        np.zeros((n_flips, n_flips)),
        np.zeros(n_flips),
        np.zeros(n_flips),
        np.zeros(n_flips, bool),
        by_row[0],
        by_row[1],
        spread=spread,
    )


def _record(column: Flipped, at: int, rows: Ints, moved: Floats) -> None:
    others = np.delete(moved, rows[at])
    column.among_sample[at] = moved[rows]
    column.largest[at], column.mean_size[at] = others[np.abs(others).argmax()], np.abs(moved).mean()
    column.has_risen |= moved > 0
    column.has_fallen |= moved < 0


def _is_rescaled(row: int, moved: Floats, values: Floats) -> bool:
    """Whether the row's cell moved only as a scaler moves each cell: in line with several other values."""
    others, first = np.unique(values, return_index=True)
    usable = np.isfinite(others) & (np.abs(others - values[row]) > 1e-6 * np.abs(values[row]))
    slopes = np.sort((moved[first[usable]] - moved[row]) / (others[usable] - values[row]))
    needed = max(3, len(slopes) // 4)
    return bool(np.isclose(slopes[: 1 - needed], slopes[needed - 1 :], rtol=0.02, atol=0).any())


def _category(
    row: int, moved: Floats, values: Floats, as_counted: list[Floats], training: Bools
) -> list[tuple[Ints, bool]]:
    """The flipped row and those that moved most with it, if they are enough to show anything."""
    if moved[row]:
        return []
    is_member = training & (np.abs(moved) > np.abs(moved[training]).max() / 2)
    is_member[row] = True
    rows = np.flatnonzero(is_member & np.isfinite(values))
    mixed = [
        labels[rows] for labels in as_counted if len(rows) >= SMALLEST_CATEGORY and np.ptp(labels[rows]) > 0
    ]
    if not mixed:
        return []
    varies = np.ptp(values[rows]) > 1e-9 * np.abs(values[rows]).max()
    follows = varies and any(abs(np.corrcoef(values[rows], labels)[0, 1]) > EXACTLY for labels in mixed)
    return [(rows, bool(follows))]
