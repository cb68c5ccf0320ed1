"""What the leakage checks were given: a folds file, or feature code with its table."""

from collections.abc import Callable
from contextlib import closing, suppress
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import Any

from msgspec.structs import replace

from audit.artifacts.folder import Folder
from audit.checks.leakage.folds import Fold, read_folds
from audit.checks.rule import Context, Subject
from audit.io.guard import Guard
from audit.io.python_code import Imported
from audit.io.repository import relative
from audit.io.source import Source
from audit.io.workspace import Workspace
from audit.once import once
from audit.options.declared import EncoderOptions, ScriptOptions, TableOptions
from audit.report.findings import Finding, Table
from audit.report.observations import (
    Failed,
    Measurement,
    NeedsPersonalData,
    NotApplicable,
    NotRun,
    Unavailable,
)
from audit.report.results import Report
from audit.wording import count

ENCODER_CALLS, SCRIPT_RUNS = 60, 4
SCRIPT_SECONDS = 600


class FoldsContext(Context):
    """A folds file that was `given`, or else the one that the folder's manifest names."""

    def __init__(
        self,
        workspace: Workspace,
        folder: Folder | None,
        given: Path | None,
        attest_command: str | None = None,
    ) -> None:
        super().__init__(workspace, folder)
        self.given, self._attest_command = given, attest_command

    def file(self) -> Source:
        if self.given:
            return self.workspace.file(self.given, "leakage.overlap")
        if not self.claims("training"):
            raise NotApplicable(
                "There is no folds file.",
                needs="a run of audit leakage on the training script, or --folds",
            )
        if (path := self.folder().recorded_path("folds")) is None:
            raise self.needs("folds")
        return self.workspace.file(path, "leakage.overlap", self.folder().training_record()["folds"]["path"])

    @once
    def folds(self) -> dict[str, Fold]:
        """The folds that the manifest names, and no others: another release's would hide this one's leaks."""
        file = self.file()
        if self.claims("training") and not file.text_has_hash(
            self.folder().training_record()["folds"]["sha256"]
        ):
            message = "is not the folds file that the manifest names: its hash differs."
            if self.given:
                raise NotRun(
                    f"{file.name} {message} Pass the one that this release was trained with.", needs="--folds"
                )
            finding = Finding(
                f"It {message}", file.name, cause="other folds", fix="Restore it, or train again."
            )
            raise Failed("provenance.folds", finding)
        with file.reading():
            return read_folds(file.validate("folds"))

    def untrained_models(self) -> list[Subject]:
        """The models of a trained release that its record of training does not speak for."""
        if not self.claims("training"):
            return []
        skip = NotApplicable("The release has no record of its training.", needs="a record of its training")
        names = {*self.folder().model_names()} - {*self.folder().training_record()["heads"]}
        return [Subject(model=name, skip=skip) for name in sorted(names)]

    def needs(self, what: str) -> NeedsPersonalData:
        """The error for when the "sessions" or the "folds" of a trained release cannot be found."""
        name = PurePosixPath(self.folder().training_record()[what]["path"]).name
        reason = f"The gate needs {name}, the {what} file that this release was trained with."
        reason += f" Pass it with --{what}."
        if self._attest_command:
            reason += (
                " If it must stay on another machine, run this there and commit what it writes: "
                f"`{self._attest_command}`"
            )
        return NeedsPersonalData(reason, needs=f"--{what}")

    def add_sections(self, report: Report, measurements: list[Measurement]) -> Report:
        with suppress(Unavailable):
            rows = [
                [fold.name, f"{len(fold.fit):,}", f"{len(fold.scored):,}", ", ".join(fold.grids)]
                for fold in self.folds().values()
            ]
            return replace(report, folds=Table("Folds", ["Fold", "Fit rows", "Scored rows", "Grids"], rows))
        return report


