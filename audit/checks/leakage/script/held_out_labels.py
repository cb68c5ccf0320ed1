"""The experiment with other held-out labels. No feature may move, and no other model may be chosen."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from audit.arrays import Ints
from audit.checks.leakage.script.clock import clock_of
from audit.checks.leakage.script.evaluations import Evaluation
from audit.checks.leakage.script.investigation import Investigation, Rerun, Split
from audit.checks.leakage.script.moves import (
    common_positions,
    first_moved,
    moved_column,
    moved_rows,
    place_of,
    saw,
    step_behind,
)
from audit.checks.leakage.script.records import Edit, Place, Plan, Site, Version, known
from audit.checks.leakage.script.tracer.label_site import ancestors
from audit.once import once
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.report.observations import NotRun
from audit.wording import count

SPLIT_FIRST = "Split first, and work this out from the training rows alone."
# Labels that are scaled or binned on all rows shift a little, and keep their order.
SAME_ORDER = 0.8


@once
def with_other_labels(case: Investigation, split: Split) -> Rerun:
    first = split.first
    if not first.label_sites:
        raise NotRun(
            f"{case.where(first.fit.key.place)}: The gate cannot tell where these labels come from. "
            "Pass --target."
        )
    for level in range(2):
        rerun = _run(case, split, first.label_sites, level)
        if later := _after_the_filters(case, first, rerun):
            rerun = _run(case, split, [(later, first.held_out)], level)
        if not (trouble := _trouble(case, split, rerun)):
            return rerun
    case.require_repeat(first)
    raise NotRun(f"With other held-out labels, {trouble}.")


def _run(case: Investigation, split: Split, sites: list[tuple[Site, Ints]], level: int) -> Rerun:
    trained = known(split.first.fit.labels.rows)
    edits = tuple(
        Edit(
            "labels",
            case.trace.versions[site.version].key,
            rows,
            np.union1d(rows, trained),
            site.column,
            level,
        )
        for site, rows in sites
    )
    own_folds = frozenset(
        one.fit.key for one in split.tests if not one.prediction and one.fit.name != "cross_val_predict"
    )
    # Any later line may choose a model by these labels.
    last = list(case.trace.events)[-1] if any(one.prediction for one in split.tests) else split.tests[-1].key
    return case.rerun(Plan(edits=edits, stop_after=last, not_fitted_again=own_folds))


def _after_the_filters(case: Investigation, one: Evaluation, rerun: Rerun) -> Site | None:
    """Where to change the labels instead, if they decide which rows are kept, as in undersampling.

    That is the first table with just the rows that are then split. This run has shown that it does not move.
    """
    rows, name = np.union1d(one.trained, one.held_out), one.label_sites[0][0].name
    behind = ancestors(case.trace, case.trace.versions.index(one.training))
    whole = [at for at in behind if np.isin(rows, known(case.trace.versions[at].rows)).all()]
    others = {version.key: version for version in rerun.trace.versions}
    for at in whole:
        ours = case.trace.versions[at]
        if len(ours.hashes) == len(case.trace.versions[whole[-1]].hashes) and name in (ours.names or ()):
            theirs = others.get(ours.key)
            if not (theirs and ours.names and name) or _have_same_rows(ours, theirs):
                return None
            return (
                None if len(moved_rows(ours, theirs, one.trained)) else Site(at, ours.names.index(name), name)
            )
    return None


def _have_same_rows(ours: Version, theirs: Version) -> bool:
    return np.array_equal(known(ours.rows), known(theirs.rows))


def _trouble(case: Investigation, split: Split, rerun: Rerun) -> str | None:
    """Checks that the held-out labels changed and no others. That also checks the rows' ids."""
    first, again = split.first, rerun.evaluations.get(split.first.key)
    if not again or (rerun.trace.error and split.tests[-1].key not in rerun.evaluations):
        place, what = rerun.trace.error or (None, "it takes another course")
        return f"the script stops{f' at {case.where(place)}' if place else ''} ({what.partition(':')[0]})"
    where = case.where(first.fit.key.place)
    ours, theirs = first.fit.labels, again.fit.labels
    trained = known(
        ours.rows
        if first.prediction or not first.fit.fold or ours.rows is None
        else ours.rows[first.fit.fold[0]]
    )
    before, after = common_positions(ours.rows, theirs.rows, trained)
    if len(before) < len(trained) / 4 or again.lost():
        return f"the model at {where} is trained on other rows"
    pairs = pd.DataFrame({"before": ours.values[before], "after": theirs.values[after]})
    is_recoded = len(pairs.drop_duplicates()) == pairs["before"].nunique() == pairs["after"].nunique()
    if not (is_recoded or pairs["before"].rank().corr(pairs["after"].rank()) > SAME_ORDER):
        return f"the training labels at {where} change too"
    if first.prediction is None:
        is_same = np.array_equal(ours.values, theirs.values)
    else:
        is_same = any(
            one.digests == other.digests for one, other in zip(first.scores[:1], again.scores, strict=False)
        )
    return (
        f"the labels that are scored at {case.where(first.key.place)} stay the same. Pass --target"
        if is_same
        else None
    )


