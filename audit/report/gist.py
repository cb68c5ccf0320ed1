"""A finding in one sentence that can stand alone, and who or how many it affects."""

import re
from pathlib import PurePath

from audit.report.changes import WHO_IS_AFFECTED, Changes
from audit.report.findings import Finding
from audit.report.results import Report, Result
from audit.wording import printable

LONGEST = 200  # a sentence with a score for each of many classes is no headline
PRONOUN = re.compile(r"^It(s?)\b")
ROW_NUMBERS = re.compile(r": \d[\d, ]*( and [\d,]+ more)?\.$")


def severity(finding: Finding) -> int:
    """The worst is the least. A fault that was excused still matters more than a warning."""
    return 2 * finding.warning + bool(finding.waived_because)


def gist(finding: Finding) -> str:
    """Unless the finding has its own, this is its first sentence, with a name in place of "It"."""
    sentence = finding.gist or ROW_NUMBERS.sub(".", sentences(finding.message)[0])
    name = f"The column {finding.column}" if finding.column else finding.file and PurePath(finding.file).name
    if name:
        sentence = PRONOUN.sub(lambda it: re.sub("^the ", "The ", name) + "'s" * len(it[1]), sentence)
    return printable(sentence)


def effect(report: Report, result: Result, finding: Finding) -> str:
    """What the user's own rows show says the most, whichever rule found it in the same file."""
    if isinstance(report.changes, Changes) and (result.family == "diff" or result.rule == "budget.baseline"):
        answers = [one.answer for one in report.changes.answers if one.question == WHO_IS_AFFECTED]
        if len(answers) == 1:
            return printable(answers[0])
    alike = [
        other
        for one in report.results
        for other in one.findings
        if {one.family, result.family} <= {"parity", "replay"}
        and (other.file, other.warning) == (finding.file, finding.warning)
    ]
    known = [one for one in (finding, *alike) if one.effect]
    if best := max(known, key=lambda one: bool(one.rows), default=None):
        return printable(best.effect)
    first_line, _, others = finding.message.partition("\n")
    with_figures = (one for one in (*sentences(others), *sentences(first_line)[1:]) if re.search(r"\d", one))
    return printable(next((one for one in with_figures if one != finding.gist and len(one) < LONGEST), ""))


def place(finding: Finding) -> str:
    parts = (
        ("", finding.file),
        ("cell ", finding.cell),
        ("line ", finding.line if finding.tree is None else None),
        ("tree ", finding.tree),
        ("node ", finding.node),
        ("column ", finding.column),
    )
    return printable(", ".join(f"{label}{value}" for label, value in parts if value is not None))


def sentences(text: str) -> list[str]:
    return re.split(r"\n|(?<=\.) (?=[A-Z])", text)
