"""Settings that excuse findings. Each excuses one kind, so that it hides no fault that it did not mean."""

import json
from collections.abc import Collection, Sequence
from datetime import date

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from audit.errors import UsageError
from audit.report.findings import Finding
from audit.wording import Lines

# The kind of a finding that has no cause.
UNEXPLAINED = "unexplained"
UNUSED_WAIVER = "unused waiver"


class Waiver(Struct, frozen=True, forbid_unknown_fields=True):
    rule: str
    reason: str
    file: str | None = None
    column: str | UnsetType = UNSET
    cause: str | UnsetType = UNSET
    by: str | UnsetType = UNSET
    until: date | UnsetType = UNSET  # its last day, in UTC

    def has_expired(self, today: date) -> bool:
        return isinstance(self.until, date) and self.until < today

    def terms(self, today: date) -> str:
        """Who gave it and for how long, in brackets."""
        ending = self.until and f"{'expired after' if self.has_expired(today) else 'until'} {self.until}"
        parts = [part for part in (self.by and f"by {self.by}", ending) if part]
        return f" ({', '.join(parts)})" if parts else ""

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


def waive(finding: Finding, waivers: Sequence[Waiver], today: date) -> Finding:
    covering = [waiver for waiver in waivers if waiver.covers(finding)]
    if valid := [waiver for waiver in covering if not waiver.has_expired(today)]:
        return replace(finding, waived_because=valid[0].reason + valid[0].terms(today))
    if covering:
        return replace(
            finding, message=Lines(finding.message, f"Its waiver has run out{covering[0].terms(today)}.")
        )
    return finding


def refuse_too_wide(waiver: Waiver, findings: Sequence[Finding], grave_causes: Collection[str]) -> None:
    """Raises UsageError if the waiver covers several kinds of finding, or a grave one without naming it."""
    covered = {kind_of(finding): finding for finding in reversed(findings) if waiver.covers(finding)}
    name = f"the waiver of {waiver.rule}{waiver.limited_to}"
    choices = " ".join(
        f"For {_quoted(finding.message.splitlines()[0])}, add cause = {_quoted(kind)}."
        for kind, finding in covered.items()
    )
    if len(covered) > 1:
        raise UsageError(
            f"{name} would excuse {len(covered)} kinds of finding, and a waiver may excuse only one. "
            f"{choices} To accept several, write a waiver for each"
        )
    if {*covered} & {*grave_causes} and not (waiver.file or waiver.cause):
        raise UsageError(
            f"{name} names no cause, so it may have been written for something else than this run found. "
            f"{choices} If you do not accept that, remove the waiver"
        )


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def unused(waivers: Sequence[Waiver], findings: Sequence[Finding]) -> list[Finding]:
    """A warning for each waiver that covers none of the findings."""
    fix = "Remove the waiver."
    if other := next((finding for finding in findings if not finding.waived_because), None):
        file = f" and file = {_quoted(other.file)}" if other.file else ""
        fix += f" If it is meant for this run's finding, that has cause = {_quoted(kind_of(other))}{file}."
    return [
        Finding(
            f"Its waiver{waiver.limited_to} matches no finding.",
            cause=UNUSED_WAIVER,
            fix=fix,
            warning=True,
        )
        for waiver in waivers
        if not any(map(waiver.covers, findings))
    ]
