"""The table that has the two versions side by side."""

from collections.abc import Iterator

from audit.checks.compare.interface.change import CATEGORIES, COLUMNS, LABELS, OUTPUTS
from audit.checks.compare.interface.outputs import described
from audit.checks.compare.interface.question import changes
from audit.checks.compare.pair import Pair
from audit.checks.compare.versions.version import Version
from audit.report.findings import Table

HEADINGS = ["Model", "Measure", "Old", "New", "Change"]


def measure_row(model: str, measure: str, *cells: str) -> Table:
    """The cells are its old value, its new one, and perhaps the change."""
    return Table("", HEADINGS, [[model, measure, *cells, ""][: len(HEADINGS)]])


def side_by_side(pair: Pair) -> Iterator[Table]:
    briefs = [one.brief for one in changes(pair) if one.cause in (COLUMNS, CATEGORIES) and one.brief]
    before, after = (_counts(version) for version in pair.sides)
    for key in (key for key in before if before[key] or after[key]):
        was, now = before[key], after[key]
        change = "" if not (was and now) else "same" if now == was else f"{now - was:+,}"
        if key == "columns" and change:
            is_named = all(pair.interface(version).names for version in pair.sides)
            change = ", ".join(dict.fromkeys(briefs)) or (
                "as many" if now == was and not is_named else change
            )
        yield measure_row(pair.name, key, *(f"{one:,}" if one else "-" for one in (was, now)), change)
    causes = {one.cause for one in changes(pair)}
    interfaces = [*map(pair.interface, pair.sides)]
    if OUTPUTS in causes:
        yield measure_row(pair.name, "outputs", *map(described, interfaces), "changed")
    if LABELS in causes:
        yield measure_row(
            pair.name,
            "labels",
            *(", ".join(map(str, one.labels or "-"))[:60] for one in interfaces),
            "changed",
        )


def alone(version: Version, is_new: bool) -> Iterator[Table]:
    """The rows of a model that only one side has."""
    for key, number in _counts(version).items():
        cells = ("none", f"{number:,}", "new") if is_new else (f"{number:,}", "none", "gone")
        if number:
            yield measure_row(version.name, key, *cells)


def _counts(version: Version) -> dict[str, int]:
    forest = version.forest()
    return {
        "bytes": len(version.source.content())
        if version.takes_any_row and version.source.path.is_file()
        else 0,
        "trees": forest.n_trees if forest else 0,
        "columns": version.interface().n_features or 0,
    }
