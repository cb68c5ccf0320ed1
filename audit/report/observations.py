"""What a rule may yield or raise."""

from collections.abc import Iterator
from dataclasses import dataclass

from audit.report.changes import Answer, Segment, Weight, WorstRow
from audit.report.findings import Finding, Table
from audit.report.ledger import Caveat
from audit.report.pictures import Pictures
from audit.report.results import Replayed, Score


@dataclass(frozen=True)
class Passed:
    """Something that was checked and held. A rule that yields none cannot pass.

    `extent` is what the verdict must say in place of "verified", if this falls short of a proof.
    """

    sentence: str
    extent: str | None = None


class Unavailable(Exception):
    """Why a rule did not run. `needs` is what the user could supply, such as "--rows".

    `topic` names what went unchecked, if that is only a part of the rule's own topic. `caveat` is what the
    verdict's line must then add.
    """

    def __init__(
        self, reason: str, needs: str | None = None, topic: str | None = None, caveat: Caveat | None = None
    ) -> None:
        super().__init__(reason)
        self.needs, self.topic, self.caveat = needs, topic, caveat


class NotApplicable(Unavailable):
    """There is nothing to check. With `needs`, the report lists it under "Not checked"."""


class Deselected(Unavailable):
    """The rule applies, and the user left it out."""


class NotRun(Unavailable):
    """The rule applies, and cannot be checked, so the run is incomplete. The reason says what to do."""


class NeedsPersonalData(NotRun):
    """The sessions or folds are missing. An attestation may stand in for them."""


class Failed(NotRun):
    """A file is there, but unusable. `rule` fails with the finding, and others that need it do not run."""

    def __init__(self, rule: str, finding: Finding) -> None:
        file = finding.file or "the release"
        super().__init__(
            f"{rule} failed for {file}. Fix that first.", needs=f"a sound {finding.file or 'release'}"
        )
        self.rule, self.finding = rule, finding


@dataclass(frozen=True)
class ScorePictures:
    """Those of one model's scores. Any others are of the change between two versions."""

    pictures: Pictures


Measurement = Replayed | Score | Table | Answer | Segment | Weight | WorstRow | Pictures | ScorePictures
Observation = Finding | Passed | Caveat | Unavailable | Measurement
Observations = Iterator[Observation]
