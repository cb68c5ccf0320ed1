"""The user's encoder and frame, ready to be run with other labels."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from typing import Any

import numpy as np
import pandas as pd

from audit.arrays import Ints
from audit.checks.leakage.encoder import row_order
from audit.checks.leakage.encoder.features import Features, as_numbers
from audit.checks.leakage.encoder.labels import MOST_CLASSES, Labels
from audit.checks.leakage.encoder.table import Table
from audit.checks.leakage.encoder.user_code import check_encoder_type, encode, silenced
from audit.errors import UsageError
from audit.once import once
from audit.report.observations import NotRun
from audit.wording import some


class Trial:
    """Runs the user's code with other labels. `on_call` gets the number of calls so far."""

    def __init__(self, encoder: Any, name: str, table: Table, on_call: Callable[[int], None]) -> None:
        check_encoder_type(encoder)
        self.name, self.table, self.labels = name, table, Labels(table, self.random("labels"))
        self._encoder, self._on_call, self._calls, self._has_target = encoder, on_call, 0, False

    def random(self, purpose: str) -> np.random.Generator:
        """A generator for each purpose, so that leaving out one rule does not change the others."""
        return np.random.default_rng(list(purpose.encode()))

    @once
    def base(self) -> Features:
        """The features for the base labels, once the code has shown that it can be judged."""
        # Standard output may carry the report.
        with redirect_stdout(sys.stderr):
            real = self._features(self.table.frame, "on your frame")
        if not real.places.keys() - {real.ignored}:
            raise UsageError("the encoder gave no column besides the target")
        base = self.run(self.labels.base)
        self.require_repeat(base, self.labels.base)
        self._require_known_order(base)
        return base

    def run(self, labels: Ints) -> Features:
        with silenced():
            return self._features(self._with(labels), "when the gate changed some labels")

    def require_repeat(self, features: Features, labels: Ints) -> None:
        if moved := [name for name, _ in self.run(labels).moves(features)]:
            raise NotRun(
                f"Given the same rows twice, the encoder gave other values in {some(moved)}. Seed it: set "
                "every random_state, and keep nothing from one call to the next."
            )

    def _with(self, labels: Ints) -> pd.DataFrame:
        frame, target = self.table.frame.copy(deep=False), self.table.target
        frame[target] = self.labels.values.iloc[labels].set_axis(frame.index)
        return frame

    def _features(self, frame: pd.DataFrame, when: str) -> Features:
        self._calls += 1
        self._on_call(self._calls)
        features = encode(self._encoder, frame.copy(), self.table.target, self.table.holdout, when)
        row_order.align(features, frame)
        if self._calls == 1:
            self._has_target = _passes_target_through(features, frame, self.table.target)
        features.ignored = str(self.table.target) if self._has_target else None
        return features

    def _require_known_order(self, base: Features) -> None:
        order, frame = self.random("order").permutation(len(self.table.frame)), self._with(self.labels.base)
        came_through = row_order.passes_through(base, frame)
        if came_through is False:
            raise NotRun(row_order.REORDERED)
        if came_through or hasattr(self._encoder, "fit"):
            return
        shuffled = (
            frame.iloc[order].reset_index(drop=True)
            if isinstance(frame.index, pd.RangeIndex)
            else frame.iloc[order]
        )
        ignores_order = False
        # Code may rightly insist on rows that are sorted already.
        with silenced(), suppress(UsageError):
            ignores_order = row_order.ignores_order(base, self._features(shuffled, ""), order)
        if ignores_order:
            raise NotRun(row_order.REORDERED)


def _passes_target_through(features: Features, frame: pd.DataFrame, target: Any) -> bool:
    """Whether the output has the target itself, perhaps recoded.

    The name alone does not tell: a mean by group may keep the target's name, and is a feature.
    """
    labels, column = frame[target].reset_index(drop=True), features.column(str(target))
    pairs = (
        pd.DataFrame({"label": as_numbers(labels), "value": as_numbers(column)}).dropna().drop_duplicates()
    )
    in_order = pairs.sort_values("label")["value"]
    is_recoded = (
        len(pairs) <= MOST_CLASSES or in_order.is_monotonic_increasing or in_order.is_monotonic_decreasing
    )
    return bool(pairs["label"].is_unique and is_recoded)
