"""Whether an output of a graph is the booster's prediction, and if not, how it differs."""

import math

from audit.artifacts.onnx.flows import Scores
from audit.trees.forest import Forest


def scale_of(booster: Forest) -> float:
    """What the raw score is multiplied by, before the link."""
    return booster.link.slope / (booster.n_trees // booster.n_classes if booster.link.average else 1)


def is_raw(flow: Scores) -> bool:
    return (flow.link, flow.scale, flow.base, flow.factor) == ("identity", 1, 0, 1)


def difference(flow: Scores, booster: Forest, in_leaves: float) -> tuple[str, str] | None:
    """The cause, and a sentence. `in_leaves` is a factor that the file's leaves already have."""
    link, rounds = booster.link, booster.n_trees // booster.n_classes
    if flow.base:
        return (
            "a base score",
            f"It adds {flow.base:.6g} to the trees' sum. LightGBM has its base in the first tree.",
        )
    if flow.link != link.name:
        if flow.link == "identity":
            return (
                "link lost",
                f"It gives raw scores: the link, {link.name}, is lost. If you mean that, pass --raw.",
            )
        return (
            "wrong link",
            f"It applies {flow.link}, and LightGBM {'no link' if link.name == 'identity' else link.name}.",
        )
    if flow.factor != 1:
        return "prediction scaled", f"It divides the prediction by {1 / flow.factor:.6g} after the link."
    scale = flow.scale * in_leaves
    if math.isclose(scale, scale_of(booster), rel_tol=2.0**-23 if flow.float32 else 2.0**-51):
        return None
    if link.average and scale == 1:
        return "average lost", f"It adds the random forest's {rounds:,} trees, where LightGBM averages them."
    if link.average:
        return (
            "wrong average",
            f"It divides the sum by {1 / scale:.6g}, but the random forest has {rounds:,} trees.",
        )
    if scale == 1:
        return "slope lost", f"It has lost the sigmoid's slope: the booster has sigmoid={link.slope:g}."
    return (
        "sum scaled",
        f"It multiplies the trees' sum by {scale:.6g}, and LightGBM by {scale_of(booster):.6g}.",
    )
