"""Anything that takes rows and gives predictions: a trained model, or what ships in its place."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from audit.arrays import Floats
from audit.io.rows import Names, Rows
from audit.trees.contract import Contract
from audit.trees.forest import Link


@dataclass(frozen=True, eq=False)
class Signature:
    """What a predictor takes and gives."""

    n_features: int
    n_outputs: int
    link: Link
    feature_names: tuple[str, ...] = ()  # none if its columns are only numbered
    categories: dict[int, Names] = field(default_factory=dict)  # their names, by column
    labels: Names | None = None  # the names of the classes, if it knows them

    @property
    def is_binary(self) -> bool:
        return self.n_outputs == 1 and self.link.name == "sigmoid"


@dataclass(frozen=True)
class PredictionError:
    """Why a row got no proper prediction. `text` continues "It ...". What it threw may quote the row."""

    row: int
    text: str
    threw: bool = False
    line: int | None = None


@dataclass(frozen=True, eq=False)
class Predictions:
    scores: Floats  # (rows, outputs); NaN from an error on
    error: PredictionError | None = None
    seconds: float = 0


class Predictor(ABC):
    name: str

    @abstractmethod
    def signature(self) -> Signature: ...

    @abstractmethod
    def contract(self) -> Contract: ...

    @abstractmethod
    def predict(self, rows: Floats) -> Predictions:
        """Gives raw scores or predictions, as its contract says. A category comes as its code.

        Raises `NotRun` if the gate cannot run it as its user would.
        """

    def predict_table(self, rows: Rows) -> Predictions:
        """Does the same for the user's rows, with their own types and names where it can take those."""
        return self.predict(rows.numbers)
