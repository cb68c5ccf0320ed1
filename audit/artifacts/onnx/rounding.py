"""A booster as float32 can hold it, and what that rounding does."""

from dataclasses import replace

import numpy as np

from audit.arrays import Bools, Floats
from audit.trees import evaluate
from audit.trees.alignment import align
from audit.trees.contract import Contract
from audit.trees.forest import Forest, Kind

FLOAT32 = Contract(float32=True)
UNIT = 2.0**-24


def rounded_like(export: Forest, booster: Forest) -> Forest:
    """The booster in float32, with each number rounded in the direction that the export chose."""
    exact = np.where(booster.is_numeric, booster.cut, booster.value)
    # Rounding could move a threshold across zero, and NaN with it.
    sides = np.where(booster.nan_left, Kind.NAN_LEFT, Kind.NAN_RIGHT)
    kind = np.where(booster.is_numeric & (booster.kind == Kind.PLAIN), sides, booster.kind)
    nearest = replace(booster, value=evaluate.single(exact), kind=kind, zeroes_tiny_inputs=False)
    pairs = align(export, nearest, Contract())
    is_alike = pairs.numeric | pairs.leaves
    theirs, given = pairs.theirs[is_alike], export.value[pairs.ours[is_alike]]
    beside = (given == FLOAT32.at_or_below(exact[theirs])) | (given == -FLOAT32.at_or_below(-exact[theirs]))
    value = nearest.value.copy()
    value[theirs[beside]] = given[beside]
    return replace(nearest, value=value)


def moved_thresholds(booster: Forest, rounded: Forest, contract: Contract) -> Bools:
    """The splits at which some input of the contract goes the other way."""
    return np.asarray(
        booster.is_numeric & (contract.at_or_below(booster.cut) != contract.at_or_below(rounded.cut))
    )


def rows_that_turn(booster: Forest, rounded: Forest, contract: Contract, rows: Floats) -> Bools:
    """Which rows reach another leaf, once they and the thresholds are rounded."""
    return np.concatenate(
        [
            (evaluate.leaves(booster, block) != evaluate.leaves(rounded, contract.nearest(block))).any(axis=1)
            for block in evaluate.in_blocks(booster, rows)
        ]
    )


def error_bound(booster: Forest, rounded: Forest) -> float:
    """The most that rounding can move a raw score: each tree's worst leaf, plus the float32 sum."""
    is_leaf, terms = ~booster.is_split, booster.n_trees // booster.n_classes
    errors, sizes = (
        np.maximum.reduceat(np.where(is_leaf, np.abs(values), 0), booster.roots)
        .reshape(terms, -1)
        .sum(axis=0)
        for values in (
            np.where(is_leaf, booster.value, 0) - np.where(is_leaf, rounded.value, 0),
            rounded.value,
        )
    )
    return float((errors + sizes * terms * UNIT / (1 - terms * UNIT)).max())
