"""What a rule is, and what it may observe."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from audit.report.results import Finding, Replayed, Score, Table


@dataclass(frozen=True)
class Established:
    """Something that was checked and held. A rule that yields none cannot pass."""

    sentence: str


@dataclass(frozen=True)
class Caveat:
    """Words that the verdict's line must add to "verified", such as "except at NaN"."""

    opening: str
    subject: str


class Unavailable(Exception):
    """Why a rule cannot have something that it asked for."""


class NotApplicable(Unavailable):
    """The rule's subject is not part of this release, so there is nothing to check."""


class NotRun(Unavailable):
    """The rule applies, but cannot be checked. The message says what to pass."""


class NeedsPersonalData(NotRun):
    """The sessions or folds are missing. An attestation may stand in for them."""


class Failed(Unavailable):
    """It is there, but unusable. `rule` fails with the finding, and other rules that need it do not run."""

    def __init__(self, rule: str, finding: Finding) -> None:
        super().__init__(f"{rule} failed for {finding.file or 'the release'}. Mend that first.")
        self.rule, self.finding = rule, finding


Observation = Finding | Established | Caveat | Unavailable | Replayed | Score | Table
Observations = Iterator[Observation]


@dataclass(frozen=True)
class Rule:
    """The first line of `check`'s docstring is the rule's claim, and the rest is its `explain` page."""

    name: str
    title: str
    check: Callable[..., Observations]
    # Given the evidence, what it checks one at a time, such as each model. A tuple is several arguments.
    subjects: Callable[[Any], Iterable[Any]] = lambda evidence: [evidence]
    # Its part of the verdict's line. None for a rule that says nothing about whether the release is right.
    topic: str | None = "export"
    runs_code: bool = False
    # Slow work for one subject that runs none of the release's code, and so may start at once.
    prepare: Callable[[Any], object] | None = None

    @property
    def family(self) -> str:
        return self.name.partition(".")[0]

    @property
    def claim(self) -> str:
        return (inspect.getdoc(self.check) or self.title).partition("\n")[0]

    @property
    def explanation(self) -> str:
        paragraphs = (inspect.getdoc(self.check) or "").split("\n\n")[1:]
        return "\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)

    def observe(self, subject: Any) -> list[Observation]:
        """What it saw, and if it had to stop, why."""
        seen: list[Observation] = []
        try:
            seen.extend(self.check(*subject) if isinstance(subject, tuple) else self.check(subject))
        except Unavailable as reason:
            seen.append(reason)
        return seen


def with_evidence(subjects: Callable[[Any], Iterable[Any]]) -> Callable[[Any], Iterable[Any]]:
    """For a rule that takes the evidence as well as each subject."""
    return lambda evidence: [(evidence, subject) for subject in subjects(evidence)]
