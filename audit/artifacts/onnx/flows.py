"""What each tensor of a graph holds, worked out one operator at a time.

The gate follows only the ways in which converters use each operator. Anything else is `OTHER`.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from audit.arrays import Floats

LINKS = {"Exp": "exp", "Sigmoid": "sigmoid", "Softmax": "softmax", "Softplus": "softplus"}
PASS_THROUGH = ("Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "ZipMap")
OPERATORS = {
    *LINKS,
    *PASS_THROUGH,
    *("Add", "Sum", "Sub", "Mul", "Div", "Abs", "Log", "Concat", "ArgMax", "ArrayFeatureExtractor"),
    *("IsNaN", "LessOrEqual", "Where"),
}
FLOAT, DOUBLE = 1, 11
OTHER = None


@dataclass(frozen=True, eq=False)
class Input:
    """The rows. By column: what has replaced NaN, and whether NaN has replaced zero."""

    float32: bool
    nan_becomes: Floats | float = np.nan
    zero_is_missing: Any = False
    zero_band: float = 0
    is_widened: bool = False  # to doubles, on the way to the trees


@dataclass(frozen=True, eq=False)
class InputTest:
    """A step toward changing the rows: "magnitude", "is NaN", or "is zero" in some columns."""

    of: Input
    what: str
    columns: Any = True
    zero_band: float = 0


@dataclass(frozen=True)
class Scores:
    """factor * link(scale * sum of the ensembles + base), in some form."""

    ensembles: tuple[int, ...]
    float32: bool
    scale: float = 1
    base: float = 0
    link: str = "identity"
    factor: float = 1
    # "each class", "both classes", or on the way to something else "other class", "magnitude" or "plus one"
    form: str = "each class"

    @property
    def is_sum(self) -> bool:
        """Whether it is the trees' sum, untouched."""
        return (self.link, self.scale, self.base, self.factor) == ("identity", 1, 0, 1)

    @property
    def is_before_link(self) -> bool:
        return (self.link, self.form) == ("identity", "each class")

    @property
    def is_signed_pair(self) -> bool:
        """Whether it is a binary classifier's sum beside its opposite."""
        return (self.link, self.form) == ("identity", "both classes")


@dataclass(frozen=True)
class Label:
    """The label of the likeliest class."""

    names: tuple[object, ...] | None


def follow(operator: str, inputs: list[Any], attributes: dict[str, Any]) -> Any:
    """What an operator gives. Each input is one of the types above, or a constant array."""
    first = inputs[0]
    if operator == "Where" or isinstance(first, Input | InputTest):
        return _before_the_trees(operator, inputs, attributes)
    if operator == "Cast" and isinstance(first, Scores):
        to = attributes.get("to")
        return replace(first, float32=first.float32 or to == FLOAT) if to in (FLOAT, DOUBLE) else OTHER
    if operator in PASS_THROUGH:
        return first
    if operator == "ArrayFeatureExtractor" and isinstance(first, np.ndarray) and isinstance(inputs[1], Label):
        return Label(tuple(first.tolist()))
    if operator == "ArgMax" and isinstance(first, Scores) and attributes.get("axis") in (1, -1):
        return Label(None)
    scores = [flow for flow in inputs if isinstance(flow, Scores)]
    constants = [float(flow.item()) for flow in inputs if isinstance(flow, np.ndarray) and flow.size == 1]
    if len(scores) + len(constants) < len(inputs) or not scores:
        return OTHER
    if constants:
        return (
            _with_constant(operator, scores[0], constants[0], scores[0] is first)
            if len(inputs) == 2
            else OTHER
        )
    return _of_scores(operator, scores, attributes)


def _before_the_trees(operator: str, inputs: list[Any], attributes: dict[str, Any]) -> Any:
    match operator, *inputs:
        case "Identity", flow:
            return flow
        case "Cast", Input() as rows if attributes.get("to") in (FLOAT, DOUBLE):
            return replace(
                rows, float32=rows.float32 or attributes["to"] == FLOAT, is_widened=attributes["to"] == DOUBLE
            )
        case "Abs", Input() as rows:
            return InputTest(rows, "magnitude")
        case "IsNaN", Input() as rows:
            return InputTest(rows, "is NaN")
        case "LessOrEqual", InputTest(rows, "magnitude"), np.ndarray() as limits if limits.dtype.kind == "f":
            # A negative limit leaves its column alone.
            bands = np.unique(limits[~(limits < 0)])
            if len(bands) == 1 and bands[0] < 1:
                return InputTest(rows, "is zero", limits >= 0, float(bands[0]))
        case "Where", InputTest(rows, "is NaN"), np.ndarray() as fill, same if same is rows and _is_fresh(
            rows
        ):
            return replace(rows, nan_becomes=fill.astype(np.float64))
        case "Where", InputTest(rows, "is zero", columns, band), np.ndarray() as fill, same if same is rows:
            is_apart = not np.any(columns & ~np.isnan(rows.nan_becomes))
            if (
                np.isnan(fill).all()
                and is_apart
                and (band == rows.zero_band or not np.any(rows.zero_is_missing))
            ):
                return replace(rows, zero_is_missing=columns | rows.zero_is_missing, zero_band=band)
    return OTHER


def _is_fresh(rows: Input) -> bool:
    return bool(np.isnan(rows.nan_becomes).all() and not np.any(rows.zero_is_missing))


def _with_constant(operator: str, scores: Scores, constant: float, scores_come_first: bool) -> Any:
    if operator == "Mul" or (operator == "Div" and scores_come_first and constant):
        times = constant if operator == "Mul" else 1 / constant
        if scores.is_before_link or scores.is_signed_pair:
            return replace(scores, scale=scores.scale * times, base=scores.base * times)
        return replace(scores, factor=scores.factor * times)
    if operator == "Add" and scores.is_before_link:
        return replace(scores, base=scores.base + constant)
    if (operator, constant, scores.link, scores.form, scores.factor) == ("Add", 1, "exp", "each class", 1):
        return replace(scores, form="plus one")
    if (operator, constant, scores.form, scores_come_first) == ("Sub", 1, "each class", False):
        return replace(scores, form="other class")
    if (operator, constant, scores.form) == ("ArrayFeatureExtractor", 1, "both classes"):
        return replace(scores, form="each class")
    return OTHER


def _of_scores(operator: str, scores: list[Scores], attributes: dict[str, Any]) -> Any:
    first, last = scores[0], scores[-1]
    if operator in ("Add", "Sum") and all(one.is_before_link and one.scale == first.scale for one in scores):
        ensembles = tuple(ensemble for one in scores for ensemble in one.ensembles)
        return Scores(
            ensembles, any(one.float32 for one in scores), first.scale, sum(one.base for one in scores)
        )
    if operator in LINKS and first.is_before_link and attributes.get("axis", 1) in (1, -1):
        return replace(first, link=LINKS[operator])
    if operator == "Sigmoid" and first.is_signed_pair:
        return replace(first, link="sigmoid")
    if operator == "Abs" and first.is_before_link:
        return replace(first, form="magnitude")
    if operator == "Log" and (first.form, first.factor) == ("plus one", 1):
        return replace(first, link="softplus", form="each class")
    if operator == "Mul" and first.is_before_link and last == replace(first, form="magnitude"):
        return replace(first, link="signed_square")
    if operator == "Concat" and scores == [
        replace(last, form="other class"),
        replace(last, form="each class"),
    ]:
        return replace(last, form="both classes") if attributes.get("axis") in (1, -1) else OTHER
    return OTHER
