"""What one run shows: on which rows each model was trained, and on which it was then tested."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from audit.arrays import Ints
from audit.checks.leakage.script.records import (
    BY_HAND,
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
from audit.wording import count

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
        return np.union1d(known(self._side(self.training, 0)), known(self.fit.earlier_rows))

    @cached_property
    def tested(self) -> Ints:
        return known(self._side(self.test, 1))

    @cached_property
    def held_out(self) -> Ints:
        return np.setdiff1d(self.tested, self.trained, assume_unique=True)

    @property
    def is_scored(self) -> bool:
        # What stands beside a prediction may be an id, where there are no labels.
        by_hand = bool(self.scores) and self.scores[0].name == BY_HAND
        return bool(self.label_sites) if by_hand else self.prediction is None or bool(self.scores)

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
        versions, rows = self.trace.versions, self.held_out if len(self.held_out) else self.tested
        if self.prediction is None and self.fit.fold and (labelled := self.fit.labels.rows) is not None:
            rows = np.setdiff1d(known(labelled[self.fit.fold[1]]), known(labelled[self.fit.fold[0]]))
        # A loop's later turns go by its first.
        first_turn = self.trace.events.get(self.fit.key._replace(number=1))
        site = self.fit.labels.site or (first_turn.labels.site if isinstance(first_turn, Fit) else None)
        if (
            site
            and versions[site.version].parents
            and np.isin(rows, known(versions[site.version].rows)).all()
        ):
            return [(site, rows)]
        sites = [
            one
            for one in self._in_each_reading(site)
            if np.isin(rows, known(versions[one.version].rows)).any()
        ]
        if sites:
            return [(one, rows) for one in sites]
        truths = (one.labels for one in self.scores if one.labels)
        return [(one.site, known(one.rows)) for one in truths if one.site][:1]

    @property
    def has_labels(self) -> bool:
        """Predictions for a file with no labels are no test."""
        return self.is_scored or bool(self.label_sites)

    def _in_each_reading(self, site: Site | None) -> Iterator[Site]:
        """A file may be read twice, and the test rows may have a file of their own."""
        for at in readings(self.trace) if site else ():
            names = self.trace.versions[at].names
            if site and site.name and names and site.name in names:
                yield Site(at, names.index(site.name), site.name)
            elif (
                site
                and not names
                and self.trace.versions[at].width == self.trace.versions[site.version].width
            ):
                yield site._replace(version=at)

    def share_of_training(self, n_rows: int) -> str:
        everyone = count(len(self.trained), "training row")
        return f"all {everyone}" if n_rows == len(self.trained) else f"{n_rows:,} of the {everyone}"

    def _side(self, version: Version, side: int) -> Ints | None:
        if version.rows is None or self.prediction or not self.fit.fold:
            return version.rows
        return version.rows[self.fit.fold[side]]


def events(trace: Trace, kind: type[E]) -> list[E]:
    return [one for one in trace.events.values() if isinstance(one, kind)]


def readings(trace: Trace) -> list[int]:
    """The versions that the script read from its sources."""
    return [at for at, one in enumerate(trace.versions) if not one.parents and one.rows is not None]


def evaluations_in(trace: Trace) -> dict[Key, Evaluation]:
    scores: dict[Any, list[Score]] = defaultdict(list)
    # A library's metric says more than a comparison by hand, so it comes first.
    for score in sorted(events(trace, Score), key=lambda score: score.name == BY_HAND):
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
