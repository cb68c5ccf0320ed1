"""Ensembles as one Forest."""

from dataclasses import dataclass, field, replace

import numpy as np

from audit.arrays import Ints
from audit.artifacts.onnx.ensembles import EQ, GT, GTE, LEAF, LT, MEMBER, Ensemble
from audit.artifacts.onnx.flows import Input
from audit.errors import Unreadable, Unsupported
from audit.trees.contract import Contract
from audit.trees.forest import CATEGORY_LIMIT, Forest, Kind, Link
from audit.trees.shape import check_shape, refuse_oversize


@dataclass
class _Tree:
    """One tree. `nodes` gives places in the ensemble, root first; the other fields follow that order."""

    ensemble: int
    nodes: list[int]
    if_true: list[int] = field(default_factory=list)
    sets: dict[int, tuple[list[float], bool]] = field(default_factory=dict)  # members, and whether NaN is one
    output: int | None = None  # the one that this copy is for, if its leaves have a weight for each


class UnevenTrees(Unreadable):
    """Some outputs have more trees than others."""


def read_forest(ensembles: list[Ensemble], rows: Input, width: int) -> tuple[Forest, Ints]:
    """The forest, and for each tree the ensemble that it came from."""
    n_classes = ensembles[0].n_outputs
    trees = _by_iteration([tree for at, one in enumerate(ensembles) for tree in _trees(at, one)], ensembles)
    sizes = np.array([len(tree.nodes) for tree in trees])
    starts, places = np.append(0, sizes.cumsum()), [np.array(tree.nodes) for tree in trees]

    def gathered(name: str) -> Ints:
        return np.concatenate(
            [
                getattr(ensembles[tree.ensemble], name)[nodes]
                for tree, nodes in zip(trees, places, strict=True)
            ]
        )

    mode, value, nan_is_true = gathered("mode"), gathered("value").astype(float), gathered("nan_is_true")
    for start, tree in zip(starts, trees, strict=False):
        if (vectors := ensembles[tree.ensemble].vectors) is not None:
            here = slice(start, start + len(tree.nodes))
            value[here] = np.where(mode[here] == LEAF, vectors[tree.nodes, tree.output], value[here])
    is_split, is_set = mode != LEAF, np.isin(mode, (EQ, MEMBER))
    feature = np.where(is_split, gathered("feature"), -1)
    if (feature[is_split] < 0).any():
        raise Unreadable("has a split on a negative column")
    refuse_oversize(len(mode), width)
    if_true = np.concatenate([tree.if_true for tree in trees]) + starts[:-1].repeat(sizes)
    # As x <= cut, the true side of > and >= is the right one.
    is_mirrored, inputs = np.isin(mode, (GT, GTE)), Contract(float32=rows.float32)
    value = np.where(np.isin(mode, (LT, GTE)), inputs.below(value), value)
    sets = {
        int(start) + at: found
        for start, tree in zip(starts, trees, strict=False)
        for at, found in tree.sets.items()
    }

    try:
        fill, zero_is_missing = (
            np.broadcast_to(by_column, (1, width))[0, feature.clip(0, width - 1)]
            for by_column in (rows.nan_becomes, rows.zero_is_missing)
        )
    except ValueError:
        raise Unreadable(
            "changes its input with a list that does not have one entry for each column"
        ) from None
    if (zero_is_missing & is_set).any():
        raise Unsupported("reads zero as missing in a column of categories")
    nan_left = np.where(np.isnan(fill), nan_is_true != is_mirrored, fill <= value)
    kind = np.where(nan_left, Kind.NAN_LEFT, Kind.NAN_RIGHT) + zero_is_missing * (
        Kind.ZERO_LEFT - Kind.NAN_LEFT
    )
    forest = Forest(
        n_features=width,
        n_classes=n_classes,
        link=Link("identity"),
        starts=starts,
        feature=feature,
        value=value,
        left=if_true + is_mirrored,
        right=if_true + ~is_mirrored,
        kind=np.select([~is_split, is_set], [Kind.PLAIN, Kind.CATEGORY], kind),
        zero_band=rows.zero_band,
        sets={node: _codes(members) for node, (members, _) in sets.items()},
        sets_with_nan=tuple(
            node
            for node, (members, has_nan) in sets.items()
            if (has_nan if np.isnan(fill[node]) else fill[node] in members)
        ),
    )
    check_shape(forest)
    return forest, np.array([tree.ensemble for tree in trees])


def _trees(number: int, ensemble: Ensemble) -> list[_Tree]:
    mode, feature = ensemble.mode.tolist(), ensemble.feature.tolist()
    if_true, if_false = ensemble.if_true.tolist(), ensemble.if_false.tolist()
    trees, seen = [], set()

    def visit(split: int) -> None:
        if split in seen:
            raise Unsupported("has a split that two branches lead to, or a cycle")
        seen.add(split)

    for root in ensemble.roots.tolist():
        tree = _Tree(number, [root])
        for at, node in enumerate(tree.nodes):
            tree.if_true.append(len(tree.nodes))
            if mode[node] == LEAF:
                continue
            visit(node)
            last = node
            if mode[node] in (EQ, MEMBER):
                # A set of categories is a chain of tests that share their true branch.
                chain = [node]
                while mode[following := if_false[last]] in (EQ, MEMBER) and (
                    (feature[following], if_true[following]) == (feature[node], if_true[node])
                ):
                    visit(following)
                    chain.append(last := following)
                members = [
                    code for link in chain for code in ensemble.members.get(link, [ensemble.value[link]])
                ]
                tree.sets[at] = members, bool(ensemble.nan_is_true[chain].any())
            tree.nodes += [if_true[node], if_false[last]]
        trees += (
            [tree]
            if ensemble.vectors is None
            else [replace(tree, output=at) for at in range(ensemble.n_outputs)]
        )
    return trees


def _codes(members: list[float]) -> tuple[int, ...]:
    if not all(0 <= code < CATEGORY_LIMIT and code == int(code) for code in members):
        raise Unsupported("tests for a category that is not a whole number from 0 up")
    return tuple(sorted({*map(int, members)}))


def _by_iteration(trees: list[_Tree], ensembles: list[Ensemble]) -> list[_Tree]:
    """Orders the trees as a Forest has them: one for each class, then the next iteration."""
    by_class: list[list[_Tree]] = [[] for _ in range(min(ensembles[0].n_outputs, len(trees)))]
    for at, tree in enumerate(trees):
        if tree.output is not None:
            by_class[tree.output].append(tree)
            continue
        ensemble = ensembles[tree.ensemble]
        targets = np.unique(ensemble.target[tree.nodes][ensemble.mode[tree.nodes] == LEAF])
        targets = targets[targets >= 0] if (targets >= 0).any() else np.array([at % len(by_class)])
        if len(targets) > 1 or targets[0] >= len(by_class):
            raise Unreadable("has a tree that adds to several classes, or to one that it lacks", tree=at)
        by_class[targets[0]].append(tree)
    if len({len(group) for group in by_class}) > 1:
        raise UnevenTrees("has more trees for some outputs than for others")
    return [tree for turn in zip(*by_class, strict=True) for tree in turn]
