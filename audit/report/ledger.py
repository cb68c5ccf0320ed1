"""The record of a run: one cell for each rule and subject. All that a report says comes from it."""

from collections.abc import Iterable
from typing import Literal, get_args

from msgspec import Struct

from audit.report.families import family_of
from audit.report.findings import Finding

# The worst first.
Status = Literal["fail", "not_run", "waived", "attested", "warn", "pass", "deselected", "not_applicable"]


class RuleInfo(Struct, frozen=True, omit_defaults=True):
    """What a report needs to know about a rule.

    `topic` is what it checks, in the words of "Checked" and "Not checked". `area` is the part of the
    verdict's line that it speaks for, if any. A family that is required is met only by a rule that `is_main`.
    """

    name: str
    title: str
    claim: str
    help: str
    topic: str
    area: str | None = None
    is_main: bool = False
    runs_code: bool = False

    @property
    def family(self) -> str:
        return family_of(self.name)


class Caveat(Struct, frozen=True):
    """Words that the verdict's line must add to "verified", such as "except at" and "NaN"."""

    opening: str
    what: str


class Skip(Struct, frozen=True, omit_defaults=True):
    """Why a rule, or a part of it, did not run, and what to supply. If it `blocks`, the run cannot pass."""

    reason: str
    needs: str | None = None
    topic: str | None = None
    blocks: bool = False


class Cell(Struct, frozen=True, omit_defaults=True):
    """What one rule found in one subject: a model, a file, a model under a file of code, or the whole."""

    rule: str
    status: Status
    model: str | None = None
    file: str | None = None
    findings: list[Finding] = []
    passed: list[str] = []
    extent: str | None = None
    caveats: list[Caveat] = []
    skips: list[Skip] = []

    @property
    def ran(self) -> bool:
        return self.status not in ("not_run", "deselected", "not_applicable")

    @property
    def is_gap(self) -> bool:
        """Whether there was something to check, and it was not checked."""
        return not self.ran and (self.status != "not_applicable" or any(skip.needs for skip in self.skips))


class Ledger(Struct, frozen=True, omit_defaults=True):
    """A run's rules, at least one cell for each, and the rules and families that the user requires."""

    rules: list[RuleInfo]
    cells: list[Cell]
    required: list[str] = []

    def cells_of(self, *rules: RuleInfo) -> list[Cell]:
        names = {rule.name for rule in rules}
        return [cell for cell in self.cells if cell.rule in names]

    def models_left_out(self, rule: RuleInfo) -> list[str]:
        """The models that a rule was not given the means to check, although it ran on something else."""
        cells = self.cells_of(rule)
        left_out = (cell for cell in cells if cell.status == "not_applicable" and cell.is_gap)
        return models_of(left_out) if any(cell.ran for cell in cells) else []


def worst(cells: Iterable[Cell]) -> Status:
    return min((cell.status for cell in cells), key=get_args(Status).index)


def models_of(cells: Iterable[Cell]) -> list[str]:
    return list(dict.fromkeys(cell.model for cell in cells if cell.model is not None))
