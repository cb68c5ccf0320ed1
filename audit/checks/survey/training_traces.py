"""The traces that a training matrix and its labels leave in a booster."""

from dataclasses import replace

import numpy as np

from audit.arrays import Floats
from audit.models.lightgbm.text import Booster
from audit.models.lightgbm.trees import TINY
from audit.trees import evaluate

# Columns that pass through cbrt, log or sin can differ in their last bits between machines.
FEATURE_TOLERANCE = 1e-9
# Above this many rows, LightGBM bins a sample.
BINNED_ROWS = 200_000
FEWEST_LEAVES_TO_JUDGE = 15
LEAST_CORRELATION = 0.4


def columns_with_other_extremes(booster: Booster, matrix: Floats) -> list[int]:
    lowest, highest = matrix.min(axis=0), matrix.max(axis=0)
    slack = FEATURE_TOLERANCE * np.maximum(-lowest, highest) + 2 * TINY
    return [
        column
        for column, (low, high) in booster.ranges.items()
        if not (abs(low - lowest[column]) <= slack[column] and abs(high - highest[column]) <= slack[column])
    ]


def columns_with_other_thresholds(booster: Booster, matrix: Floats, columns: range) -> list[int]:
    """The columns with a threshold that is not midway between two neighbouring values of the matrix."""
    forest, wrong = booster.forest, []
    for column in columns:
        values = np.unique(matrix[:, column])
        thresholds = forest.value[(forest.feature == column) & (np.abs(forest.value) != TINY)]
        above = np.searchsorted(values, thresholds).clip(1, len(values) - 1)
        misses = np.abs(thresholds - (values[above - 1] + values[above]) / 2)
        if (misses > FEATURE_TOLERANCE * np.abs(values).max()).any():
            wrong.append(column)
    return wrong


def shows_labels(booster: Booster) -> bool:
    return int(booster.forest.starts[1] + 1) // 2 >= FEWEST_LEAVES_TO_JUDGE


def fits_other_labels(booster: Booster, matrix: Floats, labels: Floats) -> bool:
    """Whether the first tree's leaves fail to follow their rows' mean label, beyond bagging's noise."""
    if not shows_labels(booster):
        return False
    first_tree = replace(booster.forest, starts=booster.forest.starts[:2])
    leaves, members, sizes = np.unique(
        evaluate.leaves(first_tree, matrix), return_inverse=True, return_counts=True
    )
    means = np.bincount(members.ravel(), labels) / sizes
    with np.errstate(all="ignore"):
        return not np.corrcoef(first_tree.value[leaves], means)[0, 1] > LEAST_CORRELATION
