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
# What writing a number with six digits can do to it.
LOST_DIGITS = 5e-6
# A converter works out the base score in its own way.
BASE_ERROR = 8 * UNIT


def rounded_like(export: Forest, reference: Forest) -> Forest:
    """The reference in float32, with each number rounded in the direction that the export chose."""
    exact = np.where(reference.is_numeric, reference.cut, reference.value)
    # Rounding could move a threshold across zero, and NaN with it.
    sides = np.where(reference.nan_left, Kind.NAN_LEFT, Kind.NAN_RIGHT)
    kind = np.where(reference.is_numeric & (reference.kind == Kind.PLAIN), sides, reference.kind)
    # A model that rounds its input has thresholds that float32 can hold, so a converter has no choice there.
    is_held = reference.is_numeric & reference.float32_input
    rounded = np.where(is_held, FLOAT32.at_or_below(exact), evaluate.to_float32(exact))
    nearest = replace(reference, value=rounded, kind=kind, zeroes_tiny_inputs=False)
    pairs = align(export, nearest, Contract())
    is_alike = pairs.numeric | pairs.leaves
    in_reference, given = pairs.in_reference[is_alike], export.value[pairs.in_export[is_alike]]
    beside = (given == FLOAT32.at_or_below(exact[in_reference])) | (
        given == -FLOAT32.at_or_below(-exact[in_reference])
    )
    beside = np.where(is_held[in_reference], FLOAT32.at_or_below(given) == rounded[in_reference], beside)
    value = nearest.value.copy()
    value[in_reference[beside]] = given[beside]
    return replace(nearest, value=value)


def with_base_apart(export: Forest, reference: Forest) -> tuple[Forest, Floats] | None:
    """The reference with the export's base score taken out of its first trees, if the export has done that.

    It comes with how far the subtraction may round each leaf.
    """
    if not export.summation.base or export.n_classes != reference.n_classes:
        return None
    base, sizes = np.array(export.summation.base) - reference.summation.base, np.diff(reference.starts)
    if np.allclose(export.summation.base, reference.summation.base, BASE_ERROR, 0):
        return None
    shift = np.pad(base, (0, reference.n_trees - len(base))).repeat(sizes) * ~reference.is_split
    moved = replace(reference, value=reference.value - shift, summation=export.summation)
    if _leaf_errors(export, moved).sum() >= _leaf_errors(export, reference).sum():
        return None
    return moved, np.where(shift, 4 * UNIT * (np.abs(reference.value) + np.abs(shift)), 0)


def slack_of_shortened_leaves(export: Forest, reference: Forest, tolerance: float) -> Floats:
    """How far each leaf may be off: by lost digits, if all of that stays within the tolerance."""
    worst = np.maximum.reduceat(_leaf_errors(export, reference), reference.roots)
    is_within = worst.reshape(reference.n_iterations, -1).sum(axis=0).max() <= tolerance
    return np.where(reference.is_split | (not is_within), 0, LOST_DIGITS * (1 + np.abs(reference.value)))


def with_near_leaves(export: Forest, reference: Forest, slack: Floats) -> Forest:
    """The reference, with the export's value for each leaf that is no further off than its slack."""
    given = _paired_leaves(export, reference)
    with np.errstate(invalid="ignore"):
        return replace(
            reference, value=np.where(np.abs(given - reference.value) <= slack, given, reference.value)
        )


def _leaf_errors(export: Forest, reference: Forest) -> Floats:
    return np.where(
        reference.is_split, 0, np.abs(_paired_leaves(export, reference) - np.nan_to_num(reference.value))
    )


def _paired_leaves(export: Forest, reference: Forest) -> Floats:
    """The reference's values, with the export's leaf wherever that has one in the same place."""
    pairs, value = align(export, reference, Contract()), reference.value.copy()
    value[pairs.in_reference[pairs.leaves]] = export.value[pairs.in_export[pairs.leaves]]
    return value


def moved_thresholds(reference: Forest, rounded: Forest, contract: Contract) -> Bools:
    """The splits at which some input of the contract goes the other way."""
    return np.asarray(
        reference.is_numeric & (contract.at_or_below(reference.cut) != contract.at_or_below(rounded.cut))
    )


def rerouted_rows(reference: Forest, rounded: Forest, rows: Floats, nearest: Floats) -> Bools:
    """Which rows reach another leaf, once the thresholds are rounded and they are `nearest`."""
    rerouted = np.zeros(len(rows), dtype=bool)
    for column in np.unique(reference.feature[reference.is_split]).tolist():
        rerouted |= _may_turn(reference, rounded, column, rows[:, column].copy(), nearest[:, column].copy())
    # Such a value matters only if its row comes to that split.
    blocks = zip(*(evaluate.in_blocks(reference, cells[rerouted]) for cells in (rows, nearest)), strict=True)
    rerouted[rerouted] = np.concatenate(
        [
            (evaluate.leaves(reference, exact) != evaluate.leaves(rounded, near)).any(axis=1)
            for exact, near in blocks
        ]
    )
    return rerouted


def _may_turn(reference: Forest, rounded: Forest, column: int, values: Floats, nearest: Floats) -> Bools:
    """Which of a column's values some split may send the other way, once both are rounded."""
    splits = np.flatnonzero(reference.is_numeric & (reference.feature == column))
    splits = splits[np.argsort(reference.cut[splits])]
    # A value goes right at the splits before its place, and left at the rest. So must its rounding.
    place = np.searchsorted(reference.cut[splits], values)
    above = np.append(np.nan, np.maximum.accumulate(rounded.cut[splits]))
    at_most = np.append(np.minimum.accumulate(rounded.cut[splits][::-1])[::-1], np.nan)
    may_turn = (nearest <= above[place]) | (nearest > at_most[place])
    if reference.reads_zero_as_missing:
        may_turn |= (np.abs(values) <= reference.zero_band) != (np.abs(nearest) <= rounded.zero_band)
    if reference.has_category_split[column]:
        may_turn |= (np.trunc(values) != np.trunc(nearest)) & ~np.isnan(values)
    return np.asarray(may_turn)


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
    sizes, terms = sizes + np.abs(reference.summation.base), terms + bool(np.any(reference.summation.base))
    return float((errors + sizes * terms * UNIT / (1 - terms * UNIT)).max())
