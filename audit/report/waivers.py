"""Settings that excuse findings. Each excuses one kind, so that it hides no fault that it did not mean."""

import json
from collections.abc import Collection, Sequence

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from audit.errors import UsageError
from audit.report.findings import Finding

# The kind of a finding that has no cause.
UNEXPLAINED = "unexplained"
UNUSED_WAIVER = "unused waiver"


class Waiver(Struct, frozen=True, forbid_unknown_fields=True):
    rule: str
    reason: str
    file: str | None = None
    column: str | UnsetType = UNSET
    cause: str | UnsetType = UNSET

    def covers(self, finding: Finding) -> bool:
        return (
            self.file in (None, finding.file)
            and self.column in (UNSET, finding.column)
            and self.cause in (UNSET, kind_of(finding))
        )

    @property
    def limited_to(self) -> str:
        parts = (self.file, self.column and f"column {self.column}", self.cause and f"cause {self.cause}")
        return f" for {', '.join(part for part in parts if part)}" if any(parts) else ""


def kind_of(finding: Finding) -> str:
    return finding.cause or UNEXPLAINED


def waive(finding: Finding, waivers: Sequence[Waiver]) -> Finding:
    reasons = [waiver.reason for waiver in waivers if waiver.covers(finding)]
    return replace(finding, waived_because=reasons[0]) if reasons else finding


def refuse_too_wide(waiver: Waiver, findings: Sequence[Finding], grave_causes: Collection[str]) -> None:
    """Raises UsageError if the waiver covers several kinds of finding, or a grave one without naming it."""
    kinds = list(dict.fromkeys(kind_of(finding) for finding in findings if waiver.covers(finding)))
    name = f"the waiver of {waiver.rule}{waiver.limited_to}"
    lines = " or ".join(f"cause = {json.dumps(kind, ensure_ascii=False)}" for kind in kinds)
    if len(kinds) > 1:
        raise UsageError(
            f"{name} would excuse {len(kinds)} kinds of finding, and a waiver may excuse only one. "
            f"Add the line for the kind that you mean: {lines}. To accept several, write a waiver for each"
        )
    if {*kinds} & {*grave_causes} and not (waiver.file or waiver.cause):
        raise UsageError(
            f"{name} names no cause, so it may have been written for something else than this run found. "
            f"If you do accept this finding, add the line {lines}. If not, remove the waiver"
        )


def unused(waivers: Sequence[Waiver], findings: Sequence[Finding]) -> list[Finding]:
    """A warning for each waiver that covers none of the findings."""
    return [
        Finding(
            f"Its waiver{waiver.limited_to} matches no finding.",
            cause=UNUSED_WAIVER,
            fix="Remove the waiver.",
            warning=True,
        )
        for waiver in waivers
        if not any(map(waiver.covers, findings))
    ]
