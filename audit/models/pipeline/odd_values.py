"""Values that code often cleans before it scores: respelled names, and numbers that stand for a gap."""

from dataclasses import dataclass

import numpy as np

from audit.arrays import Bools, Ints
from audit.io.rows import Names, Rows
from audit.models.pipeline.columns import RawColumn
from audit.models.pipeline.discovery import Outcomes, try_values
from audit.models.pipeline.model import PipelineModel
from audit.models.pipeline.pull_back import ROUNDING
from audit.trees.evaluate import differing

SENTINELS = (0.0, -1.0, -9.0, -99.0, -999.0, -9999.0, 99.0, 999.0, 9999.0)
MOST_NAMES, MOST_NUMBERS = 10, 50
ROWS_IN_ALL, FEWEST_BASES, MOST_BASES = 2_000, 3, 20


@dataclass(frozen=True, eq=False)
class OddRows:
    """Some of the user's rows, each with an odd value in one column."""

    rows: Rows
    columns: Ints
    values: Names


def odd_rows(model: PipelineModel) -> OddRows | None:
    """None if the pipeline takes no such value."""
    import pandas as pd

    raw, sample = model.raw_columns(), model.sample()
    bases = np.argsort(np.isnan(sample.numbers).sum(axis=1), kind="stable")
    trials = [
        (at, values)
        for at, column in enumerate(raw.columns)
        for values in _trials(column, model.outline().constants.singles)
        if values
    ]
    taken = [Outcomes() for _ in raw.columns]
    try_values(model.pipeline, raw, sample.typed.iloc[bases[:1]], trials, taken)
    if not (changes := [(at, [*found]) for at, found in enumerate(taken) if found]):
        return None
    columns = [at for at, values in changes for _ in values]
    bases = bases[: np.clip(ROWS_IN_ALL // len(columns), FEWEST_BASES, MOST_BASES)]
    values = [value for _, its in changes for value in its] * len(bases)
    frame = sample.typed.iloc[bases.repeat(len(columns))].reset_index(drop=True)
    changed = np.tile(columns, len(bases))
    for at, its in changes:
        cells = frame.iloc[:, at].to_numpy(object, copy=True)
        cells[pd.isna(cells)], cells[changed == at] = raw.columns[at].missing, its * len(bases)
        frame.isetitem(at, raw.columns[at].typed(cells))
    return OddRows(raw.encoded(Rows(np.empty((len(frame), 0)), frame)), changed, values)


def is_singled_out(model: PipelineModel, odd: OddRows, places: Ints) -> Bools:
    """Which of these rows score otherwise than on both sides of their odd number. No split does that."""
    numbers, cells = odd.rows.numbers[places], (np.arange(len(places)), odd.columns[places])
    is_number = np.array([model.raw_columns().columns[at].values is None for at in cells[1].tolist()])
    usual = np.nan_to_num(np.abs(model.sample().numbers)).mean(axis=0)[cells[1]]
    beside = [numbers.copy(), numbers.copy()]
    for rows, side in zip(beside, (-1, 1), strict=True):
        rows[cells] += side * is_number * ROUNDING * (np.abs(numbers[cells]) + usual)
    at_it, below, above = (model.scores(model.contract().confine(rows), False) for rows in (numbers, *beside))
    return differing(at_it, below) & differing(at_it, above)


def _trials(column: RawColumn, constants: frozenset[str | float]) -> list[Names]:
    """Lists of values. A pipeline may refuse one list, and take another."""
    if column.values is None:
        held = sorted(value for value in constants if not isinstance(value, str))[:MOST_NUMBERS]
        numbers = np.unique([*SENTINELS, *held])
        fits = (column.grid[0] <= numbers) & (numbers <= column.grid[-1])
        return [numbers[fits & ((numbers % 1 == 0) | (not column.is_whole))].tolist()]
    names = [name for name in column.known if isinstance(name, str) and name.strip()]
    names = names[:: 1 + len(names) // MOST_NAMES]
    respelled = [f" {name} " for name in names], [name.swapcase() for name in names]
    return [[name for name in some if name not in column.values] for some in respelled]
