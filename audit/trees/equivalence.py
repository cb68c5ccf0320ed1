"""Whether two trees give the same output for every input, and if not, for which they do not."""

from collections.abc import Iterator
from dataclasses import dataclass

from audit.trees.alignment import Alignment
from audit.trees.contract import SpecialInput
from audit.trees.intervals import ANY, NOTHING, Nodes, Values, all_but

Region = dict[int, Values]


@dataclass(frozen=True)
class Difference:
    """A row with these values, and any in the other columns, ends in different leaves of `tree`."""

    tree: int
    values: dict[int, float]


def differences(alignment: Alignment) -> Iterator[Difference]:
    """Yields a difference for each tree that some input can tell from the reference's.

    Trees that match node for node are equal. The others may differ only where no input goes, so they are
    walked together, carrying the set of inputs that have come this far. A tree that only one forest has
    comes last.
    """
    if suspects := alignment.differing_trees():
        yield from _in_trees(alignment, suspects)
    if alignment.export.n_trees != alignment.reference.n_trees:
        yield Difference(min(alignment.export.n_trees, alignment.reference.n_trees), {})


def _in_trees(alignment: Alignment, suspects: list[int]) -> Iterator[Difference]:
    export, reference = Nodes(alignment.export), Nodes(alignment.reference)
    for tree in suspects:
        anything, region = Values(ANY.spans, alignment.contract.takes_nan), {}
        if alignment.contract.excused:
            if SpecialInput.MINUS_TINY.applies_to(alignment.reference):
                anything = Values(all_but(-alignment.reference.zero_band), anything.nan)
            region = dict.fromkeys(reference.columns_without_missing(tree), Values(anything.spans, False))
        values = _search(export, reference, tree, region, anything)
        if values is not None:
            yield Difference(tree, values)


def _search(
    export: Nodes, reference: Nodes, tree: int, start: Region, anything: Values
) -> dict[int, float] | None:
    stack: list[tuple[int, int, Region]] = [
        (int(export.forest.starts[tree]), int(reference.forest.starts[tree]), {})
    ]
    tiny = reference.forest.zero_band
    while stack:
        in_export, in_reference, region = stack.pop()

        def sides(nodes: Nodes, node: int, region: Region = region) -> list[tuple[int, Region]]:
            column = nodes.feature[node]
            halves = nodes.divide(node, region.get(column) or start.get(column, anything))
            children = zip((nodes.left[node], nodes.right[node]), halves, strict=True)
            return [(child, {column: half}) for child, half in children if half != NOTHING]

        # Follow the reference as far as this region leaves it no choice.
        while reference.feature[in_reference] >= 0 and len(choices := sides(reference, in_reference)) == 1:
            in_reference = choices[0][0]
        if export.feature[in_export] >= 0:
            stack += [
                (child, in_reference, region | narrowed) for child, narrowed in sides(export, in_export)
            ]
        elif reference.feature[in_reference] >= 0:
            stack += [(in_export, child, region | narrowed) for child, narrowed in choices]
        elif (forced := _leaves_differ(export, in_export, reference, in_reference, region)) is not None:
            return {column: values.pick(tiny) for column, values in region.items()} | forced
    return None


def _leaves_differ(
    export: Nodes, in_export: int, reference: Nodes, in_reference: int, region: Region
) -> dict[int, float] | None:
    """Values that show two leaves to differ, or None if they agree on the whole region."""
    export_line, reference_line = (
        export.forest.linear.get(in_export),
        reference.forest.linear.get(in_reference),
    )
    lines = [line for line in (export_line, reference_line) if line]
    same_value = export.value[in_export] == reference.value[in_reference]
    if export_line == reference_line and (same_value or not lines):
        return None if same_value else {}
    columns = {column: region.get(column, ANY) for line in lines for column, _ in line.terms}
    if export_line != reference_line:
        numbers = {column: Values(values.spans, False) for column, values in columns.items() if values.spans}
        tiny = reference.forest.zero_band
        return {column: 1.7 if values.holds(1.7) else values.pick(tiny) for column, values in numbers.items()}
    # A linear leaf shows its own value only when one of its inputs is missing.
    return next(({column: float("nan")} for column, values in columns.items() if values.nan), None)
