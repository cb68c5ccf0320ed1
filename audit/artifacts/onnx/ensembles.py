"""The attributes of a tree ensemble operator, as tables of nodes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from audit.arrays import Bools, Floats, Ints
from audit.errors import Unreadable, Unsupported
from audit.trees.shape import refuse_oversize

# In the order in which the newer operator numbers them.
MODES = (
    "BRANCH_LEQ",
    "BRANCH_LT",
    "BRANCH_GTE",
    "BRANCH_GT",
    "BRANCH_EQ",
    "BRANCH_NEQ",
    "BRANCH_MEMBER",
    "LEAF",
)
LEQ, LT, GTE, GT, EQ, NEQ, MEMBER, LEAF = range(len(MODES))
TRANSFORMS = ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT")
AGGREGATES = ("AVERAGE", "SUM", "MIN", "MAX")
LINKS = {"NONE": "identity", "SOFTMAX": "softmax", "LOGISTIC": "sigmoid"}


@dataclass(frozen=True, eq=False)
class Ensemble:
    """One entry for each node, and children by their place here. Nodes may be shared."""

    roots: Ints
    mode: Ints
    feature: Ints
    value: Floats  # the threshold, or the leaf's weight
    if_true: Ints
    if_false: Ints
    nan_is_true: Bools
    target: Ints  # the output that a leaf adds to
    members: dict[int, list[float]]
    float32: bool  # its numbers are
    n_outputs: int
    link: str
    is_average: bool
    base: tuple[float, ...]  # one for each output, or none
    labels: tuple[object, ...] | None = None
    vectors: Floats | None = None  # (nodes, outputs), if each leaf has a weight for every output


def read_ensemble(operator: str, attributes: dict[str, Any]) -> Ensemble:
    try:
        return _by_place(attributes) if operator == "TreeEnsemble" else _by_id(attributes)
    except (LookupError, ValueError, TypeError, AttributeError):
        raise Unreadable(f"has a {operator} whose lists are missing or do not fit each other") from None


def _by_id(attributes: dict[str, Any]) -> Ensemble:
    """Reads TreeEnsembleRegressor or TreeEnsembleClassifier, which name a node by its tree and its id."""
    labels = attributes.get("classlabels_int64s") or attributes.get("classlabels_strings")
    leaf = "class" if labels else "target"
    trees, ids = np.array(attributes["nodes_treeids"]), np.array(attributes["nodes_nodeids"])
    keys = trees * 2**32 + ids
    order = np.argsort(keys)
    if not np.diff(keys[order]).all() or ids.min() < 0:
        raise Unreadable("has two nodes with the same id, or a negative one")

    def places(of_trees: Any, of_ids: Any, needed: Any = True) -> Ints:
        wanted = np.array(of_trees) * 2**32 + np.array(of_ids)
        found: Ints = order[np.searchsorted(keys, wanted, sorter=order).clip(max=len(keys) - 1)]
        if (needed & (keys[found] != wanted)).any():
            raise Unreadable("has a child or a weight for a node that is not there")
        return found

    numbers = {name: number for number, name in enumerate(MODES)}
    mode = np.fromiter(map(numbers.__getitem__, attributes["nodes_modes"]), np.int64)
    value, target = _numbers(attributes, "nodes_values"), np.full(len(keys), -1)
    weighted = places(attributes[f"{leaf}_treeids"], attributes[f"{leaf}_nodeids"])
    weights = np.zeros(len(keys))
    weights[weighted], target[weighted] = _numbers(attributes, f"{leaf}_weights"), attributes[f"{leaf}_ids"]
    n_outputs = len(labels) if labels else attributes["n_targets"]
    link, base = _link(attributes.get("post_transform", "NONE")), _numbers(attributes, "base_values", [])
    vectors = None
    if np.bincount(weighted).max(initial=0) > 1:
        vectors = _vectors(
            len(keys),
            n_outputs,
            weighted,
            np.array(attributes[f"{leaf}_ids"]),
            _numbers(attributes, f"{leaf}_weights"),
        )
        if labels and n_outputs == 2 and link != "softmax":
            # Each class has its own link, so the second is the model. Replay checks that they add to 1.
            n_outputs, target, weights, base, vectors = (
                1,
                np.zeros_like(target),
                vectors[:, 1],
                base[1:],
                None,
            )
    elif labels and n_outputs == 2 and len(class_ids := np.unique(target[weighted])) == 1:
        # A binary classifier has one score, which is the second class's under either id.
        n_outputs, target = 1, np.zeros_like(target)
        link, base = _of_one_score(link, base, class_ids[0])
    elif n_outputs == 1:
        link = "identity"  # onnxruntime ignores the post_transform of a single output
    return _checked(
        Ensemble(
            roots=np.flatnonzero(np.append(True, np.diff(trees) != 0)),
            mode=mode,
            feature=np.array(attributes["nodes_featureids"]),
            value=np.where(mode == LEAF, weights, value),
            if_true=places(trees, attributes["nodes_truenodeids"], mode != LEAF),
            if_false=places(trees, attributes["nodes_falsenodeids"], mode != LEAF),
            nan_is_true=np.array(attributes.get("nodes_missing_value_tracks_true") or [0] * len(keys)) == 1,
            target=target,
            members={},
            float32=True,
            n_outputs=n_outputs,
            link=link,
            is_average=_is_average(attributes.get("aggregate_function", "SUM")),
            base=tuple(base.tolist()) if base.any() else (),
            labels=tuple(labels) if labels else None,
            vectors=vectors,
        )
    )


def _vectors(n_nodes: int, n_outputs: int, nodes: Ints, outputs: Ints, weights: Floats) -> Floats:
    refuse_oversize(n_nodes * n_outputs, 0)
    places = np.ravel_multi_index((nodes, outputs), (n_nodes, n_outputs))
    if np.bincount(places).max() > 1:
        raise Unsupported("has a leaf with several weights for one output, which the gate does not read")
    return np.bincount(places, weights, n_nodes * n_outputs).reshape(n_nodes, n_outputs).astype(np.float64)


def _of_one_score(link: str, base: Floats, class_id: int) -> tuple[str, Floats]:
    """The link and base that onnxruntime gives a binary classifier's score. The spec leaves them open."""
    if len(base) > 1:
        raise Unsupported("has two base_values for one score, which runtimes add in different ways")
    if class_id == 0:
        return "identity" if link == "softmax" else link, base
    # The first class keeps a score of zero, and takes the base.
    return "sigmoid" if link == "softmax" else link, base[:0]


