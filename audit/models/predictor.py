"""Anything that takes rows and gives predictions: a trained model, or what ships in its place."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from audit.arrays import Floats, Ints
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
        return self.n_outputs == 1 and self.link.gives_probabilities


@dataclass(frozen=True)
class PredictionError:
    """Why a row got no proper prediction. `text` continues "It ...". What it threw may quote the row."""

    row: int
    text: str
    threw: bool = False
    line: int | None = None


@dataclass(frozen=True, eq=False)
class Predictions:
    scores: Floats  # (rows, outputs); NaN for the rows that an error left unscored
    error: PredictionError | None = None


def gathered(parts: Sequence[Predictions], places: Sequence[Ints]) -> Predictions:
    """Joins predictions that were made in parts. `places` has the numbers of each part's rows."""
    scores, errors = np.empty((1 + np.concatenate(places).max(), parts[0].scores.shape[1])), []
    for part, numbers in zip(parts, places, strict=True):
        scores[numbers] = part.scores
        if part.error:
            errors.append(replace(part.error, row=int(numbers[part.error.row])))
    return Predictions(scores, min(errors, key=lambda error: error.row, default=None))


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
