"""The gate's ways in: a release or an artifact, two versions, folds, feature code, tables and scripts."""

import os
import platform
import shlex
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import replace

from audit import runner
from audit.artifacts import kinds
from audit.artifacts.folder import Folder
from audit.checks import catalogue
from audit.checks.compare.context import CompareContext, DiffContext
from audit.checks.compare.versions.opening import Side, runs_code
from audit.checks.export.context import ExportContext
from audit.checks.leakage.context import DataContext, EncoderContext, FoldsContext, ScriptContext
from audit.checks.rule import Context
from audit.checks.survey import attestation
from audit.checks.survey.context import SurveyContext
from audit.errors import UsageError
from audit.io.guard import Guard
from audit.io.python_code import Imported, import_named
from audit.io.repository import Repository, relative
from audit.io.workspace import Workspace
from audit.models.libraries import LIBRARIES
from audit.options import values
from audit.options.declared import (
    CheckOptions,
    DiffOptions,
    EncoderOptions,
    FoldsOptions,
    RuleOptions,
    ScriptOptions,
    TableOptions,
)
from audit.options.option import build, files_in, with_keywords
from audit.options.settings import load_settings
from audit.report import verdict
from audit.report.families import FAMILIES
from audit.report.fill import Attestation
from audit.report.results import AuditedFile, Report, Run
from audit.report.summary import doubt_about

File = Path | str
Options = TypeVar("Options", bound=RuleOptions)


@with_keywords(CheckOptions)
def check(folder: File | Callable[[Any], Any], **keywords: Any) -> Report:
    """Audit a folder, a file, or a function from a 2-D array to scores, as `audit check` does.

    The keywords are its flags, and win over the settings.

    `model`, `boosters`, `rows`, `served_rows` and `target` are keyed by model, unless there is only one.
    `model` is a fitted object or any file, even a pickle, whose code then runs. `boosters` refuses pickles.
    Rows are a path, a DataFrame or an array. The target is one of their columns, or
    a label for each row. Raises `UsageError` where the command would exit with 2.
    """
    return Audit().check(folder, keywords)


@with_keywords(DiffOptions)
def diff(old: Any, new: Any, **keywords: Any) -> Report:
    """Say what changed between two versions of a model, as `audit diff` does.

    Each is a path, a fitted model or pipeline, a function, or an array of predictions for `rows`. A path to a
    pickle is loaded, which runs its code. `report.changes` has the answers, the segments and the worst row.
    """
    return Audit().diff(old, new, keywords)


@with_keywords(FoldsOptions)
def check_folds(folds: File, sessions: File | None = None, **keywords: Any) -> Report:
    """Run the leakage rules alone on any pipeline's folds file, as `audit folds` does."""
    return Audit().check_folds(folds, keywords | {"sessions": sessions})


@with_keywords(EncoderOptions)
def check_encoder(encoder: Any, frame: Any, **keywords: Any) -> Report:
    """Look for target leakage in feature code, as `audit encoder` does. It runs that code 50 to 100 times.

    The encoder is a function from the whole DataFrame, target included, to one row of features for each row;
    or a scikit-learn transformer or pipeline. `holdout` is positions, a mask or a column's name. `time` and
    `groups` are columns' names, or a value for each row.
    """
    return Audit().check_encoder(encoder, frame, keywords)


@with_keywords(TableOptions)
def check_data(train: Any, test: Any = None, **keywords: Any) -> Report:
    """Look for leaks in a training table and a test table, as `audit data` does.

    Each is a DataFrame or a path. For one table, `holdout` picks its test rows, as in `check_encoder`.
    """
    return Audit().check_data(train, test, keywords)


@with_keywords(ScriptOptions)
def check_script(script: File, arguments: Sequence[str] = (), **keywords: Any) -> Report:
    """Look for leaks in a script or a notebook, as `audit leakage` does. It runs that a few times."""
    return Audit().check_script(values.path(script, "script"), arguments, keywords)


