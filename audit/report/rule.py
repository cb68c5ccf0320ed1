"""What a rule is."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from audit.evidence import Evidence
from audit.evidence.loaded import Lacking
from audit.report.results import Finding, Replayed, Table

T = TypeVar("T")


@dataclass(frozen=True)
class Established:
    """Something that was checked and held. A rule that yields none cannot pass."""

    sentence: str


Observation = Finding | Established | Lacking | Replayed | Table
Observations = Iterator[Observation]


@dataclass(frozen=True)
class Rule:
    """The first line of `check`'s docstring is the rule's claim, and the rest is its `explain` page."""

    name: str
    title: str
    check: Callable[[Evidence], Observations]
    runs_walker: bool = False

    @property
    def family(self) -> str:
        return self.name.partition(".")[0]

    @property
    def claim(self) -> str:
        return (inspect.getdoc(self.check) or "").partition("\n")[0]

    @property
    def explanation(self) -> str:
        paragraphs = (inspect.getdoc(self.check) or "").split("\n\n")[1:]
        return "\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)


def each(items: Iterable[T], check: Callable[[T], Observations]) -> Observations:
    """Check every item, though some lack their evidence."""
    for item in items:
        try:
            yield from check(item)
        except Lacking as reason:
            yield reason
