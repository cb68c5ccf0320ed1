"""The user's encoder and frame, ready to be perturbed."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from typing import Any

import numpy as np
import pandas as pd

from audit.arrays import Ints
from audit.checks.leakage.encoder import row_order
from audit.checks.leakage.encoder.features import Features, as_numbers
from audit.checks.leakage.encoder.user_code import UserCode, silenced
from audit.checks.leakage.labels import MOST_CLASSES, Labels
from audit.checks.leakage.perturbation import Perturbation, is_numbered
from audit.checks.leakage.table import Table
from audit.checks.leakage.values import changeable_columns
from audit.errors import UsageError
from audit.io.workspace import Workspace
from audit.once import once
from audit.report.observations import NotRun
from audit.wording import some


class Trial:
    """Runs the user's code under perturbations. `on_call` gets the number of calls so far."""

    def __init__(
        self, code: UserCode, name: str, table: Table, workspace: Workspace, on_call: Callable[[int], None]
    ) -> None:
        self.code, self.name, self.table, self.workspace = code, name, table, workspace
        self.labels, self.has_target = Labels(table, self.random("labels")), False
        self.refused: list[Any] = []  # the columns for which the code takes no other values
        self._on_call, self._calls = on_call, 0

    def random(self, purpose: str) -> np.random.Generator:
        """A generator for each purpose, so that leaving out one rule does not change the others."""
        return np.random.default_rng(list(purpose.encode()))

    @once
    def real(self) -> Features:
        """The features for the frame as it is. This run's splits are those that all others get."""
        could_pin = self.code.splits.can_pin
        # Standard output may carry the report.
        with redirect_stdout(sys.stderr):
            real = self._features(self.table.frame, "on your frame")
        if self.code.splits.can_pin and not could_pin:
            with silenced():
                real = self._features(self.table.frame, "on your frame")
        self.has_target = _passes_target_through(real, self.table.frame, self.table.target)
        real.ignored = str(self.table.target) if self.has_target else None
        if not real.places.keys() - {real.ignored}:
            raise UsageError("the encoder gave no column besides the target")
        return real

    @once
    def base(self) -> Features:
        """The features for the base labels, once the code has shown that it can be judged."""
        self.real()
        base = self.run(Perturbation(self.labels.base))
        self.require_repeat(base, Perturbation(self.labels.base))
        self._require_known_order(base)
        return base

    @once
    def categories(self) -> list[Ints]:
        """The training rows' codes in each column that may hold categories, the one with the most first."""
        table = self.table
        columns = (
            as_numbers(cells)[table.training] for name, cells in table.frame.items() if name != table.target
        )
        codes = (pd.factorize(cells)[0].astype(np.int64) for cells in columns)
        return sorted((one for one in codes if 0 < one.max() < len(one) / 2), key=lambda one: -one.max())

    @once
    def on_real_labels(self) -> Features:
        """As `real`, but in the terms of `labels`, so that a perturbation can be compared with it."""
        return self.run(Perturbation(self.labels.real))

    def run(self, perturbation: Perturbation) -> Features:
        if perturbation.other_values is None:
            return self._changed(perturbation, [])
        columns = [name for name in changeable_columns(self.table) if name not in self.refused]
        for is_bold in (True, False):
            with suppress(UsageError):
                return self._changed(perturbation, columns, is_bold)
        # A column may be a key, or a part of a date, or what the rows are sorted by.
        self.refused += [name for name in columns if not self._takes(perturbation, name)]
        try:
            return self._changed(perturbation, [name for name in columns if name not in self.refused], False)
        except UsageError as error:
            raise NotRun(f"The code cannot be run with other values in some rows: {error}.") from None

    def finish(self) -> None:
        """Calls the code on the real frame again, so that nothing stays fitted on made-up labels."""
        if self._calls and not self.code.transformer:
            with silenced(), suppress(UsageError):
                self.code.features(self.table.frame, "")

    def require_repeat(self, features: Features, perturbation: Perturbation) -> None:
        if moved := [name for name, _ in self.run(perturbation).moves(features)]:
            raise NotRun(
                f"Given the same rows twice, the encoder gave other values in {some(moved)}. "
                "Seed whatever is random in it, and keep nothing from one call to the next."
            )

    def _changed(self, perturbation: Perturbation, columns: list[Any], is_bold: bool = True) -> Features:
        frame = perturbation.frame(self.table, self.labels, columns, is_bold)
        with silenced():
            features = self._features(
                frame, f"when the gate changed some {'values' if columns else 'labels'}"
            )
        if (columns or perturbation.left_out is not None) and row_order.passes_through(
            features, frame
        ) is False:
            raise UsageError("its rows came back in another order")
        return features

    def _takes(self, perturbation: Perturbation, column: Any) -> bool:
        with suppress(UsageError):
            self._changed(perturbation, [column], is_bold=False)
            return True
        return False

    def _features(self, frame: pd.DataFrame, when: str) -> Features:
        self._calls += 1
        self._on_call(self._calls)
        features = self.code.features(frame, when)
        row_order.align(features, frame)
        features.ignored = str(self.table.target) if self.has_target else None
        return features

    def _require_known_order(self, base: Features) -> None:
        order = self.random("order").permutation(len(self.table.frame))
        frame = Perturbation(self.labels.base).frame(self.table, self.labels, [])
        came_through = row_order.passes_through(base, frame)
        if came_through is False:
            raise NotRun(row_order.REORDERED)
        if came_through or self.code.transformer:
            return
        shuffled = frame.iloc[order].reset_index(drop=True) if is_numbered(frame) else frame.iloc[order]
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
    return bool(str(target) in features.places and pairs["label"].is_unique and is_recoded)