class EncoderContext(Context):
    """Feature code, which may have come from files, and the table to run it on."""

    def __init__(
        self,
        workspace: Workspace,
        code: Imported,
        frame: Any,
        options: EncoderOptions,
        guard: Guard,
        progress: Callable[[str, int, int], None],
    ) -> None:
        # These need pandas, which is slow to import.
        from audit.checks.leakage.encoder.learning import learner
        from audit.checks.leakage.encoder.trial import Trial
        from audit.checks.leakage.encoder.user_code import UserCode
        from audit.checks.leakage.table import read_table
        from audit.io.frames import read_whole_frame

        super().__init__(workspace)
        self.path, self._code = code.path, code
        self._data = str(frame) if isinstance(frame, Path) else "a DataFrame"
        frame = read_whole_frame(frame, options.target) if isinstance(frame, Path) else frame
        for file in code.files:
            workspace.file(file, "encoder.own-label").content()
        table = read_table(frame, options.target, options.holdout, options.time, options.groups)
        self.trial = Trial(
            UserCode(code.value, table, guard),
            str(self.path),
            table,
            workspace,
            lambda calls: progress(f"running {code.name}", calls, max(calls, ENCODER_CALLS)),
        )
        learner(self.trial)

    def add_sections(self, report: Report, measurements: list[Measurement]) -> Report:
        code = f"{self._code.name} in {self.path}" if self._code.files else self._code.name
        return replace(
            report, subject=f"{code}, on {count(len(self.trial.table.frame), 'row')} of {self._data}"
        )


class DataContext(Context):
    """A training table and perhaps a test table. Each is a DataFrame or a path."""

    def __init__(self, workspace: Workspace, train: Any, test: Any, options: TableOptions) -> None:
        # These need pandas, which is slow to import.
        from audit.checks.leakage.data.tables import read_tables
        from audit.io.frames import read_whole_frame

        super().__init__(workspace)
        self.path = train if isinstance(train, Path) else Path("the table")
        frames = [
            read_whole_frame(one, str(options.target)) if isinstance(one, Path) else one
            for one in (train, test)
        ]
        self.tables = read_tables(frames[0], frames[1], options)
        self._paths = [one for one in (train, test) if isinstance(one, Path)]

    def add_sections(self, report: Report, measurements: list[Measurement]) -> Report:
        return replace(report, subject=" and ".join(map(str, self._paths)) or report.subject)


class ScriptContext(Context):
    """A script or a notebook. Making the context runs it once."""

    def __init__(
        self,
        workspace: Workspace,
        path: Path,
        arguments: list[str],
        options: ScriptOptions,
        progress: Callable[[str, int, int], None],
    ) -> None:
        from audit.checks.leakage.script.program import read_program
        from audit.checks.leakage.script.records import Plan
        from audit.checks.leakage.script.runs import Runs

        super().__init__(workspace)
        read_program(path)

        def on_run(n_runs: int) -> None:
            progress(f"running {path.name}", n_runs, max(n_runs + 1, SCRIPT_RUNS))

        runs = Runs(
            path, arguments, options.target, options.timeout or SCRIPT_SECONDS, not options.unguarded, on_run
        )
        workspace.enter_context(closing(runs)).start(Plan(is_first=True))
        # pandas and scikit-learn are slow to import, so that goes on beside the first run.
        import_module("audit.checks.leakage.script.table_checks")
        from audit.checks.leakage.script.investigation import Investigation

        self.case = Investigation(runs, options.groups)
        self.files = [
            Path(relative(Path(file), Path.cwd())) for file in self.case.trace.files if Path(file).is_file()
        ]
        for file in self.files:
            workspace.file(file, "script.overlap").content()

    def presented(self, finding: Finding, model: str | None) -> Finding:
        from audit.checks.leakage.script.program import line_in_notebook, listing

        if not (finding.file and finding.line and (path := Path(finding.file)).is_file()):
            return finding
        in_file = finding.cell and line_in_notebook(
            path.read_text(errors="replace"), finding.cell, finding.line
        )
        pictures = [*listing(path, finding.cell, finding.line), *finding.pictures]
        return replace(finding, line_in_file=in_file, pictures=pictures)
