"""The trees in CatBoost's JSON, as a Forest."""

from dataclasses import replace
from typing import Any

import numpy as np

from audit.errors import Unsupported
from audit.models.predictor import Signature
from audit.trees.assembly import Tree, assemble
from audit.trees.contract import cuts_for_float32
from audit.trees.evaluate import to_float32
from audit.trees.forest import Forest, Summation
from audit.trees.shape import refuse_oversize


def read_trees(model: dict[str, Any], signature: Signature) -> Forest:
    columns = model["features_info"].get("float_features", [])
    if len(columns) != signature.n_features:
        raise Unsupported("has columns that are not numbers")
    # A column that training was told to ignore has no treatment.
    nan_left = np.array([column.get("nan_value_treatment") != "AsTrue" for column in columns])
    width = signature.n_outputs
    if "oblivious_trees" in model:
        refuse_oversize(2 * sum(len(tree["leaf_values"]) for tree in model["oblivious_trees"]), len(columns))
        trees = [_oblivious(tree, width, nan_left) for tree in model["oblivious_trees"]]
    else:
        trees = [_nested(tree, width, nan_left) for tree in model["trees"]]
    scale, bias = model["scale_and_bias"]
    forest = assemble(
        trees,
        signature.n_features,
        width,
        link=signature.link,
        summation=Summation(tuple(np.resize(bias or [0], width).astype(float).tolist()), scale=float(scale)),
        feature_names=signature.feature_names,
        complete_columns=tuple(at for at, column in enumerate(columns) if not column.get("has_nans")),
        float32_input=True,
    )
    return replace(
        forest, value=np.where(forest.is_split, cuts_for_float32(to_float32(forest.value)), forest.value)
    )


def _oblivious(tree: dict[str, Any], width: int, nan_left: Any) -> Tree:
    """Each level has one split. The last gives the highest bit of a leaf's number, so it is the root."""
    splits, leaves = (tree["splits"] or [])[::-1], np.reshape(tree["leaf_values"], (-1, width))
    level = np.arange(len(splits) + 1).repeat(2 ** np.arange(len(splits) + 1))
    feature = np.array([*(split["float_feature_index"] for split in splits), -1])[level]
    border, left = (
        np.array([*(split["border"] for split in splits), 0.0])[level],
        2 * np.arange(len(level)) + 1,
    )
    return Tree(
        feature,
        border,
        left,
        left + 1,
        nan_left[feature],
        np.vstack([np.zeros((len(leaves) - 1, width)), leaves]),
    )


def _nested(root: dict[str, Any], width: int, nan_left: Any) -> Tree:
    nodes, left = [root], []
    for node in nodes:
        left.append(len(nodes))
        nodes += [node["left"], node["right"]] if "split" in node else []
    feature = np.array([node["split"]["float_feature_index"] if "split" in node else -1 for node in nodes])
    border = np.array([node["split"]["border"] if "split" in node else 0.0 for node in nodes])
    leaves = np.array([np.resize(node.get("value", 0.0), width) for node in nodes], float)
    return Tree(feature, border, np.array(left), np.array(left) + 1, nan_left[feature], leaves)
