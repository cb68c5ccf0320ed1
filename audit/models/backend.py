"""A real model as its library holds it. A file's lives in a child process, and an object's where it is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from audit.arrays import Floats
from audit.errors import Unsupported
from audit.models.predictor import Signature
from audit.models.reference import Habits, Task
from audit.probes.random_rows import random_rows
from audit.trees import evaluate
from audit.trees.contract import Contract
from audit.trees.forest import Forest

LINK_ERROR = 1e-5


@dataclass(frozen=True, eq=False)
class Description:
    """All that the gate needs to know of a model, as plain data."""

    library: str
    versions: dict[str, str]
    signature: Signature
    task: Task
    inputs: Contract
    forest: Forest | None = None
    why_no_trees: str = ""  # continues "It ..."
    importance: dict[int, float] = field(default_factory=dict)  # each column's share of the gain
    text_columns: tuple[int, ...] = ()  # they take any name, and the model lists none
    coded_columns: tuple[int, ...] = ()  # they hold categories, whose names the model does not have
    conversion_fixes: dict[str, str] = field(default_factory=dict)  # by cause
    misreadings: dict[str, Forest] = field(default_factory=dict)
    habits: Habits = field(default_factory=Habits)
    splits_at_data: bool = False  # its thresholds are values from training, and do not lie between two
    # With early stopping: the best number of rounds, the total, and those that it is known to use.
    rounds: tuple[int, int, int | None] | None = None


class Backend(ABC):
    library: ClassVar[str]
    package: ClassVar[str]  # as it is imported, and as colorpoly's extra for it is named
    needs: ClassVar[tuple[str, ...]] = ()  # slow imports that it cannot do without

    @classmethod
    def recognises(cls, start: bytes) -> bool:
        """Whether a file that starts with these bytes is in one of its data formats."""
        return False

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        raise NotImplementedError

    @classmethod
    @abstractmethod
    def from_fitted(cls, fitted: Any) -> Self | None: ...

    @abstractmethod
    def outline(self) -> Description:
        """Everything but its trees."""

    def read_trees(self) -> Forest:
        """Raises `Unsupported` if they cannot be read, and `Unreadable` if they are damaged."""
        raise Unsupported("has no trees that the gate knows")

    @abstractmethod
    def scores(self, rows: Any, raw: bool) -> Floats:
        """Scores an array, in which a category is its code, or else a DataFrame."""

    def predicted_labels(self, rows: Any) -> list[object] | None:
        """What its own predict gives, if it is a classifier that may not take the likeliest class."""
        return None

    def misreadings(self, forest: Forest) -> dict[str, Forest]:
        return {}

    def with_rounds(self, count: int) -> Self:
        raise NotImplementedError

    def describe(self) -> Description:
        outline = self.outline()
        try:
            forest = self.read_trees()
            self._confirm(forest, outline.inputs)
        except Unsupported as reason:
            return replace(outline, why_no_trees=str(reason))
        return replace(outline, forest=replace(forest), misreadings=self.misreadings(forest))

    def _confirm(self, forest: Forest, inputs: Contract) -> None:
        """Holds the gate's reading against the library, whose later versions may keep trees otherwise."""
        rows = random_rows(forest, replace(inputs, float32=False, whole_categories=True))
        walked, raw = evaluate.raw_scores(forest, rows), self.scores(rows, True)
        slack = 4 * np.finfo(float).eps * forest.n_iterations * np.abs(raw).max()
        linked = evaluate.apply_link(forest, raw)
        if (
            evaluate.differing(raw, walked, 0, slack).any()
            or evaluate.differing(self.scores(rows, False), evaluate.to_float32(linked), LINK_ERROR).any()
        ):
            raise Unsupported(f"has trees that the gate does not read as this version of {self.library} does")


def package_of(fitted: Any) -> set[str]:
    """The packages that an object's classes come from."""
    return {kind.__module__.partition(".")[0] for kind in type(fitted).__mro__}


def predicts_in_its_own_way(fitted: Any) -> bool:
    """Whether someone has put a predict of their own over that of the library that the object is from."""
    owners = [kind for kind in type(fitted).__mro__ if {"predict", "predict_proba"} & vars(kind).keys()]
    packages = {kind.__module__.partition(".")[0] for kind in owners}
    return len(packages - {"sklearn"}) > 1 or "predict" in getattr(fitted, "__dict__", ())


def shares(gains: Any) -> dict[int, float]:
    gains = np.nan_to_num(np.asarray(gains, float)).clip(0)
    return {column: float(gains[column] / gains.sum()) for column in np.flatnonzero(gains).tolist()}
