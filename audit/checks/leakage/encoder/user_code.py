"""Calling the user's function or transformer, under the guard and with its splits pinned."""

import io
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import Any

import pandas as pd

from audit.checks.leakage.encoder.features import Features
from audit.checks.leakage.encoder.splits import PinnedSplits
from audit.checks.leakage.table import Table
from audit.errors import UsageError
from audit.io.guard import Guard
from audit.io.python_code import reported_as_users_error


class UserCode:
    def __init__(self, encoder: Any, table: Table, guard: Guard) -> None:
        is_transformer = any(hasattr(encoder, name) for name in ("fit_transform", "steps", "param_grid"))
        if isinstance(encoder, type) or not (callable(encoder) or is_transformer):
            given = "a class" if isinstance(encoder, type) else type(encoder).__name__
            raise UsageError(
                f"the encoder must be a function of the DataFrame, or a scikit-learn transformer, not {given}"
            )
        self.transformer = None
        if is_transformer:
            # scikit-learn is slow to import, and a function may not need it.
            from audit.checks.leakage.encoder.transformer import Transformer

            self.transformer = Transformer(encoder)
        self.splits, self._function, self._table, self._guard = PinnedSplits(), encoder, table, guard

    def features(self, frame: pd.DataFrame, when: str) -> Features:
        """`when` goes into the message of any error in the code."""
        # scikit-learn keeps its settings by thread.
        settings = sys.modules["sklearn"].get_config() if "sklearn" in sys.modules else None

        def call() -> tuple[Any, list[str] | None]:
            with _as_the_caller_set_it(settings), self.splits.pinned(), reported_as_users_error(when):
                if not self.transformer:
                    return self._function(frame.copy()), None
                target = self._table.target
                return self.transformer.features(
                    frame.drop(columns=target), frame[target], self._table.training
                )

        return Features(*self._guard.run(call))


@contextmanager
def silenced() -> Iterator[None]:
    """Hides the code's output and warnings, which the user saw on the first call."""
    with (
        warnings.catch_warnings(action="ignore"),
        redirect_stdout(io.StringIO()),
        redirect_stderr(io.StringIO()),
    ):
        yield


def _as_the_caller_set_it(settings: dict[str, Any] | None) -> ExitStack:
    stack = ExitStack()
    if settings:
        stack.enter_context(sys.modules["sklearn"].config_context(**settings))
    if "joblib" in sys.modules:
        # Its processes outlive a call, and would be neither guarded nor pinned.
        stack.enter_context(sys.modules["joblib"].parallel_config(backend="sequential"))
    return stack
