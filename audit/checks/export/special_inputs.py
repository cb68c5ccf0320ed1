"""Trying an artifact at one special input, where other people's code may differ with only a warning."""

from contextlib import suppress

import numpy as np

from audit.arrays import Bools, Floats
from audit.artifacts.comparison import Comparison
from audit.artifacts.javascript.realm import Call
from audit.artifacts.walked_trees import WalkedTrees
from audit.diagnosis.mismatch import isolate_column
from audit.models.predictor import Predictions
from audit.probes.special_rows import special_rows
from audit.report.findings import Counterexample
from audit.report.observations import NotRun
from audit.trees import evaluate
from audit.trees.contract import SpecialInput
from audit.wording import score

# A sentence, and the row that it is about.
Difference = tuple[str, Counterexample]


class SpecialTrial:
    def __init__(self, comparison: Comparison, special: SpecialInput) -> None:
        self._comparison, self._artifact, self._model = comparison, comparison.artifact, comparison.model
        self.rows = special_rows(self._model.forest(), self._artifact.contract(), special)
        self._cells = special.cells(self._model.forest(), self.rows)

    def difference(self, columns: Bools) -> Difference | None:
        """Tries the value in these columns alone. Elsewhere it becomes zero, as the model reads it."""
        if not len(self.rows):
            return None
        rows, zeroed = self._zeroed(self._cells & ~columns), self._zeroed(self._cells)
        if self._in_scores(zeroed):
            raise NotRun(
                f"Special inputs such as NaN were not tried, since the scores of {self._artifact.name} are "
                "wrong at ordinary inputs. Fix that first."
            )
        if difference := self._in_scores(rows):
            return difference
        # A predict that is wrong or unreadable at ordinary inputs is replay.interface's to report.
        with suppress(NotRun):
            return None if self._in_walkers_predict(zeroed) else self._in_walkers_predict(rows)
        return None

    def _zeroed(self, cells: Bools) -> Floats:
        return self._artifact.contract().confine(np.where(cells, 0, self.rows))

    def _in_scores(self, rows: Floats) -> Difference | None:
        expected, predictions = self._comparison.reference_scores(rows), self._artifact.predict(rows)
        wrong = self._comparison.special_mismatches(rows, expected, predictions.scores)
        at = int(wrong.argmax())
        if wrong[at] and (found := isolate_column(self._comparison, rows[at], self._zeroed(self._cells)[at])):
            row, right, given, columns = found
            sentence = (
                f"A row for {self._artifact.name} that holds it scores {score(right)} in "
                f"{self._model.library}, and {score(given)} here."
            )
            return sentence, Counterexample.of(row, right, given, self._model.forest().named(row, columns))
        what = "raw score" if self._artifact.contract().gives_raw else "prediction"
        return self._first(what, rows, expected, predictions, wrong)

    def _in_walkers_predict(self, rows: Floats) -> Difference | None:
        artifact = self._artifact
        if not (isinstance(artifact, WalkedTrees) and "predict" in artifact.page.functions()):
            return None
        expected, predictions = self._model.scores(rows, raw=False), artifact.predict(rows, Call("predict"))
        wrong = evaluate.differing(expected, predictions.scores, artifact.contract().link_tolerance)
        return self._first("prediction", rows, expected, predictions, wrong)

    def _first(
        self, what: str, rows: Floats, expected: Floats, predictions: Predictions, wrong: Bools
    ) -> Difference | None:
        if not wrong.any():
            return None
        at, error = int(wrong.argmax()), predictions.error
        here = (
            f"here it {error.text}" if error and error.row == at else f"{score(predictions.scores[at])} here"
        )
        there = f"has the {what} {score(expected[at])} in {self._model.library}"
        sentence = f"A row for {self._artifact.name} that holds it {there}, and {here}."
        return sentence, Counterexample.of(rows[at], expected[at], predictions.scores[at])
