"""Tree JSON: the plain layout where it can express the model, else the extended one."""

import math
from typing import Any

from colorpoly.errors import InputError
from colorpoly.export.flatten import FlatTree, Kind
from colorpoly.release.manifest import GENERATOR

LINKS = {
    **dict.fromkeys(("regression", "regression_l1", "huber", "fair", "quantile", "mape"), "identity"),
    **dict.fromkeys(("lambdarank", "rank_xendcg", "custom"), "identity"),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), "exp"),
    **dict.fromkeys(("binary", "multiclassova", "cross_entropy", "xentropy"), "sigmoid"),
    **dict.fromkeys(("cross_entropy_lambda", "xentlambda"), "softplus"),
    "multiclass": "softmax",
}
PLAIN_OBJECTIVES = {"identity": "regression", "sigmoid": "binary"}


def lay_out(
    dump: dict[str, Any], trees: list[FlatTree], names: list[str], more_keys: dict[str, Any]
) -> dict[str, Any]:
    objective, link, slope = _link(dump.get("objective", "custom"))
    n_classes, average = dump["num_tree_per_iteration"], dump["average_output"]
    nodes = [node for tree in trees for node in tree.nodes]
    common = {
        "n_features": dump["max_feature_idx"] + 1,
        "n_trees": len(trees),
        "n_nodes": len(nodes),
        "generator": GENERATOR,
        "feature_names": names,
        **more_keys,
    }
    plain_output = link in PLAIN_OBJECTIVES and slope == 1 and n_classes == 1 and not average
    if plain_output and all(node.kind is Kind.PLAIN and math.isfinite(node.value) for node in nodes):
        flat = [[number for node in tree.nodes for number in node[:4]] for tree in trees]
        return {"objective": PLAIN_OBJECTIVES[link], **common, "trees": flat}
    return {
        "layout": "extended",
        "objective": objective,
        "link": link,
        "sigmoid": slope,
        "average": average,
        "n_classes": n_classes,
        **common,
        "forest": [_extended_tree(tree) for tree in trees],
    }


def _link(objective_line: str) -> tuple[str, str, float]:
    objective, *words = objective_line.split()
    if objective not in LINKS:
        raise InputError(f"the objective {objective} is unknown to this version of colorpoly")
    link = "signed_square" if "sqrt" in words and LINKS[objective] == "identity" else LINKS[objective]
    slopes = [float(word.removeprefix("sigmoid:")) for word in words if word.startswith("sigmoid:")]
    return objective, link, slopes[0] if slopes else 1.0


def _extended_tree(tree: FlatTree) -> dict[str, Any]:
    infinities = {math.inf: "Infinity", -math.inf: "-Infinity"}
    parts = {
        "nodes": [infinities.get(number, number) for node in tree.nodes for number in node],
        "sets": tree.sets,
        "linear": tree.linear,
    }
    return {key: part for key, part in parts.items() if part}
