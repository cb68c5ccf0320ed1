"""A model that the gate reads through its own library."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from audit.arrays import Floats
from audit.errors import RowsError, Unreadable
from audit.io.rows import Columns, Names, Rows
from audit.io.source import Source
from audit.io.workspace import Workspace
from audit.models.backend import Description
from audit.models.backends import backend_of_file
from audit.models.connection import Local, Remote, version_doubts
from audit.models.predictor import Signature
from audit.models.reference import Allowance, Habits, ReferenceModel, Rounds, Task, allowance_for_sums
from audit.once import in_background, once
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.report.observations import NotRun, Unavailable
from audit.trees.contract import Contract
from audit.trees.forest import Forest

# With no trees to go by, code in doubles may differ by this share of a score.
DOUBLES_AGREE = 1e-9


class HostedModel(ReferenceModel):
    """`rounds` cuts a model that was stopped early, in place of its own ending."""

    def __init__(
        self,
        name: str,
        source: Source,
        workspace: Workspace,
        session: Remote | Local | None = None,
        rounds: int | None = None,
    ) -> None:
        super().__init__(name, source, workspace)
        self.session, self._rounds = session or Remote(source, workspace, is_pickle=False), rounds

    @classmethod
    def recognises(cls, start: bytes) -> bool:
        return backend_of_file(start) is not None

    @property
    def library(self) -> str:  # type: ignore[override]
        with suppress(Unavailable):
            return self.description().library
        return "the model's library"

    @once
    def description(self) -> Description:
        with self.source.reading():
            description: Description = self.session.call("describe", self._rounds)
        self.workspace.versions |= description.versions
        return description

    @once
    def start(self) -> None:
        in_background(self.description)

    def load(self) -> None:
        self.description()

    def doubts(self) -> Iterator[Finding | Caveat]:
        return version_doubts(self.session, self.source)

    def has_trees(self) -> bool:
        self.start()
        self.workspace.prepare_for_tables()
        with suppress(Unavailable):
            return self.description().forest is not None
        return True

    def forest(self) -> Forest:
        if (forest := self.description().forest) is None:
            raise NotRun(
                f"The gate cannot read the trees of {self.source.name}: it {self.description().why_no_trees}."
            )
        return forest

    def signature(self) -> Signature:
        return self.description().signature

    def contract(self) -> Contract:
        return self.description().inputs

    def task(self) -> Task:
        return self.description().task

    def importance(self) -> dict[str, float]:
        return {
            self.columns().names[column]: share for column, share in self.description().importance.items()
        }

    @once
    def columns(self) -> Columns:
        description = self.description()
        return replace(super().columns(), text=description.text_columns, coded=description.coded_columns)

    def habits(self) -> Habits:
        return self.description().habits

    def splits_at_data(self) -> bool:
        return self.description().splits_at_data

    def rounds(self) -> Rounds | None:
        if not (rounds := self.description().rounds):
            return None
        best, total, known = rounds
        return Rounds(best, total, self._rounds or known or best, is_known=known is not None)

    @once
    def with_rounds(self, count: int) -> "HostedModel":
        return HostedModel(self.name, self.source, self.workspace, self.session, count)

    def scores(self, rows: Floats, raw: bool) -> Floats:
        if not len(rows):
            return np.empty((0, self.signature().n_outputs))
        self.description()
        with self.source.reading():
            return np.asarray(self.session.call("scores", self._rounds, rows, raw))

    @once
    def table_scores(self, rows: Rows, raw: bool) -> Floats:
        try:
            return np.asarray(self.session.call("scores", self._rounds, self._as_given(rows), raw))
        except Unreadable:
            # What the library says may quote a row.
            why = "its own predict raises an error on them"
            if not self.contract().takes_nan and np.isnan(rows.numbers).any():
                why = "they hold missing values"
            elif (np.abs(rows.numbers) > self.contract().largest).any():
                why = "they hold numbers too large for float32"
            raise RowsError(f"{self.library} cannot score your rows for {self.name}: {why}") from None

    @once
    def allowance(self) -> Allowance:
        if not self.has_trees():
            return Allowance(DOUBLES_AGREE)
        return allowance_for_sums(
            self.forest(), Contract(whole_categories=True), self.forest().summation.float32
        )

    def predicted_labels(self, rows: Floats) -> Names | None:
        with self.source.reading():
            labels: Names | None = self.session.call("predicted_labels", self._rounds, rows)
        return labels

    def table_labels(self, rows: Rows) -> Names | None:
        return self.predicted_labels(self._as_given(rows))

    def _as_given(self, rows: Rows) -> Any:
        return rows.numbers if self.has_trees() or self.signature().categories else rows.typed

    def misreadings(self) -> dict[str, Forest]:
        return self.description().misreadings

    def conversion_fix(self, cause: str | None) -> str | None:
        return self.description().conversion_fixes.get(cause or "")
