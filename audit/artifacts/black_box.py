"""What the gate cannot read, and so can only test: a script, a Python function or a file of scores."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from audit.arrays import Floats
from audit.artifacts.artifact import Artifact
from audit.artifacts.comparison import probes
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
from audit.report.observations import Failed, NotRun
from audit.trees.contract import OTHER_EXPORTERS, Contract
from audit.trees.domain import domain_of
from audit.trees.evaluate import to_float32
from audit.trees.forest import Link
from audit.wording import some

TRIAL_ROWS = 3
CANNOT_PREDICT = "cannot predict"


def contract_of(options: InputOptions, model: ReferenceModel, rows: Callable[[], Rows]) -> Contract:
    """The inputs that unreadable code answers for. It asks for the rows only for a domain."""
    if not model.has_trees():
        return Contract(float32=options.input == "float32")
    float32, domain = (
        options.input == "float32" if options.input else model.contract().float32,
        model.contract().domain,
    )
    domain = domain and replace(domain, margins=model.margins())
    if options.domain:
        given = rows()
        # A name that the model does not know becomes NaN, but does not show that the code accepts NaN.
        is_known = np.ones(len(given.numbers), dtype=bool)
        for column in given.labels:
            is_known &= ~given.unseen(column)
        precision = np.float32 if float32 else np.float64
        domain = domain_of(given.numbers[is_known], model.forest(), given.labels, precision, model.margins())
    inputs = replace(
        OTHER_EXPORTERS, float32=float32, whole_categories=True, is_unreadable=True, domain=domain
    )
    return inputs.within(model.contract())


class BlackBox(Artifact):
    """An artifact whose contract is what its user says of it."""

    def __init__(
        self, model: ReferenceModel, source: Source, options: PredictorOptions, data: UserData
    ) -> None:
        if options.domain and not data.rows:
            raise UsageError("--domain rows needs --rows FILE: real rows, which show what the scorer accepts")
        super().__init__(model, source)
        self.options, self._data = options, data

    @once
    def contract(self) -> Contract:
        inputs = contract_of(self.options, self.model, self.rows)
        return replace(inputs, gives_raw=self.options.raw, tolerance=self.options.tolerance or 0)

    def rows(self) -> Rows:
        return self._data.read(ROWS, self.columns())

    def fix_for_refusal(self) -> str:
        if self.options.domain:
            return self.fix()
        return f"{self.fix()} If it refuses such values on purpose, pass --domain rows, with real --rows."

    def caveats(self) -> Iterator[Caveat]:
        yield from super().caveats()
        if self.contract().float32 and not self.may_take_doubles():
            yield Caveat("for", "float32 inputs")
        if self.columns().read and (integers := self._integer_columns()):
            yield Caveat("for", f"integers under {some(integers, 2)}")
        if self.contract().gives_raw and not self.signature().link.is_identity:
            yield Caveat("for", "raw scores")
        if self.contract().tolerance:
            yield Caveat("within", f"{self.contract().tolerance:g}")

    def _integer_columns(self) -> list[str]:
        """The raw columns whose probes are whole numbers, since the user's rows have integers there."""
        if not (domain := self.contract().domain) or domain.is_of_rows:
            return []
        return [
            name
            for at, name in enumerate(self.columns().names)
            if domain.is_whole[at] and at not in domain.categories
        ]

    def may_take_doubles(self) -> bool:
        """Whether its probes are float32 only because its model's inputs are. Doubles can then be tried."""
        return False

    def widths(self) -> list[int]:
        """How many numbers it may give for a row. A binary model may give both classes' probabilities."""
        signature = self.signature()
        return [1, 2] if signature.is_binary and not self.contract().gives_raw else [signature.n_outputs]


