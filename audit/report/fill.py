"""From what one rule observed to its cells of the ledger."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from msgspec.structs import replace

from audit.report.findings import Finding
from audit.report.ledger import Caveat, Cell, Skip, Status
from audit.report.observations import (
    Deselected,
    Failed,
    NeedsPersonalData,
    NotRun,
    Observation,
    Passed,
    Unavailable,
)
from audit.report.waivers import Waiver, refuse_too_wide, unused, waive
from audit.wording import ROWS_LISTED, Lines

# By rule: what it established, and the findings that did not stop the release. None if it is void.
Attestation = Mapping[str, Mapping[str, Any]] | None

VOID = "The attestation is void: it, or a file that it rests on, has changed."


@dataclass(frozen=True, eq=False)
class Observed:
    """What one rule yielded and raised for one subject."""

    observations: list[Observation]
    model: str | None = None
    file: str | None = None
    is_attested: bool = False

    def all(self, kind: Any) -> list[Any]:
        return [seen for seen in self.observations if isinstance(seen, kind)]


def with_damage(rule: str, observed: list[Observed], failures: Sequence[Failed]) -> list[Observed]:
    """Fails the rule for each unusable file that it guards, whichever rule came upon the file."""
    known = [failure.finding for one in observed for failure in one.all(Failed)]
    added = []
    for failure in failures:
        if failure.rule == rule and failure.finding not in known:
            known.append(failure.finding)
            added.append(Observed([failure], file=failure.finding.file))
    return [*observed, *added]


def with_attestation(rule: str, observed: list[Observed], attestation: Attestation) -> list[Observed]:
    """Puts what the rule found when it was attested where personal data is all that it lacks now."""
    if attestation is None:
        return [_with_void(one) if one.all(NeedsPersonalData) else one for one in observed]
    stood_in_for = [
        one for one in observed if one.all(NotRun) and one.all(NotRun) == one.all(NeedsPersonalData)
    ]
    if rule not in attestation or not stood_in_for:
        return observed
    passed = Passed(attestation[rule]["established"])
    message = "This rule had a finding when it was attested. Run the gate where the data is to see it."
    then = [
        Finding(message, finding["file"], cause=finding.get("cause"), warning=finding["warning"])
        for finding in attestation[rule]["findings"]
    ]
    return [
        *(
            Observed([passed, *one.all(Finding)], one.model, one.file, True) if one in stood_in_for else one
            for one in observed
        ),
        *(Observed([finding], file=finding.file, is_attested=True) for finding in then),
    ]


def _with_void(one: Observed) -> Observed:
    return Observed([*one.observations, NotRun(VOID)], one.model, one.file)


def cells(
    rule: str,
    observed: list[Observed],
    waivers: Sequence[Waiver],
    grave_causes: Collection[str],
    strict: bool,
    today: date,
) -> list[Cell]:
    """Makes a rule's cells, with its waivers applied."""
    waivers = [waiver for waiver in waivers if waiver.rule == rule]
    made = [_cell(rule, one, waivers, strict, today) for one in observed]
    waivers = [waiver for waiver in waivers if not waiver.has_expired(today)]
    findings = [finding for cell in made for finding in cell.findings]
    for waiver in waivers:
        refuse_too_wide(waiver, findings, grave_causes)
    # Only a rule that ran to its end on everything can show that a waiver is no longer needed.
    is_whole = not any(cell.is_gap or any(skip.needs for skip in cell.skips) for cell in made)
    is_whole &= not any(one.all(NotRun) or one.is_attested for one in observed)
    if is_whole and any(cell.ran for cell in made) and (warnings := unused(waivers, findings)):
        made.append(_cell(rule, Observed([*warnings]), [], strict, today))
    return made


def _cell(rule: str, observed: Observed, waivers: Sequence[Waiver], strict: bool, today: date) -> Cell:
    own = [failure for failure in observed.all(Failed) if failure.rule == rule]
    found = [*observed.all(Finding), *(failure.finding for failure in own)]
    findings = [_finished(waive(finding, waivers, today), strict) for finding in found]
    passed: list[Passed] = observed.all(Passed)
    status = _status(observed, findings)
    # Where a rule fails for a damaged file, the finding says all that there is to say.
    reasons = [one for one in observed.all(Unavailable) if not (status == "fail" and one in own)]
    return Cell(
        rule,
        status,
        observed.model,
        observed.file,
        findings,
        passed=[one.sentence for one in passed],
        extent=next((one.extent for one in passed if one.extent), None),
        caveats=[*observed.all(Caveat), *(reason.caveat for reason in reasons if reason.caveat)],
        skips=[
            Skip(str(reason), reason.needs, reason.topic, blocks=isinstance(reason, NotRun))
            for reason in reasons
        ],
    )


def _status(observed: Observed, findings: list[Finding]) -> Status:
    if any(not finding.warning and not finding.waived_because for finding in findings):
        return "fail"
    # A waiver may excuse a damaged file, but what that kept from being checked stays unchecked.
    if observed.all(NotRun):
        return "not_run"
    if any(finding.waived_because for finding in findings):
        return "waived"
    if observed.is_attested:
        return "attested"
    if findings:
        return "warn"
    if observed.all(Passed):
        return "pass"
    return "deselected" if observed.all(Deselected) else "not_applicable"


def _finished(finding: Finding, strict: bool) -> Finding:
    """Makes a warning fail in a strict run, and the finding fit to show."""
    if strict and finding.warning and not finding.waived_because:
        message = Lines(finding.message, "This warning fails in a strict run.")
        finding = replace(finding, message=message, warning=False)
    if finding.rows and len(finding.rows) > ROWS_LISTED:
        finding = replace(finding, rows=finding.rows[:ROWS_LISTED], rows_in_all=len(finding.rows))
    return replace(finding, message=str(Lines(finding.message)))
