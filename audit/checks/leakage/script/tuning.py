"""Whether the held-out labels decide which model, setting or threshold is then scored on them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from audit.checks.leakage.script.evaluations import Evaluation, events
from audit.checks.leakage.script.held_out_labels import leaks_of_labels, with_other_labels
from audit.checks.leakage.script.investigation import Investigation, Rerun, Split
from audit.checks.leakage.script.records import Choice, Fit, Place, Trace, known
from audit.checks.leakage.wording import not_looked_at
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.report.observations import NotRun

VALIDATE = (
    "Choose on validation rows or by cross-validation within the training rows, and score the test rows once."
)
HOLD_OUT = "Hold some rows out of the search, and score the chosen model on those."
TURNS_OF_A_SEARCH, CHOSEN = 3, "chosen on test rows"


def tuning(case: Investigation, split: Split) -> Iterator[Finding | Caveat]:
    tests = [one for one in split.tests if one.prediction]
    if not tests:
        for one in (one for one in split.tests if one.fit.chosen):
            sentence = f"{one.fit.name} has no test after it, so its best score is a little too good."
            yield case.finding(one.key.place, sentence, cause=CHOSEN, fix=HOLD_OUT, warning=True)
        return
    rerun = with_other_labels(case, split)
    reached = [(one, again) for one in tests if (again := rerun.evaluations.get(one.key))]
    # Where features moved, so does what comes of them. A lag rightly moves those of the test rows.
    pairs = [pair for pair in reached if _has_same_training(*pair)]
    same_tests = [pair for pair in pairs if _has_same_test(*pair)]
    if (
        found := _other_model(case, pairs)
        or _other_predictions(case, same_tests)
        or _search_on_all(case, tests)
    ):
        one, place, sentence = found
        case.require_repeat(one)
        yield case.finding(
            place,
            sentence,
            "So the score is better than new rows will give.",
            cause="tuned on test rows",
            fix=VALIDATE,
        )
    elif len(pairs) == len(tests) and (chosen_at := _other_choice(case.trace, rerun, tests)):
        sentence = "With other test labels, another model is chosen here. Its score is a little too good."
        case.require_repeat(tests[-1])
        yield case.finding(chosen_at, sentence, cause=CHOSEN, fix=VALIDATE, warning=True)
    else:
        for place, tried in _sweeps(tests):
            sentence = f"{tried} are tried on the test rows, which flatters the best."
            yield case.finding(place, sentence, cause=CHOSEN, fix=VALIDATE, warning=True)
        if len(same_tests) < len(reached) and not any(
            isinstance(one, Finding) for one in leaks_of_labels(case, split)
        ):
            yield not_looked_at("thresholds")
            for one, again in reached:
                if one.fit.n_rounds and not _has_same_training(one, again):
                    raise NotRun(
                        f"{case.where(one.fit.key.place)}: The training labels move with the test labels, "
                        "so the gate cannot tell which rows stop this fit. Scale or bin them after the split."
                    )


def _sweeps(tests: list[Evaluation]) -> Iterator[tuple[Place, str]]:
    settings = _by_place(((one.fit.key.place, one.fit.name), str(one.fit.settings)) for one in tests)
    for (place, name), tried in settings.items():
        if len(tried) >= TURNS_OF_A_SEARCH:
            yield place, f"{len(tried)} settings of {name}"
    columns = _by_place((one.fit.key.place, str(one.training.names or one.training.width)) for one in tests)
    for place, tried in columns.items():
        if len(tried) > TURNS_OF_A_SEARCH:
            yield place, f"{len(tried)} sets of features"
    scores = [score for one in tests for score in one.scores if score.value is not None]
    # One argument stays the same, unlike in a loop over classes or resamples.
    forms = _by_place(((one.key.place, one.prediction, one.digests[0]), one.digests[1]) for one in scores)
    for (place, *_), tried in forms.items():
        if len(tried) > TURNS_OF_A_SEARCH:
            yield place, f"{len(tried)} thresholds or blends"


def _has_same_training(one: Evaluation, again: Evaluation) -> bool:
    is_same = np.array_equal(one.training.hashes, again.training.hashes)
    return is_same and np.array_equal(one.fit.labels.values, again.fit.labels.values)


def _has_same_test(one: Evaluation, again: Evaluation) -> bool:
    return np.array_equal(one.test.hashes, again.test.hashes)


def _predicts_otherwise(one: Evaluation, again: Evaluation) -> bool:
    if not (one.prediction and again.prediction and _has_same_test(one, again)):
        return one.fit.n_rounds != again.fit.n_rounds
    return one.prediction.digest != again.prediction.digest


def _other_model(
    case: Investigation, pairs: list[tuple[Evaluation, Evaluation]]
) -> tuple[Evaluation, Place, str] | None:
    """Models are compared by line, since a script may go through them in the order of their scores."""
    before, after = (
        _by_place((pair[side].key.place, str(pair[side].fit.settings)) for pair in pairs) for side in (0, 1)
    )
    for one, again in pairs:
        if before[one.key.place] != after[one.key.place]:
            is_fitted_anew = one.fit.key == again.fit.key
            what = "this model gets other settings" if is_fitted_anew else "another model is scored here"
            return (
                one,
                one.fit.key.place if is_fitted_anew else one.key.place,
                f"With other test labels, {what}.",
            )
        if one.fit.watches_rows and one.fit.key == again.fit.key and _predicts_otherwise(one, again):
            return (
                one,
                one.fit.key.place,
                "This fit is given the test rows too, as for early stopping. With other labels for those, "
                "it gives other predictions.",
            )
    return None


def _other_predictions(
    case: Investigation, pairs: list[tuple[Evaluation, Evaluation]]
) -> tuple[Evaluation, Place, str] | None:
    """The labels are one argument of a metric, so the other must have stayed."""
    scores = [score for one, _ in pairs for score in one.scores]
    after = _by_place(
        (score.key.place, one) for _, again in pairs for score in again.scores for one in score.digests
    )
    reached = {score.key for _, again in pairs for score in again.scores}
    for one, _ in pairs:
        for score in one.scores:
            if score.key in reached and after[score.key.place].isdisjoint(score.digests):
                searches = [
                    other.key.place
                    for other in scores[: scores.index(score)]
                    if other.key.number >= TURNS_OF_A_SEARCH
                ]
                place = searches[-1] if searches else score.key.place
                return (
                    one,
                    place,
                    f"With other test labels, other predictions are scored at {case.where(score.key.place)}, "
                    "as when a threshold is tuned.",
                )
    return None


def _search_on_all(case: Investigation, tests: list[Evaluation]) -> tuple[Evaluation, Place, str] | None:
    """Other labels in a few of its rows seldom change what a search chooses, so this goes by its rows."""
    order = list(case.trace.events)
    for search in (one for one in events(case.trace, Fit) if one.chosen):
        saw_them = np.isin(tests[0].held_out, known(case.trace.versions[search.features].rows)).mean() > 0.5
        for one in tests if saw_them and search.chosen else ():
            is_used = all(
                one.fit.settings.get(name) == value for name, value in (search.chosen or {}).items()
            )
            if is_used and order.index(search.key) < order.index(one.fit.key):
                return (
                    one,
                    search.key.place,
                    f"{search.name} had the test rows too, "
                    f"and chose the settings of the model at {case.where(one.fit.key.place)}.",
                )
    return None


def _other_choice(trace: Trace, rerun: Rerun, tests: list[Evaluation]) -> Place | None:
    tested = {one.fit.key for one in tests}
    before, after = (
        _by_place((one.key.place, one.fit) for one in events(run, Choice) if one.fit in tested)
        for run in (trace, rerun.trace)
    )
    return next((place for place in before if after[place] and before[place] != after[place]), None)


def _by_place(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, set[Any]]:
    found: dict[Any, set[Any]] = defaultdict(set)
    for place, value in pairs:
        found[place].add(value)
    return found