@dataclass
class Audit:
    """One run. Its fields are what a command line adds to the Python calls."""

    command: str | None = None
    progress: runner.Progress = lambda *_: None
    outputs: Sequence[Path] = ()  # where reports will go, so that none overwrites a file that was read
    force: bool = False

    def check(self, given: Any, keywords: dict[str, Any]) -> Report:
        subject = kinds.subject_of(given)
        path = subject if isinstance(subject, Path) else subject.path
        kind = None if subject is path and path.is_dir() else kinds.kind_of(subject)
        families = [name for name, family in FAMILIES.items() if family.about == "release"]
        options = self._options(CheckOptions, families, keywords, path)
        if keywords.get("baseline") is None and options.baseline and runs_code(options.baseline):
            raise UsageError(
                f"the settings name {options.baseline} as the baseline, and loading it would run its code. "
                "If you trust it, pass it as --baseline"
            )
        with Workspace(has_tables=bool(options.rows)) as workspace:
            old = None if options.baseline is None else Side(options.baseline, "baseline", workspace, options)
            kinds.refuse_other_kinds_options(kind, options, old.kind if old else None)
            folder = None if kind else Folder(path, workspace.sources)
            export = ExportContext(workspace, folder or subject, options)
            compare = CompareContext(export, path, old)
            folds = FoldsContext(workspace, folder, options.folds, _attest_command(path, options))
            survey = SurveyContext(folds, options.sessions, compare)
            if options.attest:
                attestation.refuse_to_attest(export.folder(), options, self.force)
            self._refuse_to_overwrite([path, *files_in(options), *compare.own_paths(), *export.code_paths()])
            attested = attestation.attested_rules(folder, options) if folder else {}
            report = self._report([export, folds, survey, compare], path, options, attested)
            if options.attest:
                report = replace(
                    report, run=replace(report.run, attestation=attestation.attest(survey, report))
                )
        return report

    def diff(self, old: Any, new: Any, keywords: dict[str, Any]) -> Report:
        options = self._options(DiffOptions, ["diff"], keywords)
        with Workspace(has_tables=bool(options.rows)) as workspace:
            context = DiffContext(workspace, old, new, options)
            self._refuse_to_overwrite([*files_in(options), *context.own_paths()])
            return self._report([context], context.path, options, {})

    def check_folds(self, given: Any, keywords: dict[str, Any]) -> Report:
        path, options = values.path(given, "folds"), self._options(FoldsOptions, ["leakage"], keywords)
        _refuse_absent([path])
        self._refuse_to_overwrite([path, *files_in(options)])
        with Workspace() as workspace:
            folds = FoldsContext(workspace, None, path)
            return self._report([folds, SurveyContext(folds, options.sessions)], path, options, {})

    def check_encoder(self, encoder: Any, frame: Any, keywords: dict[str, Any]) -> Report:
        """Audits feature code: a function or a transformer, or its name as FILE.py:NAME."""
        if keywords.get("target") is None:
            raise UsageError("target takes the name of the frame's column of labels")
        options = self._options(EncoderOptions, ["encoder"], keywords)
        frame = Path(frame) if isinstance(frame, str | os.PathLike) else frame
        # Its rules share their calls of the code, so it is the calls that show how far it has come.
        by_calls, self.progress = self.progress, lambda *_: None
        with Workspace() as workspace, closing(Guard(is_enforced=not options.unguarded)) as guard:
            name = getattr(encoder, "__name__", type(encoder).__name__)
            code = import_named(encoder, guard) if isinstance(encoder, str) else Imported(encoder, name, [])
            self._refuse_to_overwrite(code.files)
            context = EncoderContext(workspace, code, frame, options, guard, by_calls)
            report = self._report([context], context.path, options, {})
            context.trial.finish()
            return report

    def check_data(self, train: Any, test: Any, keywords: dict[str, Any]) -> Report:
        if keywords.get("target") is None:
            raise UsageError("target takes the name of the column of labels")
        options = self._options(TableOptions, ["data"], keywords)
        train, test = (Path(one) if isinstance(one, str | os.PathLike) else one for one in (train, test))
        _refuse_absent(files := [one for one in (train, test) if isinstance(one, Path)])
        if (len(files) == 2 and files[0].samefile(files[1])) or train is test:
            raise UsageError("the training table and the test table are one and the same")
        self._refuse_to_overwrite(files)
        with Workspace() as workspace:
            context = DataContext(workspace, train, test, options)
            return self._report([context], context.path, options, {})

    def check_script(self, path: Path, arguments: Sequence[str], keywords: dict[str, Any]) -> Report:
        if isinstance(arguments, str):
            raise UsageError("arguments takes a list of strings")
        options = self._options(ScriptOptions, ["script"], keywords)
        _refuse_absent([path])
        self._refuse_to_overwrite([path, *map(Path, arguments)])
        by_runs, self.progress = self.progress, lambda *_: None
        with Workspace() as workspace:
            context = ScriptContext(workspace, path, [*map(str, arguments)], options, by_runs)
            self._refuse_to_overwrite(context.files)
            return self._report([context], path, options, {})

    def _options(
        self,
        group: type[Options],
        families: Collection[str],
        keywords: dict[str, Any],
        audited: Path | None = None,
    ) -> Options:
        settings, self._settings_file = load_settings(audited)
        self._families = families
        self._refuse_to_overwrite([self._settings_file] if self._settings_file else [])
        options = build(group, keywords, catalogue.settings_for(families, settings))
        _refuse_absent(files_in(options))
        return options

    def _refuse_to_overwrite(self, inputs: list[Path]) -> None:
        for output in self.outputs:
            if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
                raise UsageError(f"a report would overwrite {output}, which is an input of this audit")

    def _report(
        self, contexts: list[Context], subject: Path, options: RuleOptions, attested: Attestation
    ) -> Report:
        context_of = {rule: context for context in contexts for rule in catalogue.RULES[type(context)]}
        rules = {rule: context_of[rule] for rule in catalogue.all_rules() if rule.family in self._families}
        if not (selected := rules.keys() & catalogue.selected(options)):
            raise UsageError("no rule is selected")
        now = datetime.now(UTC)
        ledger, measurements = runner.run(rules, selected, options, attested, self.progress, now.date())
        repository = Repository(subject)
        report = Report(
            verdict=verdict.verdict(ledger),
            scope=verdict.scope(ledger),
            subject=str(subject),
            location=repository.locate(subject),
            results=verdict.results(ledger),
            ledger=ledger,
            files=[],
            waivers=options.waivers,
            run=self._run(repository, contexts[0].workspace, now),
        )
        for context in contexts:
            report = context.add_sections(report, measurements)
        files = [
            AuditedFile(file.name, repository.locate(file.path), len(file.content()), file.sha256())
            for file in contexts[0].workspace.files_read()
        ]
        scores = [replace(score, verified=not doubt_about(score, ledger)) for score in report.scores]
        return replace(report, files=files, scores=scores)

    def _run(self, repository: Repository, workspace: Workspace, now: datetime) -> Run:
        versions = {"colorpoly": version("colorpoly"), **workspace.versions}
        if any(file.path.suffix == ".onnx" for file in workspace.files_read()):
            with suppress(PackageNotFoundError):
                versions["onnxruntime"] = version("onnxruntime")
        for library in LIBRARIES:
            versions |= library.versions()
        return Run(
            date=now.isoformat(timespec="seconds"),
            command=self.command,
            git_commit=repository.commit,
            settings_file=relative(self._settings_file, Path.cwd()) if self._settings_file else None,
            versions=versions
            | {"deno": version("deno"), "numpy": version("numpy"), "python": platform.python_version()},
        )


def _refuse_absent(files: Iterable[Path]) -> None:
    for path in files:
        if not path.is_file():
            raise UsageError(f"{path} is {'not a file' if path.exists() else 'not there'}")


def _attest_command(path: Path, options: CheckOptions) -> str | None:
    """The command to run where the personal data is, unless this is it."""
    given = {"--sessions": options.sessions, "--folds": options.folds}
    flags = [f"{flag}={file}" for flag, file in given.items() if file]
    return None if options.attest else shlex.join(["audit", "check", str(path), *flags, "--attest"])
