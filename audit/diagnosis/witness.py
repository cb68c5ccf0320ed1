"""A whole row that shows a difference between two forests, and the node where it begins."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from audit.arrays import Floats
from audit.probes.random_rows import random_rows
from audit.trees import evaluate
from audit.trees.alignment import Alignment
from audit.trees.contract import OTHER_EXPORTERS
from audit.trees.equivalence import Difference, differences
from audit.trees.forest import Forest, Kind, Linear
from audit.wording import some

TREES_TRIED = 12
ROUTES = {
    Kind.PLAIN: "counts NaN as zero",
    Kind.NAN_LEFT: "sends NaN left",
    Kind.NAN_RIGHT: "sends NaN right",
    Kind.ZERO_LEFT: "sends zero and NaN left",
    Kind.ZERO_RIGHT: "sends zero and NaN right",
}


@dataclass(frozen=True, eq=False)
class Shown:
    tree: int
    node: int
    difference: str
    row_phrase: str
    row: Floats
    expected: Floats
    actual: Floats
    deciding: dict[str, float]


def find_counterexample(alignment: Alignment, lightgbm: Callable[[Floats], Floats]) -> Shown | None:
    """None if the forests are equal. Prefers a row on which the difference survives into the sum."""
    export, booster = alignment.export, alignment.booster
    shared_trees = min(export.n_trees, booster.n_trees)
    found = list(islice(differences(alignment), TREES_TRIED))
    if export.n_trees != booster.n_trees:
        found.append(Difference(shared_trees, {}))
    if not found:
        return None

    # Zeros make the plainest row; other values change how the sum rounds.
    others = random_rows(booster, OTHER_EXPORTERS)
    fillers = np.zeros((1 + len(others) // 2, max(export.n_features, booster.n_features)))
    fillers[1:, : booster.n_features] = others[: len(others) // 2]
    hidden = []
    for difference in found:
        rows = fillers.copy()
        rows[:, list(difference.values)] = list(difference.values.values())
        if alignment.contract.float32:
            # Every threshold is a float32, so rounding up keeps a value on its side of each.
            rows = -alignment.contract.at_or_below(-rows)
        expected, actual = lightgbm(rows[:, : booster.n_features]), evaluate.raw_scores(export, rows)
        visible = evaluate.differing(expected, actual)
        # The booster may be rounded here, and then differs a little from LightGBM on any row.
        visible &= evaluate.differing(evaluate.raw_scores(booster, rows), actual)
        at = int(visible.argmax())
        hidden.append((difference.tree, rows[at].copy(), expected[at], actual[at]))
        if visible[at]:
            hidden = hidden[-1:]
            break
    tree, row, expected, actual = hidden[0]
    if tree == shared_trees:
        sentence = f"It has {export.n_trees:,} trees, and the booster {booster.n_trees:,}."
        return Shown(tree, 0, sentence, "A row", row, expected, actual, {})
    node, sentence, phrase, columns = _describe(alignment, tree, row)
    return Shown(tree, node, sentence, phrase, row, expected, actual, booster.named(row, columns))


def _describe(alignment: Alignment, tree: int, row: Floats) -> tuple[int, str, str, list[int]]:
    export, booster = alignment.export, alignment.booster
    our_path, their_path = evaluate.path(export, tree, row), evaluate.path(booster, tree, row)
    swapped = set(alignment.ours[alignment.swapped].tolist())
    for depth, (ours, theirs) in enumerate(zip(our_path, their_path, strict=False)):
        if export.feature[ours] != booster.feature[theirs] or not export.is_split[ours] or ours in swapped:
            break
        if (our_path[depth + 1] == export.left[ours]) != (their_path[depth + 1] == booster.left[theirs]):
            break

    column = int(booster.feature[theirs])
    name = booster.column_name(column)
    here = _node(export, ours, booster, booster.linear.get(theirs))
    there = _node(booster, theirs, booster, export.linear.get(ours))
    if ours in swapped and export.feature[ours] == column:
        sentence = f"The split on {name} has its children the other way round."
    elif export.is_numeric[ours] and booster.is_numeric[theirs] and export.feature[ours] == column:
        if np.isnan(row[column]) or export.cut[ours] == booster.cut[theirs]:
            here, there = ROUTES[Kind(export.kind[ours])], ROUTES[Kind(booster.kind[theirs])]
        else:
            here, there = f"is {float(export.value[ours])!r}", repr(float(booster.value[theirs]))
        sentence = f"The split on {name} {here} here and {there} in the booster."
    else:
        sentence = f"The node is {here} here and {there} in the booster."
    phrase = f"A row with {name} = {float(row[column])!r}" if column >= 0 else "A row that reaches it"
    # The node's own columns first, then those that lead the row to it.
    columns = [column, int(export.feature[ours]), *booster.feature[their_path[:depth]].tolist()]
    return export.locate(ours)[1], sentence, phrase, [column for column in columns if column >= 0]


def _node(forest: Forest, node: int, named_by: Forest, other: Linear | None) -> str:
    if node in forest.linear:
        constant, terms = forest.linear[node]
        unlike = [term for term in terms if not other or term not in other.terms][:2]
        line = " + ".join([repr(constant), *(f"{c!r} * {named_by.column_name(f)}" for f, c in unlike)])
        more = " + ..." if len(terms) > len(unlike) else ""
        return f"the leaf {line}{more} (else {float(forest.value[node])!r})"
    if not forest.is_split[node]:
        return f"the leaf {float(forest.value[node])!r}"
    name = named_by.column_name(int(forest.feature[node]))
    if node in forest.sets:
        codes = forest.sets[node]
        return f"the split {name} in {{{some(codes, 8)}}}{' or NaN' if forest.nan_left[node] else ''}"
    return f"the split {name} <= {float(forest.value[node])!r}"
