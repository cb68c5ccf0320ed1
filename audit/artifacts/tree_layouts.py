"""Tree JSON that has met its schema, as a Forest."""

from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from audit.arrays import Floats
from audit.errors import Unreadable, Unsupported
from audit.io.strict_json import doubles
from audit.trees.contract import Contract, SpecialInput
from audit.trees.forest import CATEGORY_LIMIT, Forest, Kind, Linear, Link
from audit.trees.shape import check_shape, refuse_nodes, refuse_oversize

# The extended layout reads an input this near to zero as zero.
EXTENDED_ZERO_BAND = 1.0000000180025095e-35
PLAIN_LINKS = {"binary": Link("sigmoid"), "regression": Link("identity")}


def is_extended(document: Any) -> bool:
    return isinstance(document, dict) and document.get("layout") == "extended"


def schema_of(document: Any) -> str:
    if is_extended(document):
        return "trees-extended"
    if isinstance(document, dict):
        trees = document.get("trees")
        is_nested = isinstance(trees, list) and any(isinstance(tree, dict) for tree in trees[:1])
        if "trees" not in document or is_nested:
            raise Unsupported("is in neither of the tree layouts that the gate knows")
    return "trees"


def read_tree_json(document: dict[str, Any], contract: Contract) -> Forest:
    """Reads either layout. In the plain one, our walker counts NaN as zero, and a bare <= sends it right."""
    extended, nan_is_zero = is_extended(document), SpecialInput.NAN not in contract.excused
    width = 5 if extended else 4
    trees = [tree["nodes"] for tree in document["forest"]] if extended else document["trees"]
    for index, tree in enumerate(trees):
        if len(tree) % width:
            raise Unreadable(f"has a tree of {len(tree):,} numbers, but a node takes {width}", tree=index)
    sizes = np.array([len(tree) // width for tree in trees])
    refuse_oversize(int(sizes.sum()), document["n_features"])
    nodes = _node_table(trees, extended).reshape(-1, width)
    starts = np.concatenate([[0], np.cumsum(sizes)])
    indexes = np.delete(nodes, 1, axis=1)
    feature, left, right, *kinds = np.clip(indexes, -2, 2**40).astype(np.int64).T
    plain_kind = np.where((feature < 0) | nan_is_zero, Kind.PLAIN, Kind.NAN_RIGHT)
    offset = np.repeat(starts[:-1], sizes)
    forest = Forest(
        n_features=int(document["n_features"]),
        n_classes=int(document["n_classes"]) if extended else 1,
        link=_link(document) if extended else PLAIN_LINKS[document["objective"]],
        starts=starts,
        feature=np.ascontiguousarray(feature),
        value=np.ascontiguousarray(nodes[:, 1]),
        left=left + offset,
        right=right + offset,
        kind=np.ascontiguousarray(kinds[0]) if extended else plain_kind,
        zero_band=EXTENDED_ZERO_BAND if extended else 0,
        zeroes_tiny_inputs=extended,
        feature_names=tuple(document.get("feature_names", ())),
    )
    refuse_nodes(forest, (indexes != np.floor(indexes)).any(axis=1), "an index that is not a whole number")
    refuse_nodes(forest, feature < -1, "a negative column other than -1, which marks a leaf")
    with_children = (right != 0) | ((left != 0) & (forest.kind != Kind.LINEAR))
    refuse_nodes(forest, (feature == -1) & with_children, "a leaf with children")
    if extended:
        forest = _with_sets_and_terms(forest, document["forest"])
    check_shape(forest)
    _check_counts(document, forest)
    return forest


def _node_table(trees: list[list[Any]], extended: bool) -> Floats:
    entries = list(chain.from_iterable(trees))
    if not extended:
        return doubles(entries)
    doubles([entry for entry in entries if not isinstance(entry, str)])
    return np.array([float(entry) for entry in entries])


def _link(document: dict[str, Any]) -> Link:
    slope = float(doubles(document["sigmoid"])) if document["link"] == "sigmoid" else 1.0
    return Link(document["link"], slope, document["average"])


def _with_sets_and_terms(forest: Forest, trees: list[dict[str, Any]]) -> Forest:
    known = np.where(
        forest.is_split,
        (forest.kind >= 0) & (forest.kind <= Kind.CATEGORY),
        np.isin(forest.kind, (Kind.PLAIN, Kind.LINEAR)),
    )
    refuse_nodes(forest, ~known, "a node of an unknown kind")
    sets, linear = {}, {}
    for node in np.flatnonzero(forest.kind >= Kind.CATEGORY).tolist():
        tree, number = forest.locate(node)
        is_set = forest.kind[node] == Kind.CATEGORY
        lists = trees[tree].get("sets" if is_set else "linear", [])
        index = forest.value[node] if is_set else forest.left[node] - forest.starts[tree]
        if not (0 <= index < len(lists) and index == int(index)):
            raise Unreadable(
                "has a node that points to no category set or linear leaf", tree=tree, node=number
            )
        numbers = doubles(lists[int(index)]).tolist()
        whole = numbers if is_set else numbers[1::2]
        if not all(0 <= n < CATEGORY_LIMIT and n == int(n) for n in whole):
            raise Unreadable("has a category or column that is not a whole number", tree=tree, node=number)
        if is_set:
            sets[node] = tuple(sorted(set(map(int, whole))))
        elif len(numbers) % 2:
            linear[node] = Linear(numbers[0], tuple(zip(map(int, whole), numbers[2::2], strict=True)))
        else:
            raise Unreadable("has a linear term with no coefficient", tree=tree, node=number)
    return replace(forest, sets=sets, linear=linear)


def _check_counts(document: dict[str, Any], forest: Forest) -> None:
    for key, count in (("n_trees", forest.n_trees), ("n_nodes", len(forest.feature))):
        if document.get(key, count) != count:
            raise Unreadable(f"says that {key} is {document[key]:,}, but it holds {count:,}")
    if "feature_names" in document and len(forest.feature_names) != forest.n_features:
        raise Unreadable(f"has {len(forest.feature_names):,} feature names for {forest.n_features:,} columns")
