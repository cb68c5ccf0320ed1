"""What a library's adapter provides. Only `recognises`, `forest` and `scores` have no default."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from audit.arrays import Bools, Floats, Ints
from audit.io.rows import Columns, Names, Rows
from audit.io.source import Source
from audit.io.workspace import Workspace
from audit.models.predictor import Predictions, Predictor, Signature
from audit.once import once
from audit.probes.random_rows import random_rows
from audit.probes.variations import Variation, variations
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.trees import evaluate
from audit.trees.contract import Contract
from audit.trees.domain import Margins
from audit.trees.forest import Forest, Link

# Some hundreds of float32's roundings.
FLOAT32_AGREE = 2e-5


@dataclass(frozen=True)
class Task:
    """What a model was trained for. That decides how it is scored."""

    # "probability" takes shares as labels, as well as classes. The gate has no scores for "other".
    kind: Literal["classification", "probability", "regression", "ranking", "other", "unknown"]
    quantile: float | None = None


@dataclass(frozen=True)
class Allowance:
    """How far correct code may be from the library: this share of a score, or of `size` if that is more."""

    share: float = 0
    size: float = 0
    float32: bool = False  # it allows for float32's rounding

    def is_exceeded(self, link: Link, expected: Floats, actual: Floats) -> Bools:
        size = self.size if link.name == "identity" else max(1, self.size)
        if link.name == "exp":
            return evaluate.differing(expected, actual, self.share * size, 0)
        return evaluate.differing(expected, actual, self.share, self.share * size)


def allowance_for_sums(forest: Forest, inputs: Contract, float32: bool) -> Allowance:
    """Correct code may add the leaves in another order or precision than the library does."""
    unit = float(np.finfo(np.float32 if float32 else np.float64).eps) / 2
    largest = float(
        np.abs(evaluate.running_sums(forest, evaluate.outputs(forest, random_rows(forest, inputs)))).max()
    )
    # Each addition errs by up to a unit, either way. This is five standard deviations of their sum.
    return Allowance(unit * (8 + 3 * math.sqrt(forest.n_iterations)), largest * forest.scale, float32)


@dataclass(frozen=True)
class Rounds:
    """A model that was trained on past its best round. `is_known` if it says which of the two it uses."""

    best: int
    total: int
    used: int
    is_known: bool

    @property
    def other(self) -> int:
        return self.total if self.used == self.best else self.best


@dataclass(frozen=True)
class Habits:
    """What its callers meet, and the gate's own way of scoring it does not."""

    refuses_new_names: bool = False  # in a column of categories, which the gate passes as missing
    plain_output: str | None = None  # what its plain predict gives, where that is a setting
    unreadable_names: bytes = b""  # its categories' names as it stores them, if they cannot be told apart


