"""The changes between two versions, as every format shows them."""

from collections.abc import Iterator

from audit.report.changes import Answer, Changes, Segment, WorstRow
from audit.report.families import about
from audit.report.findings import Table
from audit.report.pictures import Picture, Pictures
from audit.report.results import Report
from audit.wording import figure


def is_a_diff(report: Report) -> bool:
    """Whether the changes are all that the report is about."""
    return about(result.family for result in report.results) == "versions"


def answers(report: Report) -> dict[str, list[Answer]]:
    """By model. If there is only one, its name is empty."""
    by_model: dict[str, list[Answer]] = {}
    for answer in report.changes.answers if isinstance(report.changes, Changes) else ():
        by_model.setdefault(answer.model if _has_several(report) else "", []).append(answer)
    return by_model


def pictures(report: Report) -> list[Pictures]:
    """One for each model."""
    by_model: dict[str, list[Picture]] = {}
    for one in report.changes.pictures if isinstance(report.changes, Changes) else ():
        by_model.setdefault(one.model, []).extend(one.pictures)
    return [Pictures(*pair) for pair in by_model.items()]


def worst_rows(report: Report) -> list[WorstRow]:
    return report.changes.worst_rows if isinstance(report.changes, Changes) else []


def tables(report: Report) -> list[Table]:
    """The two side by side, the segments and the weights. They name the model only if there are several."""
    found = [table for table in _tables(report) if table and table.rows]
    if _has_several(report):
        return found
    return [Table(one.title, one.columns[1:], [row[1:] for row in one.rows]) for one in found]


def _has_several(report: Report) -> bool:
    return len({row[0] for row in report.baseline.rows if row}) > 1 if report.baseline else False


def _tables(report: Report) -> Iterator[Table | None]:
    yield report.baseline
    if not isinstance(changes := report.changes, Changes):
        return
    errors = ["Error, old to new"] if any(one.error for one in changes.segments) else []
    yield Table(
        "Segments that change most or get worse",
        ["Model", "Segment", "Rows", "Mean change", "Elsewhere", *errors],
        [
            [one.model, one.condition, f"{one.rows:,}", figure(one.change), figure(one.change_elsewhere)]
            + [_errors(one)] * len(errors)
            for one in changes.segments
        ],
    )
    yield Table(
        "Columns that gained or lost weight",
        ["Model", "Column", "Old share", "New share"],
        [[one.model, one.column, f"{one.old:.0%}", f"{one.new:.0%}"] for one in changes.weights],
    )


def _errors(segment: Segment) -> str:
    if segment.old_error is None or segment.new_error is None:
        return "-"
    told = f"{segment.error} {figure(segment.old_error)} to {figure(segment.new_error)}"
    return f"worse, beyond chance: {told}" if segment.is_worse else told
