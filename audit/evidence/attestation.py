"""A record of the rules that passed where the personal data was, bound to the files that they rested on."""

import hashlib
import json

from audit.evidence.bundle import Evidence
from audit.evidence.folder import ATTESTATION, MANIFEST, stays_inside
from audit.evidence.loaded import Lacking, MissingPrivate


def render_attestation(evidence: Evidence, rules: dict[str, str]) -> bytes:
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


def attested_rules(evidence: Evidence) -> dict[str, str] | None:
    """What each attested rule established. None if there is an attestation, but it is void."""
    try:
        source = evidence.folder.file(ATTESTATION)
    except Lacking:
        return {}
    if not source.exists:
        return {}
    try:
        rules: dict[str, str] = source.document["rules"]
        intact = source.content == render_attestation(evidence, rules)
    except Lacking:
        return None
    # A booster given on the command line is not the one that was attested.
    return rules if intact and not evidence.settings.boosters else None
