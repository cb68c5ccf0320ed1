"""Trying an artifact at NaN and at -1e-35, where other people's code may differ with only a warning."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from audit.arrays import Bools, Floats
from audit.artifacts.artifact import Answers, Artifact
from audit.diagnosis.mismatch import isolated
from audit.models.reference import Model
from audit.once import once
from audit.probes.coverage import rows_with
from audit.report.results import Counterexample
from audit.report.rule import NotRun
from audit.trees import evaluate
from audit.trees.contract import Contract, Edge
from audit.wording import score


@dataclass(frozen=True)
class Difference:
    sentence: str
    counterexample: Counterexample


@once
def edge_rows(model: Model, contract: Contract, edge: Edge) -> Floats:
    """Rows that bring the edge to every split that can see it, and hold no other excused input."""
    others = tuple(other for other in contract.excused if other is not edge)
    rows = rows_with(edge.number, model.forest(), replace(contract, excused=others))
    if edge is Edge.NAN:
        # For code that refuses NaN even where no split looks.
        rows = np.vstack([rows, np.full((1, rows.shape[1]), np.nan)])
    return rows


def rows_to_score(model: Model, contract: Contract) -> Floats:
    """Every row that the rules ask of a program which the gate cannot run, each once."""
    parts = [model.probes(contract).rows]
    for edge in contract.excused:
        rows = edge_rows(model, contract, edge)
        parts += [np.where(edge.cells(model.forest(), rows), 0, rows), rows]
    return np.array(list({row.tobytes(): row for row in np.vstack(parts)}.values()))


class EdgeTrial:
    def __init__(self, artifact: Artifact, edge: Edge) -> None:
        self.rows = edge_rows(artifact.model, artifact.contract(), edge)
        self._artifact, self._cells = artifact, edge.cells(artifact.model.forest(), self.rows)

    def difference(self, columns: Bools) -> Difference | None:
        """Tries the edge value in these columns alone. Elsewhere it becomes zero, as LightGBM reads it."""
        if not len(self.rows):
            return None
        rows, zeroed = np.where(self._cells & ~columns, 0, self.rows), np.where(self._cells, 0, self.rows)
        if self._in_scores(zeroed):
            raise NotRun(
                f"NaN and -1e-35 were not tried, since the scores of {self._artifact.name} are wrong "
                "at ordinary inputs. Mend that first."
            )
        if difference := self._in_scores(rows):
            return difference
        # A predict that is wrong or unreadable at ordinary inputs is replay.interface's to report.
        with suppress(NotRun):
            return None if self._in_predictions(zeroed) else self._in_predictions(rows)
        return None

    def _in_scores(self, rows: Floats) -> Difference | None:
        artifact, is_raw = self._artifact, self._artifact.contract().gives_raw
        expected, answers = artifact.model.scores(rows, is_raw), artifact.scores(rows)
        wrong = artifact.wrong(expected, answers.scores)
        at = int(wrong.argmax())
        if wrong[at] and (found := isolated(artifact, rows[at], np.where(self._cells[at], 0, rows[at]))):
            row, right, given, columns = found
            sentence = (
                f"A row for {artifact.name} that holds it scores {score(right)} in LightGBM, and "
                f"{score(given)} here."
            )
            return Difference(
                sentence, Counterexample.of(row, right, given, artifact.model.forest().named(row, columns))
            )
        return self._first("raw score" if is_raw else "prediction", rows, expected, answers, wrong)

    def _in_predictions(self, rows: Floats) -> Difference | None:
        if not (answers := self._artifact.predictions(rows)):
            return None
        expected, tolerance = self._artifact.model.predictions(rows), self._artifact.contract().link_tolerance
        return self._first(
            "prediction", rows, expected, answers, evaluate.differing(expected, answers.scores, tolerance)
        )

    def _first(
        self, what: str, rows: Floats, expected: Floats, answers: Answers, wrong: Bools
    ) -> Difference | None:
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
