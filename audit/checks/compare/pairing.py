"""Which model of the old side goes with which of the new, and the report's sections on them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from audit.artifacts.folder import TREES
from audit.artifacts.user_data import UserData
from audit.checks.compare.interface.question import CHANGE_TOGETHER, NOT_COMPARED
from audit.checks.compare.pair import Pair, unusable
from audit.checks.compare.paired_scores import OLD_SCORES
from audit.checks.compare.table import HEADINGS, alone
from audit.checks.compare.versions.opening import Side
from audit.checks.compare.versions.version import Version
from audit.errors import UsageError
from audit.report.changes import Answer, Changes, Segment, Weight, WorstRow
from audit.report.findings import Finding, Table
from audit.report.ledger import Caveat
from audit.report.observations import Failed, Measurement, NotApplicable, Observations, Passed
from audit.report.pictures import Pictures
from audit.report.results import Report
from audit.wording import count


@dataclass(frozen=True, eq=False)
class Unpaired:
    """A model that only one side has."""

    version: Version
    is_new: bool


def old_versions(side: Side) -> dict[str, Version]:
    try:
        return side.versions()
    except Failed as damage:
        raise unusable(damage) from None


def paired(
    olds: Mapping[str, Version],
    news: Mapping[str, Version],
    data: Callable[[str], UserData],
    rule: str | None = None,
) -> dict[str, Pair | Unpaired]:
    """By name. With one model on each side, names need not match, and the new one's is used."""
    if len(olds) == len(news) == 1:
        olds = dict(zip(news, olds.values(), strict=True))
    return {
        name: Pair(olds[name], news[name], data(name), rule)
        if name in olds and name in news
        else Unpaired(news.get(name) or olds[name], name in news)
        for name in sorted({*olds, *news})
    }


def refuse_several_beside_one(folder: Side, other_is_folder: bool) -> None:
    if folder.folder and not other_is_folder and len(names := folder.folder.require_models()) > 1:
        raise UsageError(
            f"{folder.label} holds {count(len(names), 'model')}, and the other side is one. Name the file to "
            f"compare with, such as {folder.folder.path / (names[0] + TREES)}"
        )


def judge_unpaired(model: Unpaired) -> Observations:
    name = model.version.name
    if model.is_new:
        yield from alone(model.version, is_new=True)
        yield Passed(f"{name} is new, so no caller relies on it yet.")
        yield NotApplicable("It has no earlier scores.", topic=OLD_SCORES)
        yield Caveat(NOT_COMPARED, f"the new model {name}")
        return
    message = "The old version has this model, and the new one does not."
    yield Finding(message, name + TREES, cause="model gone", fix=CHANGE_TOGETHER)
    try:
        yield from alone(model.version, is_new=False)
    except Failed as damage:
        raise unusable(damage) from None


def with_changes(report: Report, measurements: list[Measurement], old: str, new: str) -> Report:
    rows = [row for part in measurements if isinstance(part, Table) for row in part.rows]
    models = list(dict.fromkeys(row[0] for row in rows))
    changes = Changes(
        old,
        new,
        [one for one in measurements if isinstance(one, Answer)],
        [one for one in measurements if isinstance(one, Segment)],
        [one for one in measurements if isinstance(one, Weight)],
        [one for one in measurements if isinstance(one, WorstRow)],
        [one for one in measurements if isinstance(one, Pictures)],
    )
    table = Table(
        f"Beside the old version, {old}", HEADINGS, sorted(rows, key=lambda row: models.index(row[0]))
    )
    return replace(report, baseline=table if rows else None, changes=changes)
