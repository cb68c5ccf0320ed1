"""How much each version leans on each column: how far its predictions move when that column is shuffled."""

from collections.abc import Iterator

import numpy as np

from audit.checks.compare.cells import n_rows, taken
from audit.checks.compare.pair import Pair
from audit.report.changes import Weight

ROWS_IN_ALL, FEWEST_ROWS, MOST_ROWS = 8_000, 15, 300
# A column is listed if its share moves by so much, and by so many standard errors.
LEAST_SHIFT, STANDARD_ERRORS = 0.03, 3
MOST_LISTED = 6


def shifted_weights(pair: Pair) -> Iterator[Weight]:
    """Yields the columns whose share of the weight moved most. Both versions get the same shuffles."""
    cells, random = pair.cells(), np.random.default_rng(0)
    size = min(MOST_ROWS, ROWS_IN_ALL // len(cells), n_rows(cells))
    if size < FEWEST_ROWS or not pair.takes_any_row:
        return
    places, donors = (random.choice(n_rows(cells), size, replace=False) for _ in range(2))
    shuffled = taken(cells, np.tile(places, len(cells) + 1))
    for at, (key, its) in enumerate(cells.items(), 1):
        shuffled[key][at * size : (at + 1) * size] = its[donors]
    if not (outcomes := pair.outcomes_for(shuffled)):
        return
    shares = []
    for scores in (outcomes.old, outcomes.new):
        by_column = np.where(outcomes.is_finite[:, None], scores, np.nan).reshape(len(cells) + 1, size, -1)
        moves = np.nan_to_num(np.abs(by_column[1:] - by_column[0]).max(axis=2))  # (columns, rows)
        shares.append(moves / (moves.mean(axis=1).sum() or 1))
    old, new = (one.mean(axis=1) for one in shares)
    noise = (shares[1] - shares[0]).std(axis=1) / np.sqrt(size)
    for at in np.argsort(-np.abs(new - old), kind="stable")[:MOST_LISTED].tolist():
        if abs(new[at] - old[at]) >= max(LEAST_SHIFT, STANDARD_ERRORS * noise[at]):
            yield Weight(pair.name, [*cells][at], float(old[at]), float(new[at]))
