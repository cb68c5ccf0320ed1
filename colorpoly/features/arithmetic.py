"""Statistics along axis 1 whose bits do not depend on the batch, which NumPy's own sums can."""

from collections.abc import Iterable
from functools import cache, reduce
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Numbers: TypeAlias = NDArray[Any]
Columns: TypeAlias = dict[str, Numbers]

_pairs = cache(np.triu_indices)


def named(pattern: str, keys: Iterable[object], values: Numbers) -> Columns:
    """One column of the (n, k) `values` for each of k keys."""
    return {pattern.format(key): column for key, column in zip(keys, values.T, strict=True)}


def total(values: Numbers) -> Numbers:
    """Added first to last."""
    first, *rest = values.swapaxes(0, 1)
    return np.asarray(reduce(np.add, rest, first.astype(np.result_type(first, np.int64))))


def mean(values: Numbers, unit: int = 1) -> Numbers:
    """Integers are summed exactly and divided once, so equal means are equal bits."""
    return np.asarray(total(values) / (values.shape[1] * unit))


def std(values: Numbers, unit: int = 1) -> Numbers:
    count = values.shape[1]
    deviations = count * values - total(values)[:, None]  # still whole, if the values were
    return np.asarray(np.sqrt(total(deviations * deviations) / count**3) / unit)


def slope(values: Numbers, unit: int = 1) -> Numbers:
    """Least squares against 0, 1, 2, ..."""
    twice_centred = 2 * np.arange(values.shape[1]) - (values.shape[1] - 1)
    return np.asarray(2 * total(values * twice_centred) / (twice_centred @ twice_centred * unit))


def length(vectors: Numbers) -> Numbers:
    """Euclidean, over a last axis of three."""
    x, y, z = vectors[..., 0], vectors[..., 1], vectors[..., 2]
    return np.asarray(np.sqrt(x * x + y * y + z * z))


def pair_distances(colours: Numbers) -> Numbers:
    """(..., k, 3) colours to the distances of their k (k - 1) / 2 pairs."""
    first, second = _pairs(colours.shape[-2], 1)
    return length(colours[..., first, :] - colours[..., second, :])


def shares(indexes: Numbers, size: int) -> Numbers:
    """How much of each row is 0, 1, ... size - 1."""
    return np.asarray((indexes[:, :, None] == np.arange(size)).sum(axis=1) / indexes.shape[1])
