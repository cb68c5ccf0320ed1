"""Describes a forest and its targets to packing.js, and reads back the rows."""

from pathlib import Path

import numpy as np

from audit.arrays import Bools, Floats, Ints
from audit.engines import deno
from audit.model import evaluate
from audit.model.contract import Contract
from audit.model.forest import ABOVE_TINY, BELOW_TINY, CATEGORY_LIMIT, TINY, Forest
from audit.model.probes.targets import AT_ZERO, Targets, every_target

SCRIPT = Path(__file__).with_suffix(".js")
SPECIALS = np.array([0.0, *AT_ZERO, np.nan])
BITS = 1 << np.arange(len(SPECIALS))
SECONDS = 24 * 3600  # it is the gate's own code, and always ends


def pack(forest: Forest, targets: Targets, contract: Contract) -> tuple[Floats, Ints, Bools]:
    """The rows; which row meets each target, or -1 if none can; and which nodes some input can reach."""
    splits, left_bits = np.flatnonzero(forest.is_split), np.zeros_like(forest.feature)
    for bit, value in zip(BITS, SPECIALS, strict=True):
        left_bits[splits] += bit * evaluate.goes_left(forest, splits, np.full(len(splits), value))
    with np.errstate(over="ignore"):
        above = np.nextafter(forest.cut, np.inf)
    excused = contract.excused_cells(forest, SPECIALS[:, None].repeat(forest.n_features, axis=1))
    whole_numbers = {
        "roots": forest.roots,
        "feature": forest.feature,
        "left": np.where(forest.is_split, forest.left, 0),
        "right": np.where(forest.is_split, forest.right, 0),
        "left_bits": left_bits,
        "column_bits": BITS @ ~excused,
        "first": np.append(0, np.bincount(targets.node, minlength=len(forest.feature)).cumsum()),
        "column": targets.column,
        "bit": _bits(targets.value),
    }
    doubles = {
        "left_high": np.where(np.abs(forest.cut) <= TINY, BELOW_TINY, forest.cut),
        "right_low": np.where(np.abs(above) <= TINY, ABOVE_TINY, above),
        "value": targets.value,
        "specials": SPECIALS,
        # An honest walker may refuse infinities.
        "largest": np.array([np.finfo(float).max if contract.excused else np.inf]),
    }
    arrays = {name: array.astype(np.int32) for name, array in whole_numbers.items()} | doubles
    request = {
        "command": "pack",
        "arrays": [(name, array.dtype.name) for name, array in arrays.items()],
        "sets": forest.sets,
        "linear": {leaf: [column for column, _ in line.terms] for leaf, line in forest.linear.items()},
        "categories": _category_values(forest),
    }
    blobs = [array.tobytes() for array in arrays.values()]
    with deno.running(SCRIPT) as packer:
        _, (rows, chosen, reachable) = packer.ask(request, *blobs, seconds=SECONDS)
    matrix = np.frombuffer(rows).reshape(-1, forest.n_features)
    return matrix, np.frombuffer(chosen).astype(np.int64), np.frombuffer(reachable, dtype=bool)


def _bits(values: Floats) -> Ints:
    bits = np.where(np.isnan(values), BITS[-1], 0)
    at_zero = np.abs(values) <= TINY
    bits[at_zero] = BITS @ (SPECIALS[:, None] == values[at_zero])
    return bits


def _category_values(forest: Forest) -> dict[int, list[float]]:
    """For each column of categories, the ordinary values that its splits are tried with."""
    if not forest.sets:
        return {}
    targets = every_target(forest)
    # LightGBM's cast of a larger category is undefined.
    usable = (np.abs(targets.value) > TINY) & (np.abs(targets.value) < CATEGORY_LIMIT)
    return {
        column: sorted(
            {*targets.value[usable & (targets.column == column)].tolist()}, key=lambda v: (v % 1, v < 0, v)
        )
        for column in np.unique(forest.feature[list(forest.sets)]).tolist()
    }
