"""A Python function from rows to scores. It runs in the caller's own process, with no limits."""

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Any

import numpy as np

from audit.arrays import Floats
from audit.artifacts.black_box import Code, up_to_a_refusal
from audit.artifacts.user_data import UserData
from audit.io.python_code import Imported
from audit.io.rows import Rows
from audit.io.source import InMemory, Source
from audit.models.predictor import PredictionError, Predictions
from audit.models.reference import ReferenceModel
from audit.options.declared import PredictorOptions
from audit.trees.evaluate import differing


class Function(Code):
    noun = "the function"
    # It may hold something that belongs to one thread, such as a database connection.
    needs_callers_thread = True

    def __init__(
        self, model: ReferenceModel, code: Imported, options: PredictorOptions, data: UserData
    ) -> None:
        self._files = [model.workspace.file(path, "replay.whole") for path in code.files]
        source = self._files[0] if self._files else InMemory(str(code.path), "", "replay.whole")
        super().__init__(model, source, options, data)
        self._function = code.value

    def files(self) -> list[Source]:
        return self._files

    def predict_singly(self, rows: Floats) -> Predictions:
        """Calls it with one row at a time, as a service does."""
        scores = np.full((len(rows), self.signature().n_outputs), np.nan)
        for at, row in enumerate(rows):
            one = self.predict(row[None])
            if one.error:
                return Predictions(
                    scores, replace(one.error, row=at, text=f"{one.error.text}, given that row alone")
                )
            scores[at] = one.scores[0]
        return Predictions(scores)

    def fix(self) -> str:
        given = "a 2-D array" if self._takes_array() else "a DataFrame"
        return f"Fix the function. It gets {given}, and must give a score for each row."

    def call_with_text(self, rows: Rows, width: int) -> Predictions:
        frame = rows.typed.set_axis(self.columns().names, axis=1)
        return self.call(frame.to_numpy() if self._takes_array() else frame, width)

    def call(self, rows: Any, width: int) -> Predictions:
        return up_to_a_refusal(lambda some: self._call_once(rows[some], width), len(rows))

    def _takes_array(self) -> bool:
        columns = self.columns()
        return not (columns.text or (columns.read and not columns.by_position))

    def _call_once(self, rows: Any, width: int) -> Predictions:
        nothing = np.full((len(rows), width), np.nan)
        try:
            with np.errstate(over="ignore"):
                is_matrix = isinstance(rows, np.ndarray) and rows.dtype.kind != "O"
                given = rows.astype(self.options.input or np.float64) if is_matrix else rows.copy()
            before = given.copy()
            # Standard output may carry a report.
            with redirect_stdout(sys.stderr):
                scores = np.asarray(self._function(given))
        except (Exception, SystemExit) as error:
            return Predictions(
                nothing,
                PredictionError(
                    0, f"raises {type(error).__name__}: {str(error)[:300].rstrip('.')}", threw=True
                ),
            )
        if is_matrix and (given.shape != before.shape or given.tobytes() != before.tobytes()):
            changed = differing(before, given).argmax()
            return Predictions(nothing, PredictionError(int(changed), "changes the rows that it is given"))
        if scores.dtype.kind not in "fiub":
            return Predictions(
                nothing, PredictionError(0, "returns something other than numbers, such as labels or None")
            )
        if (len(rows) > 1 and scores.shape[:1] != (len(rows),)) or scores.size != nothing.size:
            return Predictions(
                nothing, PredictionError(0, f"returns the shape {scores.shape}, not {nothing.shape}")
            )
        return Predictions(scores.reshape(nothing.shape).astype(np.float64))

    def how_it_runs(self) -> str:
        return "called in Python"
