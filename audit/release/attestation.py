"""A record of the rules that held where the personal data was, bound to the files that they rested on."""

import hashlib
import json
from typing import Any

from audit.errors import UsageError
from audit.evidence.bundle import Evidence
from audit.evidence.loaded import Lacking, MissingPrivate
from audit.release.folder import ATTESTATION, MANIFEST, stays_inside
from audit.report.results import Result

# By rule: what it established, and the file and weight of each finding that did not stop the release.
Attested = dict[str, dict[str, Any]]

FAMILIES = ("leakage.", "provenance.")


def attested_rules(evidence: Evidence) -> Attested | None:
    """None if there is an attestation, but it is void."""
    try:
        source = evidence.folder.file(ATTESTATION)
    except Lacking:
        return {}
    if not source.exists:
        return {}
    try:
        rules: Attested = source.document["rules"]
        intact = source.content == _render(evidence, rules)
    except Lacking:
        return None
    # A booster given on the command line is not the one that was attested.
    return rules if intact and not evidence.settings.boosters else None


def write_attestation(evidence: Evidence, results: list[Result]) -> None:
    if evidence.settings.boosters:
        raise UsageError("--attest vouches for the release's own boosters, so it cannot go with --booster")
    ran = [result for result in results if result.rule.startswith(FAMILIES) and result.status != "deselected"]
    if not ran:
        raise UsageError("there is nothing to attest: no leakage or provenance rule is selected")
    earlier = attested_rules(evidence) or {}
    rules = {rule: entry for rule, entry in earlier.items() if all(result.rule != rule for result in ran)}
    for result in ran:
        if result.status in ("pass", "warn", "waived"):
            # A finding's message may name rows, so it stays out.
            findings = [{"file": finding.file, "warning": finding.warning} for finding in result.findings]
            rules[result.rule] = {"established": " ".join(result.established), "findings": findings}
    try:
        evidence.training.record, evidence.training.sessions, evidence.training.folds  # noqa: B018
        content = _render(evidence, dict(sorted(rules.items())))
    except Lacking as reason:
        if any(result.status == "fail" for result in results):
            return
        raise UsageError(f"there is nothing to attest. {reason}") from None
    path = evidence.folder.path / ATTESTATION
    path.unlink(missing_ok=True)
    path.write_bytes(content)


def _render(evidence: Evidence, rules: Attested) -> bytes:
    """The manifest holds the sessions' digest, so binding it binds them."""
    folder, training = evidence.folder, evidence.training
    names = sorted({MANIFEST, *filter(stays_inside, folder.manifest["files"])})
    files = {name: folder.file(name).sha256 for name in names}
    try:
        files["(folds file)"] = training.folds_source.sha256
    except MissingPrivate:
        files["(folds file)"] = training.record["folds"]["sha256"]
    body = {"format_version": 1, "files": files, "rules": rules}
    seal = hashlib.sha256(json.dumps(body).encode()).hexdigest()
    return (json.dumps(body | {"seal": seal}, indent=1) + "\n").encode()