@once
def leaks_of_labels(case: Investigation, split: Split) -> list[Finding | Caveat]:
    rerun, found = with_other_labels(case, split), dict[Place | None, Finding | Caveat]()
    for one in distinct_inputs(split):
        if again := rerun.evaluations.get(one.key):
            for place, result in _judge(case, one, again, found):
                found.setdefault(place, result)
    return list(found.values())


def distinct_inputs(split: Split) -> list[Evaluation]:
    """Of the models that get the same tables, the first stands for all."""
    by_input: dict[tuple[bytes, bytes], Evaluation] = {}
    for one in split.tests:
        by_input.setdefault((one.training.hashes.tobytes(), one.test.hashes.tobytes()), one)
    return list(by_input.values())


def _judge(
    case: Investigation, one: Evaluation, again: Evaluation, told: dict[Place | None, Finding | Caveat]
) -> Iterator[tuple[Place | None, Finding | Caveat]]:
    if len(moved := moved_rows(one.training, again.training, one.trained)):
        case.require_repeat(one)
        culprit, other = first_moved(case.trace, again.trace, one.training, one.trained) or (
            one.training,
            again.training,
        )
        place = place_of(case.trace, culprit, one.held_out)
        if not (
            _have_same_rows(culprit, other)
            and (np.array_equal(one.trained, again.trained) or has_seen(case, culprit, one))
        ):
            raise NotRun(
                f"With other held-out labels, the model at {case.where(one.fit.key.place)} is trained on "
                "other rows."
            )
        if place not in told:
            yield (
                place,
                _into_training(
                    case,
                    one,
                    culprit,
                    place,
                    len(moved),
                    moved_column(one.training, again.training, one.trained),
                ),
            )
    elif len(moved := moved_rows(one.test, again.test, one.held_out)):
        case.require_repeat(one)
        clock = clock_of(one)
        if clock and clock.of(moved).min() > clock.of(one.held_out).min():
            yield None, Caveat("with earlier held-out labels known to", "later rows")
            return
        column = moved_column(one.test, again.test, one.held_out)
        place, is_target = (
            _where_it_joins(case, one, column),
            column in {site.name for site, _ in one.label_sites} - {None},
        )
        yield (
            place,
            case.finding(
                place,
                "The target is among the features."
                if is_target
                else "A feature is made from the labels that are scored.",
                f"With other test labels, {len(moved):,} of the {count(len(one.held_out), 'test row')} got "
                "other features.",
                cause="own label",
                fix="Drop it from the features."
                if is_target
                else "Drop it, or use only the labels of earlier rows, with shift.",
                column=column,
            ),
        )


def has_seen(case: Investigation, version: Version, one: Evaluation) -> bool:
    """Whether that table, or the transformer that made it, had held-out rows at all."""
    step = step_behind(case.trace, version)
    return bool(np.isin(one.held_out, known(version.rows)).any() or (step and saw(step, one.held_out)))


def _into_training(
    case: Investigation, one: Evaluation, culprit: Version, place: Place, n_moved: int, column: str | None
) -> Finding:
    step = step_behind(case.trace, culprit)
    name = step.name if step and saw(step, one.held_out) else None
    return case.finding(
        place,
        f"{name} was fitted on the test rows too, so it saw their labels."
        if name
        else "The test rows' labels reach the features here.",
        f"With other test labels, {share_of_training(n_moved, one)} got other features.",
        case.score_without_leak(one, culprit) if name else None,
        cause="hold-out label",
        fix=f"Split first, or put {name} in a Pipeline." if name else SPLIT_FIRST,
        column=None if name else column,
    )


def share_of_training(n_moved: int, one: Evaluation) -> str:
    everyone = count(len(one.trained), "training row")
    return f"all {everyone}" if n_moved == len(one.trained) else f"{n_moved:,} of the {everyone}"


def _where_it_joins(case: Investigation, one: Evaluation, column: str | None) -> Place:
    """Where that column is made; or if it was in the data, where the features are chosen."""
    behind = [case.trace.versions[at] for at in ancestors(case.trace, case.trace.versions.index(one.test))]
    with_column = [version for version in behind if column in (version.names or ())]
    if with_column and with_column[0].parents and column not in {site.name for site, _ in one.label_sites}:
        return with_column[0].key.place
    return next(
        (
            version
            for version in behind
            if version.width == one.test.width
            and version.parents
            and (version.names == one.test.names or not one.test.names)
        ),
        one.test,
    ).key.place
