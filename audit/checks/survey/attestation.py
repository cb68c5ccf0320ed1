"""A record of the rules that held where the personal data was, bound to the files that they rested on."""

import hashlib
import json
from typing import Any

from audit.artifacts.folder import ATTESTATION, MANIFEST, Folder, stays_inside
from audit.checks.survey.context import SurveyContext
from audit.errors import UsageError
from audit.options.declared import CheckOptions
from audit.report.fill import Attestation
from audit.report.observations import NotApplicable, Unavailable
from audit.report.results import Report, Result
from audit.report.waivers import UNUSED_WAIVER
from audit.wording import count
from colorpoly.io.writing import write_whole

FAMILIES = ("leakage", "provenance")


def attested_rules(folder: Folder, options: CheckOptions) -> Attestation:
    """What the attestation records. None if it is void, because a file has changed since."""
    if not folder.file(ATTESTATION).exists:
        return {}
    try:
        rules: dict[str, Any] = folder.document(ATTESTATION)["rules"]
        intact = folder.file(ATTESTATION).content() == _render(folder, rules)
    except Unavailable:
        return None
    # A booster given on the command line is not the one that was attested.
    return rules if intact and not options.boosters else None


def refuse_to_attest(folder: Folder, options: CheckOptions, force: bool) -> None:
    """Raises if no attestation may be written. A damaged one, as after a merge, may be replaced."""
    if options.boosters:
        raise UsageError("--attest vouches for the release's own boosters, so it cannot go with --booster")
    path = folder.path / ATTESTATION
    if (
        not force
        and path.is_file()
        and (content := path.read_bytes().strip())
        and b'"(folds file)"' not in content
    ):
        raise UsageError(
            f"{path} exists and is not an earlier attestation; move it, or replace it with --force"
        )


def attest(context: SurveyContext, report: Report) -> str:
    """Writes the attestation, and says what it did."""
    try:
        if not context.claims("training"):
            raise NotApplicable("Only a release that colorpoly trained rests on personal data.")
        context.sessions()
        context.leakage.folds()
        n_rules = _write(
            context.folder(), report.results, attested_rules(context.folder(), context.release().options)
        )
    except Unavailable as reason:
        if report.verdict != "fail":
            raise UsageError(f"there is nothing to attest. {reason}") from None
        return f"No attestation was written. {reason}"
    return (
        f"Wrote {context.folder().path / ATTESTATION}, which vouches for the {count(n_rules, 'rule')} that "
        "held "
        "here on personal data. Commit it with the release."
    )


def _write(folder: Folder, results: list[Result], earlier: Attestation) -> int:
    """Returns how many rules it vouches for. Those that did not run this time keep their earlier entries."""
    ran = {
        result.rule: result
        for result in results
        if result.family in FAMILIES and result.status != "deselected"
    }
    if not ran:
        raise UsageError("there is nothing to attest: no leakage or provenance rule is selected")
    rules = {rule: entry for rule, entry in (earlier or {}).items() if rule not in ran}
    for rule, result in ran.items():
        if result.status in ("pass", "warn", "waived"):
            # A finding's message may name rows, so it stays out.
            findings = [
                {"file": finding.file, "warning": finding.warning, "cause": finding.cause}
                for finding in result.findings
                if finding.cause != UNUSED_WAIVER
            ]
            rules[rule] = {"established": " ".join(result.established), "findings": findings}
    content = _render(folder, dict(sorted(rules.items())))
    path = folder.path / ATTESTATION
    # A link would lead the write out of the release.
    if path.is_symlink():
        path.unlink()
    write_whole({path: content})
    return len(rules)


def _render(folder: Folder, rules: Attestation) -> bytes:
    """The file's bytes. It lists the manifest's hash, which covers the sessions too through their digest."""
    names = sorted({MANIFEST, *filter(stays_inside, folder.manifest()["files"])})
    files = {name: folder.file(name).sha256() for name in names}
    files["(folds file)"] = folder.training_record()["folds"]["sha256"]
    body = {"format_version": 1, "files": files, "rules": rules}
    seal = hashlib.sha256(json.dumps(body).encode()).hexdigest()
    return (json.dumps(body | {"seal": seal}, indent=1) + "\n").encode()
