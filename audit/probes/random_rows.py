"""Rows for the whole model, with values drawn from its own thresholds."""

import numpy as np

from audit.arrays import Floats
from audit.once import once
from audit.trees.contract import Contract
from audit.trees.forest import CATEGORY_LIMIT, Forest, Kind

MOST_ROWS, FEWEST_ROWS = 400, 60
STEPS = 1_000_000
SPECIAL_SHARE = 0.15
LARGEST_WHOLE_FLOAT32 = 2**24


@once
def random_rows(forest: Forest, contract: Contract) -> Floats:
    """Draws rows near the forest's thresholds.

    The first half are ordinary. The rest add zeros and missing values, and the last few extremes.
    """
    random = np.random.default_rng(0)
    count = min(MOST_ROWS, forest.affordable_rows(STEPS, FEWEST_ROWS))
    rows = _near_thresholds(forest, count, random)
    categorical = np.flatnonzero(forest.has_category_split)
    for column in categorical:
        nodes = np.flatnonzero((forest.feature == column) & (forest.kind == Kind.CATEGORY)).tolist()
        codes = sorted({0, *(code for node in nodes for code in forest.sets[node])})
        rows[:, column] = random.choice(codes, count) + random.choice([0, 0, 0, 0, 1], count)

    def sprinkle(start: int, specials: list[float]) -> None:
        chosen = random.random(rows[start:].shape) < SPECIAL_SHARE
        rows[start:][chosen] = random.choice(specials, chosen.sum())

    sprinkle(count // 2, [0.0, -0.0, np.nan, np.nan, forest.zero_band, -forest.zero_band, -0.5, -1.0, 0.5])
    sprinkle(count - count // 20, [np.inf, -np.inf, 1e300, -1e300, 5e-324])
    rows[count // 2], rows[count // 2 + 1] = 0, np.nan
    # In C++, the cast of a larger category is undefined.
    rows[:, categorical] = rows[:, categorical].clip(-CATEGORY_LIMIT, CATEGORY_LIMIT - 1)
    if contract.whole_categories:
        rows[:, categorical] = np.trunc(rows[:, categorical]).clip(-1, LARGEST_WHOLE_FLOAT32) + 0.0
    rows = contract.nearest(rows)
    if contract.excused:
        rows[contract.excused_cells(forest, rows)] = 0
        # A correct walker may refuse infinities; parity covers them.
        rows = rows.clip(-min(contract.largest, 1e300), min(contract.largest, 1e300))
    return contract.confine(rows)


def _near_thresholds(forest: Forest, count: int, random: np.random.Generator) -> Floats:
    usable = forest.is_numeric & np.isfinite(forest.value)
    columns = forest.feature[usable]
    thresholds = np.append(forest.value[usable][np.argsort(columns, kind="stable")], 0.0)
    per_column = np.bincount(columns, minlength=forest.n_features)
    shape = (count, forest.n_features)
    drawn = thresholds[np.cumsum(per_column) - per_column + (random.random(shape) * per_column).astype(int)]
    with np.errstate(over="ignore"):
        rows = np.where(random.random(shape) < 0.5, drawn, np.nextafter(drawn, np.inf))
    rows = np.where(np.abs(rows) < 2 * forest.zero_band, random.choice([-1.0, 0.0, 1.0], shape), rows)
    # A column that no split uses may still feed a linear leaf, or a wrong export.
    return np.where(per_column > 0, rows, random.normal(size=shape).round(2))
