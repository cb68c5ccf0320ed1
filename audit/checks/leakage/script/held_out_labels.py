"""The experiment with other held-out labels. No feature may move, and no other model may be chosen."""

import numpy as np
import pandas as pd

from audit.checks.leakage.script import plans
from audit.checks.leakage.script.clock import clock_of
from audit.checks.leakage.script.evaluations import Evaluation
from audit.checks.leakage.script.investigation import Investigation, Rerun, Split
from audit.checks.leakage.script.kept_rows import SPLIT_FIRST, other_rows_kept
from audit.checks.leakage.script.moves import (
    Culprit,
    behind,
    common_positions,
    find_culprit,
    moved_column,
    moved_rows,
    saw,
    step_behind,
)
from audit.checks.leakage.script.records import BY_HAND, Place, Site, Step, Trace, Version, known
from audit.once import once
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.report.observations import NotRun

# Labels that are scaled or binned on all rows shift a little, and keep their order.
SAME_ORDER = 0.8


@once
def with_other_labels(case: Investigation, split: Split) -> Rerun:
    first = split.first
    for level in range(2):
        rerun = _at_their_site(case, split, level)
        if later := _after_the_filters(case, first, rerun):
            rerun = case.rerun(plans.other_labels(split, [(later, first.held_out)], level))
        if not (trouble := _trouble(case, split, rerun)):
            return rerun
    case.require_repeat(first)
    raise NotRun(f"With other held-out labels, {trouble}.")


@once
def _at_their_site(case: Investigation, split: Split, level: int) -> Rerun:
    if not split.first.label_sites:
        where = case.where(split.first.fit.key.place)
        raise NotRun(f"{where}: The gate cannot tell where these labels come from. Pass --target.")
    return case.rerun(plans.other_labels(split, split.first.label_sites, level))


def _after_the_filters(case: Investigation, one: Evaluation, rerun: Rerun) -> Site | None:
    """Where to change the labels instead, if they decide which rows are kept, as in undersampling.

    That is the first table with just the rows that are then split. This run has shown that it does not move.
    """
    rows, name = np.union1d(one.trained, one.held_out), one.label_sites[0][0].name
    whole = [
        at
        for at in case.trace.ancestors(one.fit.features)
        if np.isin(rows, known(case.trace.versions[at].rows)).all()
    ]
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
        return case.why_it_stopped(rerun)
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
            one.digests == other.digests
            for one, other in zip(first.scores[:1], again.scores, strict=False)
            if one.name != BY_HAND
        )
    return (
        f"the labels that are scored at {case.where(first.key.place)} stay the same. "
        "Name their column with --target"
        if is_same
        else None
    )


@once
def leaks_of_labels(case: Investigation, split: Split) -> list[Finding | Caveat]:
    rerun, found = with_other_labels(case, split), dict[Place | None, Finding | Caveat]()
    for one in split.distinct_inputs():
        if not (again := rerun.evaluations.get(one.key)):
            continue
        if culprit := find_culprit(one, again, one.trained):
            if (place := culprit.place(one.held_out)) not in found:
                found[place] = _into_training(case, one, again, culprit)
        elif len(moved := moved_rows(one.test, again.test, one.held_out)):
            case.require_repeat(one)
            clock = clock_of(one)
            if clock and clock.of(moved).min() > clock.of(one.held_out).min():
                found[None] = Caveat("with earlier held-out labels known to", "later rows")
            else:
                column = moved_column(one.test, again.test, one.held_out)
                place = _where_it_joins(case, one, column)
                found[place] = _into_test(case, one, place, column, len(moved))
        elif (step := _taught_by_them(case, one, again)) and step.key.place not in found:
            proof = "With other test labels it learnt something else, though it gave the same features."
            found[step.key.place] = _into_a_step(case, one, step, proof, warning=True)
    kept = other_rows_kept(case, split.first, _at_their_site(case, split, 0), "labels")
    return [*found.values(), *filter(None, [kept])]


def _into_training(case: Investigation, one: Evaluation, again: Evaluation, culprit: Culprit) -> Finding:
    case.require_repeat(one)
    is_telling = np.array_equal(one.trained, again.trained) or culprit.has_seen(one.held_out)
    if not (is_telling and _have_same_rows(culprit.version, culprit.other)):
        where = case.where(one.fit.key.place)
        raise NotRun(f"With other held-out labels, the model at {where} is trained on other rows.")
    proof = f"With other test labels, {one.share_of_training(len(culprit.moved))} got other features."
    if (step := culprit.step) and saw(step, one.held_out):
        return _into_a_step(case, one, step, proof)
    sentence, place = "The test rows' labels reach the features here.", culprit.version.key.place
    return case.finding_in_own_code(
        place, sentence, proof, cause="hold-out label", fix=SPLIT_FIRST, column=culprit.column
    )


def _taught_by_them(case: Investigation, one: Evaluation, again: Evaluation) -> Step | None:
    """A transformer that learnt something else, though no feature moved. A selector may keep its choice."""
    for step in filter(
        None, (step_behind(case.trace, version) for version in behind(case.trace, one.training))
    ):
        if saw(step, one.held_out) and _learnt(again.trace, step) not in (None, step.learnt):
            return step if _learnt(case.unchanged().trace, step) == step.learnt else None
    return None


def _learnt(trace: Trace, step: Step) -> int | None:
    same = trace.events.get(step.key)
    return same.learnt if isinstance(same, Step) else None


def _into_a_step(
    case: Investigation, one: Evaluation, step: Step, proof: str, warning: bool = False
) -> Finding:
    return case.finding(
        step.key.place,
        f"{step.name} was fitted on the test rows too, so it saw their labels.",
        proof,
        case.score_without_leak(one, step),
        cause="hold-out label",
        fix=f"Split first, or put {step.name} in a Pipeline.",
        warning=warning,
    )


def _into_test(
    case: Investigation, one: Evaluation, place: Place, column: str | None, n_moved: int
) -> Finding:
    proof = f"With other test labels, {n_moved:,} of the {len(one.held_out):,} test rows got other features."
    if _is_the_target(one, column):
        sentence, fix = "The target is among the features.", "Drop it from the features."
        return case.finding(place, sentence, proof, cause="own label", fix=fix, column=column)
    sentence = "A feature is made from the labels that are scored."
    fix = "Drop it, or use only the labels of earlier rows, with shift."
    return case.finding_in_own_code(place, sentence, proof, cause="own label", fix=fix, column=column)


def _where_it_joins(case: Investigation, one: Evaluation, column: str | None) -> Place:
    """Where that column is made; or if it was in the data, where the features are chosen."""
    versions = behind(case.trace, one.test)
    made = next((version for version in versions if column in (version.names or ())), None)
    if made and made.parents and not _is_the_target(one, column):
        return made.key.place
    alike = (version for version in versions if version.parents and version.width == one.test.width)
    return next((version for version in alike if one.test.names in (None, version.names)), one.test).key.place


def _is_the_target(one: Evaluation, column: str | None) -> bool:
    return column is not None and any(site.name == column for site, _ in one.label_sites)
