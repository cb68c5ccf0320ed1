"""A whole row that shows a difference between two forests, and the node where it begins."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from audit.arrays import Floats
from audit.probes.random_rows import random_rows
from audit.trees import evaluate
from audit.trees.alignment import Alignment
from audit.trees.contract import OTHER_EXPORTERS
from audit.trees.equivalence import Difference
from audit.trees.forest import Forest, Kind, Linear
from audit.wording import some

ROUTES = {
    Kind.PLAIN: "counts NaN as zero",
    Kind.NAN_LEFT: "sends NaN left",
    Kind.NAN_RIGHT: "sends NaN right",
    Kind.ZERO_LEFT: "sends zero and NaN left",
    Kind.ZERO_RIGHT: "sends zero and NaN right",
}


@dataclass(frozen=True, eq=False)
class Witness:
    tree: int
    node: int
    difference: str
    row_phrase: str
    row: Floats
    expected: Floats
    actual: Floats
    deciding: dict[str, float]


def find_witness(
    alignment: Alignment, found: list[Difference], raw_scores: Callable[[Floats], Floats]
) -> Witness:
    """Makes a row that shows one of the differences, preferring one that survives into the sum."""
    export, reference = alignment.export, alignment.reference
    shared_trees = min(export.n_trees, reference.n_trees)
    # Zeros make the plainest row; other values change how the sum rounds.
    others = random_rows(reference, OTHER_EXPORTERS.within(alignment.contract))
    fillers = np.zeros((1 + len(others) // 2, max(export.n_features, reference.n_features)))
    fillers[1:, : reference.n_features] = others[: len(others) // 2]
    hidden = []
    for difference in found:
        rows = fillers.copy()
        rows[:, list(difference.values)] = list(difference.values.values())
        if alignment.contract.float32:
            # Every threshold is a float32, so rounding up keeps a value on its side of each.
            rows = -alignment.contract.at_or_below(-rows)
        rows = alignment.contract.confine(rows)
        expected, actual = raw_scores(rows[:, : reference.n_features]), evaluate.raw_scores(export, rows)
        visible = evaluate.differing(expected, actual)
        # The reference may be rounded here, and then differs a little from the model on any row.
        visible &= evaluate.differing(evaluate.raw_scores(reference, rows), actual)
        at = int(visible.argmax())
        hidden.append((difference.tree, rows[at].copy(), expected[at], actual[at]))
        if visible[at]:
            hidden = hidden[-1:]
            break
    tree, row, expected, actual = hidden[0]
    if tree == shared_trees:
        sentence = f"It has {export.n_trees:,} trees, and the booster {reference.n_trees:,}."
        return Witness(tree, 0, sentence, "A row", row, expected, actual, {})
    node, sentence, phrase, columns = _describe(alignment, tree, row)
    return Witness(tree, node, sentence, phrase, row, expected, actual, reference.named(row, columns))


def _describe(alignment: Alignment, tree: int, row: Floats) -> tuple[int, str, str, list[int]]:
    export, reference = alignment.export, alignment.reference
    export_path, reference_path = evaluate.path(export, tree, row), evaluate.path(reference, tree, row)
    swapped = set(alignment.in_export[alignment.swapped].tolist())
    for depth, (in_export, in_reference) in enumerate(zip(export_path, reference_path, strict=False)):
        if (
            export.feature[in_export] != reference.feature[in_reference]
            or not export.is_split[in_export]
            or in_export in swapped
        ):
            break
        if (export_path[depth + 1] == export.left[in_export]) != (
            reference_path[depth + 1] == reference.left[in_reference]
        ):
            break

    column = int(reference.feature[in_reference])
    name = reference.column_name(column)
    here = _node(export, in_export, reference, reference.linear.get(in_reference))
    there = _node(reference, in_reference, reference, export.linear.get(in_export))
    if in_export in swapped and export.feature[in_export] == column:
        sentence = f"The split on {name} has its children the other way round."
    elif (
        export.is_numeric[in_export]
        and reference.is_numeric[in_reference]
        and export.feature[in_export] == column
    ):
        if np.isnan(row[column]) or export.cut[in_export] == reference.cut[in_reference]:
            here, there = ROUTES[Kind(export.kind[in_export])], ROUTES[Kind(reference.kind[in_reference])]
        else:
            here, there = f"is {float(export.value[in_export])!r}", repr(float(reference.value[in_reference]))
        sentence = f"The split on {name} {here} here and {there} in the booster."
    else:
        sentence = f"The node is {here} here and {there} in the booster."
    phrase = f"A row with {name} = {float(row[column])!r}" if column >= 0 else "A row that reaches it"
    # The node's own columns first, then those that lead the row to it.
    columns = [column, int(export.feature[in_export]), *reference.feature[reference_path[:depth]].tolist()]
    return export.locate(in_export)[1], sentence, phrase, [column for column in columns if column >= 0]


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
