"""A whole model as flat arrays. Every library's model, tree JSON and ONNX all read into it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from audit.arrays import Bools, Floats, Ints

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
    """The function from a raw score to a prediction."""

    name: str
    slope: float = 1.0
    average: bool = False
    of_shares: bool = False  # its leaves are the classes' shares, so they need no function

    @property
    def gives_probabilities(self) -> bool:
        return self.of_shares or self.name in ("sigmoid", "softmax")

    @property
    def is_identity(self) -> bool:
        return self.name == "identity" and not self.average

    def __str__(self) -> str:
        slope = f" with slope {self.slope:g}" if self.slope != 1 else ""
        return f"{self.name}{slope}{' of the average' if self.average else ''}"


class Summation(NamedTuple):
    """How leaves add up to a raw score: in tree order, starting from `base`."""

    base: float | tuple[float, ...] = 0.0  # or one for each class
    float32: bool = False
    scale: float | None = None  # with one, the sum starts from zero, is scaled, and gets its base last


class Linear(NamedTuple):
    constant: float
    terms: tuple[tuple[int, float], ...]  # feature, coefficient


@dataclass(frozen=True, eq=False)
class Forest:
    """All of a model's trees. Nodes are numbered through the whole forest, each tree's root first."""

    n_features: int
    n_classes: int
    link: Link
    starts: Ints  # (trees + 1,)
    feature: Ints  # -1 at a leaf
    value: Floats  # the threshold, or the leaf's value
    left: Ints
    right: Ints
    kind: Ints
    summation: Summation = Summation()  # noqa: RUF009 (it is immutable)
    # An input no further from zero than this counts as zero, where zero is missing and in linear leaves.
    zero_band: float = 0
    zeroes_tiny_inputs: bool = False  # and then at every other split too
    sets: dict[int, tuple[int, ...]] = field(default_factory=dict)  # sorted categories that go left
    categories: dict[int, tuple[int, ...]] = field(default_factory=dict)  # by column, all that it knows
    linear: dict[int, Linear] = field(default_factory=dict)
    feature_names: tuple[str, ...] = ()
    sets_with_nan: tuple[int, ...] = ()  # the splits on categories that send NaN left
    # Columns that seem to have had no NaN in training, so that its route there is only a default.
    complete_columns: tuple[int, ...] = ()
    float32_input: bool = False  # it rounds its input first, which its thresholds here allow for

    @property
    def n_trees(self) -> int:
        return len(self.starts) - 1

    @property
    def roots(self) -> Ints:
        return self.starts[:-1]

    @property
    def n_iterations(self) -> int:
        return self.n_trees // self.n_classes

    @property
    def scale(self) -> float:
        """What a raw score is multiplied by, on its way into the link."""
        return self.link.slope / (self.n_iterations if self.link.average else 1)

    @cached_property
    def is_split(self) -> Bools:
        return self.feature >= 0

    @cached_property
    def is_numeric(self) -> Bools:
        return np.asarray(self.is_split & (self.kind != Kind.CATEGORY))

    @cached_property
    def has_category_split(self) -> Bools:
        """By column, whether some split tests it against a set of categories."""
        return np.isin(np.arange(self.n_features), self.feature[list(self.sets)])

    @cached_property
    def cut(self) -> Floats:
        """The threshold at which a bare <= does what the split does."""
        if not self.zeroes_tiny_inputs:
            return self.value
        band = self.zero_band
        inside = self.is_numeric & (self.value >= -band) & (self.value < band)
        return np.where(inside, np.where(self.value < 0, np.nextafter(-band, -1), band), self.value)

    @cached_property
    def nan_left(self) -> Bools:
        as_zero = (self.kind == Kind.PLAIN) & (self.value >= 0)
        left = np.asarray(self.is_split & (as_zero | np.isin(self.kind, (Kind.NAN_LEFT, Kind.ZERO_LEFT))))
        left[list(self.sets_with_nan)] = True
        return left

    @cached_property
    def nan_by_default(self) -> Bools:
        """The splits that did not learn where NaN goes."""
        return np.asarray(
            self.is_split & ((self.kind == Kind.PLAIN) | np.isin(self.feature, self.complete_columns))
        )

    @cached_property
    def zero_is_missing(self) -> Bools:
        return np.isin(self.kind, (Kind.ZERO_LEFT, Kind.ZERO_RIGHT))

    @cached_property
    def reads_zero_as_missing(self) -> bool:
        return bool(self.zero_is_missing.any())

    @cached_property
    def children(self) -> Ints:
        """Each node's right child and then its left, so that choosing one needs no branch."""
        return np.column_stack([self.right, self.left]).ravel()

    @cached_property
    def depths(self) -> Ints:
        """The most splits on one path, for each tree."""
        depth = np.zeros(len(self.feature), dtype=np.int64)
        for level, nodes in enumerate(self.levels()):
            depth[nodes] = level
        return np.maximum.reduceat(depth, self.roots)

    @cached_property
    def steps_per_row(self) -> int:
        """A bound on the work of scoring one row, for the limits on time."""
        return int(self.depths.sum()) + self.n_trees + 10 * self.n_features

    def holds_category(self, nodes: Ints, codes: Floats) -> Bools:
        is_code = (codes >= 0) & (codes < CATEGORY_LIMIT)
        keys = nodes * CATEGORY_LIMIT + np.where(is_code, codes, 0).astype(np.int64)
        return np.asarray(is_code & (self._members[np.searchsorted(self._members, keys)] == keys))

    @cached_property
    def _members(self) -> Ints:
        """Every (node, category) pair as one sorted number, with a sentinel at the end."""
        keys = [node * CATEGORY_LIMIT + code for node, codes in self.sets.items() for code in codes]
        return np.sort([*keys, len(self.feature) * CATEGORY_LIMIT])

    def affordable_rows(self, steps: int, fewest: int) -> int:
        """How many rows can be scored in that many steps."""
        return max(fewest, steps // self.steps_per_row)

    def levels(self) -> Iterator[Ints]:
        nodes = self.roots
        while len(nodes):
            yield nodes
            splits = nodes[self.is_split[nodes]]
            nodes = np.concatenate([self.left[splits], self.right[splits]])

    def leads_to(self, nodes: Ints, leaves: Ints) -> Bools:
        """Whether each node is on the path to its leaf."""
        # With the leaves numbered from left to right, those under a node are a run.
        levels = [level[self.is_split[level]] for level in self.levels()]
        count, first = np.ones_like(self.feature), np.zeros_like(self.feature)
        for splits in reversed(levels):
            count[splits] = count[self.left[splits]] + count[self.right[splits]]
        first[self.roots] = self.roots
        for splits in levels:
            first[self.left[splits]] = first[splits]
            first[self.right[splits]] = first[splits] + count[self.left[splits]]
        return np.asarray((first[nodes] <= first[leaves]) & (first[leaves] < first[nodes] + count[nodes]))

    def trees_of(self, nodes: Ints) -> Ints:
        return np.searchsorted(self.starts, nodes, side="right") - 1

    def locate(self, node: int) -> tuple[int, int]:
        """A node's tree, and its number within that tree."""
        tree = int(np.searchsorted(self.starts, node, side="right")) - 1
        return tree, node - int(self.starts[tree])

    def named(self, row: Floats, columns: Iterable[int]) -> dict[str, float]:
        return {self.column_name(column): float(row[column]) for column in columns}

    def column_name(self, column: int) -> str:
        return self.feature_names[column] if 0 <= column < len(self.feature_names) else f"column {column}"
