"""Any fitted object with `predict`. It is compared on rows."""

import sys
from typing import Any, Self

import numpy as np

from audit.arrays import Floats
from audit.errors import Unsupported
from audit.models.backend import Backend, Description, package_of
from audit.models.predictor import Signature
from audit.models.reference import Task
from audit.trees.contract import Contract
from audit.trees.forest import Link


class EstimatorBackend(Backend):
    library, package = "the estimator", "sklearn"

    def __init__(self, fitted: Any) -> None:
        self.fitted = fitted
        self.names = tuple(map(str, getattr(fitted, "feature_names_in_", ())))
        classes = getattr(fitted, "classes_", None)
        # A list of them means several targets.
        self.labels: list[object] = classes.tolist() if isinstance(classes, np.ndarray) else []
        self.gives_probabilities = bool(self.labels) and hasattr(fitted, "predict_proba")

    @classmethod
    def from_fitted(cls, fitted: Any) -> Self | None:
        return cls(fitted) if hasattr(fitted, "predict") and not isinstance(fitted, type) else None

    def outline(self) -> Description:
        if not hasattr(self.fitted, "n_features_in_"):
            raise Unsupported(
                f"is a {type(self.fitted).__name__} that is not fitted, or has no n_features_in_"
            )
        if isinstance(getattr(self.fitted, "classes_", None), list):
            raise Unsupported("is a classifier of several targets, which the gate cannot compare")
        n_features, packages = int(self.fitted.n_features_in_), package_of(self.fitted)
        if self.gives_probabilities:
            n_outputs, task = len(self.labels) if len(self.labels) != 2 else 1, Task("classification")
        else:
            n_outputs, task = (
                self.scores(np.zeros((1, n_features)), False).shape[1],
                Task("other" if self.labels else "regression"),
            )
        return Description(
            "scikit-learn" if self.package in packages else type(self.fitted).__name__,
            {"scikit-learn": sys.modules[self.package].__version__} if self.package in packages else {},
            Signature(
                n_features,
                n_outputs,
                Link("identity", of_shares=self.gives_probabilities),
                self.names,
                {},
                self.labels if self.gives_probabilities else None,
            ),
            task,
            Contract(),
        )

    def scores(self, rows: Any, raw: bool) -> Floats:
        return self.scores_of(self.as_given(rows), len(rows))

    def scores_of(self, given: Any, n_rows: int) -> Floats:
        if self.gives_probabilities:
            probabilities = np.asarray(self.fitted.predict_proba(given), float).reshape(
                n_rows, len(self.labels)
            )
            return probabilities[:, 1:] if len(self.labels) == 2 else probabilities
        # A classifier that has no probabilities is known by its distances from the boundary.
        has_distances = bool(self.labels) and hasattr(self.fitted, "decision_function")
        predict = self.fitted.decision_function if has_distances else self.fitted.predict
        return np.asarray(predict(given), float).reshape(n_rows, -1)

    def predicted_labels(self, rows: Any) -> list[object] | None:
        return np.ravel(self.fitted.predict(self.as_given(rows))).tolist() if self.labels else None

    def as_given(self, rows: Any) -> Any:
        """The rows in the form that it was fitted on."""
        if not self.names:
            return np.asarray(rows)
        import pandas as pd

        return pd.DataFrame(rows).set_axis(self.names, axis=1)
