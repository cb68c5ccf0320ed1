"""The tree blocks of a LightGBM text model, as a Forest."""

import re
from dataclasses import replace
from itertools import chain
from typing import Annotated, Any

import numpy as np
from msgspec import DecodeError, Meta
from msgspec.json import Decoder

from audit.arrays import Floats, Ints
from audit.errors import Unreadable
from audit.trees.forest import Forest, Kind, Linear, Link
from audit.trees.shape import check_shape, refuse_nodes, refuse_oversize

Fields = dict[str, str]

# LightGBM reads any input from -TINY to TINY as zero.
TINY = 1.0000000180025095e-35
DECIMALS = Decoder(list[list[float]], strict=False)
WHOLE_NUMBERS = Decoder(list[list[Annotated[int, Meta(ge=-(2**32), lt=2**32)]]])
# By decision_type: bit 0 categorical, bit 1 default_left, bits 2-3 missing type None, Zero or NaN.
NUMERIC_KINDS = (Kind.PLAIN, Kind.PLAIN, Kind.ZERO_RIGHT, Kind.ZERO_LEFT, Kind.NAN_RIGHT, Kind.NAN_LEFT)
KINDS = np.array([kind for numeric in NUMERIC_KINDS for kind in (numeric, Kind.CATEGORY)])


def read_trees(
    trees: list[Fields], names: tuple[str, ...], n_classes: int, link: Link
) -> tuple[Forest, Floats]:
    """The forest, each tree's splits before its leaves, and the total gain of each column."""
    n_leaves = _whole(trees, "num_leaves", np.ones(len(trees), dtype=np.int64))
    if n_leaves.min() < 1:
        raise Unreadable("has a tree with no leaves", tree=int(n_leaves.argmin()))
    n_splits = n_leaves - 1
    refuse_oversize(2 * sum(n_leaves.tolist()) - len(trees), len(names))
    starts = np.concatenate([[0], np.cumsum(n_leaves + n_splits)])
    first = np.repeat(starts[:-1], n_leaves + n_splits)
    first_leaf = first + np.repeat(n_splits, n_leaves + n_splits)
    is_split = np.arange(starts[-1]) < first_leaf

    def at_splits(key: str) -> Ints:
        column = np.zeros(starts[-1], dtype=np.int64)
        column[is_split] = _whole(trees, key, n_splits)
        return column

    def child(key: str) -> Ints:
        index = at_splits(key)
        split_node = np.where(first + index < first_leaf, first + index, -1)
        return np.where(index < 0, first_leaf + ~index, split_node)

    value = np.empty(starts[-1])
    value[is_split] = _decimals(trees, "threshold", n_splits)
    value[~is_split] = _decimals(trees, "leaf_value", n_leaves)
    feature, decision = at_splits("split_feature"), at_splits("decision_type")
    forest = Forest(
        n_features=len(names),
        n_classes=n_classes,
        link=link,
        starts=starts,
        feature=np.where(is_split, feature, -1),
        value=value,
        left=child("left_child"),
        right=child("right_child"),
        kind=KINDS[np.clip(decision, 0, len(KINDS) - 1)],
        zero_band=TINY,
        zeroes_tiny_inputs=True,
        feature_names=names,
    )
    refuse_nodes(forest, feature < 0, "a split on a negative column")
    refuse_nodes(forest, (decision < 0) | (decision >= len(KINDS)), "an unknown decision_type")
    forest = _with_linear_leaves(replace(forest, sets=_category_sets(forest, trees)), trees)
    check_shape(forest)
    return forest, np.bincount(feature[is_split], _gains(trees, n_splits), minlength=len(names)).astype(float)


def _entries(trees: list[Fields], key: str, counts: Ints, decoder: Decoder[Any]) -> list[list[Any]]:
    """Each tree's numbers. LightGBM writes them as JSON does, but for inf, and a JSON decoder is quick."""
    lines = [fields.get(key, "").strip() for fields in trees]
    try:
        entries: list[list[Any]] = decoder.decode(_as_json(lines))
    except DecodeError:
        tree = next(tree for tree, line in enumerate(lines) if not _decodes(line, decoder))
        raise Unreadable(f"has a {key} that is not a number of its kind", tree=tree) from None
    for tree, (found, count) in enumerate(zip(map(len, entries), counts.tolist(), strict=True)):
        if found != count:
            raise Unreadable(f"has a {key} line with {found:,} entries, not {count:,}", tree=tree)
    return entries


