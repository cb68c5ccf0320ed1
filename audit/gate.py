"""Loads the evidence, runs the rules and gives the report."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from audit import sections as exhibits
from audit.errors import UsageError
from audit.evidence import Evidence
from audit.release.attestation import attested_rules, write_attestation
from audit.report import verdict
from audit.report.results import Replayed, Report, Table
from audit.report.rule import Observation, Rule, each
from audit.rules import RULES, rules_named
from audit.settings import Settings, load_settings, suggestion

File = Path | str


@dataclass(frozen=True)
class Invocation:
    """What a command line adds to a run."""

    command: str | None = None
    # Called as a rule starts, with its name, the number of rules done, and their total.
    progress: Callable[[str, int, int], None] = lambda *_: None
    # Where reports will go, so that none overwrites a file that was read.
    outputs: Sequence[Path] = ()


FROM_PYTHON = Invocation()


def check(
    folder: File,
    *,
    boosters: Mapping[str, File] | None = None,
    walker: File | None = None,
    rows: Mapping[str, File] | None = None,
    served_rows: Mapping[str, File] | None = None,
    sessions: File | None = None,
    folds: File | None = None,
    grids: File | None = None,
    baseline: File | None = None,
    select: Sequence[str] = (),
    ignore: Sequence[str] = (),
    require: Sequence[str] = (),
    attest: bool = False,
    invocation: Invocation = FROM_PYTHON,
) -> Report:
    """Audit a release folder, as `audit check` does. The keywords are its flags, and win over the settings.

    Raises `UsageError` where the command would exit with 2.
    """
    by_head = {"boosters": boosters, "rows": rows, "served_rows": served_rows}
    files = {"walker": walker, "sessions": sessions, "folds": folds, "grids": grids, "baseline": baseline}
    settings, settings_file = load_settings(
        Path(folder),
        {"select": list(select), "ignore": list(ignore), "require": list(require)}
        | {key: {head: Path(file) for head, file in (given or {}).items()} for key, given in by_head.items()}
        | {key: Path(file) for key, file in files.items() if file is not None},
    )
    with Evidence(Path(folder), settings, attesting=attest) as evidence:
        if any(rule.runs_walker for rule in _selected(RULES, settings)):
            evidence.warm_up()
        evidence.heads  # noqa: B018 (raises if there are none)
        report = _examine(evidence, RULES, Path(folder), invocation, settings_file)
        if attest:
            write_attestation(evidence, report.results)
    return report


def check_folds(folds: File, sessions: File | None = None, *, invocation: Invocation = FROM_PYTHON) -> Report:
    """Run the leakage rules alone on any pipeline's folds file, as `audit folds` does."""
    found, settings_file = load_settings(None, {"sessions": sessions and Path(sessions)})
    settings = Settings(folds=Path(folds), sessions=found.sessions, waivers=found.waivers)
    with Evidence(None, settings) as evidence:
        return _examine(evidence, rules_named(["leakage"]), Path(folds), invocation, settings_file)


def _examine(
    evidence: Evidence,
    rules: Sequence[Rule],
    subject: Path,
    invocation: Invocation,
    settings_file: Path | None,
) -> Report:
    settings = evidence.settings
    for output in invocation.outputs:
        if output.exists() and any(path.exists() and output.samefile(path) for path in evidence.inputs()):
            raise UsageError(f"a report would overwrite {output}, which is an input of this audit")
    observed = _run(_selected(rules, settings), evidence, invocation)
    results = verdict.judge(
        {rule: observed.get(rule) for rule in rules}, settings.waivers, attested_rules(evidence)
    )
    seen = [observation for rule in rules for observation in observed.get(rule, [])]
    scores_held = any(
        result.rule == "provenance.scores" and result.status in verdict.HELD for result in results
    )
    place = exhibits.Place(subject)
    return Report(
        verdict=verdict.verdict(results, settings.require),
        scope=verdict.scope(results, settings.require),
        subject=str(subject),
        location=place.locate(subject),
        simulated=exhibits.is_simulated(evidence),
        results=results,
        waivers=settings.waivers,
        replays=[observation for observation in seen if isinstance(observation, Replayed)],
        heads=exhibits.head_facts(evidence),
        scores=exhibits.scores(evidence, verified=scores_held),
        grids=exhibits.grids(evidence),
        folds=exhibits.folds(evidence),
        baseline=next((observation for observation in seen if isinstance(observation, Table)), None),
        files=exhibits.files(evidence, place),
        run=exhibits.run(place, invocation.command, settings_file),
    )


def _selected(rules: Sequence[Rule], settings: Settings) -> list[Rule]:
    rules_named(settings.require)
    names = [rule.name for rule in RULES]
    for waiver in settings.waivers:
        if waiver.rule not in names:
            raise UsageError(
                f"a waiver needs a whole rule's name, not {waiver.rule}. {suggestion(waiver.rule, names)}"
            )
    wanted, unwanted = rules_named(settings.select) or rules, rules_named(settings.ignore)
    selected = [rule for rule in rules if rule in wanted and rule not in unwanted]
    if not selected:
        raise UsageError("no rule is selected")
    return selected


def _run(rules: list[Rule], evidence: Evidence, invocation: Invocation) -> dict[Rule, list[Observation]]:
    observed: dict[Rule, list[Observation]] = {}

    def run(rule: Rule) -> None:
        invocation.progress(rule.name, len(observed), len(rules))
        observed[rule] = list(each([evidence], rule.check))

    # The walker's rules mostly wait on the engines, so they run beside the others.
    lane = ThreadPoolExecutor(1)
    try:
        waiting = [lane.submit(run, rule) for rule in rules if rule.runs_walker]
        for rule in rules:
            if not rule.runs_walker:
                run(rule)
        for rule_run in waiting:
            rule_run.result()
    finally:
        lane.shutdown(wait=False, cancel_futures=True)
    return observed
