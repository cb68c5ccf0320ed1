"""SARIF 2.1.0, for code scanning."""

import json
import re
from typing import Any
from urllib.parse import quote

import msgspec

from audit.report import summary
from audit.report.findings import Finding
from audit.report.gist import place
from audit.report.migration import ledger_of
from audit.report.render import common
from audit.report.results import Report, Result

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def render_sarif(report: Report) -> str:
    explanations = {rule.name: rule.help for rule in ledger_of(report).rules}
    results = []
    for index, result in enumerate(report.results):
        # GitHub ignores suppressions, and would open an alert for a waived finding.
        findings = [finding for finding in result.findings if not finding.waived_because]
        if result.status == "not_run":
            findings = [
                *findings,
                Finding(f"This rule did not run. {' '.join(result.lacking)}", warning=True),
            ]
        results += [
            {"ruleId": result.rule, "ruleIndex": index, **_result(report, finding)} for finding in findings
        ]
    driver = {
        "name": "colorpoly audit",
        "version": report.run.versions.get("colorpoly", "unknown"),
        "rules": [_rule(result, explanations.get(result.rule)) for result in report.results],
    }
    run = {
        "tool": {"driver": driver},
        # The tool ran to its end whatever it found, and GitHub rejects a file that says otherwise.
        "invocations": [{"executionSuccessful": True, "exitCode": report.exit_code}],
        "results": results,
        "properties": {
            "verdict": report.verdict,
            "scope": report.scope,
            "notChecked": [f"{words} ({why})" for words, why in summary.not_checked(report)],
            "required": common.requirements(report),
            "simulated": report.simulated,
            "settingsFile": report.run.settings_file,
            "waivers": common.waiver_lines(report),
        },
    }
    return json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _rule(result: Result, explanation: str | None) -> dict[str, Any]:
    return {
        "id": result.rule,
        "shortDescription": {"text": result.title},
        "fullDescription": {"text": result.claim},
        "help": {"text": explanation or result.claim},
    }


def _location(report: Report, finding: Finding) -> dict[str, Any]:
    """A file and a line, which GitHub needs. A finding about the whole audit goes on the first file read."""
    files = {file.name: file.location for file in report.files}
    place = (
        files.get(finding.file or "")
        or files.get("manifest.json")
        or next(iter(files.values()), report.location)
    )
    line = (finding.line_in_file if finding.cell else finding.line) if finding.file in files else None
    return {"artifactLocation": {"uri": quote(place, errors="replace")}, "region": {"startLine": line or 1}}


def _result(report: Report, finding: Finding) -> dict[str, Any]:
    text = "\n".join(filter(None, [place(finding), *common.lines(finding)]))
    result: dict[str, Any] = {
        "level": "warning" if finding.warning else "error",
        # In a SARIF message, [text](target) is a link and {0} a placeholder.
        "message": {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", text).replace("{", "{{").replace("}", "}}")},
        "locations": [{"physicalLocation": _location(report, finding)}],
        "properties": {
            key: getattr(finding, key) for key in ("counterexample", "rows") if getattr(finding, key)
        },
    }
    return dict(msgspec.to_builtins(result))
