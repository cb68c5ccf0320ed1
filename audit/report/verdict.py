"""From what the rules observed to their results, the verdict and its scope."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from audit.errors import UsageError
from audit.evidence.loaded import Damaged, Lacking, MissingPrivate, Unclaimed
from audit.release.attestation import Attested
from audit.report.results import Finding, Result, Status, Verdict, Waiver
from audit.report.rule import Established, Observation, Rule
from audit.rules import RULES, by_family, rules_named

VOID = "The attestation is void: it, or a file that it rests on, has changed."
HELD: set[Status] = {"pass", "warn", "attested"}
SCOPES = {
    "export": ["schema", "structure", "manifest", "parity", "replay"],
    "bucket arithmetic": ["property"],
    "leakage": ["leakage"],
    "provenance": ["provenance"],
    "skew": ["skew"],
    "budget": ["budget.size", "budget.scores", "budget.baseline"],
}
ALWAYS_IN_SCOPE_LINE = ("export", "leakage")


def judge(
    observed: dict[Rule, list[Observation] | None], waivers: Sequence[Waiver], attested: Attested | None
) -> list[Result]:
    """A rule with None for its observations was deselected."""
    reported: list[Finding] = []
    results = {}
    for rule in RULES:
        if (observations := observed.get(rule)) is not None:
            results[rule] = _result(rule, observations, reported, waivers, attested)
        elif rule in observed:
            results[rule] = Result(rule.name, "deselected", rule.title, rule.claim)
    _refuse_stale_waivers(waivers, list(results.values()))
    return [results[rule] for rule in by_family() if rule in results]


def _result(
    rule: Rule,
    observations: list[Observation],
    reported: list[Finding],
    waivers: Sequence[Waiver],
    attested: Attested | None,
) -> Result:
    vouched = _vouched_for(observations, (attested or {}).get(rule.name))
    observations = vouched or observations
    findings, gaps = [], []
    for observation in observations:
        if isinstance(observation, Finding):
            findings.append(observation)
        elif isinstance(observation, Damaged) and observation.finding not in reported:
            reported.append(observation.finding)
            findings.append(observation.finding)
        elif isinstance(observation, Lacking) and not isinstance(observation, Unclaimed):
            gaps.append(observation)
    findings = [_waive(finding, rule, waivers) for finding in findings]
    standing = [finding for finding in findings if not finding.waived_because]
    established = [seen.sentence for seen in observations if isinstance(seen, Established)]
    lacking = [str(gap) for gap in gaps]
    # A waiver excuses a damaged file, but what the damage kept from being checked stays unchecked.
    blocked = any(isinstance(seen, Damaged) for seen in observations)

    status: Status
    if any(not finding.warning for finding in standing):
        status = "fail"
    elif gaps or blocked:
        status = "not_run"
        lacking += [VOID] * (attested is None and any(isinstance(gap, MissingPrivate) for gap in gaps))
    elif findings:
        status = "warn" if len(standing) == len(findings) else "waived"
    elif established:
        status = "attested" if vouched else "pass"
    else:
        status, lacking = (
            "not_applicable",
            [str(seen) for seen in observations if isinstance(seen, Unclaimed)],
        )
    return Result(
        rule.name, status, rule.title, rule.claim, findings, established, list(dict.fromkeys(lacking))
    )


def _vouched_for(observations: list[Observation], entry: dict[str, Any] | None) -> list[Observation]:
    """What the rule observed when it was attested, if personal data is all that it lacks now."""
    gaps = [seen for seen in observations if isinstance(seen, Lacking)]
    if not (entry and gaps and all(isinstance(gap, MissingPrivate) for gap in gaps)):
        return []
    message = "This rule had a finding when it was attested. Run the gate where the data is to see it."
    then = [Finding(message, finding["file"], warning=finding["warning"]) for finding in entry["findings"]]
    now = [seen for seen in observations if isinstance(seen, Finding)]
    return [Established(entry["established"]), *then, *now]


def _covers(waiver: Waiver, rule: str, finding: Finding) -> bool:
    return waiver.rule == rule and waiver.file in (None, finding.file)


def _waive(finding: Finding, rule: Rule, waivers: Sequence[Waiver]) -> Finding:
    reasons = [waiver.reason for waiver in waivers if _covers(waiver, rule.name, finding)]
    return replace(finding, waived_because=reasons[0]) if reasons else finding


def _refuse_stale_waivers(waivers: Sequence[Waiver], results: list[Result]) -> None:
    """Only a rule that ran to its end can show that its waiver is no longer needed."""
    for result in results:
        for waiver in waivers:
            ran = result.status in ("pass", "fail", "warn", "waived", "attested") and not result.lacking
            if (
                ran
                and waiver.rule == result.rule
                and not any(_covers(waiver, result.rule, f) for f in result.findings)
            ):
                where = f" for {waiver.file}" if waiver.file else ""
                raise UsageError(f"the waiver of {waiver.rule}{where} matches no finding; remove it")


def unmet_requirements(results: list[Result], required: Sequence[str]) -> list[str]:
    unmet = []
    for name in required:
        statuses = _statuses(results, [name])
        if "deselected" in statuses or statuses <= {"not_applicable"}:
            unmet.append(name)
    return unmet


def verdict(results: list[Result], required: Sequence[str]) -> Verdict:
    statuses = {result.status for result in results}
    if "fail" in statuses:
        return "fail"
    nothing_checked = not statuses & {*HELD, "waived"}
    return (
        "incomplete"
        if "not_run" in statuses or nothing_checked or unmet_requirements(results, required)
        else "pass"
    )


def scope(results: list[Result], required: Sequence[str]) -> str:
    """For example "export verified; leakage not examined"."""
    by_state: dict[str, list[str]] = {}
    for topic, names in SCOPES.items():
        statuses = _statuses(results, names) - {"not_applicable"}
        if statuses - {"deselected"} or topic in ALWAYS_IN_SCOPE_LINE:
            by_state.setdefault(_state(statuses), []).append(topic)
    parts = [
        f"{_and(topics)} {state}"
        for state, topics in sorted(by_state.items(), key=lambda item: item[0] != "failed")
    ]
    if unmet := unmet_requirements(results, required):
        parts.append(f"{_and(unmet)} required, but not run")
    return "; ".join(parts)


def _statuses(results: list[Result], names: list[str]) -> set[Status]:
    wanted = {rule.name for rule in rules_named(names)}
    return {result.status for result in results if result.rule in wanted}


def _state(statuses: set[Status]) -> str:
    if "fail" in statuses:
        return "failed"
    if not statuses & {*HELD, "waived"}:
        return "not examined"
    if statuses & {"not_run", "deselected"}:
        return "partly examined"
    if "waived" in statuses:
        return "examined, with waivers"
    return "attested" if "attested" in statuses else "verified"


def _and(words: list[str]) -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"
