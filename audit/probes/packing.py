"""Describes a forest and its targets to packing.js, and reads back the rows."""

from pathlib import Path

import numpy as np

from audit.arrays import Bools, Floats, Ints
from audit.cores import taking_turns
from audit.io import deno
from audit.probes.targets import Targets, at_zero, every_target, joined
from audit.trees import evaluate
from audit.trees.contract import Contract
from audit.trees.forest import CATEGORY_LIMIT, Forest

SCRIPT = Path(__file__).with_suffix(".js")
SECONDS = 24 * 3600  # it is the gate's own code, and always ends


def pack(forest: Forest, targets: Targets, contract: Contract) -> tuple[Floats, Ints, Bools]:
    """Returns the rows, the row that meets each target or -1, and which nodes some input can reach."""
    with taking_turns(len(forest.feature)):
        return _pack(forest, targets, contract)


def _pack(forest: Forest, targets: Targets, contract: Contract) -> tuple[Floats, Ints, Bools]:
    specials = np.array([0.0, *at_zero(forest, contract), np.nan])
    bits = 1 << np.arange(len(specials))
    splits, left_bits = np.flatnonzero(forest.is_split), np.zeros_like(forest.feature)
    for bit, value in zip(bits, specials, strict=True):
        left_bits[splits] += bit * evaluate.goes_left(forest, splits, np.full(len(splits), value))
    (below, above), (low, high) = contract.beside(forest.cut, forest.feature), _ranges(forest, contract)
    above_zero = _above_zero(forest, contract)[forest.feature]
    in_every_column = specials[:, None].repeat(forest.n_features, axis=1)
    is_allowed = ~contract.excused_cells(forest, in_every_column)
    is_allowed[-1] &= contract.takes_nan
    if contract.domain:
        is_allowed &= contract.domain.holds(in_every_column)
    whole_numbers = {
        "roots": forest.roots,
        "feature": forest.feature,
        "left": np.where(forest.is_split, forest.left, 0),
        "right": np.where(forest.is_split, forest.right, 0),
        "left_bits": left_bits,
        "column_bits": bits @ is_allowed,
        "first": np.append(0, np.bincount(targets.node, minlength=len(forest.feature)).cumsum()),
        "column": targets.column,
        "bit": _bits(targets.value, specials, bits, forest.zero_band),
    }
    doubles = {
        "left_high": np.where((np.abs(forest.cut) <= forest.zero_band) | (below == 0), -above_zero, below),
        "right_low": np.where(np.abs(above) <= forest.zero_band, above_zero, above),
        "value": targets.value,
        "specials": specials,
        "low": low,
        "high": high,
    }
    arrays = {name: array.astype(np.int32) for name, array in whole_numbers.items()} | doubles
    categories = _category_values(forest, targets, contract)
    request = {
        "command": "pack",
        "arrays": [(name, array.dtype.name) for name, array in arrays.items()],
        "sets": forest.sets,
        "linear": {leaf: [column for column, _ in line.terms] for leaf, line in forest.linear.items()},
        "categories": categories,
    }
    blobs = [array.tobytes() for array in arrays.values()]
    del whole_numbers, doubles, arrays
    with deno.running(SCRIPT) as packer:
        _, (rows, chosen, reachable) = packer.ask(request, *blobs, seconds=SECONDS)
    matrix = contract.nearest(np.frombuffer(rows).reshape(-1, forest.n_features))
    if contract.whole_categories:
        matrix = np.where(np.isin(np.arange(forest.n_features), [*categories]), np.trunc(matrix), matrix)
    return (
        contract.confine(matrix),
        np.frombuffer(chosen).astype(np.int64),
        np.frombuffer(reachable, dtype=bool),
    )


def _bits(values: Floats, specials: Floats, bits: Ints, zero_band: float) -> Ints:
    found = np.where(np.isnan(values), bits[-1], 0)
    is_zero = np.abs(values) <= zero_band
    found[is_zero] = bits @ (specials[:, None] == values[is_zero])
    return found


def _above_zero(forest: Forest, contract: Contract) -> Floats:
    """By column, the least input that the forest does not read as zero."""
    return contract.beside(np.full(forest.n_features, float(forest.zero_band)), np.arange(forest.n_features))[
        1
    ]


def _ranges(forest: Forest, contract: Contract) -> tuple[Floats, Floats]:
    """By column, the ends of its ordinary inputs. Zero is not among those."""
    largest = np.full(forest.n_features, contract.largest)
    if not (domain := contract.domain):
        return -largest, largest
    least, is_listed = (
        _above_zero(forest, contract),
        np.isin(np.arange(forest.n_features), [*domain.categories]),
    )
    low, high = (
        np.where(np.abs(end) <= forest.zero_band, sign * least, np.nan_to_num(end, nan=sign * np.inf))
        for end, sign in ((domain.low, 1), (domain.high, -1))
    )
    return np.where(is_listed, -largest, low), np.where(is_listed, largest, high)


def _category_values(forest: Forest, wanted: Targets, contract: Contract) -> dict[int, list[float]]:
    """For each column of categories, the ordinary values that its splits are tried with."""
    if contract.domain:
        return {column: [*filter(None, codes)] for column, codes in contract.domain.categories.items()}
    if not forest.sets:
        return {}
    targets = joined([every_target(forest, contract), wanted])
    # In C++, the cast of a larger category is undefined.
    usable = (np.abs(targets.value) > forest.zero_band) & (np.abs(targets.value) < CATEGORY_LIMIT)
    return {
        column: sorted(
            np.unique(targets.value[usable & (targets.column == column)]).tolist(),
            key=lambda v: (v % 1, v < 0, v),
        )
        for column in np.flatnonzero(forest.has_category_split).tolist()
    }
