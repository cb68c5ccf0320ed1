"""Calling the user's function or transformer, and showing its errors as theirs."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from audit.arrays import Bools
from audit.checks.leakage.encoder.features import Features
from audit.errors import UsageError
from audit.io.python_code import reported_as_users_error


def check_encoder_type(encoder: Any) -> None:
    if isinstance(encoder, type) or not (
        callable(encoder) or hasattr(encoder, "fit_transform") or hasattr(encoder, "steps")
    ):
        given = "a class" if isinstance(encoder, type) else type(encoder).__name__
        raise UsageError(
            f"the encoder must be a function of the DataFrame, or a scikit-learn transformer, not {given}"
        )


def encode(encoder: Any, frame: pd.DataFrame, target: Any, holdout: Bools | None, when: str) -> Features:
    """Runs the user's code. It may change `frame`, so pass a copy."""
    if hasattr(encoder, "fit"):
        with reported_as_users_error(when):
            output, names = _as_scikit_learn_would(encoder, frame, target, holdout)
        return Features(output, names)
    with reported_as_users_error(when):
        output = encoder(frame)
    return Features(output)


@contextmanager
def silenced() -> Iterator[None]:
    """Hides the code's output and warnings, which the user saw on the first call."""
    with (
        warnings.catch_warnings(action="ignore"),
        redirect_stdout(io.StringIO()),
        redirect_stderr(io.StringIO()),
    ):
        yield


def _as_scikit_learn_would(
    encoder: Any, frame: pd.DataFrame, target: Any, holdout: Bools | None
) -> tuple[Any, list[str] | None]:
    """Calls fit_transform on the labelled training rows, and transform on the others."""
    from sklearn.base import clone

    if hasattr(encoder, "steps") and hasattr(encoder, "predict"):
        encoder = encoder[:-1]
    encoder, inputs = clone(encoder), frame.drop(columns=target)
    is_fitted_on = frame[target].notna().to_numpy() & (True if holdout is None else ~holdout)
    parts = [encoder.fit_transform(inputs[is_fitted_on], frame[target][is_fitted_on])]
    if not is_fitted_on.all():
        parts.append(encoder.transform(inputs[~is_fitted_on]))
    names = list(parts[0].columns) if isinstance(parts[0], pd.DataFrame) else None
    with suppress(AttributeError, ValueError, TypeError):
        names = names or list(encoder.get_feature_names_out())
    back = np.argsort(np.argsort(~is_fitted_on, kind="stable"))
    if sum(part.shape[0] for part in parts) != len(frame):
        return parts[0], names
    if sparse.issparse(parts[0]):
        return sparse.vstack(parts, format="csr")[back], names
    return pd.concat(map(pd.DataFrame, parts)).iloc[back].set_axis(frame.index), names
