"""A record of the rules that held where the personal data was, bound to the files that they rested on."""

import hashlib
import json

from audit.artifacts.folder import ATTESTATION, MANIFEST, Folder, stays_inside
from audit.errors import UsageError
from audit.report.results import Result
from audit.report.rule import Unavailable
from audit.report.status import UNUSED_WAIVER, Attested

FAMILIES = ("leakage", "provenance")


def attested_rules(folder: Folder) -> Attested | None:
    """What the attestation records. None if it is void, because a file has changed since."""
    if not folder.file(ATTESTATION).exists:
        return {}
    try:
        rules: Attested = folder.document(ATTESTATION)["rules"]
        intact = folder.file(ATTESTATION).content() == _render(folder, rules)
    except Unavailable:
        return None
    return rules if intact else None


def refuse_to_replace_another_file(folder: Folder) -> None:
    """A damaged attestation, as after a merge, is still recognised and replaced."""
    path = folder.path / ATTESTATION
    if path.is_file() and (content := path.read_bytes().strip()) and b'"(folds file)"' not in content:
        raise UsageError(
            f"{path} exists and is not an earlier attestation; move it, or replace it with --force"
        )


def write_attestation(folder: Folder, results: list[Result]) -> int:
    """How many rules it vouches for. Those that did not run this time keep their earlier entries."""
    ran = {r.rule: r for r in results if r.family in FAMILIES and r.status != "deselected"}
    if not ran:
        raise UsageError("there is nothing to attest: no leakage or provenance rule is selected")
    earlier = attested_rules(folder) or {}
    rules = {rule: entry for rule, entry in earlier.items() if rule not in ran}
    for rule, result in ran.items():
        if result.status in ("pass", "warn", "waived"):
            # A finding's message may name rows, so it stays out.
            findings = [
                {"file": finding.file, "warning": finding.warning}
                for finding in result.findings
                if finding.cause != UNUSED_WAIVER
            ]
            rules[rule] = {"established": " ".join(result.established), "findings": findings}
    content = _render(folder, dict(sorted(rules.items())))
    path = folder.path / ATTESTATION
    path.unlink(missing_ok=True)
    path.write_bytes(content)
    return len(rules)


def _render(folder: Folder, rules: Attested) -> bytes:
    """It lists the manifest's hash. That covers the sessions too, whose digest is in the manifest."""
    names = sorted({MANIFEST, *filter(stays_inside, folder.manifest()["files"])})
    files = {name: folder.file(name).sha256() for name in names}
    files["(folds file)"] = folder.training_record()["folds"]["sha256"]
    body = {"format_version": 1, "files": files, "rules": rules}
    seal = hashlib.sha256(json.dumps(body).encode()).hexdigest()
    return (json.dumps(body | {"seal": seal}, indent=1) + "\n").encode()
