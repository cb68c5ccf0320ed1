"""A script with its first run, and the experiments that the rules share."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from audit.arrays import Ints
from audit.checks.leakage.script.evaluations import (
    Evaluation,
    evaluations_in,
    events,
    is_a_test,
    is_validation,
)
from audit.checks.leakage.script.lost_rows import lost_inputs, to_take_up, where_lost
from audit.checks.leakage.script.records import Fit, Place, Plan, Prediction, Score, Step, Trace
from audit.checks.leakage.script.runs import OutOfTime, Runs, spelled
from audit.errors import UsageError
from audit.io.repository import relative
from audit.once import once
from audit.report.findings import Finding
from audit.report.observations import NotRun
from audit.wording import Lines, rounded

# A loop may lose the same rows in every turn.
MOST_LOST = 20


@dataclass(frozen=True, eq=False)
class Split:
    """The tests that share their held-out rows. One experiment serves them all."""

    tests: list[Evaluation]

    @property
    def first(self) -> Evaluation:
        return self.tests[0]

    @property
    def held_out(self) -> Ints:
        return self.first.held_out

    def distinct_inputs(self) -> list[Evaluation]:
        """Of the models that get the same tables, the first stands for all."""
        by_input: dict[tuple[bytes, bytes], Evaluation] = {}
        for one in self.tests:
            by_input.setdefault((one.training.hashes.tobytes(), one.test.hashes.tobytes()), one)
        return list(by_input.values())


@dataclass(frozen=True, eq=False)
class Rerun:
    trace: Trace
    evaluations: dict[Any, Evaluation]


class Investigation:
    def __init__(self, runs: Runs, groups: str | None) -> None:
        self.runs, self.groups = runs, groups
        self._finish_first_run()
        # What follows the place where the rows were lost can still be checked, though the run cannot pass.
        lost = lost_inputs(self.evaluations)[:MOST_LOST]
        tables = [table for one in lost for table in to_take_up(self.trace, one)]
        self._reads_no_data = bool(tables) and not self.trace.sources
        if tables:
            after = f"It checked only what follows {spelled(tables[0].key.place)}."
            gaps = [(place, f"{why} {after}") for place, why in (where_lost(self.trace, one) for one in lost)]
            runs.taken_up = frozenset(table.mark for table in tables)
            runs.start(Plan(is_first=True))
            self._finish_first_run()
            self.trace.gaps[:0] = gaps

    def _finish_first_run(self) -> None:
        try:
            self.trace = self.runs.finish()
        except OutOfTime:
            self.trace = Trace(
                gaps=[(None, f"It ran for more than {self.runs.seconds:g} s. Pass a longer --timeout.")]
            )
        if self.trace.error:
            place, what = self.trace.error
            raise UsageError(
                f"the script fails by itself{f', at {self.where(place)}' if place else ''}: {what}"
            )
        self.evaluations = list(evaluations_in(self.trace).values())
        self.tests = [one for one in self.evaluations if is_a_test(one)]

    def where(self, place: Place) -> str:
        return f"{self.file_name(place)}, {spelled(place)}"

    def file_name(self, place: Place) -> str:
        return relative(Path(place.file), Path.cwd())

    def finding(self, place: Place, *lines: str | None, **more: Any) -> Finding:
        return Finding(Lines(*lines), self.file_name(place), line=place.line, cell=place.cell, **more)

    def finding_in_own_code(self, place: Place, *lines: str, **more: Any) -> Finding:
        """Code that makes up data may rightly work out a feature from a label."""
        if not self._reads_no_data:
            return self.finding(place, *lines, **more)
        return self.finding(
            place, *lines, "It is no leak if this only makes up the data.", warning=True, **more
        )

    def gaps(self) -> Iterator[str]:
        """What the first run did that the gate could not follow."""
        lost = (where_lost(self.trace, one) for one in lost_inputs(self.evaluations))
        for place, sentence in (*self.trace.gaps, *lost):
            yield f"{self.where(place)}: {sentence}" if place else sentence
        scored = {one.prediction for one in events(self.trace, Score)}
        for prediction in events(self.trace, Prediction):
            if not prediction.fit and prediction.key in scored:
                yield f"{self.where(prediction.key.place)}: The gate did not see this model being fitted."

    def require_tests(self) -> None:
        if not self.tests:
            seen = (
                "no model being tested on eight or more rows that it was not fitted on"
                if events(self.trace, Fit)
                else "no model being fitted"
            )
            raise NotRun(next(self.gaps(), f"The gate saw {seen}."))

    @once
    def is_validation(self, one: Evaluation) -> bool:
        return is_validation(one, self.tests)

    @once
    def splits(self) -> list[Split]:
        """Those that give the final scores. Of a loop over folds, the first stands for all."""
        self.require_tests()
        by_rows: dict[bytes, list[Evaluation]] = {}
        for one in self.tests:
            by_rows.setdefault(one.held_out.tobytes(), []).append(one)
        found, covered = [], set[Any]()
        for tests in by_rows.values():
            places = {(one.fit.key.place, one.key.place, one.training.key.place) for one in tests}
            if not places <= covered and not self.is_validation(tests[-1]):
                found.append(Split(tests))
                covered |= places
        return found

    def rerun(self, plan: Plan) -> Rerun:
        try:
            trace = self.runs.run(plan)
        except OutOfTime:
            raise NotRun(f"A run took more than {self.runs.seconds:g} s. Pass a longer --timeout.") from None
        return Rerun(trace, evaluations_in(trace))

    def why_it_stopped(self, rerun: Rerun) -> str:
        """An error's own text may quote a value."""
        place, what = rerun.trace.error or (None, "it takes another course")
        return f"the script stops{f' at {self.where(place)}' if place else ''} ({what.partition(':')[0]})"

    @once
    def unchanged(self) -> Rerun:
        return self.rerun(Plan(stop_after=list(self.trace.events)[-1]))

    def require_repeat(self, one: Evaluation) -> None:
        """Something has moved. That shows a leak only if it stays still when nothing is changed."""
        again = self.unchanged().evaluations.get(one.key)
        if not (
            again
            and np.array_equal(again.training.hashes, one.training.hashes)
            and np.array_equal(again.test.hashes, one.test.hashes)
            and [score.digests for score in again.scores] == [score.digests for score in one.scores]
        ):
            raise NotRun(
                f"{self.where(one.fit.key.place)}: Two unchanged runs differ here. "
                "Seed whatever is random, and do not go by the clock."
            )

    def score_without_leak(self, one: Evaluation, step: Step) -> str | None:
        """Fits that transformer again, on the training rows alone."""
        score = next((score for score in one.scores if score.value is not None), None)
        if not score or score.value is None:
            return None
        plan = Plan(stop_after=score.key, repaired=frozenset([step.key]), held_out=one.held_out)
        again = self.rerun(plan).trace.events.get(score.key)
        if not isinstance(again, Score) or again.value is None:
            return None
        name = score.name.removesuffix("_score").replace("_", " ") if score.name != "score" else "score"
        return f"The {name} is {rounded(score.value)} with the leak, and {rounded(again.value)} without."
