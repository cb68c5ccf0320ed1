"""Runs the rules that apply to the evidence, and makes the report."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from audit import sections
from audit.checks import catalogue
from audit.checks.export.context import Evidence
from audit.checks.survey.attestation import attested_rules
from audit.errors import UsageError
from audit.report import verdict
from audit.report.results import Replayed, Report, Score, Table
from audit.report.rule import Observation, Rule, Unavailable
from audit.report.status import Attested, judge


@dataclass(frozen=True)
class Invocation:
    """What a command line adds to a run."""

    command: str | None = None
    # Called as a rule starts, with its name, the number of rules done, and their total.
    progress: Callable[[str, int, int], None] = lambda *_: None
    # Where reports will go, so that none overwrites a file that was read.
    outputs: Sequence[Path] = ()
    force: bool = False
    # The file that an encoder came from.
    code: Path | None = None


FROM_PYTHON = Invocation()


def examine(
    evidence: Evidence,
    families: Sequence[str],
    subject: Path,
    invocation: Invocation,
    settings_file: Path | None,
) -> Report:
    settings = evidence.settings
    for output in invocation.outputs:
        if output.exists() and any(path.exists() and output.samefile(path) for path in evidence.inputs()):
            raise UsageError(f"a report would overwrite {output}, which is an input of this audit")
    every_rule = catalogue.all_rules(
        with_survey=evidence.involves_survey(), own_grids=evidence.lists_own_grids()
    )
    rules = [rule for rule in every_rule if rule.family in families]
    selected = [rule for rule in catalogue.selected(every_rule, settings) if rule in rules]
    if not selected:
        raise UsageError("no rule is selected")

    if any(rule.runs_code for rule in selected):
        # It takes a while to import its library.
        evidence.oracle.start()
    observed = _run(selected, evidence, invocation)
    results = judge(rules, observed, settings.waivers, _attested(evidence), settings.strict)
    seen = [observation for by_rule in observed.values() for observation in by_rule]
    place = sections.Place(subject)
    return Report(
        verdict=verdict.verdict(results, settings.require),
        scope=verdict.scope(rules, results, observed, settings.require, evidence.can_be_proved()),
        subject=str(subject),
        location=place.locate(subject),
        results=sections.with_lines(results, evidence),
        waivers=settings.waivers,
        replays=[observation for observation in seen if isinstance(observation, Replayed)],
        heads=sections.model_facts(evidence),
        scores=sections.scores(evidence, results, [one for one in seen if isinstance(one, Score)]),
        folds=sections.folds(evidence),
        baseline=sections.baseline(
            evidence, [observation for observation in seen if isinstance(observation, Table)]
        ),
        **sections.survey(evidence),
        files=sections.files(evidence, place),
        run=sections.run(place, invocation.command, settings_file),
    )


def _run(rules: list[Rule], evidence: Evidence, invocation: Invocation) -> dict[str, list[Observation]]:
    """Rules that run the release's code mostly wait, so they go on beside the others.

    Each file of code has one thread, so that it always meets the same calls in the same order.
    """
    preparer = ThreadPoolExecutor(1)
    lanes: dict[object, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(1))
    started: dict[Rule, list[Future[list[Observation]]]] = {}
    try:
        for rule in rules:
            # Whatever stops it here stops the rule again below, and is reported there.
            with suppress(Unavailable):
                if rule.prepare:
                    preparer.map(rule.prepare, rule.subjects(evidence))
                if rule.runs_code and not any(one.needs_callers_thread for one in rule.subjects(evidence)):
                    started[rule] = [
                        lanes[one.code].submit(rule.observe, one) for one in rule.subjects(evidence)
                    ]
        observed: dict[str, list[Observation]] = {}
        for rule in sorted(rules, key=lambda rule: rule.runs_code):
            invocation.progress(rule.name, len(observed), len(rules))
            if rule in started:
                observed[rule.name] = [seen for work in started[rule] for seen in work.result()]
            else:
                observed[rule.name] = _observe(rule, evidence)
        return observed
    finally:
        for pool in (preparer, *lanes.values()):
            pool.shutdown(wait=False, cancel_futures=True)


def _observe(rule: Rule, evidence: Evidence) -> list[Observation]:
    try:
        return [seen for subject in rule.subjects(evidence) for seen in rule.observe(subject)]
    except Unavailable as reason:
        return [reason]


def _attested(evidence: Evidence) -> Attested | None:
    try:
        rules = attested_rules(evidence.folder())
    except Unavailable:
        return {}
    # A booster given on the command line is not the one that was attested.
    return None if rules and evidence.has_given_boosters() else rules
