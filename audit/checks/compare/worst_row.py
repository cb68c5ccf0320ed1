"""How bad can it be? A search for the row, within the range of the user's, on which the two differ most.

It breeds rows: the worst so far are crossed, and some of their cells drawn afresh. That needs only each
version's predictions, so every row that it finds has been run through both. It starts from round numbers and
common names, and never from a user's row, so that a report may show the result.
"""

from typing import Any

import numpy as np

from audit.arrays import Ints
from audit.checks.compare.cells import FEWEST_ROWS, Cells, n_rows, name_codes, round_values
from audit.checks.compare.pair import Pair
from audit.checks.compare.proof import rows_at_differences
from audit.checks.compare.witness import Witness, witness_among
from audit.once import once
from audit.report.changes import Answer, WorstRow
from audit.report.findings import json_number
from audit.report.observations import Observations, Passed
from audit.wording import figure

QUESTION = "How bad can it be?"
FIRST_ROWS, GENERATIONS, CHILDREN, PARENTS = 1_000, 16, 400, 24
# Of a child's cells, so many are drawn afresh, on average.
MUTATIONS, LEAST_MUTATED = 2.5, 0.02
MOST_NAMES = 100


def find_the_worst(pair: Pair) -> Observations:
    outcomes = pair.outcomes()
    at, worst = int(outcomes.sizes.argmax()), worst_row(pair)
    among_yours = f"Among your rows the largest change is {figure(outcomes.sizes[at])}, in row {at}."
    if not worst or worst.size < outcomes.sizes[at]:
        found = (
            among_yours
            if outcomes.sizes.any()
            else "No prediction within the range of your rows was found to move."
        )
        yield Answer(pair.name, QUESTION, found)
        yield Passed(f"{pair.name}: {found}")
        return
    output = int(np.abs(worst.new - worst.old).argmax())
    found = (
        f"Within the range of your rows, a prediction can move by {figure(worst.size)}, from "
        f"{figure(worst.old[output])} to {figure(worst.new[output])}. That is in a made-up row, "
        f"at {worst.values()}."
    )
    yield WorstRow(
        pair.name, worst.row, worst.deciding, *([*map(json_number, one)] for one in (worst.old, worst.new))
    )
    yield Answer(pair.name, QUESTION, f"{found} {among_yours if outcomes.sizes.any() else ''}".strip())
    yield Passed(f"{pair.name}: {found}")


@once
def worst_row(pair: Pair) -> Witness | None:
    """None if it finds no difference, or cannot search."""
    if not (pair.takes_any_row and pair.data.rows) or n_rows(pair.cells()) < FEWEST_ROWS:
        return None
    random, choices = np.random.default_rng(0), choices_of(pair)
    n_choices = np.array([len(its) for its in choices.values()])
    rows = random.integers(n_choices, size=(FIRST_ROWS, len(choices)))
    plain = _plain_row(choices)
    if seeds := rows_at_differences(pair):
        choices = {
            key: np.append(its, _within_range(pair, key, seeds[key], plain)) for key, its in choices.items()
        }
        rows = np.vstack([rows, n_choices + np.arange(n_rows(seeds))[:, None]])
    parents, sizes = rows[:0], np.empty(0)
    for _ in range(GENERATIONS):
        if not (outcomes := pair.outcomes_for(_as_cells(rows, choices))):
            break
        rows, first = np.unique(np.vstack([parents, rows]), axis=0, return_index=True)
        sizes = np.append(sizes, outcomes.sizes)[first]
        best = np.argsort(-sizes, kind="stable")[:PARENTS]
        parents, sizes = rows[best], sizes[best]
        if not sizes[0]:
            return None
        rows = _children(parents, n_choices, random)
    cells = _as_cells(parents[:1], choices)
    outcomes = pair.outcomes_for(cells) if len(parents) else None
    return witness_among(pair, cells, outcomes, choices_of(pair)) if outcomes else None


@once
def choices_of(pair: Pair) -> Cells:
    """By column, the values that a made-up row may hold."""
    return {key: _choices(its) for key, its in pair.cells().items()}


def _plain_row(choices: Cells) -> Cells:
    """The commonest name, or the middle number, of each column."""
    return {key: its[[0 if its.dtype == object else (len(its) - 1) // 2]] for key, its in choices.items()}


def _choices(cells: Any) -> Any:
    if cells.dtype == object:
        # Rare names are tried too. A report hides those that no version holds.
        names = [*dict.fromkeys([*name_codes(cells)[1], *cells[:FIRST_ROWS].tolist()])]
        return np.array(names[:MOST_NAMES], dtype=object)
    return np.append(
        round_values(cells), [np.nan] * bool(np.isnan(cells).any() or not np.isfinite(cells).any())
    )


def _within_range(pair: Pair, key: str, made: Any, plain: Cells) -> Any:
    """The made-up cells of a column, with the plain value for any that the user's rows do not span."""
    given = pair.cells()[key]
    if given.dtype == object or made.dtype == object:
        seen = {*given.tolist()}
        return np.array(
            [cell if cell in seen else plain[key][0] for cell in made.tolist()], dtype=given.dtype
        )
    finite = given[np.isfinite(given)]
    if (finite % 1 == 0).all():
        made = np.where(np.arange(len(made)) % 2, np.floor(made), np.ceil(made))
    is_inside = (finite.min(initial=np.inf) <= made) & (made <= finite.max(initial=-np.inf))
    return np.where(is_inside | (np.isnan(made) & np.isnan(given).any()), made, plain[key][0])


def _as_cells(rows: Ints, choices: Cells) -> Cells:
    return {key: its[places] for (key, its), places in zip(choices.items(), rows.T, strict=True)}


def _children(parents: Ints, n_choices: Ints, random: np.random.Generator) -> Ints:
    shape = CHILDREN, parents.shape[1]
    # The worse a row is, the more children it has.
    first, second = parents[random.integers(len(parents), size=(2, 2, CHILDREN)).min(axis=1)]
    crossed = np.where(random.random(shape) < 0.5, first, second)
    is_fresh = random.random(shape) < max(MUTATIONS / shape[1], LEAST_MUTATED)
    return np.where(is_fresh, random.integers(n_choices, size=shape), crossed)
