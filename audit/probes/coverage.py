"""Rows made from a model, which reach every leaf and both sides of every split.

A row ends in one leaf of every tree, so it can try a different thing in each. `targets` lists the things to
try, and `packing` fits them into few rows.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from audit.arrays import Bools, Floats, Ints
from audit.probes.packing import pack
from audit.probes.targets import ANY_COLUMN, Targets, every_target, joined, other_categories
from audit.trees import evaluate
from audit.trees.contract import Contract
from audit.trees.forest import Forest


@dataclass(frozen=True)
class Coverage:
    leaves_reached: int
    leaves_reachable: int
    splits_reached: int
    splits_reachable: int

    @property
    def is_whole(self) -> bool:
        return (self.leaves_reached, self.splits_reached) == (self.leaves_reachable, self.splits_reachable)


class Probes:
    """Rows that reach everything. They hold none of the special inputs that the contract excuses."""

    def __init__(self, forest: Forest, contract: Contract) -> None:
        self._forest, self._contract = forest, contract
        targets, *more = self._lists_of_targets()
        self.rows, self._chosen, self._reachable = pack(forest, targets, contract)
        if more and len(more[0].node):
            # They get rows of their own, so that the other rows stay those that users have stored.
            rows, chosen, _ = pack(forest, more[0], contract)
            self._chosen = np.append(self._chosen, np.where(chosen < 0, -1, chosen + len(self.rows)))
            self.rows = np.vstack([self.rows, rows])
        if contract.domain:
            # With these, a file of probes shows its own domain.
            corners = contract.domain.corners()
            self.rows = np.vstack(
                [self.rows, contract.confine(np.where(contract.excused_cells(forest, corners), 0, corners))]
            )

    def coverage(self, real_leaves: Callable[[Floats, Ints, Ints], Ints]) -> Coverage:
        """Counts the nodes at which every target was met, without taking the packer's word.

        Given the rows, and pairs of a row's number and a tree's, `real_leaves` says where the model ends.
        """
        forest, targets, chosen = self._forest, self._placed(), self._chosen[self._chosen >= 0]
        held = self.rows[chosen, targets.column]
        has_value = np.isclose(held, targets.value, 0, 0, equal_nan=True) | (targets.column == ANY_COLUMN)
        arrives = forest.leads_to(targets.node, real_leaves(self.rows, chosen, forest.trees_of(targets.node)))
        return self._counted(targets.node[~(has_value & arrives)])

    def coverage_by(self, rows: Floats) -> Coverage:
        """How much of the same work some other rows do."""
        missed = self._placed()
        for block in evaluate.in_blocks(self._forest, rows):
            missed = missed[~_met(self._forest, missed, block)]
        return self._counted(missed.node)

    def _lists_of_targets(self) -> list[Targets]:
        """They take much memory and little time, so they are made again when needed."""
        makers = [every_target, other_categories] if self._contract.is_unreadable else [every_target]
        return [make(self._forest, self._contract) for make in makers]

    def _placed(self) -> Targets:
        return joined(self._lists_of_targets())[self._chosen >= 0]

    def _counted(self, missed: Ints) -> Coverage:
        reachable, reached = self._reachable, self._reachable.copy()
        reached[missed] = False
        leaves, splits = ~self._forest.is_split, self._forest.is_split
        counted = (reached & leaves, reachable & leaves, reached & splits, reachable & splits)
        return Coverage(*(int(nodes.sum()) for nodes in counted))


def _met(forest: Forest, targets: Targets, rows: Floats) -> Bools:
    # A node and a value make one number, so that a set of them is quick to search.
    values = np.unique(np.append(targets.value, np.nan))
    seen, nodes, walkers = [], np.tile(forest.roots, len(rows)), np.arange(len(rows)).repeat(forest.n_trees)
    reached = evaluate.leaves(forest, rows)
    while (walking := forest.is_split[nodes]).any():
        nodes, walkers = nodes[walking], walkers[walking]
        held = rows[walkers, forest.feature[nodes]]
        place = np.searchsorted(values, held)
        seen.append((nodes * len(values) + place)[(values[place] == held) | np.isnan(held)])
        nodes = evaluate.step(forest, nodes, held)
    wanted = targets.node * len(values) + np.searchsorted(values, targets.value)
    met = np.isin(wanted, np.concatenate([nodes[:0], *seen]))
    met |= (targets.column == ANY_COLUMN) & np.isin(targets.node, reached)
    for at in np.flatnonzero(~forest.is_split[targets.node] & (targets.column != ANY_COLUMN)):
        arrive = reached[:, forest.locate(targets.node[at])[0]] == targets.node[at]
        met[at] = np.isnan(rows[arrive, targets.column[at]]).any()
    return met
