"""What the rows must try. A target is a node, together with a value that a row brings to it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from audit.arrays import Floats, Ints
from audit.model.forest import ABOVE_TINY, BELOW_TINY, CATEGORY_LIMIT, TINY, Forest

# LightGBM reads all of these as zero.
AT_ZERO = (5e-324, -5e-324, TINY, np.nextafter(-TINY, 0), -TINY)
ANY_COLUMN = -1


@dataclass(frozen=True, eq=False)
class Targets:
    """In the order of their nodes."""

    node: Ints
    column: Ints  # ANY_COLUMN where any row that comes to the node will do
    value: Floats

    def __getitem__(self, index: Any) -> "Targets":
        return Targets(self.node[index], self.column[index], self.value[index])


def every_target(forest: Forest) -> Targets:
    """Some may be out of reach, as a threshold is below a stricter one on the same column."""

    def at(nodes: Ints, values: Any) -> Targets:
        return Targets(nodes, forest.feature[nodes], np.broadcast_to(values, nodes.shape))

    splits, numeric = np.flatnonzero(forest.is_split), np.flatnonzero(forest.is_numeric)
    cuts = forest.cut[numeric]
    with np.errstate(over="ignore"):
        parts = [
            at(numeric, cuts),
            at(numeric, np.nextafter(cuts, np.inf)),
            at(splits, 0.0),
            at(splits, np.nan),
        ]
    near_zero = numeric[(np.abs(cuts) <= 2 * TINY) | forest.zero_is_missing[numeric]]
    parts += [at(near_zero, value) for value in (*AT_ZERO, BELOW_TINY, ABOVE_TINY)]
    for split, codes in forest.sets.items():
        values = _categories_to_try(codes or (0,))
        parts.append(at(np.full(len(values), split), values))
    parts.append(at(np.flatnonzero(~forest.is_split), 1.0))
    # A linear leaf gives its plain value when one of its inputs is missing.
    terms = [(leaf, column) for leaf, line in forest.linear.items() for column, _ in line.terms]
    leaves, columns = np.array(terms, dtype=np.int64).reshape(-1, 2).T
    parts.append(Targets(leaves, columns, np.full(len(leaves), np.nan)))

    node, column, value = (np.concatenate([getattr(part, name) for part in parts]) for name in vars(parts[0]))
    return Targets(node, column, value)[np.argsort(node, kind="stable")]


def _categories_to_try(codes: tuple[int, ...]) -> list[float]:
    """Each member, then what a wrong cast or a wrong bit set would take for one."""
    first, last = codes[0], codes[-1]
    odd = {first - 1, last + 1, first + 0.5, np.nextafter(last + 1, 0), first + 32, np.nextafter(-1, 0), -1}
    return sorted({*codes, *odd, CATEGORY_LIMIT - 1} - {0})
