"""Scoring rows on a Forest with NumPy, to explain a difference. The library alone says what is right."""

from typing import Any

import numpy as np

from audit.arrays import Bools, Floats, Ints
from audit.trees.forest import Forest, Kind

# Few enough to stay in the processor's cache.
WALKS_AT_ONCE = 2**15
LEAVES_AT_ONCE = 2**19
TREES_TO_SORT_BY = 6


def goes_left(forest: Forest, nodes: Ints, values: Floats) -> Bools:
    left, is_missing = values <= forest.cut[nodes], np.isnan(values)
    if forest.sets:
        at = np.flatnonzero(forest.kind[nodes] == Kind.CATEGORY)
        left[at] = forest.holds_category(nodes[at], np.trunc(values[at]))
    if forest.reads_zero_as_missing:
        is_missing |= forest.zero_is_missing[nodes] & (np.abs(values) <= forest.zero_band)
    at = np.flatnonzero(is_missing)
    left[at] = forest.nan_left[nodes[at]]
    return left


def step(forest: Forest, nodes: Ints, values: Floats) -> Ints:
    return forest.children[2 * nodes + goes_left(forest, nodes, values)]


def path(forest: Forest, tree: int, row: Floats) -> list[int]:
    nodes = [int(forest.starts[tree])]
    while forest.is_split[nodes[-1]]:
        nodes.append(int(step(forest, np.array(nodes[-1:]), row[forest.feature[nodes[-1:]]])[0]))
    return nodes


def leaves(forest: Forest, rows: Floats, starts: Ints | None = None) -> Ints:
    """The leaf that each row reaches, as (rows, trees); or from other nodes, as (rows, starts)."""
    starts = forest.roots if starts is None else starts
    reached = leaves_from(forest, rows, np.arange(len(rows)).repeat(len(starts)), np.tile(starts, len(rows)))
    return reached.reshape(len(rows), len(starts))


def leaves_from(forest: Forest, rows: Floats, row_numbers: Ints, starts: Ints) -> Ints:
    """The leaf in which each pair of a row and a node ends."""
    cells, reached = rows.ravel(), starts.copy()
    for first in range(0, len(starts), WALKS_AT_ONCE):
        walks = first + np.flatnonzero(forest.is_split[starts[first : first + WALKS_AT_ONCE]])
        nodes, offsets = starts[walks], row_numbers[walks] * rows.shape[1]
        while len(walks):
            reached[walks] = nodes = step(forest, nodes, cells[offsets + forest.feature[nodes]])
            going_on = np.flatnonzero(forest.is_split[nodes])
            walks, nodes, offsets = walks[going_on], nodes[going_on], offsets[going_on]
    return reached


def alike_together(forest: Forest, rows: Floats) -> Ints:
    """An order of the rows in which neighbours take much the same branches.

    The processor then foresees more of them, which saves an engine up to a fifth of its time.
    """
    return np.lexsort(leaves(forest, rows, forest.roots[:TREES_TO_SORT_BY]).T[::-1])


def in_blocks(forest: Forest, rows: Floats) -> list[Floats]:
    """Splits the rows into blocks so small that their leaves fit in memory."""
    size = 1 + LEAVES_AT_ONCE // forest.n_trees
    return [rows[at : at + size] for at in range(0, max(1, len(rows)), size)]


def _linear_outputs(forest: Forest, leaf: int, rows: Floats) -> Floats:
    constant, terms = forest.linear[leaf]
    inputs, totals = rows[:, [column for column, _ in terms]], np.full(len(rows), constant)
    with np.errstate(all="ignore"):
        for values, (_, coefficient) in zip(inputs.T, terms, strict=True):
            totals += coefficient * np.where(np.abs(values) > forest.zero_band, values, 0.0)
    return np.where(np.isnan(inputs).any(axis=1), forest.value[leaf], totals)


