"""A Python function from a 2-D array to scores. It runs in the caller's own process, with no limits."""

from collections.abc import Callable
from typing import Any

import numpy as np

from audit.arrays import Floats
from audit.artifacts.artifact import Answers, Refusal, UserData
from audit.artifacts.black_box import Code
from audit.io.source import InMemory
from audit.models.reference import Model
from audit.trees.contract import Contract


class Function(Code):
    noun = "the function"
    mend = "Mend the function. It gets a 2-D array, and must give a score for each row."
    # It may hold something that belongs to one thread, such as a database connection.
    needs_callers_thread = True

    def __init__(
        self, name: str, function: Callable[[Any], Any], model: Model, data: UserData, contract: Contract
    ) -> None:
        super().__init__(name, InMemory(f"{name}()", "", "replay.whole"), model, data, contract)
        self._function = function

    def call(self, rows: Floats, width: int) -> Answers:
        answers = self._call_once(rows, width)
        # Halve the batch, to find a row that it refuses.
        start, suspects, refusal = 0, rows, answers.refusal
        while refusal and refusal.threw and len(suspects) > 1:
            half = len(suspects) // 2
            if self._call_once(suspects[:half], width).refusal:
                suspects = suspects[:half]
            else:
                start, suspects = start + half, suspects[half:]
        if not (refusal and start):
            return answers
        answers.scores[:start] = self._call_once(rows[:start], width).scores
        return Answers(answers.scores, Refusal(start, refusal.text, refusal.threw))

    def _call_once(self, rows: Floats, width: int) -> Answers:
        nothing = np.full((len(rows), width), np.nan)
        try:
            with np.errstate(over="ignore"):
                given = rows.astype(np.float32 if self.contract().float32 else np.float64)
            scores = np.asarray(self._function(given))
        except Exception as error:
            return Answers(
                nothing,
                Refusal(0, f"raises {type(error).__name__}: {str(error)[:300].rstrip('.')}", threw=True),
            )
        if scores.dtype.kind not in "fiub":
            return Answers(
                nothing, Refusal(0, "returns something other than numbers, such as labels or None")
            )
        if scores.shape[:1] != (len(rows),) or scores.size != nothing.size:
            return Answers(nothing, Refusal(0, f"returns the shape {scores.shape}, not {nothing.shape}"))
        return Answers(scores.reshape(nothing.shape).astype(np.float64))

    def how_it_runs(self) -> str:
        return "called in Python"
