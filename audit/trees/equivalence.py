"""Whether two trees give the same output for every input, and if not, for which they do not."""

from collections.abc import Iterator
from dataclasses import dataclass

from audit.trees.alignment import Alignment
from audit.trees.intervals import ANY, NOT_MINUS_TINY, NOTHING, Nodes, Values

Region = dict[int, Values]


@dataclass(frozen=True)
class Difference:
    """A row with these values, and any in the other columns, ends in different leaves of `tree`."""

    tree: int
    values: dict[int, float]


def differences(alignment: Alignment) -> Iterator[Difference]:
    """One for each tree that some input can tell from the booster's.

    Trees that match node for node are equal. The others may differ only where no input goes, so they are
    walked together, carrying the set of inputs that have come this far.
    """
    suspects = alignment.differing_trees()
    if not suspects:
        return
    export, booster = Nodes(alignment.export), Nodes(alignment.booster)
    for tree in suspects:
        anything, region = ANY, {}
        if alignment.contract.excused:
            anything = Values(NOT_MINUS_TINY, True)
            region = dict.fromkeys(booster.columns_without_missing(tree), Values(NOT_MINUS_TINY, False))
        values = _search(export, booster, tree, region, anything)
        if values is not None:
            yield Difference(tree, values)


def _search(
    export: Nodes, booster: Nodes, tree: int, start: Region, anything: Values
) -> dict[int, float] | None:
    stack: list[tuple[int, int, Region]] = [
        (int(export.forest.starts[tree]), int(booster.forest.starts[tree]), {})
    ]
    while stack:
        ours, theirs, region = stack.pop()

        def sides(nodes: Nodes, node: int, region: Region = region) -> list[tuple[int, Region]]:
            column = nodes.feature[node]
            halves = nodes.divide(node, region.get(column) or start.get(column, anything))
            children = zip((nodes.left[node], nodes.right[node]), halves, strict=True)
            return [(child, {column: half}) for child, half in children if half != NOTHING]

        # Follow the booster as far as this region leaves it no choice.
        while booster.feature[theirs] >= 0 and len(choices := sides(booster, theirs)) == 1:
            theirs = choices[0][0]
        if export.feature[ours] >= 0:
            stack += [(child, theirs, region | narrowed) for child, narrowed in sides(export, ours)]
        elif booster.feature[theirs] >= 0:
            stack += [(ours, child, region | narrowed) for child, narrowed in choices]
        elif (forced := _leaves_differ(export, ours, booster, theirs, region)) is not None:
            return {column: values.pick() for column, values in region.items()} | forced
    return None


def _leaves_differ(
    export: Nodes, ours: int, booster: Nodes, theirs: int, region: Region
) -> dict[int, float] | None:
    """None if the leaves agree on the whole region. Otherwise, values that show the difference."""
    our_line, their_line = export.forest.linear.get(ours), booster.forest.linear.get(theirs)
    lines = [line for line in (our_line, their_line) if line]
    same_value = export.value[ours] == booster.value[theirs]
    if our_line == their_line and (same_value or not lines):
        return None if same_value else {}
    columns = {column: region.get(column, ANY) for line in lines for column, _ in line.terms}
    if our_line != their_line:
        numbers = {column: Values(values.spans, False) for column, values in columns.items() if values.spans}
        return {column: 1.7 if values.holds(1.7) else values.pick() for column, values in numbers.items()}
    # A linear leaf shows its own value only when one of its inputs is missing.
    return next(({column: float("nan")} for column, values in columns.items() if values.nan), None)
