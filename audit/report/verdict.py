"""From the ledger to the verdict, the line that says how far it goes, and each rule's result."""

from audit.report.families import about
from audit.report.findings import Finding
from audit.report.ledger import Caveat, Cell, Ledger, RuleInfo, models_of, worst
from audit.report.requirements import unmet
from audit.report.results import Result, Verdict
from audit.wording import joined

ALWAYS_NAMED = ("export", "leakage", "new version")
NOT_FOR, LOOKED_AT, NOT_LOOKED_AT = "but not for", "looking at", "but not at"
# After another caveat, these would seem to limit that.
FIRST = (NOT_FOR, LOOKED_AT, NOT_LOOKED_AT)


def verdict(ledger: Ledger) -> Verdict:
    statuses = {cell.status for cell in ledger.cells}
    if "fail" in statuses:
        return "fail"
    if "not_run" in statuses or not any(cell.ran for cell in ledger.cells) or unmet(ledger):
        return "incomplete"
    return "pass"


def scope(ledger: Ledger) -> str:
    """Says how far the verdict goes, as in "export verified, except at NaN; leakage not examined"."""
    has_export = about(rule.family for rule in ledger.rules) == "release"
    rules_by_area: dict[str, list[RuleInfo]] = {"export": []} if has_export else {}
    for rule in ledger.rules:
        if rule.area:
            rules_by_area.setdefault(rule.area, []).append(rule)
    areas_by_state: dict[str, list[str]] = {"failed": []}
    for area, rules in rules_by_area.items():
        if area in ALWAYS_NAMED or any(
            cell.ran or cell.status == "not_run" for cell in ledger.cells_of(*rules)
        ):
            areas_by_state.setdefault(_state(ledger, rules), []).append(area)
    parts = [f"{joined(areas)} {state}" for state, areas in areas_by_state.items() if areas]
    if names := unmet(ledger):
        required = [rule for rule in ledger.rules if {rule.name, rule.family} & {*names} and rule.area]
        is_started = any(cell.ran for cell in ledger.cells_of(*required))
        parts.append(f"{joined(names)} required, but not run{' in full' if is_started else ''}")
    return "; ".join(parts)


def _state(ledger: Ledger, rules: list[RuleInfo]) -> str:
    cells = ledger.cells_of(*rules)
    statuses = {cell.status for cell in cells}
    if "fail" in statuses:
        return "failed"
    if not any(cell.ran for cell in cells):
        return "not examined"
    if statuses & {"not_run", "deselected"}:
        state = "partly examined, with waivers" if "waived" in statuses else "partly examined"
    elif "waived" in statuses:
        state = "examined, with waivers"
    elif "attested" in statuses:
        state = "attested"
    elif rules[0].area == "leakage":
        # No check can show that there is none.
        state = "suspected" if "warn" in statuses else "not found"
    else:
        state = next((cell.extent for cell in cells if cell.extent), "verified")
    caveats = [
        caveat for cell in cells for caveat in cell.caveats if cell.ran or caveat.opening != LOOKED_AT
    ] + _gaps(ledger, rules)
    caveats.sort(key=lambda caveat: FIRST.index(caveat.opening) if caveat.opening in FIRST else len(FIRST))
    return state + _spelled(caveats)


def _gaps(ledger: Ledger, rules: list[RuleInfo]) -> list[Caveat]:
    """Names each model that these rules left out, wholly or in part."""
    examined = models_of(cell for cell in ledger.cells_of(*rules) if cell.ran)
    return [
        Caveat(f"without checking {rule.topic} for" if model in examined else NOT_FOR, model)
        for rule in rules
        for model in ledger.models_left_out(rule)
    ]


def _spelled(caveats: list[Caveat]) -> str:
    by_opening: dict[str, list[str]] = {}
    for caveat in dict.fromkeys(caveats):
        by_opening.setdefault(caveat.opening, []).append(caveat.what)
    return "".join(f", {opening} {joined(listed)}" for opening, listed in by_opening.items())


def results(ledger: Ledger) -> list[Result]:
    return [_result(rule, ledger.cells_of(rule)) for rule in ledger.rules]


def _result(rule: RuleInfo, cells: list[Cell]) -> Result:
    status = worst(cells)
    findings: dict[object, Finding] = {}
    for finding in (finding for cell in cells for finding in cell.findings):
        # One fault in code shows on every model that it runs, and is reported for the first.
        in_code = rule.runs_code and finding.file
        findings.setdefault(
            (finding.file, finding.warning, finding.cause) if in_code else repr(finding), finding
        )
    passed = [sentence for cell in cells for sentence in cell.passed]
    reasons = [
        skip.reason
        if skip.blocks or not cell.model or status == "not_applicable"
        else f"{cell.model}: {skip.reason}"
        for cell in cells
        for skip in cell.skips
        if skip.blocks or skip.needs or status == "not_applicable"
    ]
    established, lacking = (list(dict.fromkeys(sentences)) for sentences in (passed, reasons))
    return Result(rule.name, status, rule.title, rule.claim, list(findings.values()), established, lacking)
