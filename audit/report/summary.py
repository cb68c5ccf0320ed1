"""What a reader needs first, in words: whether it may ship, what was checked, and what was not."""

from dataclasses import dataclass
from typing import NamedTuple

from audit.report.families import about
from audit.report.gist import effect, gist, place, sentences, severity
from audit.report.ledger import Cell, Ledger, models_of, worst
from audit.report.migration import ledger_of
from audit.report.requirements import unmet
from audit.report.results import Report, Score
from audit.wording import count, joined, printable

WORST_FIRST = ("fail", "waived", "warn", "partial", "attested", "pass")


class Wording(NamedTuple):
    """How a headline speaks of what was checked."""

    use: str  # continues "Do not ..."
    rely: str  # continues "Do not ... yet"
    passed: str
    limit: str


WORDINGS = {
    "release": Wording(
        "ship",
        "ship",
        "It may ship",
        "The gate checks that what ships is the model that was trained. "
        "Even a full pass does not show that the model is accurate.",
    ),
    "versions": Wording(
        "replace the old version",
        "replace the old version",
        "The new version may replace the old",
        "The gate compares the two versions with each other. Even a full pass does not show that either is "
        "accurate.",
    ),
    "tables": Wording(
        "trust a score from this split",
        "rely on these tables",
        "No leak was found",
        "The gate checks the tables as they are. Even a full pass does not rule out a leak through several "
        "columns together, or in the code that made them.",
    ),
    "script": Wording(
        "trust this script's scores",
        "rely on its scores",
        "No leak was found",
        "The gate checks what the script does when it runs. Even a full pass does not rule out a leak in how "
        "the data was made, or in choices that were made by hand.",
    ),
    "features": Wording(
        "use these features",
        "rely on them",
        "No leak was found",
        "The gate checks what the code does with the labels and values in the table. "
        "Even a full pass does not rule out other leaks, or show that a model will be accurate.",
    ),
}


@dataclass(frozen=True)
class Headline:
    """`sentence` says what to do. The others are for the worst finding or gap, and may hold a user's text."""

    tone: str  # a verdict, or "warn" for a pass that is not plain
    label: str
    sentence: str
    finding: str = ""
    effect: str = ""
    place: str = ""


def headline(report: Report) -> Headline:
    findings = [finding for result in report.results for finding in result.findings]
    cells, words = ledger_of(report).cells, _wording(report)
    if report.verdict == "fail":
        return Headline("fail", "FAIL", f"Do not {words.use}.", *_worst(report))
    if report.verdict == "incomplete" and not any(cell.ran or cell.status == "not_run" for cell in cells):
        return Headline(
            "incomplete", "INCOMPLETE", "Nothing was checked: none of the selected rules applies here."
        )
    if report.verdict == "incomplete":
        reasons = [skip.reason for cell in cells for skip in cell.skips if skip.blocks]
        reasons += [f"{name} is required, and did not run." for name in unmet(ledger_of(report))]
        why = [printable(sentence) for reason in reasons[:1] for sentence in sentences(reason)[:2]]
        return Headline(
            "incomplete", "INCOMPLETE", f"Do not {words.rely} yet: something could not be checked.", *why
        )
    waived = [finding for finding in findings if finding.waived_because]
    warnings = [finding for finding in findings if finding.warning and not finding.waived_because]
    qualifiers = {
        "in part": (
            any(cell.status == "deselected" for cell in cells),
            "Some checks were left out, so do not rely on this run alone.",
        ),
        "with waivers": (
            waived,
            f"The gate found {count(len(waived), 'fault')} that someone has excused, not fixed. "
            "Go ahead only if you accept their reason.",
        ),
        "with warnings": (
            warnings,
            f"Read {'the warning' if len(warnings) == 1 else 'the warnings'} before you rely on it.",
        ),
    }
    if found := {label: sentence for label, (applies, sentence) in qualifiers.items() if applies}:
        return Headline("warn", f"PASS {joined(found)}", " ".join(found.values()), *_worst(report))
    if any(cell.rule == "diff.scores" and cell.is_gap for cell in cells):
        return Headline("pass", "PASS", "No fault was found, but the two versions' scores were not compared.")
    return Headline("pass", "PASS", f"{words.passed}: every check that applies held.")


