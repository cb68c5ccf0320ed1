"""Laying one forest over another, node by node, whatever their node order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audit.arrays import Bools, Ints
from audit.trees.contract import Contract, Edge
from audit.trees.forest import BELOW_TINY, TINY, Forest, Kind


@dataclass(frozen=True, eq=False)
class Alignment:
    """Pairs of nodes at the same place in two trees. Each array has one entry a pair."""

    export: Forest
    booster: Forest
    contract: Contract
    ours: Ints
    theirs: Ints
    swapped: Bools

    @cached_property
    def splits(self) -> Bools:
        return self.export.is_split[self.ours] & self.booster.is_split[self.theirs]

    @cached_property
    def leaves(self) -> Bools:
        return ~self.export.is_split[self.ours] & ~self.booster.is_split[self.theirs]

    @cached_property
    def numeric(self) -> Bools:
        return self.export.is_numeric[self.ours] & self.booster.is_numeric[self.theirs]

    @cached_property
    def differences(self) -> dict[str, Bools]:
        """Which pairs differ, by the way in which they do."""
        export, booster, ours, theirs = self.export, self.booster, self.ours, self.theirs
        thresholds = export.cut[ours] != booster.cut[theirs]
        missing = export.nan_left[ours] != booster.nan_left[theirs]
        if Edge.MINUS_TINY in self.contract.excused:
            thresholds &= (export.cut[ours] != -TINY) | (booster.cut[theirs] != BELOW_TINY)
        if Edge.NAN in self.contract.excused:
            missing &= booster.kind[theirs] != Kind.PLAIN
        missing |= export.zero_is_missing[ours] != booster.zero_is_missing[theirs]
        tables = np.zeros(len(ours), dtype=bool)
        for at in np.flatnonzero(np.maximum(export.kind[ours], booster.kind[theirs]) >= Kind.CATEGORY):
            a, b = int(ours[at]), int(theirs[at])
            tables[at] = (export.sets.get(a), export.linear.get(a)) != (
                booster.sets.get(b),
                booster.linear.get(b),
            )
        return {
            "shapes": ~self.splits & ~self.leaves,
            "children": self.swapped,
            "columns": self.splits & (export.feature[ours] != booster.feature[theirs]),
            "thresholds": self.numeric & thresholds,
            "missing": self.splits & (export.is_numeric[ours] == booster.is_numeric[theirs]) & missing,
            "categories": self.splits & tables,
            "linear": self.leaves & tables,
            "leaves": self.leaves & (export.value[ours] != booster.value[theirs]),
        }

    @cached_property
    def differs(self) -> Bools:
        return np.asarray(np.logical_or.reduce(list(self.differences.values())))

    def differing_trees(self) -> list[int]:
        return [int(tree) for tree in np.unique(self.export.trees_of(self.ours[self.differs]))]


def align(export: Forest, booster: Forest, contract: Contract, partners: Ints | None = None) -> Alignment:
    """`partners` gives the booster's tree for each of the export's, or -1; by default, the same place."""
    if partners is None:
        partners = np.where(np.arange(export.n_trees) < booster.n_trees, np.arange(export.n_trees), -1)
    our_marks, their_marks = subtree_marks(export), subtree_marks(booster)
    ours, theirs = export.roots[partners >= 0], booster.roots[partners[partners >= 0]]
    levels = []
    while len(ours):
        splits = export.is_split[ours] & booster.is_split[theirs]
        a, b = ours[splits], theirs[splits]
        straight = our_marks[export.left[a]] == their_marks[booster.left[b]]
        crossed = ~straight & (our_marks[export.left[a]] == their_marks[booster.right[b]])
        crossed &= our_marks[export.right[a]] == their_marks[booster.left[b]]
        swapped = np.zeros(len(ours), dtype=bool)
        swapped[splits] = crossed
        levels.append((ours, theirs, swapped))
        ours = np.concatenate([export.left[a], export.right[a]])
        theirs = np.concatenate(
            [
                np.where(crossed, booster.right[b], booster.left[b]),
                np.where(crossed, booster.left[b], booster.right[b]),
            ]
        )
    return Alignment(export, booster, contract, *map(np.concatenate, zip(*levels, strict=True)))


def subtree_marks(forest: Forest) -> Ints:
    """A hash of the leaves under each node, in any order. It only suggests matches; it never proves one."""
    marks = (forest.value + 0.0).view(np.int64).copy()
    marks ^= marks >> 29
    marks *= 0x2545F4914F6CDD1D
    for level in reversed(list(forest.levels())):
        splits = level[forest.is_split[level]]
        marks[splits] = marks[forest.left[splits]] + marks[forest.right[splits]]
    return marks
