"""A Python function from a 2-D array to scores. It runs in the caller's own process, with no limits."""

from collections.abc import Callable
from typing import Any

import numpy as np

from audit.arrays import Floats
from audit.artifacts.black_box import Code
from audit.io.source import InMemory
from audit.models.predictor import PredictionError, Predictions
from audit.models.reference import ReferenceModel
from audit.options.declared import PredictorOptions


class Function(Code):
    noun = "the function"
    # It may hold something that belongs to one thread, such as a database connection.
    needs_callers_thread = True

    def __init__(
        self, model: ReferenceModel, function: Callable[[Any], Any], options: PredictorOptions
    ) -> None:
        super().__init__(model, InMemory(f"{model.name}()", "", "replay.whole"), options)
        self._function = function

    def fix(self) -> str:
        return "Fix the function. It gets a 2-D array, and must give a score for each row."

    def call(self, rows: Floats, width: int) -> Predictions:
        predictions = self._call_once(rows, width)
        # Halve the batch, to find a row that it refuses.
        start, suspects, error = 0, rows, predictions.error
        while error and error.threw and len(suspects) > 1:
            half = len(suspects) // 2
            if self._call_once(suspects[:half], width).error:
                suspects = suspects[:half]
            else:
                start, suspects = start + half, suspects[half:]
        if not (error and start):
            return predictions
        predictions.scores[:start] = self._call_once(rows[:start], width).scores
        return Predictions(predictions.scores, PredictionError(start, error.text, error.threw))

    def _call_once(self, rows: Floats, width: int) -> Predictions:
        nothing = np.full((len(rows), width), np.nan)
        try:
            with np.errstate(over="ignore"):
                given = rows.astype(np.float32 if self.contract().float32 else np.float64)
            scores = np.asarray(self._function(given))
        except Exception as error:
            return Predictions(
                nothing,
                PredictionError(
                    0, f"raises {type(error).__name__}: {str(error)[:300].rstrip('.')}", threw=True
                ),
            )
        if scores.dtype.kind not in "fiub":
            return Predictions(
                nothing, PredictionError(0, "returns something other than numbers, such as labels or None")
            )
        if scores.shape[:1] != (len(rows),) or scores.size != nothing.size:
            return Predictions(
                nothing, PredictionError(0, f"returns the shape {scores.shape}, not {nothing.shape}")
            )
        return Predictions(scores.reshape(nothing.shape).astype(np.float64))

    def how_it_runs(self) -> str:
        return "called in Python"
