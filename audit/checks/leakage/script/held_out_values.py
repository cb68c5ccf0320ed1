"""The experiment with other held-out values. No training row's features may move."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from audit.checks.leakage.script import plans
from audit.checks.leakage.script.evaluations import Evaluation
from audit.checks.leakage.script.held_out_labels import leaks_of_labels
from audit.checks.leakage.script.investigation import Investigation, Rerun, Split
from audit.checks.leakage.script.kept_rows import FITTED_ON_ALL, SPLIT_FIRST, other_rows_kept
from audit.checks.leakage.script.look_ahead import LATER_VALUE, looks_ahead, within_training
from audit.checks.leakage.script.moves import Culprit, behind, find_culprit, saw, step_behind
from audit.checks.leakage.script.records import Step
from audit.once import once
from audit.report.findings import Finding
from audit.report.observations import NotRun

LEVELS = 3
FITTED_TO_VALUES = ("Scaler", "Imputer", "PCA", "SVD", "Discretizer", "TfidfVectorizer", "TfidfTransformer")


class Unsettled(Exception):
    """A milder change may settle it."""


def fitted_on_all(case: Investigation, split: Split) -> list[Finding]:
    """A line that saw the test labels has a finding already."""
    found, worse = [one for one in _leaks(case, split) if one.cause == FITTED_ON_ALL], []
    with suppress(NotRun):
        worse = [one for one in leaks_of_labels(case, split) if isinstance(one, Finding)] if found else []
    return [one for one in found if not any(_is_same_line(one, other) for other in worse)]


def looking_ahead(case: Investigation, split: Split) -> list[Finding]:
    across = [one for one in _leaks(case, split) if one.cause == LATER_VALUE]
    return across or list(within_training(case, split))


@once
def _leaks(case: Investigation, split: Split) -> list[Finding]:
    for level in range(LEVELS):
        rerun = case.rerun(plans.other_values(split, split.held_out, split.tests[-1].key, level))
        try:
            found: list[Finding] = []
            for one in split.distinct_inputs():
                found += _judge(case, one, rerun, level, found)
            return found
        except Unsettled as reason:
            trouble = reason
    case.require_repeat(split.first)
    raise NotRun(f"With other held-out values, {trouble}.")


def _judge(
    case: Investigation, one: Evaluation, rerun: Rerun, level: int, told: list[Finding]
) -> list[Finding]:
    if not (again := rerun.evaluations.get(one.key)) or again.lost():
        raise Unsettled(case.why_it_stopped(rerun))
    if culprit := find_culprit(one, again, one.trained):
        case.require_repeat(one)
        if _is_of_categories(culprit):
            if level == LEVELS - 1:
                return []
            raise Unsettled("it finds other categories")
        if not (culprit.step or level or np.array_equal(one.tested, again.tested)):
            raise Unsettled("the script filters them out")  # and so may number its categories otherwise
        if np.array_equal(one.trained, again.trained) or culprit.has_seen(one.held_out):
            if any(_is_same_line(case.finding(culprit.place(one.held_out), ""), other) for other in told):
                return []
            return (
                [found] if (found := looks_ahead(case, one, culprit)) else list(_fitted(case, one, culprit))
            )
    if found := other_rows_kept(case, one, rerun, "values"):
        return [found]
    if culprit or np.isin(one.trained, again.trained).mean() < 0.5:
        raise Unsettled(f"the model at {case.where(one.fit.key.place)} is trained on other rows")
    if level < LEVELS - 1 and np.isin(one.held_out, again.tested).mean() < 0.25:
        raise Unsettled("the script filters them out")
    return []


def _is_of_categories(culprit: Culprit) -> bool:
    """Categories that come or go shift the codes and the columns of dummies, and that is no leak."""
    name = culprit.step.name if culprit.step else ""
    return "Encoder" in name or ("Column" in name and culprit.version.width != culprit.other.width)


def _fitted(case: Investigation, one: Evaluation, culprit: Culprit) -> Iterator[Finding]:
    proof = f"With other test values, {one.share_of_training(len(culprit.moved))} got other features."
    if culprit.step and saw(culprit.step, one.held_out):
        yield _of_a_step(case, culprit.step, proof, case.score_without_leak(one, culprit.step))
    else:
        sentence, place = "A feature is worked out from the test rows too.", culprit.version.key.place
        yield case.finding(place, sentence, proof, cause=FITTED_ON_ALL, fix=SPLIT_FIRST, warning=True)
    # What comes later has moved already, so the experiment cannot single it out.
    for version in behind(case.trace, one.training):
        step = step_behind(case.trace, version)
        if (
            step
            and step is not culprit.step
            and saw(step, one.held_out)
            and step.name.endswith(FITTED_TO_VALUES)
        ):
            yield _of_a_step(case, step)


def _of_a_step(case: Investigation, step: Step, *more: str | None) -> Finding:
    sentence, fix = (
        f"{step.name} was fitted on the test rows too.",
        f"Split first, or put {step.name} in a Pipeline.",
    )
    return case.finding(step.key.place, sentence, *more, cause=FITTED_ON_ALL, fix=fix, warning=True)


def _is_same_line(one: Finding, other: Finding) -> bool:
    return (one.file, one.cell, one.line) == (other.file, other.cell, other.line)
