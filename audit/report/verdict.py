"""From the rules' results to the verdict, and the line that says how far it goes."""

from collections.abc import Mapping, Sequence

from audit.report.results import Result, Status, Verdict
from audit.report.rule import Caveat, Observation, Rule
from audit.wording import joined

HELD: set[Status] = {"pass", "warn", "attested"}
ALWAYS_NAMED = ("export", "leakage")


def verdict(results: list[Result], required: Sequence[str]) -> Verdict:
    statuses = {result.status for result in results}
    if "fail" in statuses:
        return "fail"
    nothing_checked = not statuses & {*HELD, "waived"}
    if "not_run" in statuses or nothing_checked or _unmet(results, required):
        return "incomplete"
    return "pass"


def scope(
    rules: Sequence[Rule],
    results: list[Result],
    observed: Mapping[str, list[Observation]],
    required: Sequence[str],
    can_be_proved: bool,
) -> str:
    """For example "export verified, except at NaN; leakage not examined"."""
    statuses: dict[str, set[Status]] = {}
    # Feature code has no export to speak of.
    if any(rule.family != "encoder" for rule in rules):
        statuses["export"] = set()
    caveats: dict[str, list[Caveat]] = {}
    for rule, result in zip(rules, results, strict=True):
        if rule.topic:
            statuses.setdefault(rule.topic, set()).add(result.status)
            seen = observed.get(rule.name, ())
            caveats.setdefault(rule.topic, []).extend(each for each in seen if isinstance(each, Caveat))
    topics_by_state: dict[str, list[str]] = {"failed": []}
    for topic, found in statuses.items():
        if found - {"not_applicable", "deselected"} or topic in ALWAYS_NAMED:
            state = _state(found)
            if state == "verified" and topic == "export" and not can_be_proved:
                state = "tested at every leaf and split"
            if state not in ("failed", "not examined"):
                state += _spelled(caveats.get(topic, []))
            topics_by_state.setdefault(state, []).append(topic)
    parts = [f"{joined(topics)} {state}" for state, topics in topics_by_state.items() if topics]
    if unmet := _unmet(results, required):
        parts.append(f"{joined(unmet)} required, but not run")
    return "; ".join(parts)


def _state(statuses: set[Status]) -> str:
    if "fail" in statuses:
        return "failed"
    if not statuses & {*HELD, "waived"}:
        return "not examined"
    if statuses & {"not_run", "deselected"}:
        return "partly examined, with waivers" if "waived" in statuses else "partly examined"
    if "waived" in statuses:
        return "examined, with waivers"
    return "attested" if "attested" in statuses else "verified"


def _spelled(caveats: list[Caveat]) -> str:
    subjects: dict[str, list[str]] = {}
    for caveat in dict.fromkeys(caveats):
        subjects.setdefault(caveat.opening, []).append(caveat.subject)
    return "".join(f", {opening} {joined(listed)}" for opening, listed in subjects.items())


def _unmet(results: list[Result], required: Sequence[str]) -> list[str]:
    unmet = []
    for name in required:
        statuses = {result.status for result in results if name in (result.rule, result.family)}
        if "deselected" in statuses or statuses <= {"not_applicable"}:
            unmet.append(name)
    return unmet
