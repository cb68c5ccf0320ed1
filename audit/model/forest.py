"""A whole model as flat arrays. Booster text and tree JSON both read into it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

# LightGBM reads any input from -TINY to TINY as zero.
TINY = 1.0000000180025095e-35
BELOW_TINY = float(np.nextafter(-TINY, -1))
CATEGORY_LIMIT = 2**31


class Kind(IntEnum):
    """How a node treats missing values. Numbered as in the extended layout."""

    PLAIN = 0  # NaN counts as zero; or a constant leaf
    NAN_LEFT = 1
    NAN_RIGHT = 2
    ZERO_LEFT = 3  # zero and NaN
    ZERO_RIGHT = 4
    CATEGORY = 5
    LINEAR = 6


class Link(NamedTuple):
    name: str
    slope: float = 1.0
    average: bool = False

    def __str__(self) -> str:
        slope = f" with slope {self.slope:g}" if self.slope != 1 else ""
        return f"{self.name}{slope}{' of the average' if self.average else ''}"


class Linear(NamedTuple):
    constant: float
    terms: tuple[tuple[int, float], ...]  # feature, coefficient


@dataclass(frozen=True, eq=False)
class Forest:
    """Nodes are numbered through the whole forest, and each tree's root comes first."""

    n_features: int
    n_classes: int
    link: Link
    starts: Ints  # (trees + 1,)
    feature: Ints  # -1 at a leaf
    value: Floats  # the threshold, or the leaf's value
    left: Ints
    right: Ints
    kind: Ints
    zeroes_tiny_inputs: bool
    sets: dict[int, tuple[int, ...]] = field(default_factory=dict)  # sorted categories that go left
    linear: dict[int, Linear] = field(default_factory=dict)
    feature_names: tuple[str, ...] = ()

    @property
    def n_trees(self) -> int:
        return len(self.starts) - 1

    @property
    def roots(self) -> Ints:
        return self.starts[:-1]

    @cached_property
    def is_split(self) -> Bools:
        return self.feature >= 0

    @cached_property
    def is_numeric(self) -> Bools:
        return np.asarray(self.is_split & (self.kind != Kind.CATEGORY))

    @cached_property
    def cut(self) -> Floats:
        """The threshold at which a bare <= does what the split does."""
        if not self.zeroes_tiny_inputs:
            return self.value
        inside = self.is_numeric & (self.value >= -TINY) & (self.value < TINY)
        return np.where(inside, np.where(self.value < 0, BELOW_TINY, TINY), self.value)

    @cached_property
    def nan_left(self) -> Bools:
        as_zero = (self.kind == Kind.PLAIN) & (self.value >= 0)
        return np.asarray(self.is_split & (as_zero | np.isin(self.kind, (Kind.NAN_LEFT, Kind.ZERO_LEFT))))

    @cached_property
    def zero_is_missing(self) -> Bools:
        return np.isin(self.kind, (Kind.ZERO_LEFT, Kind.ZERO_RIGHT))

    @cached_property
    def depths(self) -> Ints:
        """The most splits on one path, for each tree."""
        depth = np.zeros(len(self.feature), dtype=np.int64)
        for level, nodes in enumerate(self.levels()):
            depth[nodes] = level
        return np.maximum.reduceat(depth, self.roots)

    def levels(self) -> Iterator[Ints]:
        nodes = self.roots
        while len(nodes):
            yield nodes
            splits = nodes[self.is_split[nodes]]
            nodes = np.concatenate([self.left[splits], self.right[splits]])

    def locate(self, node: int) -> tuple[int, int]:
        """A node's tree, and its number within that tree."""
        tree = int(np.searchsorted(self.starts, node, side="right")) - 1
        return tree, node - int(self.starts[tree])

    def column_name(self, column: int) -> str:
        return self.feature_names[column] if column < len(self.feature_names) else f"column {column}"