def outputs(forest: Forest, rows: Floats) -> Floats:
    """What each tree adds, as (rows, iterations, classes)."""
    reached = leaves(forest, rows)
    values = forest.value[reached]
    for leaf in np.unique(reached[forest.kind[reached] == Kind.LINEAR]).tolist() if forest.linear else ():
        tree = forest.locate(leaf)[0]
        here = reached[:, tree] == leaf
        values[here, tree] = _linear_outputs(forest, leaf, rows[here])
    return values.reshape(len(rows), forest.n_iterations, forest.n_classes)


def running_sums(forest: Forest, added: Floats) -> Floats:
    """The raw score after each iteration, from what each tree adds."""
    precision = np.float32 if forest.summation.float32 else np.float64
    terms: Any = added.astype(precision)
    with np.errstate(all="ignore"):
        if forest.summation.scale is not None:
            return np.asarray(
                terms.cumsum(axis=1) * forest.summation.scale + np.asarray(forest.summation.base)
            )
        terms[:, 0] += np.asarray(forest.summation.base, precision)
        # cumsum adds in order, as the libraries do; sum does not.
        return np.asarray(terms.cumsum(axis=1), dtype=np.float64)


def raw_scores(forest: Forest, rows: Floats) -> Floats:
    """Each row's raw score, as (rows, classes)."""
    blocks = in_blocks(forest, rows)
    return np.vstack([running_sums(forest, outputs(forest, block))[:, -1].copy() for block in blocks])


def to_float32(values: Floats) -> Floats:
    """Rounded to the nearest float32."""
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(np.float64)


def differing(expected: Floats, actual: Floats, tolerance: float = 0, absolute: float | None = None) -> Bools:
    """Which rows' scores are not the same doubles, or with a tolerance, not that close.

    The tolerance is a share of the expected score. It is an amount as well, unless that is given too.
    """
    if expected.shape != actual.shape:
        return np.ones(len(expected), dtype=bool)
    with np.errstate(all="ignore"):
        close = np.isclose(
            actual, expected, tolerance, tolerance if absolute is None else absolute, equal_nan=True
        )
    return np.asarray(~close.all(axis=1))


def max_delta(expected: Floats, actual: Floats) -> float:
    wrong = differing(expected, actual)
    with np.errstate(all="ignore"):
        deltas = np.where(expected[wrong] == actual[wrong], 0, np.abs(expected[wrong] - actual[wrong]))
    return float(np.where(np.isnan(deltas), np.inf, deltas).max(initial=0))


def flipping_columns(forest: Forest, first: Floats, second: Floats) -> Bools:
    """For each pair of rows, the columns at which some tree sends the two different ways."""
    flipped = np.zeros(first.shape, dtype=bool)
    nodes, rows = np.tile(forest.roots, len(first)), np.repeat(np.arange(len(first)), forest.n_trees)
    while (walking := forest.is_split[nodes]).any():
        nodes, rows = nodes[walking], rows[walking]
        columns = forest.feature[nodes]
        children = step(forest, nodes, first[rows, columns])
        together = children == step(forest, nodes, second[rows, columns])
        flipped[rows[~together], columns[~together]] = True
        nodes, rows = children[together], rows[together]
    return flipped


def class_probabilities(predictions: Floats) -> Floats:
    """Each class's probability. A binary model gives only the second's."""
    return np.hstack([1 - predictions, predictions]) if predictions.shape[1] == 1 else predictions


def predicted_classes(predictions: Floats) -> Ints:
    return (predictions[:, 0] > 0.5 if predictions.shape[1] == 1 else predictions.argmax(axis=1)).astype(
        np.int64
    )


def apply_link(forest: Forest, raw: Floats) -> Floats:
    name, slope, average, _ = forest.link
    raw = raw / forest.n_iterations if average else raw
    with np.errstate(all="ignore"):
        weights = np.exp(raw - raw.max(axis=1, keepdims=True))
        linked: dict[str, Floats] = {
            "identity": raw,
            "signed_square": raw * np.abs(raw),
            "step": (raw > 0).astype(float),
            "exp": np.exp(raw),
            "sigmoid": 1 / (1 + np.exp(-slope * raw)),
            "softplus": np.log1p(np.exp(raw)),
            "softmax": weights / weights.sum(axis=1, keepdims=True),
        }
    return linked[name]
