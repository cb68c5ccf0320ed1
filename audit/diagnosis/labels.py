"""Whether labels are in the order of a model's classes, as the user's target shows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from audit.arrays import Floats
from audit.trees.evaluate import class_probabilities
from colorpoly.io.cells import number

# How often chance may confirm a wrong order, or refute the right order of a model that knows nothing.
SIGNIFICANCE = 0.01


@dataclass(frozen=True)
class LabelOrder:
    is_confirmed: bool
    # Two classes that the model tells apart the wrong way round, and its AUC between them.
    reversed_pair: tuple[int, int, float] | None


def class_numbers(cells: Sequence[object], labels: Sequence[object]) -> Floats:
    """Each cell's place among the labels, or NaN. Text must match exactly, but 1 and 1.0 are the same."""

    def class_of(cell: object) -> float:
        for code, label in enumerate(labels):
            if str(cell) == str(label) or (not isinstance(label, str) and number(str(cell)) == label):
                return code
        return math.nan

    known = {cell: class_of(cell) for cell in {*cells}}
    return np.array([known[cell] for cell in cells], dtype=float)


def label_order(truth: Floats, predictions: Floats) -> LabelOrder:
    """Tests each pair of classes: rows with one label must lean to it more than rows with the other do.

    That is the Mann-Whitney test of the pair's AUC. Unlike accuracy, it does not depend on how common a class
    is.
    """
    logs = np.log(class_probabilities(predictions).clip(np.finfo(float).tiny))
    by_class = [logs[truth == code] for code in range(logs.shape[1])]
    tested = [
        (*auc_and_z(ones[:, a] - ones[:, b], others[:, a] - others[:, b]), a, b)
        for a, ones in enumerate(by_class)
        for b, others in enumerate(by_class)
        if a < b
    ]
    auc, z, a, b = min(tested, key=lambda pair: pair[1])
    is_reversed = z < NormalDist().inv_cdf(SIGNIFICANCE / len(tested))
    return LabelOrder(z > -NormalDist().inv_cdf(SIGNIFICANCE), (a, b, auc) if is_reversed else None)


def auc_and_z(higher: Floats, lower: Floats) -> tuple[float, float]:
    n, m = len(higher), len(lower)
    if not (n and m):
        return 0.5, 0
    lower = np.sort(lower)
    auc = float((np.searchsorted(lower, higher, "left") + np.searchsorted(lower, higher, "right")).sum()) / (
        2 * n * m
    )
    return auc, (auc - 0.5) / math.sqrt((n + m + 1) / (12 * n * m))
