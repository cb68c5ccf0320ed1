"""Trying an artifact at an input that its contract excuses."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from audit.arrays import Bools, Floats
from audit.artifacts.artifact import Answers, Artifact
from audit.model import evaluate
from audit.model.contract import Edge
from audit.model.probes import rows_with
from audit.report.message import score
from audit.report.results import Counterexample
from audit.report.rule import NotRun


@dataclass(frozen=True)
class Difference:
    sentence: str
    counterexample: Counterexample


class EdgeTrial:
    """Rows that bring the edge to every split that can see it, and hold no other excused input."""

    def __init__(self, artifact: Artifact, edge: Edge) -> None:
        forest, contract = artifact.model.forest(), artifact.contract()
        others = tuple(other for other in contract.excused if other is not edge)
        self.rows = rows_with(edge.number, forest, replace(contract, excused=others))
        if edge is Edge.NAN:
            # For a walker that refuses NaN even where no split looks.
            self.rows = np.vstack([self.rows, np.full((1, forest.n_features), np.nan)])
        self._artifact, self._cells = artifact, edge.cells(forest, self.rows)

    def difference(self, columns: Bools) -> Difference | None:
        """With the edge in these columns alone, and in the others the zero that LightGBM takes it for."""
        if not len(self.rows):
            return None
        rows, zeroed = np.where(self._cells & ~columns, 0, self.rows), np.where(self._cells, 0, self.rows)
        if self._in_raw_scores(zeroed):
            raise NotRun(f"{self._artifact.name} differs at other inputs too; see parity and replay.")
        if difference := self._in_raw_scores(rows):
            return difference
        # A predict that is wrong or unreadable at ordinary inputs is replay.interface's to report.
        with suppress(NotRun):
            return None if self._in_predictions(zeroed) else self._in_predictions(rows)
        return None

    def _in_raw_scores(self, rows: Floats) -> Difference | None:
        expected = self._artifact.model.raw_scores(rows)
        return self._first("raw score", rows, expected, self._artifact.raw_scores(rows), 0)

    def _in_predictions(self, rows: Floats) -> Difference | None:
        if not (answers := self._artifact.predictions(rows)):
            return None
        expected, tolerance = self._artifact.model.predictions(rows), self._artifact.contract().link_tolerance
        return self._first("prediction", rows, expected, answers, tolerance)

    def _first(
        self, what: str, rows: Floats, expected: Floats, answers: Answers, tolerance: float
    ) -> Difference | None:
        wrong = evaluate.differing(expected, answers.scores, tolerance)
        if not wrong.any():
            return None
        at, refusal = int(wrong.argmax()), answers.refusal
        here = (
            f"here it {refusal.text}"
            if refusal and refusal.row == at
            else f"{score(answers.scores[at])} here"
        )
        there = f"has the {what} {score(expected[at])} in LightGBM"
        sentence = f"A row for {self._artifact.name} that holds it {there}, and {here}."
        return Difference(sentence, Counterexample.of(rows[at], expected[at], answers.scores[at]))
