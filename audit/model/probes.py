"""Rows made from a model, so that every reachable leaf and both sides of every split are tried."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf, isfinite, nan, nextafter

import numpy as np

from audit.engines.edits import Edits
from audit.model.forest import BELOW_TINY, CATEGORY_LIMIT, TINY, Floats, Forest, Ints, Kind
from audit.model.intervals import ANY, NOTHING, Nodes, Values
from audit.model.walk import leaf_output

ROWS_AT_ONCE = 30_000
NO_NAN = Values(ANY.spans, False)
AROUND_ZERO = (-0.0, 5e-324, -5e-324, TINY, -TINY, BELOW_TINY, nextafter(-TINY, 0), nextafter(TINY, 1))
UNDO = -1


@dataclass(frozen=True, eq=False)
class Probes:
    """Row `landings[i]` is meant to end in leaf `leaves[i]`, which then adds `outputs[i]`."""

    edits: Edits
    landings: Ints
    leaves: Ints
    outputs: Floats


def probe_batches(forest: Forest, *, exact_everywhere: bool) -> Iterator[Probes]:
    """Unless `exact_everywhere`, the rows avoid -TINY, and NaN where the model has no rule for it."""
    nodes, tree = Nodes(forest), 0
    while tree < forest.n_trees:
        batch = _Batch(nodes, exact_everywhere)
        first = tree
        while tree < forest.n_trees and len(batch.values) < ROWS_AT_ONCE:
            batch.add_tree(tree)
            tree += 1
        edits = Edits(first, np.array(batch.starts), np.array(batch.columns), np.array(batch.values))
        landings, leaves, outputs = zip(*batch.landings, strict=True)
        yield Probes(edits, np.array(landings), np.array(leaves), np.array(outputs))


class _Batch:
    """Depth first, one edit a row. An edit made in a subtree still satisfies every split above it."""

    def __init__(self, nodes: Nodes, exact_everywhere: bool) -> None:
        self.nodes, self.exact_everywhere = nodes, exact_everywhere
        self.starts = [0]
        self.columns: list[int] = []
        self.values: list[float] = []
        self.landings: list[tuple[int, int, float]] = []

    def add_tree(self, tree: int) -> None:
        nodes, columns, values = self.nodes, self.columns, self.values
        excused = () if self.exact_everywhere else nodes.columns_without_missing(tree)
        region = dict.fromkeys(excused, NO_NAN)
        stack = [(int(nodes.forest.starts[tree]), 0, region.get(0, ANY), 0.0)]
        while stack:
            node, column, allowed, value = stack.pop()
            region[column] = allowed
            if node == UNDO:
                continue
            columns.append(column)
            values.append(value)
            column = nodes.feature[node]
            if column < 0:
                self._land(node, region)
                continue
            allowed = region.get(column, ANY)
            left, right = nodes.divide(node, allowed)
            at, above, others = self._values_to_try(node)
            # Most splits are the first on their column, and then there is nothing to filter.
            if allowed is not ANY or not nodes.is_ordinary[node]:
                others = tuple(filter(allowed.holds, others))
                at, above = left.prefer(at), right.prefer(above)
            columns += (column,) * len(others)
            values += others
            stack.append((UNDO, column, allowed, 0.0))
            if right != NOTHING:
                stack.append((nodes.right[node], column, right, above))
            if left != NOTHING:
                stack.append((nodes.left[node], column, left, at))
        self.starts.append(len(values))

    def _values_to_try(self, node: int) -> tuple[float, float, tuple[float, ...]]:
        """One likely to go left, one likely to go right, and others that walkers get wrong."""
        kind, cut = self.nodes.kind[node], self.nodes.cut[node]
        above = nextafter(cut, inf)
        if self.nodes.is_ordinary[node]:
            return cut, above, (0.0, nan)
        if kind == Kind.CATEGORY:
            codes = self.nodes.forest.sets[node] or (0,)
            near = {float(code + step) for code in codes for step in (-32, -1, 0, 1, 32)}
            odd = (codes[0] + 0.5, nextafter(codes[-1] + 1, 0), 0.0, -0.5, -1.0, CATEGORY_LIMIT - 1.0, nan)
            return float(codes[0]), codes[-1] + 1.0, (*sorted(near), *odd)
        others = (*AROUND_ZERO, cut, above, self.nodes.value[node], 0.0, nan)
        if self.exact_everywhere:
            return cut, above, others
        return cut, 0.0 if above == -TINY else above, tuple(value for value in others if value != -TINY)

    def _land(self, leaf: int, region: dict[int, Values]) -> None:
        forest = self.nodes.forest
        if leaf not in forest.linear:
            self.landings.append((len(self.values) - 1, leaf, self.nodes.value[leaf]))
            return
        row = {}
        for position, (column, _) in enumerate(forest.linear[leaf].terms):
            allowed = region.get(column, ANY)
            ordinary = [value for value in (position + 1.7, -position - 1.7) if allowed.holds(value)]
            row[column] = (ordinary or [allowed.pick()])[0]
        self.columns += row
        self.values += row.values()
        self.landings.append((len(self.values) - 1, leaf, leaf_output(forest, leaf, row)))
        for column, value in row.items():
            for other in (nan, TINY):
                if isfinite(value) and region.get(column, ANY).holds(other):
                    self.columns += (column, column)
                    self.values += (other, value)


def splits_above(forest: Forest, leaves: Ints) -> int:
    """How many splits lie on the paths to these leaves."""
    on_a_path = np.zeros(len(forest.feature), dtype=bool)
    on_a_path[leaves] = True
    for level in reversed(list(forest.levels())):
        splits = level[forest.is_split[level]]
        on_a_path[splits] = on_a_path[forest.left[splits]] | on_a_path[forest.right[splits]]
    return int((on_a_path & forest.is_split).sum())
