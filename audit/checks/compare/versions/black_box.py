"""A script, a function or saved predictions as a version. None of them says what it takes or gives."""

from contextlib import suppress
from typing import Any, NoReturn

import numpy as np

from audit.arrays import Floats
from audit.artifacts.black_box import Code
from audit.artifacts.function import Function
from audit.artifacts.javascript.imports import with_imports
from audit.artifacts.javascript.script import Script
from audit.artifacts.user_data import UserData
from audit.checks.compare.versions.version import CannotScore, Interface, Predicted, Version, scores_of
from audit.errors import Unreadable, UsageError
from audit.io.npy import read_npy
from audit.io.python_code import Imported
from audit.io.rows import Columns, Rows
from audit.io.scores import read_scores
from audit.io.source import InMemory, Source
from audit.io.workspace import Workspace
from audit.models.predictor import Signature
from audit.models.reference import ReferenceModel
from audit.once import once
from audit.options.declared import PredictorOptions
from audit.report.observations import NotRun
from audit.trees.forest import Link
from audit.wording import count
from colorpoly.io.compressed import unpacked

MOST_OUTPUTS = 100
TRIAL_ROWS = 3


class CodeVersion(Version):
    """A script or a function. It gets its rows as `audit check` would pass them for the other side."""

    def __init__(self, name: str, code: Source | Imported, workspace: Workspace, options: PredictorOptions):
        if isinstance(code, Imported):
            self._files = [workspace.file(path, "replay.whole") for path in code.files]
            super().__init__(
                name, self._files[0] if code.files else InMemory(str(code.path), "", "replay.whole")
            )
        else:
            self._files = with_imports(code, workspace)
            super().__init__(name, code)
        self._code, self._workspace, self._options, self._width = code, workspace, options, 0

    def interface(self) -> Interface:
        return Interface()

    def adopt(self, lent: Columns) -> Columns:
        return lent

    def predict(self, rows: Rows, columns: Columns, other: Interface) -> Predicted:
        code = self._artifact(columns)
        if not self._width:
            self._width = _width_of(code, rows.take(np.arange(len(rows.numbers))[:TRIAL_ROWS]), other)
        try:
            return Predicted(scores_of(code.call_table(rows, self._width)))
        except CannotScore as error:
            raise CannotScore(f"{error}. {code.fix().rstrip('.')}") from None

    def files(self) -> list[Source]:
        return self._files

    @once
    def _artifact(self, columns: Columns) -> Code:
        model = _OnlyColumns(self.name, self.source, self._workspace, columns)
        if isinstance(self._code, Imported):
            return Function(model, self._code, self._options, UserData({}))
        return Script(model, self._code, self._options, UserData({}))


def _width_of(code: Code, rows: Rows, other: Interface) -> int:
    """How many numbers it gives for a row. If no number fits, the one to expect."""
    usual = other.n_outputs or 1
    for width in (usual, *range(1, MOST_OUTPUTS + 1)):
        error = code.call_table(rows, width).error
        if not error or error.threw:
            return width
    return usual


class _OnlyColumns(ReferenceModel):
    """Stands where code expects its model, and has only the columns to give it."""

    library = "the other version"

    def __init__(self, name: str, source: Source, workspace: Workspace, columns: Columns) -> None:
        super().__init__(name, source, workspace)
        self._columns = columns

    @classmethod
    def recognises(cls, start: bytes) -> bool:
        return False

    def columns(self) -> Columns:
        return self._columns

    def signature(self) -> Signature:
        return Signature(len(self._columns.names), 1, Link("identity"), categories=self._columns.categories)

    def has_trees(self) -> bool:
        return False

    def forest(self) -> NoReturn:
        raise NotRun(f"{self.source.name} has no trees that the gate can read.")

    def scores(self, rows: Floats, raw: bool) -> NoReturn:
        self.forest()


class SavedVersion(Version):
    """Predictions for the user's rows, in their order: a file, or with `given` those in memory."""

    takes_any_row = False

    def __init__(self, name: str, source: Source, headings: list[str], given: Any = None) -> None:
        super().__init__(name, source)
        self._headings, self._given = headings, given

    def with_data(self, data: UserData) -> Version:
        data.refuse_another_order(self._given, self.source.name)
        return self

    def interface(self) -> Interface:
        return Interface()

    def adopt(self, lent: Columns) -> Columns:
        return lent

    def predict(self, rows: Rows, columns: Columns, other: Interface) -> Predicted:
        try:
            return Predicted(self._read(len(rows.numbers), columns, other))
        except Unreadable as error:
            raise UsageError(f"{self.source.name} is taken for saved predictions, and {error}") from None

    def _read(self, n_rows: int, columns: Columns, other: Interface) -> Floats:
        given, content = self._given, unpacked(self.source.content())
        # Columns that are headed by the classes' names go by those.
        labels = [*map(str, other.labels or ())]
        if given is None and not content.startswith(b"\x93NUMPY"):
            with suppress(Unreadable):
                if labels and not self._headings:
                    return read_scores(content, n_rows, [len(labels)], columns, labels)
            width = len(self._headings) or other.n_outputs or 1
            is_pair = width == 1 and other.gives_probabilities is not False
            return read_scores(content, n_rows, [1, 2] if is_pair else [width], columns, self._headings)
        if labels and sorted(map(str, getattr(given, "columns", ()))) == sorted(labels):
            given = given.rename(columns=str)[labels]
        scores = np.atleast_1d(read_npy(content) if given is None else np.asarray(given))
        if scores.dtype.kind not in "fiub":
            raise Unreadable(
                "holds something other than numbers, such as labels. Save what predict_proba gives"
            )
        if len(scores) != n_rows or not scores.size:
            raise Unreadable(f"has scores for {count(len(scores), 'row')}, and --rows has {n_rows:,}")
        return scores.reshape(n_rows, -1).astype(np.float64)
