"""Runs rules on their contexts, and fills the ledger."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import date
from typing import TypeVar

from msgspec.structs import replace

from audit.checks.rule import Context, Rule, Subject
from audit.options.declared import RuleOptions
from audit.report import fill
from audit.report.ledger import Ledger
from audit.report.observations import Deselected, Failed, Measurement, NotApplicable, Observation, Unavailable

# Called as a rule starts, with its name, the number of rules done, and their total.
Progress = Callable[[str, int, int], None]
T = TypeVar("T")


def run(
    rules: Mapping[Rule, Context],
    selected: Collection[Rule],
    options: RuleOptions,
    attestation: fill.Attestation,
    progress: Progress,
    today: date,
) -> tuple[Ledger, list[Measurement]]:
    """Runs the selected rules. The ledger has the others too, as left out or as not applicable."""
    subjects = {rule: _subjects(rule, context) for rule, context in rules.items()}
    observed = _observe_all({rule: subjects[rule] for rule in rules if rule in selected}, progress)
    seen = [one for by_subject in observed.values() for each in by_subject for one in each.observations]
    failures = [one for one in seen if isinstance(one, Failed)]
    cells = []
    for rule, context in rules.items():
        found = observed[rule] if rule in selected else [_left_out(rule, one) for one in subjects[rule]]
        found = fill.with_attestation(rule.name, fill.with_damage(rule.name, found, failures), attestation)
        for cell in fill.cells(rule.name, found, options.waivers, rule.grave, options.strict, today):
            cells.append(
                replace(cell, findings=[context.presented(one, cell.model) for one in cell.findings])
            )
    ledger = Ledger([rule.info(context) for rule, context in rules.items()], cells, options.require)
    return ledger, [one for one in seen if isinstance(one, Measurement)]


def _subjects(rule: Rule, context: Context) -> list[Subject]:
    try:
        return list(rule.each(context)) or [
            Subject(skip=NotApplicable("There is nothing of this kind here."))
        ]
    except Unavailable as reason:
        return [Subject(skip=reason)]


def _observe_all(subjects: dict[Rule, list[Subject]], progress: Progress) -> dict[Rule, list[fill.Observed]]:
    """Runs each rule on its subjects.

    Those in a lane mostly wait for a process, so they go on beside the rest. A lane has one thread, so that a
    file of code always meets the same calls in the same order. Each rule that prepares has a thread for that.
    """
    lanes: dict[object, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(1))
    started: dict[Subject, Future[fill.Observed]] = {}
    try:
        for rule, subject in ((rule, subject) for rule, each in subjects.items() for subject in each):
            if rule.prepare:
                # Whatever stops it here stops the rule too, and is reported there.
                lanes[rule].submit(_call, rule, rule.prepare, subject)
            if subject.lane:
                started[subject] = lanes[subject.lane].submit(_observe, rule, subject)
        observed: dict[Rule, list[fill.Observed]] = {}
        waits = {
            rule: bool(rule.runs_code or rule.prepare or started.keys() & each)
            for rule, each in subjects.items()
        }
        for rule in sorted(subjects, key=waits.__getitem__):
            progress(rule.name, len(observed), len(subjects))
            observed[rule] = [
                started[one].result() if one in started else _observe(rule, one) for one in subjects[rule]
            ]
        return observed
    finally:
        for pool in lanes.values():
            pool.shutdown(wait=False, cancel_futures=True)


def _call(rule: Rule, function: Callable[..., T], subject: Subject) -> T:
    """Calls the function on a subject, or raises why the rule does not apply to it."""
    if subject.skip:
        raise subject.skip
    rule.needs(*subject.arguments)
    return function(*subject.arguments)


def _observe(rule: Rule, subject: Subject) -> fill.Observed:
    seen: list[Observation] = []
    try:
        seen.extend(_call(rule, rule.check, subject))
    except Unavailable as reason:
        seen.append(reason)
    return fill.Observed(seen, subject.model, subject.file)


def _left_out(rule: Rule, subject: Subject) -> fill.Observed:
    """The cell of a rule that was left out. That changes nothing where it would not have applied."""
    reason: Unavailable = Deselected("It was left out of this run.")
    try:
        _call(rule, lambda *_: None, subject)
    except NotApplicable as why:
        reason = why
    except Unavailable:
        pass
    return fill.Observed([reason], subject.model, subject.file)
