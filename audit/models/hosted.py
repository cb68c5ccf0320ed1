"""A model that the gate reads through its own library."""

import math
import pickle
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from audit.arrays import Floats
from audit.errors import Unreadable, Unsupported, UsageError
from audit.io.child import Child, Died, OverLimit, python_child
from audit.io.rows import Columns, Names, Rows
from audit.io.source import InMemory, Source
from audit.io.workspace import Workspace
from audit.models.backend import Description
from audit.models.backends import backend_of_file
from audit.models.predictor import Signature
from audit.models.reference import Allowance, ReferenceModel, Rounds, Task
from audit.models.session import Session
from audit.once import in_background, once
from audit.probes.random_rows import random_rows
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.report.observations import NotRun, Unavailable
from audit.trees import evaluate
from audit.trees.contract import Contract
from audit.trees.forest import Forest

SECONDS, SECONDS_PER_BYTE, SECONDS_PER_ROW = 60, 1e-6, 0.01
MEMORY, MEMORY_PER_BYTE = 2**32, 200
# With no trees to go by, code in doubles may differ by this share of the largest score.
DOUBLES_AGREE = 1e-9


class Remote:
    """A file's session, in a child process. A damaged file may crash its library, or hang it."""

    def __init__(self, source: Source, workspace: Workspace, is_pickle: bool) -> None:
        self._source, self._workspace, self._is_pickle = source, workspace, is_pickle

    @once
    def _child(self) -> Child:
        child = python_child("The model's library", "audit.models.host", *self._arguments())
        started: Child = self._workspace.enter_context(closing(child))
        return started

    def _arguments(self) -> list[str]:
        """For a data file, its package and what that needs. Other slow imports are then held back."""
        backend = None if self._is_pickle else backend_of_file(self._source.content()[:256])
        return [backend.package, *backend.needs] if backend else []

    @once
    def open(self) -> Any:
        """Loads the file. Returns words that say so if another version of its library saved it."""
        if not self._is_pickle:
            return self._ask("open_data", self._source.content())
        folders = [str(Path.cwd()), str(self._source.path.resolve().parent)]
        return self._ask("open_pickle", self._source.content(), folders)

    def call(self, method: str, *arguments: Any) -> Any:
        self.open()
        return self._ask(method, *arguments)

    def _ask(self, method: str, *arguments: Any) -> Any:
        size, n_rows = (
            len(self._source.content()),
            len(arguments[1]) if method in ("scores", "predicted_labels") else 0,
        )
        request = pickle.dumps((method, arguments))
        seconds, memory = (
            SECONDS + size * SECONDS_PER_BYTE + n_rows * SECONDS_PER_ROW,
            MEMORY + MEMORY_PER_BYTE * size + 10 * len(request),
        )
        try:
            reply, blobs = self._child().ask({"command": "call"}, request, seconds=seconds, memory=memory)
        except OverLimit as stop:
            raise Unsupported(f"{stop} in its library, and may be damaged") from None
        except Died as stop:
            if stop.is_crash:
                raise Unreadable("is damaged: it crashes its library") from None
            raise
        if "error" in reply:
            raise (Unreadable if reply["is_damage"] else Unsupported)(reply["error"])
        return pickle.loads(blobs[0])


class Local:
    """The session of an object that the caller holds."""

    def __init__(self, fitted: Any) -> None:
        self._session, self._turn = Session(fitted), threading.Lock()

    def open(self) -> None:
        pass

    def call(self, method: str, *arguments: Any) -> Any:
        with self._turn:
            return getattr(self._session, method)(*arguments)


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

    @classmethod
    def from_fitted(cls, name: str, fitted: Any, workspace: Workspace) -> Self | None:
        if not hasattr(fitted, "predict") or isinstance(fitted, type):
            return None
        model = cls(
            name, InMemory(f"the model given for {name}", "", "structure.booster"), workspace, Local(fitted)
        )
        try:
            model.description()
        except Unavailable as reason:
            raise UsageError(str(reason)) from None
        return model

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
        if other_version := self.session.open():
            yield Caveat("as another version of its library loads", self.source.name)
            fix = "Run the gate with the version that saved it."
            message = f"It {other_version}. It may not predict here as it did there."
            yield Finding(message, self.source.name, cause="another version", fix=fix, warning=True)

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
        given = rows.numbers if self.has_trees() or self.signature().categories else rows.typed
        try:
            return np.asarray(self.session.call("scores", self._rounds, given, raw))
        except Unreadable:
            # What the library says may quote a row.
            has_nan = not self.contract().takes_nan and np.isnan(rows.numbers).any()
            is_huge = (np.abs(rows.numbers) > self.contract().largest).any()
            why = (
                "they hold missing values"
                if has_nan
                else "they hold numbers too large for float32"
                if is_huge
                else "its own predict raises an error on them"
            )
            raise UsageError(f"{self.library} cannot score your rows for {self.name}: {why}") from None

    @once
    def allowance(self) -> Allowance:
        """Correct code may add the leaves in another order or precision than the library does."""
        if not self.has_trees():
            return Allowance(DOUBLES_AGREE)
        forest = self.forest()
        unit = float(np.finfo(np.float32 if forest.summation.float32 else np.float64).eps) / 2
        added = evaluate.outputs(forest, random_rows(forest, Contract(whole_categories=True)))
        largest = float(np.abs(evaluate.running_sums(forest, added)).max())
        # Each addition errs by up to a unit, either way. This is five standard deviations of their sum.
        return Allowance(unit * (8 + 3 * math.sqrt(forest.n_iterations)), largest * forest.scale)

    def predicted_labels(self, rows: Floats) -> Names | None:
        with self.source.reading():
            labels: Names | None = self.session.call("predicted_labels", self._rounds, rows)
        return labels

    def misreadings(self) -> dict[str, Forest]:
        return self.description().misreadings

    def conversion_fix(self, cause: str | None) -> str | None:
        return self.description().conversion_fixes.get(cause or "")
