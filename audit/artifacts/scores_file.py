"""Scores from a program that the gate cannot run, beside the rows that it was given."""

import shlex
from contextlib import suppress
from dataclasses import replace

import numpy as np

from audit.arrays import Bools, Floats
from audit.artifacts.black_box import BlackBox, second_class
from audit.artifacts.comparison import Comparison, probes
from audit.artifacts.user_data import ROWS, UserData
from audit.errors import Unreadable, UsageError
from audit.io.rows import Rows
from audit.io.scores import read_scores
from audit.io.source import InMemory, Source
from audit.models.predictor import Predictions
from audit.models.reference import ReferenceModel
from audit.once import once
from audit.options.declared import PredictorOptions
from audit.probes.coverage import Coverage
from audit.probes.special_rows import with_special_rows
from audit.report.observations import NotRun


class ScoresFile(BlackBox):
    """A predictor that looks each row up among those that were scored."""

    noun = "the scorer"

    def __init__(
        self, model: ReferenceModel, source: Source, options: PredictorOptions, data: UserData
    ) -> None:
        if not data.rows:
            raise UsageError(
                f"{source.name} is taken for scores, so it needs --rows FILE: the rows that were scored"
            )
        super().__init__(model, source, options, data)

    @once
    def rows(self) -> Rows:
        """The rows that were scored. The program got them as they are, so a number is a category's code."""
        with suppress(UsageError):
            return self._data.read(ROWS, replace(self.columns(), categories={}, category_lists=()))
        return self._data.read(ROWS, self.columns())

    @once
    def predict_table(self, rows: Rows) -> Predictions:
        try:
            scores = read_scores(
                self.source.content(), len(rows.numbers), self.widths(), self.columns(), self.options.column
            )
        except Unreadable as error:
            # The file does not ship, so this is no verdict on what does.
            raise UsageError(f"{self.source.name} {error}") from None
        if scores.shape[1] == self.signature().n_outputs:
            return Predictions(scores)
        return second_class(Predictions(scores), self.contract().tolerance)

    def predict(self, rows: Floats) -> Predictions:
        places = self.places(rows)
        if None in places:
            raise NotRun(f"The rows do not try everything. {self.more_rows()}", needs="scores for all probes")
        given = self.predict_table(self.rows())
        if given.error:
            raise NotRun("The scores are at fault already; see replay.rows.")
        return Predictions(given.scores[np.array(places, dtype=int)])

    def places(self, rows: Floats) -> list[int | None]:
        """Where each row is among those that were scored."""
        return [self._place_by_key().get(key) for key in row_keys(rows)]

    @once
    def _place_by_key(self) -> dict[bytes, int]:
        return {key: place for place, key in enumerate(row_keys(self.rows().numbers))}

    def more_rows(self) -> str:
        file = "model.txt" if isinstance(self.model.source, InMemory) else str(self.model.source.path)
        command = [
            "audit",
            "probes",
            file,
            *(["--input", "float32"] if self.options.input == "float32" else []),
        ]
        command += ["--domain", "rows"] if self.options.domain else []
        command += ["--rows", "YOUR_ROWS"] if self.contract().domain else []
        return f"Score all the rows that this writes: `{shlex.join(command)}`"

    def fix(self) -> str:
        return "Fix the program that gave these scores."

    def how_it_runs(self) -> str:
        return f"as {self.source.name} gives them"


class ScoresComparison(Comparison):
    """Tries only the rows that were scored, and measures how much of the model those reach."""

    artifact: ScoresFile
    takes_any_row = False

    def user_rows(self, flag: str) -> Rows:
        return self.artifact.rows()

    @once
    def probe_rows(self) -> Floats:
        """The given rows that the gate made. replay.rows judges the others, without showing them."""
        rows = super().probe_rows()
        return rows[[place is not None for place in self.artifact.places(rows)]]

    @once
    def probe_scores(self) -> Floats:
        return self.reference_scores(self.probe_rows())

    @once
    def coverage(self) -> Coverage:
        made, rows = probes(self.model, self.artifact.contract()), self.artifact.rows().numbers
        if len(self.probe_rows()) == len(made.rows):
            return super().coverage()
        return made.coverage_by(
            rows[~self.artifact.contract().excused_cells(self.model.forest(), rows).any(axis=1)]
        )

    @once
    def is_users(self, flag: str) -> Bools:
        """The rows that the gate did not make, and any second copy of one that it did."""
        is_users = super().is_users(flag)
        if not self.model.has_trees():
            return is_users
        made = with_special_rows(super().probe_rows(), self.model.forest(), self.artifact.contract())
        is_users[[place for place in self.artifact.places(made) if place is not None]] = False
        return is_users


def row_keys(rows: Floats) -> list[bytes]:
    """Keys for looking rows up. 0 and -0 must get the same key, and so must every NaN."""
    return [row.tobytes() for row in np.where(np.isnan(rows), np.nan, rows + 0.0)]