def _by_place(attributes: dict[str, Any]) -> Ensemble:
    """Reads TreeEnsemble, which lists splits and leaves apart. Here the leaves follow the splits."""
    modes, weights = attributes["nodes_modes"].astype(np.int64), attributes["leaf_weights"]
    n_splits, no_leaves = len(modes), np.zeros(len(weights), dtype=np.int64)

    def children(side: str) -> Ints:
        places, is_leaf = (
            np.array(attributes[f"nodes_{side}nodeids"]),
            np.array(attributes[f"nodes_{side}leafs"]) == 1,
        )
        if ((places < 0) | (places >= np.where(is_leaf, len(weights), n_splits))).any():
            raise Unreadable("has a child that is not there")
        return np.append(places + n_splits * is_leaf, no_leaves)

    listed = attributes.get("membership_values", np.empty(0))
    sets = [part[~np.isnan(part)].tolist() for part in np.split(listed, np.flatnonzero(np.isnan(listed)) + 1)]
    tracks = attributes.get("nodes_missing_value_tracks_true") or [0] * n_splits
    return _checked(
        Ensemble(
            roots=np.arange(n_splits)[list(attributes["tree_roots"])],
            mode=np.append(modes, no_leaves + LEAF),
            feature=np.append(attributes["nodes_featureids"], no_leaves),
            value=np.append(attributes["nodes_splits"], weights).astype(np.float64),
            if_true=children("true"),
            if_false=children("false"),
            nan_is_true=np.append(tracks, no_leaves) == 1,
            target=np.append(np.full(n_splits, -1), attributes["leaf_targetids"]),
            members={node: sets[at] for at, node in enumerate(np.flatnonzero(modes == MEMBER).tolist())},
            float32=weights.dtype != np.float64,
            n_outputs=attributes["n_targets"],
            link=_link(TRANSFORMS[attributes.get("post_transform", 0) if attributes["n_targets"] > 1 else 0]),
            is_average=_is_average(AGGREGATES[attributes.get("aggregate_function", 1)]),
            base=(),
        )
    )


def _numbers(attributes: dict[str, Any], name: str, default: Any = None) -> Floats:
    if f"{name}_as_tensor" in attributes:
        raise Unsupported("keeps its numbers in tensors, as ai.onnx.ml 3 may, which the gate does not read")
    return np.array(attributes[name] if default is None else attributes.get(name, default), dtype=np.float64)


def _link(transform: str) -> str:
    if transform not in LINKS:
        raise Unsupported(f"has the post_transform {transform[:40]}, which the gate does not know")
    return LINKS[transform]


def _is_average(aggregate: str) -> bool:
    if aggregate not in ("SUM", "AVERAGE"):
        raise Unreadable(f"takes the {aggregate[:40]} of its trees, where the model adds them")
    return aggregate == "AVERAGE"


def _checked(ensemble: Ensemble) -> Ensemble:
    whole = (ensemble.mode, ensemble.feature, ensemble.if_true, ensemble.if_false, ensemble.target)
    shapes = {column.shape for column in (*whole, ensemble.value, ensemble.nan_is_true)}
    are_whole = all(column.dtype.kind == "i" for column in (*whole, ensemble.roots))
    if (
        shapes != {(len(ensemble.mode),)}
        or not are_whole
        or not len(ensemble.roots)
        or ensemble.n_outputs < 1
        or len(ensemble.base) not in (0, ensemble.n_outputs)
    ):
        raise ValueError
    if (ensemble.mode == NEQ).any() or ensemble.mode.max() > LEAF:
        raise Unsupported("has a kind of split, such as BRANCH_NEQ, that the gate does not know")
    return ensemble
