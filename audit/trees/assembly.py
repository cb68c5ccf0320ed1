"""A Forest from trees that a library keeps one by one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from audit.arrays import Bools, Floats, Ints
from audit.errors import Unreadable, Unsupported
from audit.trees.forest import Forest, Kind
from audit.trees.shape import check_shape, refuse_oversize


@dataclass(frozen=True, eq=False)
class Tree:
    """One tree, root first, with an entry for each node. Left is `x <= cut`, or `x` in the node's set."""

    feature: Ints  # -1 at a leaf
    cut: Floats
    left: Ints
    right: Ints
    nan_left: Bools
    leaves: Floats  # (nodes, outputs)
    output: int = 0  # the first that it adds to
    sets: dict[int, tuple[int, ...]] = field(default_factory=dict)


def assemble(trees: Sequence[Tree], n_features: int, n_outputs: int, **more: Any) -> Forest:
    """Gives each output its own copy of a tree that has several. `more` has the Forest's other fields."""
    by_output: list[list[tuple[Tree, int]]] = [
        [] for _ in range(min(n_outputs, sum(t.leaves.shape[1] for t in trees)))
    ]
    for tree in trees:
        for place in range(tree.leaves.shape[1]):
            if not 0 <= tree.output + place < len(by_output):
                raise Unreadable("has a tree for an output that it lacks")
            by_output[tree.output + place].append((tree, place))
    if len(by_output) != n_outputs or len({*map(len, by_output)}) != 1:
        raise Unsupported("has no trees, or more for some outputs than for others")
    ordered = [pair for turn in zip(*by_output, strict=True) for pair in turn]
    sizes = np.array([len(tree.feature) for tree, _ in ordered])
    refuse_oversize(int(sizes.sum()), n_features)
    starts = np.append(0, sizes.cumsum())

    def joined(name: str) -> Any:
        return np.concatenate([getattr(tree, name) for tree, _ in ordered])

    feature, nan_left = joined("feature").astype(np.int64), joined("nan_left")
    sets = {
        start + node: codes
        for start, (tree, _) in zip(starts.tolist(), ordered, strict=False)
        for node, codes in tree.sets.items()
    }
    kind = np.where(feature < 0, Kind.PLAIN, np.where(nan_left, Kind.NAN_LEFT, Kind.NAN_RIGHT))
    kind[list(sets)] = Kind.CATEGORY
    leaves = np.concatenate([tree.leaves[:, place] for tree, place in ordered])
    forest = Forest(
        n_features=n_features,
        n_classes=n_outputs,
        starts=starts,
        feature=feature,
        value=np.where(feature < 0, leaves, joined("cut")).astype(np.float64),
        left=joined("left") + starts[:-1].repeat(sizes),
        right=joined("right") + starts[:-1].repeat(sizes),
        kind=kind,
        sets=sets,
        sets_with_nan=tuple(node for node in sets if nan_left[node]),
        **more,
    )
    check_shape(forest)
    return forest


def with_sides_swapped(tree: Tree, nodes: Sequence[int]) -> Tree:
    """For a split whose set of categories goes right."""
    is_swapped = np.isin(np.arange(len(tree.feature)), nodes)
    left, right = np.where(is_swapped, tree.right, tree.left), np.where(is_swapped, tree.left, tree.right)
    return replace(tree, left=left, right=right, nan_left=tree.nan_left != is_swapped)
