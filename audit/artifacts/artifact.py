"""What ships in place of a model, whatever its kind."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace

from audit.io.rows import Columns
from audit.io.source import Source
from audit.models.predictor import Predictor, Signature
from audit.models.reference import Allowance, ReferenceModel
from audit.once import once
from audit.report.ledger import Caveat
from audit.trees.forest import Forest


class Artifact(Predictor):
    """A predictor that ships. `source` is the file that holds its model, and `code` the one that runs it."""

    noun: str  # how findings speak of the code
    needs_callers_thread = False

    def __init__(self, model: ReferenceModel, source: Source, code: Source | None = None) -> None:
        self.name, self.model, self.source, self.code = model.name, model, source, code or source

    @abstractmethod
    def fix(self) -> str:
        """What to do about a fault that has no fix of its own."""

    @abstractmethod
    def how_it_runs(self) -> str: ...

    def start(self) -> None:
        """Starts its engine, if it has one, and does not wait. None of its own code runs yet."""

    def allowance(self) -> Allowance:
        """How far it may be from the library, where the gate cannot read it."""
        return self.model.allowance()

    def share_of(self, count: int) -> slice:
        """Which of a check's rows or cases fall to it. That is all, unless another file has the same code."""
        return slice(None)

    def signature(self) -> Signature:
        """What it says of itself. If it says nothing, it is held to its model's signature."""
        return self.model.signature()

    @once
    def columns(self) -> Columns:
        return replace(self.model.columns(), categories=self.signature().categories)

    def caveats(self) -> Iterator[Caveat]:
        """What its contract adds to the verdict."""
        if self.contract().whole_categories and self.model.forest().sets and not self.model.columns().read:
            has_names = self.model.columns().category_lists
            yield Caveat("for", "categories given as their codes" if has_names else "whole category codes")

    def fix_for_refusal(self) -> str:
        """What to do if it refuses one of the gate's rows."""
        return self.fix()

    def files(self) -> list[Source]:
        """The files that ship as its model."""
        return [self.source]

    def or_export(self, fix: str) -> str:
        """Ends a fix, adding colorpoly's export where the model has one."""
        return f"{fix}, or ship colorpoly's own export." if self.model.export_command() else f"{fix}."


class TreeArtifact(Artifact):
    """An artifact whose trees the gate can read, and so can prove."""

    @abstractmethod
    def forest(self) -> Forest: ...
