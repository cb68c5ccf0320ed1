"""What the rows must try. A target is a node, together with a value that a row brings to it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from audit.arrays import Floats, Ints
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
    return [least, -least, band, inside, -band] if band else []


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
    for split, codes in forest.sets.items():
        values = _categories_to_try(codes or (0,), contract)
        parts.append(at(np.full(len(values), split), values))
    parts.append(at(np.flatnonzero(~forest.is_split), 1.0))
    # A linear leaf gives its plain value when one of its inputs is missing.
    terms = [(leaf, column) for leaf, line in forest.linear.items() for column, _ in line.terms]
    leaves, columns = np.array(terms, dtype=np.int64).reshape(-1, 2).T
    parts.append(Targets(leaves, columns, np.full(len(leaves), np.nan)))

    targets = joined(parts)
    if contract.domain:
        targets = targets[
            (targets.column == ANY_COLUMN) | contract.domain.holds(targets.value, targets.column)
        ]
    return targets[np.argsort(targets.node, kind="stable")]


def other_categories(forest: Forest, contract: Contract) -> Targets:
    """Brings each split the rest of its column's known categories, which wrong code may send left too."""
    parts = [Targets(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
    for split, codes in sorted(forest.sets.items()):
        column = int(forest.feature[split])
        tried = {0, *_categories_to_try(codes or (0,), contract)}
        values = contract.nearest(
            np.array([code for code in forest.categories.get(column, ()) if code not in tried], float)
        )
        parts.append(Targets(np.full(len(values), split), np.full(len(values), column), values))
    return joined(parts)


def joined(parts: list[Targets]) -> Targets:
    return Targets(*(np.concatenate([getattr(part, name) for part in parts]) for name in vars(parts[0])))


def _categories_to_try(codes: tuple[int, ...], contract: Contract) -> list[float]:
    """Each category in the split, and values that a wrong cast or bit set would mistake for one."""
    first, last = codes[0], codes[-1]
    odd: set[float] = {first - 1, last + 1, first + 32, first + 64, -1}
    if not contract.whole_categories:
        odd |= {first + 0.5, np.nextafter(last + 1, 0), np.nextafter(-1, 0), CATEGORY_LIMIT - 1}
    return sorted({*contract.nearest(np.array([*codes, *odd], dtype=float)).tolist()} - {0})
