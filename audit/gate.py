"""Finds what was given, runs the rules that apply, and returns the report."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from audit import arguments, catalogue, sections
from audit.artifacts import kinds
from audit.errors import UsageError
from audit.evidence import Evidence
from audit.release.attestation import attested_rules, refuse_to_replace_another_file, write_attestation
from audit.release.folder import Folder
from audit.report import verdict
from audit.report.message import count
from audit.report.results import Replayed, Report, Score, Table
from audit.report.rule import NotApplicable, Observation, Rule, Unavailable
from audit.report.status import Attested, judge
from audit.settings import Settings, load_settings

File = Path | str
Names = str | Sequence[str]


@dataclass(frozen=True)
class Invocation:
    """What a command line adds to a run."""

    command: str | None = None
    # Called as a rule starts, with its name, the number of rules done, and their total.
    progress: Callable[[str, int, int], None] = lambda *_: None
    # Where reports will go, so that none overwrites a file that was read.
    outputs: Sequence[Path] = ()
    force: bool = False


FROM_PYTHON = Invocation()


def check(
    folder: File | Callable[[Any], Any],
    *,
    boosters: Any = None,
    walker: File | None = None,
    function: str | None = None,
    raw: bool = False,
    input: str | None = None,
    tolerance: float | None = None,
    rows: Any = None,
    served_rows: Any = None,
    target: Any = None,
    sessions: File | None = None,
    folds: File | None = None,
    grids: File | None = None,
    baseline: File | None = None,
    select: Names = (),
    ignore: Names = (),
    require: Names = (),
    strict: bool = False,
    attest: bool = False,
    invocation: Invocation = FROM_PYTHON,
) -> Report:
    """Audit a folder, a file, or a function from a 2-D array to scores, as `audit check` does.

    The keywords are its flags, and win over the settings.

    `boosters`, `rows`, `served_rows` and `target` are keyed by model, unless there is only one. A booster is
    a path, a `Booster` or a fitted LightGBM model. Rows are a path, a DataFrame or an array. The target is
    one of their columns, or a label for each row. Raises `UsageError` where the command would exit with 2.
    """
    subject, terms = arguments.subject(folder), kinds.Terms(function, raw, input, tolerance)
    kind, path = (
        kinds.kind_of(subject),
        subject if isinstance(subject, Path) else Path(f"{kinds.name_of(subject)}()"),
    )
    arguments.refuse_reordered_labels(rows, target)
    flags: dict[str, Any] = {}
    objects: dict[str, Any] = {}
    for key, given, convert in (
        ("boosters", boosters, arguments.booster),
        ("rows", rows, partial(arguments.rows, argument="rows")),
        ("served_rows", served_rows, partial(arguments.rows, argument="served_rows")),
        ("target", None if isinstance(target, str) else target, arguments.target),
    ):
        named = {name: convert(value) for name, value in _by_name(given, subject).items()}
        flags[key] = {name: value for name, value in named.items() if isinstance(value, Path | str)}
        objects[key] = {name: value for name, value in named.items() if name not in flags[key]}
    if isinstance(target, str):
        flags["target"] = target
    files = {"walker": walker, "sessions": sessions, "folds": folds, "grids": grids, "baseline": baseline}
    flags |= {key: arguments.path(file, key) for key, file in files.items() if file is not None}
    settings, settings_file = load_settings(
        path, flags | _rule_flags(select, ignore, require) | {"strict": strict}
    )
    used = {"--walker": settings.walker, "--baseline": settings.baseline, "--attest": attest}
    used["--served-rows"] = bool(settings.served_rows or objects["served_rows"])
    kinds.refuse_other_kinds_flags(kind, [*terms.flags(), *filter(used.get, used)])
    if attest and (settings.boosters or objects["boosters"]):
        raise UsageError("--attest vouches for the release's own boosters, so it cannot go with --booster")
    in_python = arguments.InPython(**objects)
    with Evidence(subject, settings, attesting=attest, in_python=in_python, terms=terms) as evidence:
        evidence.require_models()
        if attest and not invocation.force:
            refuse_to_replace_another_file(evidence.folder())
        report = _examine(evidence, catalogue.FAMILIES, path, invocation, settings_file)
        if attest:
            _attest(evidence, report)
    return report


def check_folds(
    folds: File,
    sessions: File | None = None,
    *,
    select: Names = (),
    ignore: Names = (),
    require: Names = (),
    strict: bool = False,
    invocation: Invocation = FROM_PYTHON,
) -> Report:
    """Run the leakage rules alone on any pipeline's folds file, as `audit folds` does."""
    path, named = arguments.path(folds, "folds"), _rule_flags(select, ignore, require)
    given = None if sessions is None else arguments.path(sessions, "sessions")
    found, settings_file = load_settings(None, {"sessions": given, "strict": strict})
    # The settings are shared with `audit check`, so what they say of other families is not meant for this.
    settings = Settings(
        folds=path,
        sessions=found.sessions,
        select=named["select"] or catalogue.in_family("leakage", found.select),
        ignore=named["ignore"] or found.ignore,
        require=[*catalogue.in_family("leakage", found.require), *named["require"]],
        strict=found.strict,
        waivers=found.waivers,
    )
    with Evidence(None, settings) as evidence:
        return _examine(evidence, ["leakage"], path, invocation, settings_file)


def _rule_flags(select: Names, ignore: Names, require: Names) -> dict[str, list[str]]:
    given = {"select": select, "ignore": ignore, "require": require}
    return {key: arguments.rule_names(names, key) for key, names in given.items()}


def _by_name(given: Any, subject: kinds.Lone) -> dict[str, Any]:
    named = arguments.by_model(given)
    if arguments.ONLY_MODEL in named:
        if not (isinstance(subject, Path) and subject.is_dir()):
            models = [kinds.name_of(subject)]
        else:
            models = Folder(subject).model_names()
        if len(models) != 1 or len(named) > 1:
            raise UsageError(
                f"{subject} holds {count(len(models), 'model')}, so say which each file is for, as NAME=FILE"
            )
        return {models[0]: named[arguments.ONLY_MODEL]}
    return named


def _examine(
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
        scores=[*sections.scores(evidence, results), *(one for one in seen if isinstance(one, Score))],
        folds=sections.folds(evidence),
        baseline=sections.joined_table(
            [observation for observation in seen if isinstance(observation, Table)]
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


def _attest(evidence: Evidence, report: Report) -> None:
    try:
        if not evidence.claims("training"):
            raise NotApplicable("Only a release from `colorpoly train` rests on personal data.")
        from audit.survey.training import require_personal_data

        require_personal_data(evidence)
        write_attestation(evidence.folder(), report.results)
    except Unavailable as reason:
        if report.verdict != "fail":
            raise UsageError(f"there is nothing to attest. {reason}") from None
