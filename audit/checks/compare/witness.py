"""A made-up row on which two versions differ, as a report may show it."""

from dataclasses import dataclass

import numpy as np

from audit.arrays import Floats
from audit.checks.compare.cells import FEWEST_ROWS, Cells, taken, written
from audit.checks.compare.outcomes import Outcomes
from audit.checks.compare.pair import Pair
from audit.report.findings import json_number

MOST_DECIDING, MOST_TRIED = 8, 1_000
HIDDEN = "(as in your rows)"

Cell = float | int | bool | str | None


@dataclass(frozen=True, eq=False)
class Witness:
    """The row by column, and each version's own prediction for it. `deciding` has the columns that matter."""

    row: dict[str, Cell]
    old: Floats
    new: Floats
    deciding: list[str]

    @property
    def size(self) -> float:
        return float(np.abs(self.new - self.old).max())

    def values(self) -> str:
        return ", ".join(f"{key} = {written(self.row[key])}" for key in self.deciding)


def witness_among(pair: Pair, cells: Cells, outcomes: Outcomes, plain: Cells) -> Witness | None:
    """The row of these that changes most. A column matters if the change shrinks with its `plain` value."""
    if not outcomes.changed.any():
        return None
    at = int(np.where(outcomes.changed, outcomes.sizes, -1).argmax())
    keys = [*cells][:MOST_TRIED]
    trials = taken(cells, np.full(len(keys), at))
    for place, key in enumerate(keys):
        trials[key][place] = plain[key][0]
    deciding = keys
    if tried := pair.outcomes_for(trials):
        lost = np.where(tried.changed, outcomes.sizes[at] - tried.sizes, np.inf)
        deciding = [
            keys[place] for place in np.argsort(-lost, kind="stable").tolist() if lost[place] > 0
        ] or keys
    row = {
        key: _shown(pair, key, its[at : at + 1].tolist()[0], its.dtype == object)
        for key, its in cells.items()
    }
    return Witness(row, outcomes.old[at], outcomes.new[at], deciding[:MOST_DECIDING])


def _shown(pair: Pair, key: str, cell: object, is_name: bool) -> Cell:
    if is_name and cell is not None and _is_private(pair, key, cell):
        return HIDDEN
    if isinstance(cell, float):
        return json_number(cell)
    return cell if isinstance(cell, int | str | None) else str(cell)


def _is_private(pair: Pair, key: str, name: object) -> bool:
    """Whether only a few of the user's rows have this name, and neither version holds it."""
    for version in pair.sides:
        if key in pair.keys(version):
            interface, at = pair.interface(version), pair.keys(version).index(key)
            if name in (*interface.codes.get(at, ()), *interface.known.get(at, ())):
                return False
    return (
        bool(pair.data.rows) and 0 < sum(str(cell) == str(name) for cell in pair.cells()[key]) < FEWEST_ROWS
    )
