"""Tree JSON as an ONNX graph in doubles, whose raw score is LightGBM's bit for bit."""

import math
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from colorpoly import __version__
from colorpoly.errors import InputError
from colorpoly.export.flatten import TINY, Kind
from colorpoly.io.seals import BLANK_SEAL

PRODUCER = "colorpoly"
OPSETS = {"": 21, "ai.onnx.ml": 5}
IR_VERSION = 10
LEQ, MEMBER = 0, 6
NO_CATEGORY = -1.0


def onnx_model(model: dict[str, Any]) -> bytes:
    if "forest" not in model:
        model = _as_extended(model)
    graph, width, n_classes = _Graph(), model["n_features"], model["n_classes"]
    ensemble, kinds = _ensemble(model)
    graph.add(
        "TreeEnsemble", _prepared(graph, kinds, width), name="raw_score", domain="ai.onnx.ml", **ensemble
    )
    graph.add("Identity", _prediction(graph, model), name="prediction")
    rows, raw, prediction = (
        helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["rows", size])
        for name, size in (("input", width), ("raw_score", n_classes), ("prediction", n_classes))
    )
    whole = helper.make_model(
        helper.make_graph(graph.nodes, "lightgbm", [rows], [raw, prediction], graph.constants),
        opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
        ir_version=IR_VERSION,
        producer_name=PRODUCER,
        producer_version=__version__,
    )
    helper.set_model_props(whole, {"seal": BLANK_SEAL})
    return bytes(whole.SerializeToString())


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: Any, name: str | None = None, **attributes: Any) -> str:
        """Inputs are names or numbers. Gives the name of its output."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        name = name or f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def _constant(self, value: Any) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.array(value, dtype=np.float64), name))
        return name


def _as_extended(model: dict[str, Any]) -> dict[str, Any]:
    forest = [
        {"nodes": [number for at in range(0, len(tree), 4) for number in (*tree[at : at + 4], Kind.PLAIN)]}
        for tree in model["trees"]
    ]
    link = "sigmoid" if model["objective"] == "binary" else "identity"
    return model | {"forest": forest, "link": link, "sigmoid": 1, "average": False, "n_classes": 1}


def _ensemble(model: dict[str, Any]) -> tuple[dict[str, Any], dict[int, set[int]]]:
    """The operator's attributes, and the kinds of split on each column."""
    splits: list[tuple[Any, ...]] = []
    leaves: list[tuple[float, int]] = []
    roots, members, kinds = [], [], dict[int, set[int]]()
    for number, tree in enumerate(model["forest"]):
        if tree.get("linear"):
            raise InputError(
                "it has linear leaves, which ONNX cannot express. Export it as tree JSON, to a folder"
            )
        nodes = [tree["nodes"][at : at + 5] for at in range(0, len(tree["nodes"]), 5)]
        roots.append(len(splits))
        # For each node: whether it is a leaf, and its place among the leaves or the splits.
        places, n_splits = [], len(splits)
        for feature, value, *_ in nodes:
            places.append((1, len(leaves)) if feature < 0 else (0, n_splits))
            if feature < 0:
                leaves.append((value, number % model["n_classes"]))
            else:
                n_splits += 1
        if len(nodes) == 1:
            splits.append((0, LEQ, 0.0, 0, *places[0], *places[0]))
        for feature, value, left, right, kind in (node for node in nodes if node[0] >= 0):
            kinds.setdefault(feature, set()).add(kind)
            if kind == Kind.CATEGORY:
                members += [*tree["sets"][value], math.nan]
                splits.append((feature, MEMBER, 0.0, 0, *places[left], *places[right]))
            else:
                nan_left = (
                    float(value) >= 0 if kind == Kind.PLAIN else kind in (Kind.NAN_LEFT, Kind.ZERO_LEFT)
                )
                splits.append((feature, LEQ, float(value), int(nan_left), *places[left], *places[right]))
    features, modes, thresholds, nan_lefts, true_leafs, true_ids, false_leafs, false_ids = zip(
        *splits, strict=True
    )
    attributes = {
        "n_targets": model["n_classes"],
        "tree_roots": roots,
        "nodes_featureids": features,
        "nodes_modes": numpy_helper.from_array(np.array(modes, dtype=np.uint8)),
        "nodes_splits": numpy_helper.from_array(np.array(thresholds, dtype=np.float64)),
        "nodes_missing_value_tracks_true": nan_lefts,
        "nodes_trueleafs": true_leafs,
        "nodes_truenodeids": true_ids,
        "nodes_falseleafs": false_leafs,
        "nodes_falsenodeids": false_ids,
        "leaf_weights": numpy_helper.from_array(np.array([weight for weight, _ in leaves], dtype=np.float64)),
        "leaf_targetids": [target for _, target in leaves],
        "membership_values": numpy_helper.from_array(np.array(members, dtype=np.float64))
        if members
        else None,
    }
    return attributes, kinds


def _prepared(graph: _Graph, kinds: dict[int, set[int]], width: int) -> str:
    """The rows as the trees should see them."""
    rows, fill, limits = "input", np.full(width, np.nan), np.full(width, -1.0)
    for column, used in kinds.items():
        for group in ({Kind.CATEGORY}, {Kind.ZERO_LEFT, Kind.ZERO_RIGHT}):
            if used & group and used - group:
                raise InputError(
                    f"its trees read column {column} in several ways, which one ONNX input cannot express"
                )
        if Kind.CATEGORY in used:
            fill[column] = NO_CATEGORY
        elif used <= {Kind.ZERO_LEFT, Kind.ZERO_RIGHT}:
            limits[column] = TINY
    if not np.isnan(fill).all():
        # onnxruntime-web would take NaN for category 0.
        rows = graph.add("Where", graph.add("IsNaN", rows), fill, rows)
    if (limits > 0).any():
        rows = graph.add("Where", graph.add("LessOrEqual", graph.add("Abs", rows), limits), np.nan, rows)
    return rows


def _prediction(graph: _Graph, model: dict[str, Any]) -> str:
    score = "raw_score"
    if model["average"]:
        score = graph.add("Div", score, len(model["forest"]) // model["n_classes"])
    match model["link"]:
        case "signed_square":
            return graph.add("Mul", score, graph.add("Abs", score))
        case "exp":
            return graph.add("Exp", score)
        case "sigmoid":
            return graph.add(
                "Sigmoid", score if model["sigmoid"] == 1 else graph.add("Mul", score, model["sigmoid"])
            )
        case "softplus":
            return graph.add("Log", graph.add("Add", graph.add("Exp", score), 1))
        case "softmax":
            return graph.add("Softmax", score, axis=1)
    return score
