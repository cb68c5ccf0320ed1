"""The nested trees of `dump_model()` as flat lists of nodes."""

import math
import re
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

from colorpoly.errors import InputError
from colorpoly.export.load import tree_blocks

# LightGBM reads any input this close to zero as zero.
TINY = 1.0000000180025095e-35
# dump_model() clamps thresholds to this size.
CLAMP = 1e300


class Kind(IntEnum):
    """The fifth number of a node in the extended layout."""

    PLAIN = 0
    NAN_LEFT = 1
    NAN_RIGHT = 2
    ZERO_LEFT = 3
    ZERO_RIGHT = 4
    CATEGORY = 5
    LINEAR = 6


class Node(NamedTuple):
    feature: int
    value: float
    left: int
    right: int
    kind: Kind


@dataclass
class FlatTree:
    nodes: list[Node] = field(default_factory=list)
    sets: list[list[int]] = field(default_factory=list)
    linear: list[list[float]] = field(default_factory=list)


def flatten_forest(dump: dict[str, Any], text: str) -> list[FlatTree]:
    blocks = tree_blocks(text)
    if len(dump["tree_info"]) != len(blocks) or len(blocks) % dump["num_tree_per_iteration"]:
        raise InputError(f"LightGBM reads {len(dump['tree_info'])} of its {len(blocks)} trees")
    trees = []
    for index, (info, block) in enumerate(zip(dump["tree_info"], blocks, strict=True)):
        try:
            trees.append(_flatten(info, block, dump["max_feature_idx"] + 1))
        except InputError as error:
            raise InputError(f"tree {index} is damaged: {error}") from None
    return trees


def _flatten(info: dict[str, Any], block: str, n_features: int) -> FlatTree:
    tree = FlatTree()
    queue = [info["tree_structure"]]
    for node in queue:
        used = [node["split_feature"]] if "split_feature" in node else node.get("leaf_features", [])
        if not all(0 <= feature < n_features for feature in used):
            raise InputError("it uses a column that the model does not have")
        if "split_feature" in node:
            value, kind = _split(node, block, tree)
            tree.nodes.append(Node(node["split_feature"], value, len(queue), len(queue) + 1, kind))
            queue += [node["left_child"], node["right_child"]]
        else:
            tree.nodes.append(_leaf(node, tree))
    leaves = sorted(node.get("leaf_index", 0) for node in queue if "split_feature" not in node)
    if leaves != list(range(info["num_leaves"])):
        raise InputError("its splits do not lead to each of its leaves once")
    return tree


def _split(node: dict[str, Any], block: str, tree: FlatTree) -> tuple[float, Kind]:
    if node["decision_type"] == "==":
        tree.sets.append([int(category) for category in str(node["threshold"]).split("||") if category])
        return len(tree.sets) - 1, Kind.CATEGORY
    threshold = float(node["threshold"])
    if abs(threshold) >= CLAMP:
        threshold = float(re.findall(r"\nthreshold=(.*)", block)[0].split()[node["split_index"]])
    # Tiny inputs count as zero, so a bare <= is exact only with the threshold outside their range.
    if -TINY <= threshold < TINY:
        threshold = math.nextafter(-TINY, -1) if threshold < 0 else TINY
    if node["missing_type"] == "NaN":
        return threshold, Kind.NAN_LEFT if node["default_left"] else Kind.NAN_RIGHT
    if node["missing_type"] == "Zero":
        return threshold, Kind.ZERO_LEFT if node["default_left"] else Kind.ZERO_RIGHT
    return threshold, Kind.PLAIN


def _leaf(node: dict[str, Any], tree: FlatTree) -> Node:
    if not node.get("leaf_features"):
        return Node(-1, float(node.get("leaf_const", node["leaf_value"])), 0, 0, Kind.PLAIN)
    terms = [float(node["leaf_const"])]
    for feature, coefficient in zip(node["leaf_features"], node["leaf_coeff"], strict=True):
        terms += [feature, float(coefficient)]
    tree.linear.append(terms)
    return Node(-1, float(node["leaf_value"]), len(tree.linear) - 1, 0, Kind.LINEAR)
