"""What the gate cannot read, and so can only test: a script, a Python function or a file of scores."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from audit.arrays import Bools, Floats
from audit.artifacts.artifact import Answers, Artifact, Refusal, UserData
from audit.io.source import Source
from audit.models.reference import FUSED_ROUNDING, Model
from audit.once import once
from audit.report.results import Finding
from audit.report.rule import Caveat, Failed
from audit.trees.contract import Contract
from audit.trees.forest import Link

TRIAL_ROWS = 3


class BlackBox(Artifact):
    def __init__(self, name: str, code: Source, model: Model, data: UserData, contract: Contract) -> None:
        self.name, self.source, self.code, self.model, self.data = name, code, code, model, data
        self._contract = contract

    def contract(self) -> Contract:
        return self._contract

    def wrong(self, expected: Floats, actual: Floats) -> Bools:
        contract = self._contract
        if self.model.rounds_unlike_javascript():
            # Compiled code may fuse a multiply and an add, or not.
            contract = replace(contract, tolerance=max(contract.tolerance, FUSED_ROUNDING))
        return contract.wrong(self.model.forest().link, expected, actual)

    def limits(self) -> Iterator[Caveat]:
        yield from super().limits()
        if self._contract.float32:
            yield Caveat("for", "float32 inputs")
        if self._contract.gives_raw and self.model.forest().link != Link("identity"):
            yield Caveat("for", "raw scores")
        if self._contract.tolerance:
            yield Caveat("within", f"{self._contract.tolerance:g}")

    def widths(self) -> list[int]:
        """How many numbers it may give for a row. A binary model may give both classes' chances."""
        forest = self.model.forest()
        return [1, 2] if forest.is_binary and not self._contract.gives_raw else [forest.n_classes]


class Code(BlackBox):
    """A black box that can score any row. A file of scores cannot."""

    @abstractmethod
    def call(self, rows: Floats, width: int) -> Answers: ...

    def scores(self, rows: Floats) -> Answers:
        answers = self.call(rows, self._width())
        if self._width() == self.model.forest().n_classes:
            return answers
        return second_class(answers, self._contract.tolerance)

    @once
    def _width(self) -> int:
        """Code that cannot score the plainest rows gets one finding, and not one from each rule."""
        rows, refusals = np.zeros((TRIAL_ROWS, self.model.forest().n_features)), []
        for width in self.widths():
            if not (refusal := self.call(rows, width).refusal):
                return width
            refusals.append(refusal)
        message = f"Given rows of {rows.shape[1]:,} zeros, it {refusals[0].text}."
        raise Failed(self.code.guard, Finding(message, self.code.name, fix=self.mend, line=refusals[0].line))


def second_class(both: Answers, tolerance: float) -> Answers:
    """LightGBM gives only the second class's chance. The first must be one minus that."""
    scores = both.scores[:, 1:].copy()
    is_single = np.array_equal(both.scores.astype(np.float32), both.scores, equal_nan=True)
    slack = max(2 * tolerance, 4 * float(np.finfo(np.float32 if is_single else np.float64).eps))
    with np.errstate(invalid="ignore"):
        is_off = ~(np.abs(both.scores.sum(axis=1) - 1) <= slack) & ~np.isnan(scores[:, 0])
    if both.refusal or not is_off.any():
        return Answers(scores, both.refusal)
    scores[is_off] = np.nan
    return Answers(scores, Refusal(int(is_off.argmax()), "gives two chances that do not add up to 1"))