class ReferenceModel(Predictor):
    """A trained model, with its real library behind it. The gate takes its scores as the truth."""

    library: str  # as findings name it

    def __init__(self, name: str, source: Source, workspace: Workspace, labels: Names | None = None) -> None:
        self.name, self.source, self.workspace, self._labels = name, source, workspace, labels

    @classmethod
    @abstractmethod
    def recognises(cls, start: bytes) -> bool:
        """Whether a file that starts with these bytes is this library's."""

    @classmethod
    def from_fitted(cls, name: str, fitted: Any, workspace: Workspace) -> Self | None:
        """Wraps a Python object, if it is a fitted model of this library."""
        return None

    @classmethod
    def versions(cls) -> dict[str, str]:
        """The packages that every report lists. Others go into the workspace's, when they are used."""
        return {}

    @abstractmethod
    def forest(self) -> Forest:
        """Reads its trees. Raises `NotRun` if they cannot be read, and `Failed` if they are damaged."""

    @abstractmethod
    def scores(self, rows: Floats, raw: bool) -> Floats:
        """The library's own raw scores or predictions, as (rows, outputs)."""

    def table_scores(self, rows: Rows, raw: bool) -> Floats:
        """The same for the user's rows, passed as their own code would pass them."""
        order = self.quick_order(rows)
        return self.scores(rows.numbers[order], raw)[np.argsort(order)]

    def with_rows(self, read_sample: Callable[[Columns], Rows]) -> "ReferenceModel":
        """The model, given a way to read the user's rows. A pipeline learns its columns' types from those."""
        return self

    def as_rows(self, numbers: Floats) -> Rows:
        """The gate's own rows, in the form that the user's have."""
        return Rows(numbers, numbers)

    def variations(self, rows: Rows, within_range: bool) -> Iterator[Variation]:
        return variations(rows, within_range)

    def margins(self) -> Margins | None:
        """The inputs so near to a cut that right code may round them across it."""
        return None

    def range_in_float32(self, rows: Rows, raw: bool) -> tuple[Floats, Floats] | None:
        """The least and greatest scores that right code may give, if its arithmetic can move the inputs."""
        return None

    def may_be_smooth(self) -> bool:
        """False if it is known to be made of trees, whose scores move in steps."""
        return not self.has_trees()

    def as_read(self, rows: Rows) -> Floats:
        """The numbers that the library makes of the user's rows."""
        return rows.numbers

    @once
    def quick_order(self, rows: Rows) -> Ints:
        return evaluate.alike_together(self.forest(), rows.numbers)

    def start(self) -> None:
        """Begins whatever is slow to start, such as a child process, and does not wait."""

    def load(self) -> None:
        """Has the library load the model. Raises `Failed` if it is not whole."""
        self.scores(np.zeros((1, self.signature().n_features)), raw=True)

    def signature(self) -> Signature:
        forest = self.forest()
        return Signature(
            forest.n_features, forest.n_classes, forest.link, forest.feature_names, {}, self._labels
        )

    def columns(self) -> Columns:
        """How to find its inputs in a table."""
        signature = self.signature()
        names = signature.feature_names or tuple(map(str, range(signature.n_features)))
        return Columns(
            names, signature.categories, [*signature.categories.values()], not signature.feature_names
        )

    def could_have(self, categories: dict[int, Names]) -> bool:
        """Whether these may be its categories' names, by column."""
        return categories == self.signature().categories

    def confirms(self, categories: dict[int, Names]) -> bool:
        """Whether no other columns could have these categories."""
        return categories == self.signature().categories

    def task(self) -> Task:
        return Task("classification" if self.signature().link.gives_probabilities else "regression")

    def leaves(self, rows: Floats, row_numbers: Ints, trees: Ints) -> Ints:
        """The node that each pair of a row and a tree ends in."""
        return evaluate.leaves_from(self.forest(), rows, row_numbers, self.forest().roots[trees])

    def importance(self) -> dict[str, float]:
        """Each column's share of the gain, if the model records it."""
        return {}

    def has_trees(self) -> bool:
        """False if it is sound, but can only be compared on rows."""
        return True

    def habits(self) -> Habits:
        return Habits()

    def splits_at_data(self) -> bool:
        """Whether its thresholds are values from the training data, so that real rows lie on them."""
        return False

    def rounds(self) -> Rounds | None:
        return None

    def with_rounds(self, count: int) -> "ReferenceModel":
        """The same model with only its first rounds. One that has `rounds` must provide it."""
        raise NotImplementedError

    def doubts(self) -> Iterator[Finding | Caveat]:
        """What makes it less sure as the truth."""
        return iter(())

    def allowance(self) -> Allowance:
        return Allowance()

    def predicted_labels(self, rows: Floats) -> Names | None:
        """Its own choice of class, or None if that is always the likeliest."""
        return None

    def table_labels(self, rows: Rows) -> Names | None:
        return self.predicted_labels(rows.numbers)

    def misreadings(self) -> dict[str, Forest]:
        """Other trees that a converter might make of it. Each name continues "It ..."."""
        return {}

    def conversion_fix(self, cause: str | None) -> str | None:
        """What to do about this fault of the library's ONNX converter."""
        return None

    def caveats(self) -> Iterator[Caveat]:
        """What that means for the verdict."""
        return iter(())

    def export_command(self) -> str | None:
        """A command that exports it exactly, for a finding's fix."""
        return None

    def contract(self) -> Contract:
        return Contract()

    def predict(self, rows: Floats) -> Predictions:
        return Predictions(self.scores(rows, raw=True))

    def predict_table(self, rows: Rows) -> Predictions:
        return Predictions(self.table_scores(rows, True))
