"""What one run shows: on which rows each model was trained, and on which it was then tested."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from audit.arrays import Ints
from audit.checks.leakage.script.records import (
    FEWEST_ROWS,
    ROWS_IN_A_SOURCE,
    UNKNOWN,
    Fit,
    Key,
    Prediction,
    Score,
    Site,
    Trace,
    Version,
    known,
)

E = TypeVar("E")


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A model with a prediction, or one fold of a cross-validation. `scores` are the metrics of that."""

    trace: Trace
    fit: Fit
    prediction: Prediction | None
    scores: list[Score]

    @property
    def key(self) -> Key:
        return (self.prediction or self.fit).key

    @property
    def training(self) -> Version:
        return self.trace.versions[self.fit.features]

    @property
    def test(self) -> Version:
        return self.trace.versions[(self.prediction or self.fit).features]

    @cached_property
    def trained(self) -> Ints:
        return known(self._side(self.training, 0))

    @cached_property
    def tested(self) -> Ints:
        return known(self._side(self.test, 1))

    @cached_property
    def held_out(self) -> Ints:
        return np.setdiff1d(self.tested, self.trained, assume_unique=True)

    @property
    def is_scored(self) -> bool:
        return self.prediction is None or bool(self.scores)

    @property
    def is_on_training_rows(self) -> bool:
        """As a score on the training rows or on all rows is, which nobody takes for a test."""
        real = self.trained[~is_made_up(self.trace, self.trained)]
        return not len(self.held_out) or bool(np.isin(real, self.tested).all())

    def lost(self) -> Version | None:
        """The side whose rows the gate could not follow."""
        sides = (
            one
            for one in (self.training, self.test)
            if one.rows is None or (one.rows == UNKNOWN).mean() > 0.5
        )
        return next(sides, None)

    @cached_property
    def label_sites(self) -> list[tuple[Site, Ints]]:
        """Where the held-out labels can be changed, with their rows there."""
        site, versions = self.fit.labels.site, self.trace.versions
        rows = self.held_out
        if self.prediction is None and self.fit.fold and self.fit.labels.rows is not None:
            labelled = self.fit.labels.rows
            rows = np.setdiff1d(known(labelled[self.fit.fold[1]]), known(labelled[self.fit.fold[0]]))
        sites = [site] if site else []
        # The test rows may come from a file of their own.
        for source in self.trace.sources:
            names = versions[source.version].names if source.frame is not None else None
            if site and site.name and names and site.name in names:
                sites.append(Site(source.version, names.index(site.name), site.name))
        if found := [
            (one, rows)
            for one in dict.fromkeys(sites)
            if np.isin(rows, known(versions[one.version].rows)).any()
        ]:
            return found[:1] if np.isin(rows, known(versions[found[0][0].version].rows)).all() else found
        truths = (one.labels for one in self.scores if one.labels)
        return [(one.site, known(one.rows)) for one in truths if one.site][:1]

    @property
    def has_labels(self) -> bool:
        """Predictions for a file with no labels are no test."""
        return self.is_scored or bool(self.label_sites)

    def _side(self, version: Version, side: int) -> Ints | None:
        if version.rows is None or self.prediction or not self.fit.fold:
            return version.rows
        return version.rows[self.fit.fold[side]]


def events(trace: Trace, kind: type[E]) -> list[E]:
    return [one for one in trace.events.values() if isinstance(one, kind)]


def evaluations_in(trace: Trace) -> dict[Key, Evaluation]:
    scores: dict[Any, list[Score]] = defaultdict(list)
    for score in events(trace, Score):
        scores[score.prediction].append(score)
    found = {}
    for key, event in trace.events.items():
        if isinstance(event, Fit) and event.fold:
            found[key] = Evaluation(trace, event, None, [])
        elif (
            isinstance(event, Prediction)
            and event.fit
            and isinstance(fit := trace.events.get(event.fit), Fit)
        ):
            found[key] = Evaluation(trace, fit, event, scores[key])
    return found


def is_made_up(trace: Trace, rows: Ints) -> Any:
    return np.isin(
        rows // ROWS_IN_A_SOURCE, [at for at, one in enumerate(trace.sources) if one.frame is None]
    )


def is_a_test(one: Evaluation) -> bool:
    return (
        not one.lost() and len(one.held_out) >= FEWEST_ROWS and not one.is_on_training_rows and one.has_labels
    )


def is_validation(one: Evaluation, tests: list[Evaluation]) -> bool:
    """Whether a later test has other rows altogether. These rows then only help to build the model."""
    later = tests[tests.index(one) + 1 :] if one in tests else tests
    # Cross-validation may also follow the test, on its training rows.
    others = {
        other.held_out.tobytes(): other for other in (later if one.prediction else tests) if other.prediction
    }
    seen = np.union1d(one.trained, one.tested)
    return any(
        not np.isin(other.tested, seen).any() and np.isin(one.trained, other.trained).any()
        for other in others.values()
    )
