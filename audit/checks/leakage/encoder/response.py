"""How one column responds when single labels are changed, and what that shows."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from audit.arrays import Bools, Floats, Ints

# Stratified folds move a leak-free cell too, but either way.
ONE_WAY = 28
STANDS_OUT = 2.5  # times the mean move
STANDS_ALONE = 10  # times any other cell's move
ENOUGH_FLIPS = 5
SMALLEST_CATEGORY, FEWEST_ROWS_IN_CATEGORIES = 4, 30
# Within a category of n rows, k folds explain about k/n of the value's variance, and leave-one-out all of it.
EXACTLY, MOSTLY, MANY_FOLDS = 0.98, 0.5, 30


@dataclass(frozen=True)
class Proof:
    row: int
    label_before: str
    label_after: str
    before: str
    after: str


class Response:
    """One column's moves as each of `rows` is flipped in turn. `values` are its cells before that."""

    def __init__(self, rows: Ints, values: Floats) -> None:
        self.rows, self.values, self.proofs = rows, values, dict[int, Proof]()
        self._among_rows = np.zeros((len(rows), len(rows)))  # what each flip did to each flipped row's cell
        self._largest = np.zeros(len(rows))  # its largest move of another row, with its sign
        self._mean_size = np.zeros(len(rows))
        self._is_rescaled = np.zeros(len(rows), dtype=bool)
        self._has_risen, self._has_fallen = np.zeros((2, len(values)), dtype=bool)
        # For each flip that moved a category of mixed labels: its rows, and whether their values follow them.
        self._categories: list[tuple[Ints, bool]] = []

    def record(self, at: int, moved: Floats, proof: Proof, labels: list[Floats], training: Bools) -> None:
        """Records one flip. `labels` has each way in which the code might count them."""
        row, others = int(self.rows[at]), np.delete(moved, self.rows[at])
        self.proofs[at], self._among_rows[at] = proof, moved[self.rows]
        self._largest[at], self._mean_size[at] = others[np.abs(others).argmax()], np.abs(moved).mean()
        self._is_rescaled[at] = _is_rescaled(row, moved, self.values)
        self._has_risen |= moved > 0
        self._has_fallen |= moved < 0
        self._categories += _category(row, moved, self.values, labels, training)

    @property
    def own(self) -> Floats:
        return np.diag(self._among_rows)

    def spread(self) -> float:
        known = self.values[np.isfinite(self.values)]
        return float(known.std()) if len(known) else 0

    def sure_leak(self) -> Proof | None:
        own, largest, stands_out = np.abs(self.own), np.abs(self._largest), self._stands_out()
        leads = stands_out & (own >= 0.99 * largest) & ~self._is_rescaled
        goes_furthest = stands_out & (self.own * np.sign(self._largest) >= 0.99 * largest)
        is_leak = (
            self._always_one_way()
            or (leads.sum() >= ENOUGH_FLIPS and leads.mean() > 0.5)
            or (stands_out & (own > STANDS_ALONE * largest)).sum() > 1
            or (self._is_orderly() and abs(np.sign(self.own[goes_furthest]).sum()) >= ENOUGH_FLIPS)
        )
        return self.proofs[int(own.argmax())] if is_leak else None

    def likely_leak(self) -> Proof | None:
        if not (self._is_orderly() and self._stands_out().any()):
            return None
        return self.proofs[int(np.where(self._stands_out(), np.abs(self.own), 0).argmax())]

    def through_a_mean(self) -> Proof | None:
        moved = self.own != 0
        is_shared = np.isclose(np.abs(self.own), self._least_from_others(), rtol=1e-3, atol=0)
        if self._goes_one_way() or (moved.any() and is_shared[moved].all()):
            return self.proofs[int(np.abs(self.own).argmax())]
        return None

    def leave_one_out(self) -> list[Ints]:
        """The categories in which the value follows the label, if nearly all of them do."""
        following = [rows for rows, follows in self._categories if follows]
        n_following, n_all = (
            len(np.unique(np.concatenate([[], *groups])))
            for groups in (following, [rows for rows, _ in self._categories])
        )
        return following if n_following >= max(FEWEST_ROWS_IN_CATEGORIES, 0.95 * n_all) else []

    def _stands_out(self) -> Bools:
        """For each flip, whether the row's own cell moved more than other rows' flips move it."""
        is_special = np.abs(self.own) > 2 * self._least_from_others()
        return np.asarray(is_special & (np.abs(self.own) > STANDS_OUT * self._mean_size))

    def _is_orderly(self) -> bool:
        """Whether no cell has moved both ways, as cells do when folds are drawn afresh."""
        return not (self._has_risen & self._has_fallen).any()

    def _always_one_way(self) -> bool:
        """Whether own cells always move in one direction, and by more than a shared mean would."""
        own, others = self.own, np.nanmean(self._from_others(), axis=0)
        is_largest = (own * np.sign(self._largest) >= np.abs(self._largest) / 2) & ~self._is_rescaled
        is_more_than_others = 0.6 * abs(own.sum()) > np.sign(own.sum()) * others.sum()
        # Behind a scaler, more flips are recognised as rescaled than are missed.
        is_often_largest = is_largest.mean() > max(0.25, self._is_rescaled.mean())
        return bool(self._goes_one_way() and is_often_largest and is_more_than_others)

    def _goes_one_way(self) -> bool:
        fewer, more = sorted([(self.own > 0).sum(), (self.own < 0).sum()])
        return bool(fewer == 0 and more >= ONE_WAY)

    def _least_from_others(self) -> Floats:
        return np.asarray(np.nanmin(np.abs(self._from_others()), axis=0))

    def _from_others(self) -> Floats:
        return np.where(np.eye(len(self.own), dtype=bool), np.nan, self._among_rows)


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
    needed = np.clip(MANY_FOLDS / len(rows), MOSTLY, EXACTLY)
    follows = varies and any(
        np.corrcoef(scale(values[rows]), scale(labels))[0, 1] ** 2 > needed
        for labels in mixed
        for scale in (np.asarray, rankdata)
    )
    return [(rows, bool(follows))]
