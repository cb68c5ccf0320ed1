"""The trees in XGBoost's JSON, as a Forest."""

from dataclasses import replace
from typing import Any

import numpy as np

from audit.errors import Unreadable, Unsupported
from audit.models.predictor import Signature
from audit.trees.assembly import Tree, assemble, with_sides_swapped
from audit.trees.contract import Contract, cuts_for_float32
from audit.trees.forest import Forest, Kind

# Pruning leaves a node in its place, with this for a column.
DELETED = 2**31 - 1
# Any double up to this is zero as a float32.
ROUNDS_TO_ZERO = 2.0**-150


def trees_in(booster: dict[str, Any]) -> dict[str, Any]:
    return dict(booster.get("gbtree", booster)["model"])


def read_trees(booster: dict[str, Any], signature: Signature, zero_is_missing: bool) -> Forest:
    model = trees_in(booster)
    if "trees" not in model:
        raise Unsupported("is a linear model")
    weights = booster.get("weight_drop") or [1] * len(model["trees"])
    try:
        trees = [_tree(*each) for each in zip(model["trees"], model["tree_info"], weights, strict=True)]
    except (ValueError, LookupError):
        raise Unreadable("has a tree whose lists do not fit each other") from None
    forest = assemble(
        trees,
        signature.n_features,
        signature.n_outputs,
        link=signature.link,
        feature_names=signature.feature_names,
        categories={column: tuple(range(len(names))) for column, names in signature.categories.items()},
        float32_input=True,
    )
    # XGBoost goes left below its threshold, not at it.
    cuts = cuts_for_float32(Contract(float32=True).below(forest.value))
    forest = replace(forest, value=np.where(forest.is_numeric, cuts, forest.value))
    if zero_is_missing:
        if forest.sets:
            raise Unsupported("reads zero as missing in a column of categories")
        return replace(
            forest,
            kind=forest.kind + forest.is_split * (Kind.ZERO_LEFT - Kind.NAN_LEFT),
            zero_band=ROUNDS_TO_ZERO,
        )
    # With no NaN to learn from, every split has the same default.
    has_learnt = len(np.unique(forest.nan_left[forest.is_numeric])) > 1
    numeric = np.flatnonzero(~forest.has_category_split).tolist()
    return replace(forest, complete_columns=() if has_learnt else tuple(numeric))


def _tree(fields: dict[str, Any], output: int, weight: float) -> Tree:
    left, right, feature = (
        np.array(fields[key]) for key in ("left_children", "right_children", "split_indices")
    )
    numbers, is_leaf = np.array(fields["split_conditions"], np.float32), left < 0
    width = max(1, int(fields["tree_param"]["size_leaf_vector"]))
    if width == 1:
        leaves = numbers[:, None]
    elif "leaf_weights" in fields:
        leaves = np.array(fields["leaf_weights"], np.float32).reshape(-1, width)[np.where(is_leaf, right, 0)]
    else:
        leaves = np.array(fields["base_weights"], np.float32).reshape(-1, width)
    listed = zip(
        *(fields.get(f"categories_{key}", ()) for key in ("nodes", "segments", "sizes")), strict=True
    )
    sets = {
        node: tuple(sorted(fields["categories"][at : at + size]))
        for node, at, size in listed
        if not is_leaf[node]
    }
    kept = feature != DELETED
    place = kept.cumsum() - 1
    tree = Tree(
        np.where(is_leaf, -1, feature)[kept],
        numbers[kept],
        place[np.where(is_leaf, 0, left)][kept],
        place[np.where(is_leaf, 0, right)][kept],
        np.array(fields["default_left"], bool)[kept],
        (leaves * np.float32(weight))[kept],
        output,
        {int(place[node]): codes for node, codes in sets.items()},
    )
    return with_sides_swapped(tree, [*tree.sets]) if sets else tree