def _as_json(lines: list[str]) -> str:
    text = "\n".join(lines)
    if any(mark in text for mark in '",[]'):
        raise DecodeError
    if "  " in text:
        text = re.sub(" +", " ", text)
    if "i" in text:
        text = re.sub("-?inf", r'"\g<0>"', text)
    return "[[" + text.replace(" ", ",").replace("\n", "],[") + "]]"


def _decodes(line: str, decoder: Decoder[Any]) -> bool:
    try:
        decoder.decode(_as_json([line]))
    except DecodeError:
        return False
    return True


def _decimals(trees: list[Fields], key: str, counts: Ints) -> Floats:
    return np.fromiter(chain.from_iterable(_entries(trees, key, counts, DECIMALS)), np.float64)


def _whole(trees: list[Fields], key: str, counts: Ints) -> Ints:
    return np.fromiter(chain.from_iterable(_entries(trees, key, counts, WHOLE_NUMBERS)), np.int64)


def _gains(trees: list[Fields], n_splits: Ints) -> Floats:
    """Each split's gain, or zeros. Gains only rank columns, so a model is sound without them."""
    try:
        return np.nan_to_num(_decimals(trees, "split_gain", n_splits)).clip(0, 1e300)
    except Unreadable:
        return np.zeros(n_splits.sum())


def _category_sets(forest: Forest, trees: list[Fields]) -> dict[int, tuple[int, ...]]:
    sets = {}
    for tree in np.unique(forest.trees_of(np.flatnonzero(forest.kind == Kind.CATEGORY))).tolist():
        fields, (start, end) = trees[tree], forest.starts[tree : tree + 2].tolist()
        nodes = start + np.flatnonzero(forest.kind[start:end] == Kind.CATEGORY)
        try:
            n_sets = _whole([fields], "num_cat", np.array([1]))
            bounds = _whole([fields], "cat_boundaries", n_sets + 1)
            indexes = forest.value[nodes]
            in_range = (indexes >= 0) & (indexes < n_sets) & (indexes == np.floor(indexes))
            if not in_range.all() or bounds[0] != 0 or (np.diff(bounds) < 0).any():
                raise Unreadable("has a categorical split that points to no category set")
            words = _whole([fields], "cat_threshold", bounds[-1:]).astype("<u4")
        except Unreadable as error:
            raise Unreadable(str(error), tree=tree) from None
        for node, index in zip(nodes.tolist(), indexes.astype(int).tolist(), strict=True):
            bits = np.unpackbits(words[bounds[index] : bounds[index + 1]].view(np.uint8), bitorder="little")
            sets[node] = tuple(np.flatnonzero(bits).tolist())
    return sets


def _with_linear_leaves(forest: Forest, trees: list[Fields]) -> Forest:
    value, kind, linear = forest.value.copy(), forest.kind.copy(), {}
    for tree, fields in enumerate(trees):
        if fields.get("is_linear", "0") == "0":
            continue
        start, end = forest.starts[tree : tree + 2].tolist()
        leaves = start + np.flatnonzero(~forest.is_split[start:end])
        try:
            constants = _decimals([fields], "leaf_const", np.array([len(leaves)]))
            counts = _whole([fields], "num_features", np.array([len(leaves)]))
            features = _whole([fields], "leaf_features", counts.sum(keepdims=True))
            coefficients = _decimals([fields], "leaf_coeff", counts.sum(keepdims=True))
            if counts.min() < 0 or not np.isfinite([*constants, *coefficients]).all():
                raise Unreadable("has a linear leaf that is not finite")
        except Unreadable as error:
            raise Unreadable(str(error), tree=tree) from None
        terms = iter(zip(features.tolist(), coefficients.tolist(), strict=True))
        for leaf, constant, count in zip(leaves.tolist(), constants.tolist(), counts.tolist(), strict=True):
            if count:
                kind[leaf] = Kind.LINEAR
                linear[leaf] = Linear(constant, tuple(next(terms) for _ in range(count)))
            else:
                value[leaf] = constant
    return replace(forest, value=value, kind=kind, linear=linear)
