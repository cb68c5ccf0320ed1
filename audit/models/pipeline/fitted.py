"""A fitted pipeline, where its code runs. Its preprocessing is a black box from a table to a matrix."""

import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from audit.arrays import Floats, Ints
from audit.io.rows import Names
from audit.models.backend import package_of
from audit.models.pipeline.constants import Constants, constants_in
from audit.models.pipeline.steps import Step, steps_in
from audit.models.sklearn.estimator import EstimatorBackend

CELLS_AT_ONCE = 2**22


@dataclass(frozen=True)
class Outline:
    names: tuple[str, ...]  # none if it does not record its columns
    by_position: bool
    labels: Names
    gives_probabilities: bool
    constants: Constants
    steps: list[Step]
    versions: dict[str, str]


@dataclass(frozen=True)
class Refusal:
    """What the pipeline raised. Its text may quote a row."""

    kind: str
    text: str


@dataclass(frozen=True, eq=False)
class Digest:
    """For each row of a matrix: a hash of it, and how many of its cells no float32 can hold as a number."""

    hashes: Ints
    n_unusable: Ints


def best_of(fitted: Any) -> Any:
    """The estimator that a fitted search predicts with."""
    is_search = type(fitted).__module__.startswith("sklearn.model_selection")
    return best_of(fitted.best_estimator_) if is_search and hasattr(fitted, "best_estimator_") else fitted


def takes_raw_rows(fitted: Any) -> bool:
    """Whether it is a pipeline, or wraps one as a calibrated classifier may."""
    has_parts = hasattr(fitted, "get_params") and not isinstance(fitted, type)
    return has_parts and any(map(_is_pipeline, [fitted, *fitted.get_params().values()]))


def _is_pipeline(fitted: Any) -> bool:
    return any(kind.__name__ == "Pipeline" for kind in type(fitted).__mro__) and hasattr(fitted, "steps")


class FittedPipeline:
    def __init__(self, fitted: Any) -> None:
        self._whole, self._steps, self.last, prefix = EstimatorBackend(fitted), [], fitted, ""
        while _is_pipeline(self.last):
            *before, (name, last) = self.last.steps
            self._steps += [
                (prefix + path, step) for path, step in before if not isinstance(step, str | None)
            ]
            self.last, prefix = best_of(last), f"{prefix}{name}__"
        first = self._steps[0][1] if self._steps else self.last
        self._names = tuple(map(str, getattr(first, "feature_names_in_", ())))
        self._n_features = int(getattr(first, "n_features_in_", 0))
        self._takes_series: bool | None = None

    def call(self, method: str, *arguments: Any) -> Any:
        # Made-up rows bring on warnings, such as those of unknown categories.
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            try:
                return getattr(self, method)(*arguments)
            except (Exception, SystemExit) as error:
                return Refusal(type(error).__name__, " ".join(str(error).split()))

    def outline(self) -> Outline:
        if isinstance(getattr(self._whole.fitted, "classes_", None), list):
            raise ValueError("it is a classifier of several targets")
        if not hasattr(self._whole.fitted, "predict"):
            raise ValueError("its last step has no predict")
        names = self._names or tuple(map(str, range(self._n_features)))
        return Outline(
            names,
            bool(names) and not self._names,
            self._whole.labels,
            self._whole.gives_probabilities,
            constants_in(*([step for _, step in self._steps] or [self.last])),
            [one for path, step in self._steps for one in steps_in(path, step, frozenset(names))],
            {"scikit-learn": sys.modules["sklearn"].__version__},
        )

    def scores(self, frame: Any) -> Floats:
        return self._whole.scores_of(self._as_given(frame), len(frame))

    def labels(self, frame: Any) -> Names:
        return list(np.ravel(self._whole.fitted.predict(self._as_given(frame))).tolist())

    def matrix(self, frame: Any, wanted: Ints | None, categories: dict[int, Names]) -> Floats:
        """The numbers that the last step reads, in the columns that are wanted. It has those categories."""
        matrix = self._transform(self._as_given(frame))
        if hasattr(matrix, "iloc"):
            matrix = matrix.copy()
            for column, names in categories.items():
                codes = {name: code for code, name in enumerate(names)}
                matrix.isetitem(column, matrix.iloc[:, column].astype(object).map(codes).astype(float))
            matrix = matrix.to_numpy(float, na_value=np.nan)
        if not hasattr(matrix, "tocoo"):
            return np.asarray(matrix, float)[:, slice(None) if wanted is None else wanted]
        cells = (matrix if wanted is None else matrix.tocsc()[:, wanted]).tocoo()
        # To XGBoost, a cell that a sparse matrix leaves out is missing. To the others it is zero.
        dense = np.full(cells.shape, np.nan if "xgboost" in package_of(self.last) else 0.0)
        dense[cells.row, cells.col] = cells.data
        return dense

    def is_sparse(self, frame: Any) -> bool:
        return hasattr(self._transform(self._as_given(frame)), "tocoo")

    def digest(self, frame: Any) -> Digest:
        """Sums up each row's matrix, once the last step has taken it."""
        matrix, hashes, n_unusable = self._transform(self._as_given(frame)), [], []
        self.last.predict(matrix)
        for block in _blocks(matrix):
            try:
                numbers = block.astype(float) + 0.0
            except (ValueError, TypeError):
                hashes += [hash(tuple(map(str, row))) for row in block.tolist()]
                n_unusable += [0] * len(block)
            else:
                hashes += [hash(row.tobytes()) for row in np.where(np.isnan(numbers), np.nan, numbers)]
                n_unusable += (~np.isfinite(numbers.astype(np.float32))).sum(axis=1).tolist()
        return Digest(np.array(hashes), np.array(n_unusable))

    def _transform(self, given: Any) -> Any:
        for _, step in self._steps:
            # A sampler works only in training.
            given = given if hasattr(step, "fit_resample") else step.transform(given)
        return given

    def _as_given(self, frame: Any) -> Any:
        """A copy of the rows, in the form that it was fitted on."""
        if self._n_features and not self._names:
            return frame.to_numpy(copy=True)
        if self._takes_series is None:
            self._takes_series = not self._names and frame.shape[1] == 1 and not self._takes_frame(frame)
        return frame.iloc[:, 0].copy() if self._takes_series else frame.copy()

    def _takes_frame(self, frame: Any) -> bool:
        """Given a table, a vectorizer of text reads its heading as the one document."""
        try:
            return len(self._whole.fitted.predict(frame.iloc[[0, 0]].copy())) == 2
        except Exception:
            return False


def _blocks(matrix: Any) -> Iterator[Any]:
    matrix = matrix.tocsr() if hasattr(matrix, "tocsr") else np.asarray(matrix)
    size = 1 + CELLS_AT_ONCE // max(1, int(np.prod(matrix.shape[1:])))
    for start in range(0, matrix.shape[0], size):
        block = matrix[start : start + size]
        yield block.toarray() if hasattr(block, "toarray") else block.reshape(len(block), -1)
