"""Rows that are on both sides of a split: themselves, or through rows that a sampler made from them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from audit.arrays import Ints
from audit.checks.leakage.script.evaluations import Evaluation, is_made_up
from audit.checks.leakage.script.investigation import Investigation, Split
from audit.checks.leakage.script.moves import moved_rows
from audit.checks.leakage.script.records import FEWEST_ROWS, ROWS_IN_A_SOURCE, UNKNOWN, Place
from audit.once import once
from audit.report.findings import Finding
from audit.report.observations import NotRun
from audit.wording import count

TURNS_JUDGED = 50
RESAMPLE_AFTER = (
    "Split first, and resample only the training rows. For cross-validation, use imbalanced-learn's Pipeline."
)
FIT_ON_TRAINING = "Fit on the training rows alone, and score the others."


def findings_of_overlap(case: Investigation) -> list[Finding]:
    return list({(one.file, one.cell, one.line): one for _, one in reversed(overlaps(case))}.values())[::-1]


def spoilt(case: Investigation, split: Split) -> bool:
    return any(one is split.first for one, _ in overlaps(case))


@once
def overlaps(case: Investigation) -> list[tuple[Evaluation, Finding]]:
    return list(_overlaps(case))


def _overlaps(case: Investigation) -> Iterator[tuple[Evaluation, Finding]]:
    for one in case.evaluations:
        if one.lost() or one.key.number > TURNS_JUDGED or not (one.is_scored or one in case.tests):
            continue
        is_search = one.prediction is None and one.fit.chosen is not None
        if found := _made_up_rows(case, one) or _same_rows(case, one):
            place, sentence, more = found
            if not case.is_validation(one):
                yield one, case.finding(place, sentence, **more)
            elif not is_search:
                note = "The final test is not affected, but this score is too good."
                yield one, case.finding(place, sentence, note, warning=True, **more)


def _made_up_rows(case: Investigation, one: Evaluation) -> tuple[Place, str, dict[str, Any]] | None:
    if one.is_on_training_rows:
        return None
    for number, source in enumerate(case.trace.sources):
        if source.made_from is None:
            continue
        n_tested, n_trained = (
            int((rows // ROWS_IN_A_SOURCE == number).sum()) for rows in (one.held_out, one.trained)
        )
        if n_tested and np.isin(one.trained, source.made_from).any():
            what = f"{n_tested:,} of the {len(one.tested):,} test rows were made up from rows on both sides."
        elif n_trained and np.isin(one.held_out, source.made_from).any():
            what = f"{count(n_trained, 'training row')} were made up from rows on both sides."
        else:
            continue
        place = case.trace.versions[source.version].key.place
        more = {"cause": "resampled before the split", "fix": RESAMPLE_AFTER}
        return place, f"{source.name} ran before the split. {what}", more
    return None


def _same_rows(case: Investigation, one: Evaluation) -> tuple[Place, str, dict[str, Any]] | None:
    both = np.intersect1d(one.tested, one.trained, assume_unique=True)
    if not one.is_on_training_rows:
        if not len(both):
            return None
        repeated = _first_with_repeats(case, one)
        tested = count(len(one.tested), "distinct test row" if repeated else "test row")
        sentence = f"{len(both):,} of the {tested} were trained on too."
        if repeated:
            return (
                repeated,
                f"Rows are repeated here, before the split. {sentence}",
                {"cause": "resampled before the split", "fix": RESAMPLE_AFTER},
            )
        _require_same_features(case, one, both)
        return one.key.place, sentence, {"cause": "trained on test rows", "fix": FIT_ON_TRAINING}
    if any(other.fit is one.fit and other.prediction for other in case.tests) or not one.prediction:
        return None
    # It has no test of its own. A final fit on all rows is fine, unless this score poses as a test.
    trained = one.trained[~is_made_up(case.trace, one.trained)]
    is_a_part = FEWEST_ROWS <= len(both) < len(trained) / 2
    if is_a_part or not (case.tests or case.trace.has_tiny_test or any(case.gaps())):
        _require_same_features(case, one, both)
        sentence = (
            f"All {count(len(both), 'row')} that are scored at {case.where(one.key.place)} were trained on."
        )
        return one.fit.key.place, sentence, {"cause": "trained on test rows", "fix": FIT_ON_TRAINING}
    return None


def _require_same_features(case: Investigation, one: Evaluation, both: Ints) -> None:
    """The same row would have the same features. If not, the gate's ids may be wrong."""
    if len(moved_rows(one.training, one.test, both)) > len(both) / 2:
        raise NotRun(f"{case.where(one.test.key.place)}: The gate lost track of the rows here.")


def _first_with_repeats(case: Investigation, one: Evaluation) -> Place | None:
    both = np.intersect1d(one.tested, one.trained, assume_unique=True)
    for version in case.trace.versions:
        if version.rows is not None:
            ids, counts = np.unique(version.rows[version.rows != UNKNOWN], return_counts=True)
            if np.isin(both, ids[counts > 1]).all():
                return version.key.place
    return None
