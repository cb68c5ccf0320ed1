"""A scikit-learn transformer or pipeline, used as scikit-learn would use it."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from audit.arrays import Bools, Ints

# After another step they are fitted once, or each label would move every cell a little.
SCALERS = (StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler)


class Transformer:
    """Fits a fresh copy on the labelled training rows, and transforms the others."""

    def __init__(self, given: Any) -> None:
        self._steps = _steps_of(given)
        if len(self._steps) > 1 and hasattr(self._steps[-1], "predict"):
            del self._steps[-1]
        # By step, the rows that a sampler took in the first run. Like folds, they must not move with a label.
        self._samples: dict[int, Ints | None] = {}
        self._scalers: dict[tuple[Any, ...], Any] = {}

    def was_fitted(self) -> bool:
        learned = (name for step in self._steps for name in getattr(step, "__dict__", ()))
        return any(name.endswith("_") and not name.startswith("_") for name in learned)

    def features(
        self, inputs: pd.DataFrame, labels: Any, is_fitted_on: Bools
    ) -> tuple[Any, list[str] | None]:
        """Its output for every row, and the columns' names if it has them."""
        # `rows` has the place of each row that it is fitted on. The `others` are only transformed.
        rows, others = np.flatnonzero(is_fitted_on), np.flatnonzero(~is_fitted_on)
        fit, rest = inputs.iloc[rows], inputs.iloc[others]
        names: list[str] | None = list(inputs.columns)
        for at, step in enumerate(map(clone, self._steps)):
            if hasattr(step, "fit_resample"):
                if (taken := self._sample(at, step, fit, labels.iloc[rows])) is not None:
                    left = np.setdiff1d(np.arange(len(rows)), taken)
                    rest = _joined([rest, _taken(fit, left)] if len(others) else [_taken(fit, left)])
                    fit, rows, others = _taken(fit, taken), rows[taken], np.append(others, rows[left])
                continue
            given = labels.iloc[rows].set_axis(fit.index) if hasattr(fit, "iloc") else labels.iloc[rows]
            if at and type(step) in SCALERS:
                key = (at, *map(str, getattr(fit, "columns", range(fit.shape[1]))))
                step = self._scalers.get(key) or self._scalers.setdefault(key, step.fit(fit))
                fit = step.transform(fit)
            else:
                fit = step.fit_transform(fit, given)
            rest = step.transform(rest) if len(others) else rest
            names = _names_after(step, fit, names)
        if fit.shape[0] != len(rows):
            return fit, names
        places = np.unique(np.append(rows, others), return_index=True)[1]
        output = _taken(_joined([fit, rest] if len(others) else [fit]), places)
        return (output.set_axis(inputs.index) if hasattr(output, "iloc") else output), names

    def _sample(self, at: int, sampler: Any, inputs: Any, labels: Any) -> Ints | None:
        """None for a sampler that makes up rows, as SMOTE does. It changes no real row, and is left out."""
        if at not in self._samples:
            sampler.fit_resample(inputs, labels)
            self._samples[at] = getattr(sampler, "sample_indices_", None)
        return self._samples[at]


def _steps_of(given: Any) -> list[Any]:
    if hasattr(given, "steps"):
        return [one for _, step in given.steps if not isinstance(step, str | None) for one in _steps_of(step)]
    # A search, as the last step or around the whole, stands for what it searches over.
    is_search = type(given).__module__.startswith("sklearn.model_selection")
    return _steps_of(getattr(given, "best_estimator_", given.estimator)) if is_search else [given]


def _names_after(step: Any, output: Any, names: list[str] | None) -> list[str] | None:
    if hasattr(output, "columns"):
        return list(output.columns)
    for arguments in ([names], []):
        with suppress(AttributeError, ValueError, TypeError):
            return list(step.get_feature_names_out(*arguments))
    return None


def _taken(table: Any, places: Ints) -> Any:
    if hasattr(table, "iloc"):
        return table.iloc[places].reset_index(drop=True)
    return table.tocsr()[places] if sparse.issparse(table) else np.asarray(table)[places]


def _joined(parts: list[Any]) -> Any:
    if sparse.issparse(parts[0]):
        return sparse.vstack(parts, format="csr")
    return pd.concat(parts) if hasattr(parts[0], "iloc") else np.concatenate([*map(np.asarray, parts)])
