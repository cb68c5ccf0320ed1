"""Evidence is loaded on first use. Where there is none, using it raises the reason."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from audit.report.results import Finding

T = TypeVar("T")


class Lacking(Exception):
    """Why a rule cannot have a piece of evidence."""


class Unclaimed(Lacking):
    """The folder does not claim to have it, so the rule does not apply."""


class Missing(Lacking):
    """The rule applies, but cannot run. The message says what to pass."""


class MissingPrivate(Missing):
    """The sessions or the folds file, which an attestation may stand in for."""


class Damaged(Lacking):
    """It is there, but unusable. The first rule to need it fails with this finding; the rest do not run."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(f"{finding.file or 'The release'} cannot be used; see the failure.")
        self.finding = finding


class loaded(Generic[T]):
    """A cached property that threads may share, and that also remembers a `Lacking`."""

    def __init__(self, load: Callable[[Any], T]) -> None:
        self._load = load
        self.__doc__ = load.__doc__

    def __get__(self, owner: object, _: type) -> T:
        lock, outcome = vars(owner).setdefault(f"_{self._load.__name__}", (threading.Lock(), []))
        with lock:
            if not outcome:
                try:
                    outcome.append(self._load(owner))
                except Lacking as reason:
                    outcome.append(reason)
        if isinstance(outcome[0], Lacking):
            raise outcome[0]
        value: T = outcome[0]
        return value
