"""Whether the nodes of a forest really form trees."""

import numpy as np

from audit.arrays import Bools
from audit.errors import Unreadable, Unsupported
from audit.trees.forest import Forest

MAX_NODES = 10_000_000
MAX_COLUMNS = 100_000


def refuse_oversize(n_nodes: int, n_features: int) -> None:
    if n_nodes > MAX_NODES:
        raise Unsupported(f"has more nodes than the limit of {MAX_NODES:,}")
    if n_features > MAX_COLUMNS:
        raise Unsupported(f"has more columns than the limit of {MAX_COLUMNS:,}")


def refuse_nodes(forest: Forest, bad: Bools, flaw: str) -> None:
    if bad.any():
        tree, node = forest.locate(int(bad.argmax()))
        others = f" ({bad.sum():,} nodes in all)" if bad.sum() > 1 else ""
        raise Unreadable(f"has {flaw}{others}", tree=tree, node=node)


def check_shape(forest: Forest) -> None:
    sizes = np.diff(forest.starts)
    first, end = np.repeat(forest.roots, sizes), np.repeat(forest.starts[1:], sizes)
    splits = np.flatnonzero(forest.is_split)
    if forest.n_trees % forest.n_classes:
        raise Unreadable(f"has {forest.n_trees:,} trees, which {forest.n_classes:,} classes cannot share")
    from_one = forest.feature.max() == forest.n_features and 0 not in forest.feature
    hint = ": its columns seem shifted, as if counted from one" if from_one else ""
    refuse_nodes(forest, forest.feature >= forest.n_features, f"a split on a column that it lacks{hint}")
    refuse_nodes(forest, ~forest.is_split & ~np.isfinite(forest.value), "a leaf that is not finite")
    for children in (forest.left, forest.right):
        outside = (children < first) | (children >= end)
        refuse_nodes(forest, forest.is_split & outside, "a child that is not in its tree")
        refuse_nodes(forest, forest.is_split & (children == first), "a cycle: a child that is the root")
    for node, leaf in forest.linear.items():
        if not all(0 <= feature < forest.n_features for feature, _ in leaf.terms):
            refuse_nodes(forest, np.arange(len(first)) == node, "a linear term on a column that it lacks")

    parents = np.bincount(np.concatenate([forest.left[splits], forest.right[splits]]), minlength=len(first))
    refuse_nodes(forest, parents > 1, "a cycle or a shared node: two branches lead to one node")
    parents[forest.roots] = 1
    refuse_nodes(forest, parents == 0, "an orphan: a node that no branch leads to")
    # With one parent each, only a ring that hangs from nothing can still hide.
    unreached = np.ones(len(first), dtype=bool)
    for nodes in forest.levels():
        unreached[nodes] = False
    refuse_nodes(forest, unreached, "a cycle that is cut off from the root")
