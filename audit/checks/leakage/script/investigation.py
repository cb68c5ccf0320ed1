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
from audit.checks.leakage.script.records import Fit, Place, Plan, Prediction, Score, Step, Trace, Version
from audit.checks.leakage.script.runs import OutOfTime, Runs, spelled
from audit.errors import UsageError
from audit.io.repository import relative
from audit.once import once
from audit.report.findings import Finding
from audit.report.observations import NotRun
from audit.wording import Lines, rounded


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
        try:
            self.trace = runs.finish()
        except OutOfTime:
            self.trace = Trace(
                gaps=[(None, f"It ran for more than {runs.seconds:g} s. Pass a longer --timeout.")]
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

    def gaps(self) -> Iterator[str]:
        """What the first run did that the gate could not follow."""
        for place, sentence in self.trace.gaps:
            yield f"{self.where(place)}: {sentence}" if place else sentence
        for one in self.evaluations:
            if (lost := one.lost()) and (lost is one.training or one.is_scored):
                yield self._lost_at(lost)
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

    def _lost_at(self, version: Version) -> str:
        while unknown := [at for at in version.parents if self.trace.versions[at].rows is None]:
            version = self.trace.versions[unknown[0]]
        why = (
            "The gate lost track of the rows here."
            if version.parents
            else "These rows come from something that the gate cannot follow. It knows pandas, "
            "NumPy's files and scikit-learn's datasets."
        )
        return f"{self.where(version.key.place)}: {why}"
