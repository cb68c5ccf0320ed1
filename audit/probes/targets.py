"""What the rows must try. A target is a node, together with a value that a row brings to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from audit.arrays import Floats, Ints
from audit.once import once
from audit.trees.contract import Contract
from audit.trees.forest import CATEGORY_LIMIT, Forest

ANY_COLUMN = -1


@dataclass(frozen=True, eq=False)
class Targets:
    """The targets of a forest, in the order of their nodes."""

    node: Ints
    column: Ints  # ANY_COLUMN where any row that comes to the node will do
    value: Floats

    def __getitem__(self, index: Any) -> "Targets":
        return Targets(self.node[index], self.column[index], self.value[index])


def at_zero(forest: Forest, contract: Contract) -> list[float]:
    """Some inputs, besides zero itself, that the forest may read as zero."""
    band = forest.zero_band
    least, inside = contract.above(np.array([0, -band])).tolist()
    near = np.array([least, -least, band, inside, -band])
    return list(near[(near != 0) & (np.abs(near) <= band) & (contract.nearest(near) == near)].tolist())


def beside_zero(forest: Forest, contract: Contract) -> tuple[float, float]:
    """The inputs nearest to zero that the forest does not read as zero."""
    above = float(contract.above(np.array(forest.zero_band, dtype=float)))
    return -above, above


def every_target(forest: Forest, contract: Contract) -> Targets:
    """Lists all that the rows should try.

    No row can meet some of them, such as a threshold under a stricter one on the same column.
    """

    def at(nodes: Ints, values: Any) -> Targets:
        return Targets(nodes, forest.feature[nodes], np.broadcast_to(values, nodes.shape))

    splits, numeric = np.flatnonzero(forest.is_split), np.flatnonzero(forest.is_numeric)
    cuts = forest.cut[numeric]
    parts = [
        *(at(numeric, side) for side in contract.beside(cuts, forest.feature[numeric])),
        at(splits, 0.0),
        at(splits, np.nan),
    ]
    near_zero = numeric[(np.abs(cuts) <= 2 * forest.zero_band) | forest.zero_is_missing[numeric]]
    parts += [at(near_zero, value) for value in (*at_zero(forest, contract), *beside_zero(forest, contract))]
    parts.append(_listed(forest, _categories_by_split(forest, contract.float32, contract.whole_categories)))
    parts.append(at(np.flatnonzero(~forest.is_split), 1.0))
    # A linear leaf gives its plain value when one of its inputs is missing.
    terms = [(leaf, column) for leaf, line in forest.linear.items() for column, _ in line.terms]
    leaves, columns = np.array(terms, dtype=np.int64).reshape(-1, 2).T
    parts.append(Targets(leaves, columns, np.full(len(leaves), np.nan)))

    targets = joined(parts)
    if not contract.takes_nan:
        targets = targets[~np.isnan(targets.value)]
    if not contract.takes_infinity:
        targets = targets[~np.isinf(targets.value)]
    if contract.domain:
        targets = targets[
            (targets.column == ANY_COLUMN) | contract.domain.holds(targets.value, targets.column)
        ]
    return targets[np.argsort(targets.node, kind="stable")]


def other_categories(forest: Forest, contract: Contract) -> Targets:
    """Brings each split the rest of its column's known categories, which wrong code may send left too."""
    others = {}
    for split, tried in sorted(
        _categories_by_split(forest, contract.float32, contract.whole_categories).items()
    ):
        known = forest.categories.get(int(forest.feature[split]), ())
        others[split] = sorted({*known} - {0, *tried})
    targets = _listed(forest, others)
    return Targets(targets.node, targets.column, contract.nearest(targets.value))


def _listed(forest: Forest, by_split: Mapping[int, Sequence[float]]) -> Targets:
    nodes = np.fromiter(by_split, np.int64).repeat(np.fromiter(map(len, by_split.values()), np.int64))
    return Targets(nodes, forest.feature[nodes], np.fromiter(chain(*by_split.values()), float))


def joined(parts: list[Targets]) -> Targets:
    return Targets(*(np.concatenate([getattr(part, name) for part in parts]) for name in vars(parts[0])))


@once
def _categories_by_split(forest: Forest, float32: bool, whole_categories: bool) -> dict[int, list[float]]:
    contract = Contract(float32=float32, whole_categories=whole_categories)
    return {split: _categories_to_try(codes or (0,), contract) for split, codes in forest.sets.items()}


def _categories_to_try(codes: tuple[int, ...], contract: Contract) -> list[float]:
    """Each category in the split, and values that a wrong cast or bit set would mistake for one."""
    first, last = codes[0], codes[-1]
    odd: set[float] = {first - 1, last + 1, first + 32, first + 64, -1}
    if not contract.whole_categories:
        odd |= {first + 0.5, np.nextafter(last + 1, 0), np.nextafter(-1, 0), CATEGORY_LIMIT - 1}
    return sorted({*contract.nearest(np.array([*codes, *odd], dtype=float)).tolist()} - {0})