class Code(BlackBox):
    """A black box that can score any row. A file of scores cannot."""

    @abstractmethod
    def call(self, rows: Floats, width: int) -> Predictions: ...

    def call_with_text(self, rows: Rows, width: int) -> Predictions:
        raise NotRun(f"{self.code.name} takes only numbers, and its model has columns of text.")

    def may_take_doubles(self) -> bool:
        return self.contract().float32 and not (self.options.input or self.options.domain)

    def predict(self, rows: Floats) -> Predictions:
        rows = as_decimals(rows) if self.takes_decimals() else rows
        return self.predict_table(self.model.as_rows(rows))

    @once
    def takes_decimals(self) -> bool:
        """Whether its thresholds are float32s written short, such as 0.1, and compared as doubles.

        Such code is right on inputs that are written short too. The model cannot tell those from the probes.
        """
        if not self.may_take_doubles():
            return False
        rows, raw = probes(self.model, self.contract()).rows, self.contract().gives_raw
        expected, link = self.model.scores(rows, raw), Link("identity") if raw else self.signature().link

        def distance(spelled: Floats) -> tuple[int, float]:
            """How many rows are wrong; and, to tell between two that are all wrong, how unevenly."""
            actual = self.predict_table(Rows(spelled, spelled)).scores
            wrong = self.contract().mismatches(link, expected, actual) & self.allowance().is_exceeded(
                link, expected, actual
            )
            with np.errstate(all="ignore"):
                return int(wrong.sum()), float(np.std(actual - expected))

        return (as_they_are := distance(rows))[0] > 0 and distance(as_decimals(rows)) < as_they_are

    def predict_table(self, rows: Rows) -> Predictions:
        predictions = self.call_table(rows, self._width())
        if self._width() == self.signature().n_outputs:
            return predictions
        return second_class(predictions, self.contract().tolerance)

    def call_table(self, rows: Rows, width: int) -> Predictions:
        takes_table = self.columns().text or self.columns().read
        return self.call_with_text(rows, width) if takes_table else self.call(rows.numbers, width)

    @once
    def _width(self) -> int:
        """Finds how many numbers it gives. If it cannot score the plainest rows, that is its one finding."""
        if self.model.has_trees():
            zeros = self.contract().confine(np.zeros((TRIAL_ROWS, self.signature().n_features)))
            rows, given = self.model.as_rows(zeros), f"rows of {zeros.shape[1]:,} zeros"
            if domain := self.contract().domain:
                given = "plain rows within your domain" if domain.is_of_rows else "a table of plain raw rows"
        else:
            rows, given = (
                self.rows().take(np.arange(len(self.rows().numbers))[:TRIAL_ROWS]),
                "your first rows",
            )
        errors = []
        for width in self.widths():
            if not (error := self.call_table(rows, width).error):
                return width
            # What it threw may quote the row.
            errors.append(
                replace(error, text="throws") if error.threw and not self.model.has_trees() else error
            )
        fix = self.fix_for_refusal() if errors[0].threw else self.fix()
        finding = Finding(
            f"Given {given}, it {errors[0].text}.",
            self.code.name,
            cause=CANNOT_PREDICT,
            fix=fix,
            line=errors[0].line,
        )
        raise Failed("replay.whole", finding)


def up_to_a_refusal(call: Callable[[slice], Predictions], n_rows: int) -> Predictions:
    """Scores the rows. If the code throws, it halves them to find the first that it refuses."""
    predictions = call(slice(0, n_rows))
    start, end, error = 0, n_rows, predictions.error
    while error and error.threw and end - start > 1:
        middle = (start + end) // 2
        start, end = (start, middle) if call(slice(start, middle)).error else (middle, end)
    if not (error and start):
        return predictions
    predictions.scores[:start] = call(slice(0, start)).scores
    return Predictions(predictions.scores, PredictionError(start, error.text, error.threw))


def as_decimals(rows: Floats) -> Floats:
    """Turns each float32 into the double with the fewest digits that rounds to it."""
    values, places = np.unique(rows, return_inverse=True)
    is_float32 = to_float32(values) == values
    values[is_float32] = values[is_float32].astype(np.float32).astype(str).astype(np.float64)
    return values[places].reshape(rows.shape)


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
