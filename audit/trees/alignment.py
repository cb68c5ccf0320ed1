"""Laying one forest over another, node by node, whatever their node order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audit.arrays import Bools, Ints
from audit.trees.contract import Contract, SpecialInput
from audit.trees.forest import Forest, Kind


@dataclass(frozen=True, eq=False)
class Alignment:
    """Pairs of nodes at the same place in two trees. Each array has one entry a pair."""

    export: Forest
    reference: Forest
    contract: Contract
    in_export: Ints
    in_reference: Ints
    swapped: Bools

    @cached_property
    def splits(self) -> Bools:
        return self.export.is_split[self.in_export] & self.reference.is_split[self.in_reference]

    @cached_property
    def leaves(self) -> Bools:
        return ~self.export.is_split[self.in_export] & ~self.reference.is_split[self.in_reference]

    @cached_property
    def numeric(self) -> Bools:
        return self.export.is_numeric[self.in_export] & self.reference.is_numeric[self.in_reference]

    @cached_property
    def differences(self) -> dict[str, Bools]:
        """Which pairs differ, by the way in which they do."""
        export, reference, in_export, in_reference = (
            self.export,
            self.reference,
            self.in_export,
            self.in_reference,
        )
        thresholds = export.cut[in_export] != reference.cut[in_reference]
        missing = export.nan_left[in_export] != reference.nan_left[in_reference]
        if SpecialInput.MINUS_TINY in self.contract.special_inputs(reference):
            tiny = -reference.zero_band
            thresholds &= (export.cut[in_export] != tiny) | (
                reference.cut[in_reference] != np.nextafter(tiny, -1)
            )
        if SpecialInput.NAN in self.contract.excused:
            missing &= ~reference.nan_by_default[in_reference]
        missing &= self.contract.takes_nan
        missing |= export.zero_is_missing[in_export] != reference.zero_is_missing[in_reference]
        missing |= export.zero_is_missing[in_export] & (export.zero_band != reference.zero_band)
        tables = np.zeros(len(in_export), dtype=bool)
        for at in np.flatnonzero(
            np.maximum(export.kind[in_export], reference.kind[in_reference]) >= Kind.CATEGORY
        ):
            a, b = int(in_export[at]), int(in_reference[at])
            tables[at] = (export.sets.get(a), export.linear.get(a)) != (
                reference.sets.get(b),
                reference.linear.get(b),
            )
        return {
            "shapes": ~self.splits & ~self.leaves,
            "children": self.swapped,
            "columns": self.splits & (export.feature[in_export] != reference.feature[in_reference]),
            "thresholds": self.numeric & thresholds,
            "missing": self.splits
            & (export.is_numeric[in_export] == reference.is_numeric[in_reference])
            & missing,
            "categories": self.splits & tables,
            "linear": self.leaves & tables,
            "leaves": self.leaves & (export.value[in_export] != reference.value[in_reference]),
        }

    @cached_property
    def differs(self) -> Bools:
        return np.asarray(np.logical_or.reduce(list(self.differences.values())))

    def differing_trees(self) -> list[int]:
        return [int(tree) for tree in np.unique(self.export.trees_of(self.in_export[self.differs]))]


def align(export: Forest, reference: Forest, contract: Contract, partners: Ints | None = None) -> Alignment:
    """Pairs the nodes of two forests.

    `partners` gives the reference's tree for each of the export's, or -1; by default, the same place.
    """
    if partners is None:
        partners = np.where(np.arange(export.n_trees) < reference.n_trees, np.arange(export.n_trees), -1)
    export_hashes, reference_hashes = subtree_hashes(export), subtree_hashes(reference)
    in_export, in_reference = export.roots[partners >= 0], reference.roots[partners[partners >= 0]]
    levels = []
    while len(in_export):
        splits = export.is_split[in_export] & reference.is_split[in_reference]
        a, b = in_export[splits], in_reference[splits]
        straight = export_hashes[export.left[a]] == reference_hashes[reference.left[b]]
        crossed = ~straight & (export_hashes[export.left[a]] == reference_hashes[reference.right[b]])
        crossed &= export_hashes[export.right[a]] == reference_hashes[reference.left[b]]
        swapped = np.zeros(len(in_export), dtype=bool)
        swapped[splits] = crossed
        levels.append((in_export, in_reference, swapped))
        in_export = np.concatenate([export.left[a], export.right[a]])
        in_reference = np.concatenate(
            [
                np.where(crossed, reference.right[b], reference.left[b]),
                np.where(crossed, reference.left[b], reference.right[b]),
            ]
        )
    return Alignment(export, reference, contract, *map(np.concatenate, zip(*levels, strict=True)))


def subtree_hashes(forest: Forest) -> Ints:
    """A hash of the leaves under each node, in any order. It only suggests matches; it never proves one."""
    hashes = (forest.value + 0.0).view(np.int64).copy()
    hashes ^= hashes >> 29
    hashes *= 0x2545F4914F6CDD1D
    for level in reversed(list(forest.levels())):
        splits = level[forest.is_split[level]]
        hashes[splits] = hashes[forest.left[splits]] + hashes[forest.right[splits]]
    return hashes
