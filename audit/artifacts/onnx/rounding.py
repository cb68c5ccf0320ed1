"""A forest as float32 can hold it, and what that rounding does."""

from dataclasses import replace

import numpy as np

from audit.arrays import Bools, Floats
from audit.trees import evaluate
from audit.trees.alignment import align
from audit.trees.contract import Contract
from audit.trees.forest import Forest, Kind

FLOAT32 = Contract(float32=True)
UNIT = 2.0**-24


def rounded_like(export: Forest, reference: Forest) -> Forest:
    """The reference in float32, with each number rounded in the direction that the export chose."""
    exact = np.where(reference.is_numeric, reference.cut, reference.value)
    # Rounding could move a threshold across zero, and NaN with it.
    sides = np.where(reference.nan_left, Kind.NAN_LEFT, Kind.NAN_RIGHT)
    kind = np.where(reference.is_numeric & (reference.kind == Kind.PLAIN), sides, reference.kind)
    nearest = replace(reference, value=evaluate.to_float32(exact), kind=kind, zeroes_tiny_inputs=False)
    pairs = align(export, nearest, Contract())
    is_alike = pairs.numeric | pairs.leaves
    in_reference, given = pairs.in_reference[is_alike], export.value[pairs.in_export[is_alike]]
    beside = (given == FLOAT32.at_or_below(exact[in_reference])) | (
        given == -FLOAT32.at_or_below(-exact[in_reference])
    )
    value = nearest.value.copy()
    value[in_reference[beside]] = given[beside]
    return replace(nearest, value=value)


def moved_thresholds(reference: Forest, rounded: Forest, contract: Contract) -> Bools:
    """The splits at which some input of the contract goes the other way."""
    return np.asarray(
        reference.is_numeric & (contract.at_or_below(reference.cut) != contract.at_or_below(rounded.cut))
    )


def rerouted_rows(reference: Forest, rounded: Forest, contract: Contract, rows: Floats) -> Bools:
    """Which rows reach another leaf, once they and the thresholds are rounded."""
    return np.concatenate(
        [
            (evaluate.leaves(reference, block) != evaluate.leaves(rounded, contract.nearest(block))).any(
                axis=1
            )
            for block in evaluate.in_blocks(reference, rows)
        ]
    )


def error_bound(reference: Forest, rounded: Forest) -> float:
    """The most that rounding can move a raw score: each tree's worst leaf, plus the float32 sum."""
    is_leaf, terms = ~reference.is_split, reference.n_iterations
    errors, sizes = (
        np.maximum.reduceat(np.where(is_leaf, np.abs(values), 0), reference.roots)
        .reshape(terms, -1)
        .sum(axis=0)
        for values in (
            np.where(is_leaf, reference.value, 0) - np.where(is_leaf, rounded.value, 0),
            rounded.value,
        )
    )
    return float((errors + sizes * terms * UNIT / (1 - terms * UNIT)).max())
