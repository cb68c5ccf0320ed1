"""What the gate cannot read, and so can only test: a script, a Python function or a file of scores."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from audit.arrays import Floats
from audit.artifacts.artifact import Artifact
from audit.artifacts.user_data import ROWS, UserData
from audit.errors import UsageError
from audit.io.rows import Rows
from audit.io.source import Source
from audit.models.predictor import PredictionError, Predictions
from audit.models.reference import ReferenceModel
from audit.once import once
from audit.options.declared import InputOptions, PredictorOptions
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.report.observations import Failed
from audit.trees.contract import OTHER_EXPORTERS, Contract
from audit.trees.domain import domain_of
from audit.trees.forest import Forest, Link

TRIAL_ROWS = 3
CANNOT_PREDICT = "cannot predict"


def contract_of(options: InputOptions, forest: Callable[[], Forest], rows: Callable[[], Rows]) -> Contract:
    """The inputs that unreadable code answers for. It asks for the forest and the rows only for a domain."""
    float32, domain = options.input == "float32", None
    if options.domain:
        given = rows()
        # A name that the model does not know becomes NaN, but does not show that the code accepts NaN.
        is_known = np.ones(len(given.numbers), dtype=bool)
        for column in given.labels:
            is_known &= ~given.unseen(column)
        precision = np.float32 if float32 else np.float64
        domain = domain_of(given.numbers[is_known], forest(), given.labels, precision)
    return replace(OTHER_EXPORTERS, float32=float32, whole_categories=True, is_unreadable=True, domain=domain)


class BlackBox(Artifact):
    """An artifact whose contract is what its user says of it."""

    def __init__(
        self, model: ReferenceModel, source: Source, options: PredictorOptions, data: UserData
    ) -> None:
        if options.domain and not data.rows:
            raise UsageError("--domain rows needs --rows FILE: real rows, which show what the scorer accepts")
        super().__init__(model, source)
        self._options, self._data = options, data

    @once
    def contract(self) -> Contract:
        inputs = contract_of(self._options, self.model.forest, self.rows)
        return replace(inputs, gives_raw=self._options.raw, tolerance=self._options.tolerance or 0)

    def rows(self) -> Rows:
        return self._data.read(ROWS, self.columns())

    def fix_for_refusal(self) -> str:
        if self._options.domain:
            return self.fix()
        return f"{self.fix()} If it refuses such values on purpose, pass --domain rows, with real --rows."

    def caveats(self) -> Iterator[Caveat]:
        yield from super().caveats()
        if self.contract().float32:
            yield Caveat("for", "float32 inputs")
        if self.contract().gives_raw and self.signature().link != Link("identity"):
            yield Caveat("for", "raw scores")
        if self.contract().tolerance:
            yield Caveat("within", f"{self.contract().tolerance:g}")

    def widths(self) -> list[int]:
        """How many numbers it may give for a row. A binary model may give both classes' probabilities."""
        signature = self.signature()
        return [1, 2] if signature.is_binary and not self.contract().gives_raw else [signature.n_outputs]


class Code(BlackBox):
    """A black box that can score any row. A file of scores cannot."""

    @abstractmethod
    def call(self, rows: Floats, width: int) -> Predictions: ...

    def predict(self, rows: Floats) -> Predictions:
        predictions = self.call(rows, self._width())
        if self._width() == self.signature().n_outputs:
            return predictions
        return second_class(predictions, self.contract().tolerance)

    @once
    def _width(self) -> int:
        """Finds how many numbers it gives. If it cannot score the plainest rows, that is its one finding."""
        rows, errors = self.contract().confine(np.zeros((TRIAL_ROWS, self.signature().n_features))), []
        for width in self.widths():
            if not (error := self.call(rows, width).error):
                return width
            errors.append(error)
        given = (
            "plain rows within your domain" if self.contract().domain else f"rows of {rows.shape[1]:,} zeros"
        )
        fix = self.fix_for_refusal() if errors[0].threw else self.fix()
        finding = Finding(
            f"Given {given}, it {errors[0].text}.",
            self.code.name,
            cause=CANNOT_PREDICT,
            fix=fix,
            line=errors[0].line,
        )
        raise Failed(self.code.guard, finding)


def second_class(both: Predictions, tolerance: float) -> Predictions:
    """Keeps the second class's probability, as the model gives it. The first must be one minus that."""
    scores = both.scores[:, 1:].copy()
    is_float32 = np.array_equal(both.scores.astype(np.float32), both.scores, equal_nan=True)
    slack = max(2 * tolerance, 4 * float(np.finfo(np.float32 if is_float32 else np.float64).eps))
    with np.errstate(invalid="ignore"):
        is_off = ~(np.abs(both.scores.sum(axis=1) - 1) <= slack) & ~np.isnan(scores[:, 0])
    if both.error or not is_off.any():
        return Predictions(scores, both.error)
    scores[is_off] = np.nan
    return Predictions(
        scores, PredictionError(int(is_off.argmax()), "gives two probabilities that do not add up to 1")
    )
