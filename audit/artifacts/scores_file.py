"""Scores from a program that the gate cannot run, beside the rows that it was given."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

import numpy as np

from audit.arrays import Bools, Floats
from audit.artifacts.artifact import Answers
from audit.artifacts.black_box import BlackBox, second_class
from audit.checks.export.special_inputs import rows_to_score
from audit.diagnosis.outputs import ROUGHLY
from audit.errors import Unreadable, UsageError
from audit.io.rows import Rows
from audit.io.scores import read_scores
from audit.once import once
from audit.probes.coverage import Coverage
from audit.report.results import Finding
from audit.report.rule import Failed, NotRun
from audit.trees.evaluate import differing, single


class ScoresFile(BlackBox):
    noun = "the scorer"
    mend = "Mend the program that gave these scores."
    takes_any_row = False

    @once
    def user_rows(self, flag: str) -> Rows:
        """The other program got these rows as they are, so a number in them is a category's code."""
        with suppress(UsageError):
            return self.data.read(flag, replace(self.columns(), placed={}, lists=()))
        return self.data.read(flag, self.columns())

    @once
    def user_scores(self, flag: str) -> Answers:
        forest, n_rows = self.model.forest(), len(self.user_rows(flag).numbers)
        try:
            scores = read_scores(self.source.content(), n_rows, self.widths(), forest.feature_names)
        except Unreadable as error:
            # The file does not ship, so this is no verdict on what does.
            raise UsageError(f"{self.source.name} {error}") from None
        answers = Answers(scores)
        if scores.shape[1] != forest.n_classes:
            answers = second_class(answers, self.contract().tolerance)
        self._refuse_other_order(self.user_rows(flag).numbers, answers.scores)
        return answers

    def _refuse_other_order(self, rows: Floats, scores: Floats) -> None:
        is_covered = ~self.contract().excused_cells(self.model.forest(), rows).any(axis=1)
        expected = self.model.scores(rows[is_covered], self.contract().gives_raw)
        needed, given = (Counter(_keys(single(values))) for values in (expected, scores))
        if needed <= given and differing(expected, scores[is_covered], ROUGHLY).sum() > len(expected) / 4:
            finding = Finding(
                "It has the right scores in another order.",
                self.source.name,
                cause="scores in another order",
                fix="Keep the rows in their order, as with ORDER BY in SQL.",
            )
            raise Failed("replay.leaves", finding)

    def scores(self, rows: Floats) -> Answers:
        places = [self._places().get(key) for key in _keys(rows)]
        if None in places:
            raise NotRun(f"The rows do not try everything. {self.more_rows()}")
        given = self.user_scores("--rows")
        if given.refusal:
            raise NotRun("The scores are at fault already; see replay.rows.")
        return Answers(given.scores[np.array(places, dtype=int)])

    @once
    def probe_rows(self) -> Floats:
        """The given rows that the gate made. replay.rows judges the others, without showing them."""
        probes = super().probe_rows()
        return probes[[key in self._places() for key in _keys(probes)]]

    def lightgbms_probe_scores(self) -> Floats:
        return self.model.scores(self.probe_rows(), self.contract().gives_raw)

    @once
    def coverage(self) -> Coverage:
        probes, rows = self.model.probes(self.contract()), self.user_rows("--rows").numbers
        if len(self.probe_rows()) == len(probes.rows):
            return super().coverage()
        return probes.coverage_by(rows[~self.contract().excused_cells(self.model.forest(), rows).any(axis=1)])

    def own_rows(self, flag: str) -> Bools:
        """The rows that the gate did not make, and any second copy of one that it did."""
        is_own = np.ones(len(self.user_rows(flag).numbers), dtype=bool)
        known = (self._places().get(key) for key in _keys(rows_to_score(self.model, self.contract())))
        is_own[[place for place in known if place is not None]] = False
        return is_own

    @once
    def _places(self) -> dict[bytes, int]:
        return {key: place for place, key in enumerate(_keys(self.user_rows("--rows").numbers))}

    def more_rows(self) -> str:
        flag = " --input float32" if self.contract().float32 else ""
        return f"Score all the rows that this writes: `audit probes {self.model.as_argument()}{flag}`"

    def how_it_runs(self) -> str:
        return f"as {self.source.name} gives them"


def _keys(rows: Floats) -> list[bytes]:
    """Keys for looking rows up. 0 and -0 must get the same key, and so must every NaN."""
    return [row.tobytes() for row in np.where(np.isnan(rows), np.nan, rows + 0.0)]
