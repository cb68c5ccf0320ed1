"""One side of a comparison. It stands alone, with no trained model to be held to."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field

from audit.arrays import Floats, Ints
from audit.artifacts.user_data import ROWS, UserData
from audit.io.rows import Columns, Names, Rows
from audit.io.source import Source
from audit.models.predictor import Predictions
from audit.models.reference import Habits, Task
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.trees.contract import Contract
from audit.trees.forest import Forest, Link

# By metric: the value, and the ends of its interval.
Recorded = dict[str, dict[str, float]]


@dataclass(frozen=True, eq=False)
class Interface:
    """What a version says that it takes and gives. A field keeps its default where it does not say."""

    n_features: int | None = None
    names: Sequence[str] = ()
    spell: Callable[[str], str] = str  # a heading as it would write it
    has_order: bool = True  # or else it takes its columns only by name
    takes_names: dict[int, bool] = field(default_factory=dict)  # by column: names, or else numbers
    codes: dict[int, Names] = field(default_factory=dict)  # by column, the names in the order of their codes
    category_lists: Sequence[Names] | None = None  # the same, even where it does not say for which columns
    coded: Collection[int] = ()  # columns of codes, whose names it does not have
    known: dict[int, Names] = field(default_factory=dict)  # by column, the names that a pipeline encodes
    takes_gaps: dict[int, bool] = field(default_factory=dict)
    vocabulary: frozenset[object] | None = None  # all the names that its encoders know, in whichever column
    habits: Habits = field(default_factory=Habits)
    n_outputs: int | None = None
    quantile: float | None = None  # that a regressor predicts; 0.5 stands for a mean too
    gives_probabilities: bool | None = None
    link: Link | None = None
    labels: Names | None = None
    # Its callers get raw scores, category names and labels from the file, and so rely on each.
    is_tree_json: bool = False
    # An ONNX file's inputs and outputs, each with its type.
    tensors: tuple[dict[str, str], dict[str, str]] | None = None
    batch_size: int = 0  # the only number of rows that it takes at once, if there is one


@dataclass(frozen=True, eq=False)
class Predicted:
    """Predictions after the link, as (rows, outputs). It has `classes` if those may not be the likeliest."""

    scores: Floats
    classes: Ints | None = None


class CannotScore(Exception):
    """A version gave no predictions for some rows. Its text continues "It ...", and quotes none of them."""


def scores_of(predictions: Predictions) -> Floats:
    if error := predictions.error:
        # What it threw may quote the row, but its kind does not.
        thrown = re.match(r"raises \w+", error.text)
        raise CannotScore(
            f"{thrown[0] if thrown else 'throws' if error.threw else error.text}, on row {error.row}"
        )
    return predictions.scores


def quantile_of(task: Task | None) -> float | None:
    return task.quantile or 0.5 if task and task.kind == "regression" else None


class Version(ABC):
    """`source` is the file that holds it. `recorded` has the scores that its training wrote down."""

    # False if it has only the predictions that were saved.
    takes_any_row = True

    def __init__(self, name: str, source: Source, recorded: Recorded | None = None) -> None:
        self.name, self.source, self.recorded = name, source, recorded or {}

    @abstractmethod
    def interface(self) -> Interface:
        """Raises `Failed` if it is damaged."""

    @abstractmethod
    def predict(self, rows: Rows, columns: Columns, other: Interface) -> Predicted:
        """Raises `CannotScore`. `other` is the other side's, for one that does not say what it gives."""

    def with_data(self, data: UserData) -> "Version":
        return self

    def start(self) -> None:  # noqa: B027
        """Begins whatever is slow to start, and does not wait."""

    def own_columns(self) -> Columns | None:
        """How to find its inputs in a table, if it names them."""
        return None

    def adopt(self, lent: Columns) -> Columns:
        """The same, from the other side's columns or the table's, if it does not name its own."""
        return Columns(lent.names, by_position=lent.by_position) if lent.read or lent.text else lent

    def read(self, data: UserData, columns: Columns) -> Rows:
        return data.read(ROWS, columns)

    def forest(self) -> Forest | None:
        """Its trees over doubles, with all of its arithmetic, if they can be read."""
        return None

    def inputs(self) -> Contract:
        """The inputs that it takes."""
        return Contract(takes_infinity=False)

    def task(self) -> Task | None:
        return None

    def target_labels(self) -> Names | None:
        return self.interface().labels

    def trained_file(self) -> str:
        """The file that a finding about its accuracy names."""
        return self.source.name

    def files(self) -> list[Source]:
        return [self.source]

    def doubts(self) -> Iterator[Finding | Caveat]:
        """What makes its predictions here less sure."""
        return iter(())
