"""LightGBM's text model. LightGBM trusts it, and crashes, hangs or mis-scores when it is damaged."""

import json
import math
import re
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import msgspec

from audit.arrays import Floats
from audit.errors import Unreadable, Unsupported
from audit.models.lightgbm.trees import Fields, read_trees
from audit.trees.forest import Forest, Link

LINK_OBJECTIVES = {
    "identity": "regression regression_l1 huber fair quantile mape lambdarank rank_xendcg custom",
    "exp": "poisson gamma tweedie",
    "sigmoid": "binary multiclassova cross_entropy xentropy",
    "softplus": "cross_entropy_lambda xentlambda",
    "softmax": "multiclass",
}
HEADER_KEYS = ("num_class", "label_index", "max_feature_idx", "feature_names", "feature_infos")


@dataclass(frozen=True, eq=False)
class Booster:
    forest: Forest
    gain: Floats  # by column
    ranges: dict[int, tuple[float, float]]  # each used numeric column's extremes in training
    categorical_columns: list[int]
    pandas_categories: Any
    infos: list[str]  # feature_infos, by column
    objective: str
    quantile: float | None  # the one that it predicts, if that is its objective

    def could_hold_codes(self, column: int, n_names: int) -> bool:
        """Whether all that the column held in training were whole numbers from 0 up to that count."""
        if column in self.ranges:
            return all(end.is_integer() and 0 <= end < n_names for end in self.ranges[column])
        return all(int(code) < n_names for code in re.findall(r"-?[0-9]{1,10}", self.infos[column]))


def read_booster(text: str) -> Booster:
    body, ended, tail = text.partition("\nend of trees")
    top, *blocks = body.split("\nTree=")
    header = _fields(top)
    if re.fullmatch(r"v([5-9]|[1-9][0-9])", header.get("version", "")):
        raise Unsupported(f"is in LightGBM's format {header['version']}, which is newer than the gate")
    if not blocks:
        raise Unreadable("has no trees, or was cut short")
    if not ended and header.get("version", "v2") != "v2":
        raise Unreadable("was cut short among the trees")
    if "\nparameters:" in tail and "\nend of parameters" not in tail:
        raise Unreadable("was cut short among the parameters")
    if not ended:
        # Without the marker, the last tree runs up to the blank lines after it.
        blocks[-1], _, tail = blocks[-1].partition("\n\n\n")
        blocks[-1] += "\n\n"
    _check_sizes(header, blocks)
    for key in HEADER_KEYS:
        if key not in header:
            raise Unreadable(f"has no {key} line")

    n_features = _count(header["max_feature_idx"], "max_feature_idx") + 1
    n_classes = _count(header.get("num_tree_per_iteration", header["num_class"]), "num_tree_per_iteration")
    names = tuple(name for name in header["feature_names"].split(" ") if name)
    infos = header["feature_infos"].split()
    if not len(names) == len(infos) == n_features:
        raise Unreadable("has feature_names or feature_infos that do not match max_feature_idx")
    if n_classes < 1 or n_classes != _count(header["num_class"], "num_class"):
        raise Unreadable("has a num_class that does not match num_tree_per_iteration")
    trees = [_fields(block.partition("\n\n")[0]) for block in blocks]
    forest, gain = read_trees(trees, names, n_classes, _link(header, n_classes))
    objective = header.get("objective", "").partition(" ")[0] or "custom"
    alpha = re.search(r"\n\[alpha: (0\.[0-9]+)\]", tail) if objective == "quantile" else None
    categories = _categorical(infos, tail), _pandas_categories(tail)
    forest = replace(forest, categories=_known_codes(infos, *categories))
    return Booster(
        forest, gain, _ranges(infos), *categories, infos, objective, float(alpha[1]) if alpha else None
    )


def line_of_tree(text: str, tree: int) -> int | None:
    start = next((match.end() for match in islice(re.finditer("\nTree=", text), tree, None)), None)
    return None if start is None else text.count("\n", 0, start) + 1


def _fields(block: str) -> Fields:
    return {key: value for key, _, value in (line.partition("=") for line in block.split("\n"))}


def _count(text: str, key: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise Unreadable(f"has a {key} that is not a count")
    return int(text)


def _check_sizes(header: Fields, blocks: list[str]) -> None:
    """Checks the byte counts by which LightGBM finds each tree."""
    if "tree_sizes" not in header:
        return
    sizes = header["tree_sizes"].split()
    if len(sizes) != len(blocks):
        raise Unreadable(f"has {len(blocks):,} trees, but its tree_sizes line lists {len(sizes):,}")
    for tree, (size, block) in enumerate(zip(sizes, blocks, strict=True)):
        if size != str(len(block.encode()) + len("\nTree=")):
            raise Unreadable("was cut or altered: a tree is not as long as tree_sizes says", tree=tree)


def _link(header: Fields, n_classes: int) -> Link:
    objective, *words = header.get("objective", "").split() or ["custom"]
    name = next((link for link, names in LINK_OBJECTIVES.items() if objective in names.split()), None)
    if name is None:
        raise Unsupported(f"has the objective {objective[:80]}, which this version of the gate does not know")
    options = dict(word.partition(":")[::2] for word in words)
    if objective.startswith("multiclass") and options.get("num_class") != str(n_classes):
        raise Unreadable("has an objective whose num_class does not match the model's")
    try:
        slope = float(options.get("sigmoid", 1)) if name == "sigmoid" else 1.0
    except ValueError:
        slope = math.nan
    if not 0 < slope < math.inf:
        raise Unreadable("has a sigmoid that is not a positive number")
    squared = name == "identity" and "sqrt" in options
    return Link("signed_square" if squared else name, slope, "average_output" in header)


def _ranges(infos: list[str]) -> dict[int, tuple[float, float]]:
    ranges = {}
    for column, info in enumerate(infos):
        if info.startswith("["):
            low, _, high = info.strip("[]").partition(":")
            try:
                ranges[column] = (float(low), float(high))
            except ValueError:
                raise Unreadable(f"has a feature_infos entry for column {column} that is no range") from None
    return ranges


def _known_codes(infos: list[str], columns: list[int], lists: Any) -> dict[int, tuple[int, ...]]:
    """By column, the categories that training met. LightGBM leaves the rarest out of feature_infos."""
    sizes = [*map(len, lists)] if lists and len(lists) == len(columns) else [0] * len(columns)
    return {
        column: tuple(sorted({*range(size), *map(int, re.findall(r"(?<![-0-9])[0-9]{1,9}", infos[column]))}))
        for column, size in zip(columns, sizes, strict=True)
        if column < len(infos) and not infos[column].startswith("[")
    }


def _categorical(infos: list[str], tail: str) -> list[int]:
    used = {column for column, info in enumerate(infos) if info != "none" and not info.startswith("[")}
    declared = "".join(re.findall(r"\n\[categorical_feature: ([0-9,]*)\]", tail))
    return sorted(used | {int(column) for column in re.findall(r"[0-9]{1,9}", declared)})


def _pandas_categories(tail: str) -> Any:
    _, present, line = tail.rpartition("pandas_categorical:")
    try:
        return (
            msgspec.convert(json.loads(line), list[list[str | int | float | bool | None]] | None)
            if present
            else None
        )
    except (ValueError, RecursionError):
        raise Unreadable("was cut or altered in its pandas_categorical line") from None
