"""What the survey's checks were given: the sessions, beside a folds file or a release."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from audit.arrays import Ints
from audit.artifacts.folder import GRIDS_JSON, GRIDS_NPZ, MANIFEST
from audit.checks.compare.context import CompareContext
from audit.checks.leakage.context import FoldsContext
from audit.checks.rule import Context, Subject
from audit.checks.survey import sections, under_test
from audit.checks.survey.grids import GridMaker
from audit.errors import UsageError
from audit.io.source import Source
from audit.once import once
from audit.report.findings import Finding
from audit.report.observations import (
    Failed,
    Measurement,
    NeedsPersonalData,
    NotApplicable,
    NotRun,
    Unavailable,
)
from audit.report.results import Report

PASS_THEM = "Pass the file that the release was trained on with --sessions, or train again."
TRAIN_AGAIN = "Train again, and keep the release, its sessions and its folds file together."


class SurveyContext(Context):
    """The sessions and grids behind a folds file, and behind the `release` if there is one."""

    def __init__(
        self, leakage: FoldsContext, sessions: Path | None, release: CompareContext | None = None
    ) -> None:
        super().__init__(leakage.workspace, leakage.folder() if leakage.has_folder else None)
        self.leakage, self._sessions, self._release = leakage, sessions, release
        self._grids = release.options.grids if release else None

    def release(self) -> CompareContext:
        assert self._release
        return self._release

    def require_survey(self) -> None:
        has_files = self.has_folder and any(
            self.folder().file(name).exists for name in (GRIDS_NPZ, GRIDS_JSON)
        )
        if not (self._grids or self.leakage.given or has_files or self.has_own_grids()):
            raise NotApplicable(
                "This is for the colour survey, and there are neither grids nor a training record."
            )

    def has_own_grids(self) -> bool:
        return self.has_folder and "grids" in self.folder().manifest_if_sound().get("claims", ())

    def grid_files(self) -> list[Source]:
        self.require_survey()
        files = [self.folder().file(GRIDS_NPZ), self.folder().file(GRIDS_JSON)]
        if not self.claims("grids"):
            files = [file for file in files if file.exists]
        if self._grids:
            files.append(self.workspace.file(self._grids, "property.grids"))
        if not files:
            raise NotApplicable("The folder has no bucket grids; --grids gives them.")
        return files

    def training_record(self) -> dict[str, Any]:
        self.require_survey()
        return self.folder().training_record()

    def sessions_file(self) -> Path | None:
        return self._sessions or (
            self.folder().recorded_path("sessions") if self.claims("training") else None
        )

    @once
    def sessions(self) -> "under_test.Sessions":
        """The sessions that the manifest names. Any others would make a sound release look leaky."""
        given, is_trained = self._sessions, self.claims("training")
        path = self.sessions_file()
        if path is None and is_trained:
            raise self.leakage.needs("sessions")
        if path is None:
            reason = "The gate needs the sessions that the folds refer to. Pass --sessions FILE."
            raise NeedsPersonalData(reason, needs="--sessions")
        try:
            found = under_test.read_sessions(path)
        except under_test.InputError as error:
            if given:
                raise UsageError(f"--sessions: {error}") from None
            raise NotRun(
                f"The sessions that the manifest names cannot be used: {error}. {PASS_THEM}"
            ) from None
        named = self.training_record()["sessions"] if is_trained else None
        if named and found.digest() != named["digest"]:
            message = (
                f"names other sessions than those in {path.name}: their content differs. "
                f"The file has {len(found):,} rows, and training read {named['rows']:,}."
            )
            # A slip on the command line is not the release's fault.
            raise NotRun(f"The manifest {message} {PASS_THEM}") if given else _other_sessions(f"It {message}")
        return found

    @once
    def usable_rows(self) -> Ints:
        settings = self.training_record()["settings"]
        filters = {key: settings[key] for key in ("min_age", "max_age", "keep_repeats")}
        try:
            return np.asarray(under_test.select_usable(self.sessions(), **filters).rows, dtype=np.int64)
        except under_test.InputError as error:
            raise _other_sessions(f"Its settings select no training data: {error}") from None

    @once
    def grid_maker(self) -> GridMaker:
        return GridMaker(self.sessions())

    def add_sections(self, report: Report, measurements: list[Measurement]) -> Report:
        with suppress(Unavailable):
            report = sections.with_record(report, self.training_record(), measurements)
        with suppress(Unavailable):
            if self.leakage.given and not self.claims("training"):
                report = replace(report, simulated=self.sessions().simulated)
        with suppress(Unavailable):
            report = sections.with_grids(report, self.grid_files()[0])
        return report


def _other_sessions(message: str) -> Failed:
    return Failed("provenance.sessions", Finding(message, MANIFEST, cause="other sessions", fix=PASS_THEM))


def the_training(context: SurveyContext) -> list[Subject]:
    """The training as a whole, beside each model that it does not speak for."""
    context.require_survey()
    return [Subject(context), *context.leakage.untrained_models()]


def each_trained_model(context: SurveyContext) -> list[Subject]:
    trained = [Subject(context, head, model=head) for head in context.training_record()["heads"]]
    return [*trained, *context.leakage.untrained_models()]
