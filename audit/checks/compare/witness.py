"""A made-up row on which two versions differ, as a report may show it."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np

from audit.arrays import Bools, Floats
from audit.checks.compare.cells import FEWEST_ROWS, Cells, n_rows, taken, written
from audit.checks.compare.outcomes import Outcomes
from audit.checks.compare.pair import Pair
from audit.report.findings import json_number
from audit.trees.evaluate import differing
from audit.wording import count

MOST_DECIDING, MOST_TRIED, MOST_ROUNDED = 8, 1_000, 100
VALUES_TRIED = 4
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
        listed, n_more = (
            (f"{key} = {written(self.row[key])}" for key in self.deciding),
            len(self.row) - len(self.deciding),
        )
        return ", ".join(listed) + (f" and {count(n_more, 'more value')}" if n_more else "")


def witness_among(pair: Pair, cells: Cells, outcomes: Outcomes, others: Cells) -> Witness | None:
    """The row of these that changes most. `others` has more values for each column, to see if it matters."""
    if not outcomes.changed.any():
        return None
    at = int(np.where(outcomes.changed, outcomes.sizes, -1).argmax())
    row = _with_fewer_digits(pair, taken(cells, [at]), outcomes.old[at], outcomes.new[at])
    shown = {key: _shown(pair, key, its.tolist()[0], its.dtype == object) for key, its in row.items()}
    deciding = _deciding(pair, row, others, outcomes.sizes[at]) if len(row) > MOST_DECIDING else [*row]
    return Witness(shown, outcomes.old[at], outcomes.new[at], deciding)


def _deciding(pair: Pair, row: Cells, others: Cells, size: float) -> list[str]:
    """The columns in which other values make the change smallest."""
    keys = [*row][:MOST_TRIED]
    values = {
        key: others[key][np.linspace(0, len(others[key]) - 1, VALUES_TRIED).astype(int)] for key in keys
    }
    if not (tried := pair.outcomes_for(_each_changed(row, values))):
        return keys[:MOST_DECIDING]
    lost = (
        np.where(tried.changed, size - tried.sizes, 2 * size + 1).reshape(len(keys), -1).clip(0).sum(axis=1)
    )
    return [keys[at] for at in np.argsort(-lost, kind="stable")[:MOST_DECIDING].tolist()]


def _with_fewer_digits(pair: Pair, row: Cells, old: Floats, new: Floats) -> Cells:
    """The row with each long number rounded as far as leaves both predictions as they are."""

    def keeps_them(rows: Cells) -> Bools:
        if not (tried := pair.outcomes_for(rows)):
            return np.zeros(n_rows(rows), bool)
        return ~differing(np.tile(np.append(old, new), (n_rows(rows), 1)), np.hstack([tried.old, tried.new]))

    long = [
        key
        for key, its in row.items()
        if its.dtype != object and np.isfinite(its[0]) and float(f"{its[0]:.4g}") != its[0]
    ]
    if not (options := {key: _roundings(float(row[key][0])) for key in long[:MOST_ROUNDED]}):
        return row
    fits = keeps_them(_each_changed(row, options)).reshape(len(options), -1)
    rounded = row | {
        key: its[[fit.argmax()]] for (key, its), fit in zip(options.items(), fits, strict=True) if fit.any()
    }
    return rounded if keeps_them(rounded)[0] else row


def _roundings(value: float) -> Floats:
    ways = ((digits, way) for digits in (1, 2, 3, 4, 6, 9) for way in (ROUND_FLOOR, ROUND_CEILING))
    return np.array([float(Context(*way).create_decimal(value)) for way in ways])


def _each_changed(row: Cells, values: Cells) -> Cells:
    """A copy of the row for each of the values, with that one in its column."""
    ends = np.cumsum([len(its) for its in values.values()]).tolist()
    rows = taken(row, np.zeros(ends[-1], int))
    for (key, its), end in zip(values.items(), ends, strict=True):
        rows[key][end - len(its) : end] = its
    return rows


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
