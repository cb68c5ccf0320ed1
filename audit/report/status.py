"""From what each rule observed to its result."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from audit.report.results import Finding, Result, Status, Waiver
from audit.report.rule import (
    Established,
    Failed,
    NeedsPersonalData,
    NotApplicable,
    NotRun,
    Observation,
    Rule,
)
from audit.wording import ROWS_LISTED, Lines

# By rule: what it established, and the file and weight of each finding that did not stop the release.
Attested = Mapping[str, Mapping[str, Any]]

UNUSED_WAIVER = "unused waiver"
VOID = "The attestation is void: it, or a file that it rests on, has changed."


def status_of(findings: list[Finding], *, unchecked: bool, established: bool, attested: bool) -> Status:
    if any(not finding.warning and not finding.waived_because for finding in findings):
        return "fail"
    if unchecked:
        return "not_run"
    if any(finding.waived_because for finding in findings):
        return "waived"
    if attested:
        return "attested"
    if findings:
        return "warn"
    return "pass" if established else "not_applicable"


def judge(
    rules: Sequence[Rule],
    observed: Mapping[str, list[Observation]],
    waivers: Sequence[Waiver],
    attested: Attested | None,
    strict: bool,
) -> list[Result]:
    """A rule that is not in `observed` was deselected. `attested` is None for a void attestation."""
    failures = [seen for by_rule in observed.values() for seen in by_rule if isinstance(seen, Failed)]
    results = []
    for rule in rules:
        # An unusable file fails the rule that guards it, whichever rule came upon it.
        damage = [failure for failure in failures if failure.rule == rule.name]
        if rule.name in observed or damage:
            results.append(_result(rule, [*observed.get(rule.name, ()), *damage], waivers, attested, strict))
        else:
            results.append(Result(rule.name, "deselected", rule.title, rule.claim))
    return results


def _result(
    rule: Rule,
    observations: list[Observation],
    waivers: Sequence[Waiver],
    attested: Attested | None,
    strict: bool,
) -> Result:
    vouched = _vouched_for(observations, (attested or {}).get(rule.name))
    findings: list[Finding] = []
    established, lacking, not_applicable, unchecked = [], [], [], False
    for seen in vouched or observations:
        match seen:
            case Finding():
                findings.append(seen)
            case Failed() if seen.rule == rule.name:
                # A waiver may excuse the file, but what it kept from being checked stays unchecked.
                findings.append(seen.finding)
                unchecked = True
            case Failed() | NotRun():
                lacking.append(str(seen))
                unchecked = True
            case NotApplicable():
                not_applicable.append(str(seen))
            case Established():
                established.append(seen.sentence)
    if attested is None and any(isinstance(seen, NeedsPersonalData) for seen in observations):
        lacking.append(VOID)
    findings = [_waive(finding, rule, waivers) for finding in _distinct(findings, rule)]
    # Only a rule that ran to its end can show that its waiver is no longer needed.
    if (established or findings) and not unchecked:
        findings += _unused_waivers(rule, findings, waivers)
    if strict:
        findings = [_made_strict(finding) for finding in findings]
    findings = [_fit_to_show(finding) for finding in findings]
    status = status_of(findings, unchecked=unchecked, established=bool(established), attested=bool(vouched))
    reasons = not_applicable if status == "not_applicable" else lacking
    established, reasons = list(dict.fromkeys(established)), list(dict.fromkeys(reasons))
    return Result(rule.name, status, rule.title, rule.claim, findings, established, reasons)


def _fit_to_show(finding: Finding) -> Finding:
    if finding.rows and len(finding.rows) > ROWS_LISTED:
        finding = replace(finding, rows=finding.rows[:ROWS_LISTED], rows_in_all=len(finding.rows))
    return replace(finding, message=str(Lines(finding.message)))


def _distinct(findings: list[Finding], rule: Rule) -> list[Finding]:
    """One fault in code shows on every model that it runs, and is reported for the first."""
    first: dict[object, Finding] = {}
    for finding in findings:
        fault = (finding.file, finding.warning, finding.cause) if rule.runs_code else repr(finding)
        first.setdefault(fault, finding)
    return list(first.values())


def _vouched_for(observations: list[Observation], entry: Mapping[str, Any] | None) -> list[Observation]:
    """What the rule observed when it was attested, if personal data is all that it lacks now."""
    gaps = [seen for seen in observations if isinstance(seen, Failed | NotRun)]
    if not (entry and gaps and all(isinstance(gap, NeedsPersonalData) for gap in gaps)):
        return []
    message = "This rule had a finding when it was attested. Run the gate where the data is to see it."
    then = [Finding(message, finding["file"], warning=finding["warning"]) for finding in entry["findings"]]
    now = [seen for seen in observations if isinstance(seen, Finding)]
    return [Established(entry["established"]), *then, *now]


def _waive(finding: Finding, rule: Rule, waivers: Sequence[Waiver]) -> Finding:
    reasons = [waiver.reason for waiver in waivers if waiver.covers(rule.name, finding)]
    return replace(finding, waived_because=reasons[0]) if reasons else finding


def _unused_waivers(rule: Rule, findings: list[Finding], waivers: Sequence[Waiver]) -> list[Finding]:
    warnings = []
    for waiver in waivers:
        if waiver.rule == rule.name and not any(waiver.covers(rule.name, finding) for finding in findings):
            message = f"Its waiver{waiver.limited_to} matches no finding."
            warnings.append(Finding(message, cause=UNUSED_WAIVER, fix="Remove the waiver.", warning=True))
    return warnings


def _made_strict(finding: Finding) -> Finding:
    if not finding.warning or finding.waived_because:
        return finding
    return replace(
        finding, message=Lines(finding.message, "This warning fails in a strict run."), warning=False
    )