def _worst(report: Report) -> tuple[str, ...]:
    """Rules come in the order of cause and effect, so it is the first of its kind."""
    found = [(result, finding) for result in report.results for finding in result.findings]
    if not found:
        return ()
    result, finding = min(found, key=lambda pair: severity(pair[1]))
    waivers = (one for one in report.waivers if one.rule == result.rule and one.covers(finding))
    excuse = "".join(
        printable(f" Its waiver says: {one.reason}{one.terms(report.run.day)}") for one in waivers
    )
    return gist(finding), (effect(report, result, finding) + excuse).strip(), place(finding)


def limit_of_a_pass(report: Report) -> str:
    return _wording(report).limit


def checked(report: Report) -> list[tuple[str, str]]:
    """Each topic that was examined and its status, the worst first. "partial" means that a part held."""
    found: list[tuple[str, str]] = []
    for topic, cells in _cells_by_topic(ledger_of(report)).items():
        if ran := [cell for cell in cells if cell.ran]:
            is_partial = any(_gaps(topic, cell) for cell in cells)
            found.append(
                (topic, "partial" if is_partial and worst(ran) in ("pass", "attested") else worst(ran))
            )
    return sorted(found, key=lambda pair: WORST_FIRST.index(pair[1]))


def not_checked(report: Report, with_blocked: bool = True) -> list[tuple[str, str]]:
    """Each topic that was not examined, or not for every model, and why.

    A blocked one makes the run incomplete, and has a reason of its own.
    """
    ledger, found = ledger_of(report), []
    for topic, cells in _cells_by_topic(ledger).items():
        gaps: dict[tuple[str, str], list[Cell]] = {}
        for cell in (cell for cell in cells if with_blocked or not _is_blocked(cell)):
            for gap in _gaps(topic, cell):
                gaps.setdefault(gap, []).append(cell)
        for (words, why), missed in gaps.items():
            is_part = words == topic and any(cell.ran and cell.model in _models(missed) for cell in cells)
            is_for_some = models_of(missed) and _models(cells) - _models(missed)
            whose = f" for {printable(joined(models_of(missed)))}" if is_for_some else ""
            found.append((f"{'part of ' if is_part else ''}{words}{whose}", why))
    if {rule.family for rule in ledger.rules} == {"leakage"}:
        found.append(("the models themselves", "run audit check"))
    return found


def not_checked_by_reason(report: Report) -> list[tuple[str, str]]:
    """The same, with the topics that have one reason in one entry."""
    topics: dict[str, list[str]] = {}
    for words, why in not_checked(report):
        topics.setdefault(why, []).append(words)
    return [("; ".join(words), why) for why, words in topics.items()]


def _gaps(topic: str, cell: Cell) -> list[tuple[str, str]]:
    if cell.status == "deselected":
        return [(topic, "left out of this run")]
    if _is_blocked(cell):
        return [(topic, "the gate could not; see below")]
    return [
        (skip.topic or topic, f"needs {skip.needs}") for skip in cell.skips if skip.needs and not skip.blocks
    ]


def _is_blocked(cell: Cell) -> bool:
    return any(skip.blocks for skip in cell.skips) and cell.status != "fail"


def _models(cells: list[Cell]) -> set[str | None]:
    return {cell.model for cell in cells if cell.ran or cell.is_gap}


def _cells_by_topic(ledger: Ledger) -> dict[str, list[Cell]]:
    by_topic: dict[str, list[Cell]] = {}
    for rule in ledger.rules:
        by_topic.setdefault(rule.topic, []).extend(ledger.cells_of(rule))
    return by_topic


def doubt_about(score: Score, ledger: Ledger) -> str | None:
    """Why a score cannot be called verified."""
    leakage = ledger.cells_of(*(rule for rule in ledger.rules if rule.family == "leakage"))
    if any(not finding.warning for cell in leakage for finding in cell.findings):
        return "a leak may inflate it"
    if score.on_your_rows:
        return None
    recomputed = {
        cell.status
        for cell in ledger.cells
        if cell.rule == "provenance.scores" and cell.model in (None, score.head)
    }
    if not recomputed or not recomputed <= {"pass", "warn"}:
        return (
            "only attested"
            if "attested" in recomputed and recomputed <= {"attested", "warn"}
            else "only claimed"
        )
    return (
        None
        if {cell.status for cell in leakage} <= {"pass", "warn", "not_applicable"}
        else "leakage not checked"
    )


def _wording(report: Report) -> Wording:
    return WORDINGS[about(result.family for result in report.results)]
