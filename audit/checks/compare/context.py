"""What a comparison was given: a release and perhaps its baseline, or any two versions."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from audit.artifacts import kinds
from audit.artifacts.user_data import ROWS, user_data
from audit.checks.compare.pair import Pair, unusable
from audit.checks.compare.pairing import (
    Unpaired,
    old_versions,
    paired,
    refuse_several_beside_one,
    with_changes,
)
from audit.checks.compare.versions.opening import Side, recorded_scores
from audit.checks.compare.versions.shipped import ShippedVersion
from audit.checks.export.context import ExportContext
from audit.checks.rule import Context
from audit.errors import UsageError
from audit.io.workspace import Workspace
from audit.once import once
from audit.options.declared import DiffOptions, PredictorOptions
from audit.report.observations import Failed, Measurement, NotApplicable, ScorePictures
from audit.report.results import Report, Score


class CompareContext(Context):
    """For `audit check`. `path` is what it was given."""

    def __init__(self, export: ExportContext, path: Path, old: Side | None) -> None:
        super().__init__(export.workspace, export.folder() if export.has_folder else None)
        self.export, self.options, self._path, self._old = export, export.options, path, old
        if old:
            _refuse_itself(old, path)
            refuse_several_beside_one(old, self.has_folder)
            if len(export.models) > 1 and not old.folder:
                raise UsageError(f"{path} holds several models, so its baseline must be a folder too")

    def old_side(self) -> Side:
        if self._old is None:
            raise NotApplicable("No baseline was given.", needs="--baseline")
        return self._old

    @once
    def baseline(self) -> ExportContext:
        """The old release, if the baseline is one."""
        if not self.old_side().folder:
            raise NotApplicable("The baseline is not a release folder.")
        baseline = self.old_side().release()
        try:
            baseline.claims("training")
        except Failed as damage:
            raise unusable(damage) from None
        return baseline

    @once
    def models(self) -> dict[str, Pair | Unpaired]:
        olds, export = old_versions(self.old_side()), self.export
        news = {name: ShippedVersion(export, name, recorded_scores(self, name)) for name in export.models}
        return paired(olds, news, lambda name: export.models[name].data)

    def own_paths(self) -> list[Path]:
        return [
            *(self._folder.own_paths() if self._folder else ()),
            *(self._old.own_paths() if self._old else ()),
        ]

    def add_sections(self, report: Report, measurements: list[Measurement]) -> Report:
        scores = [one for one in measurements if isinstance(one, Score) and one.on_your_rows]
        pictures = [one.pictures for one in measurements if isinstance(one, ScorePictures)]
        report = replace(report, scores=[*report.scores, *scores], score_pictures=pictures)
        return with_changes(report, measurements, self._old.label, str(self._path)) if self._old else report


class DiffContext(Context):
    """For `audit diff`."""

    def __init__(self, workspace: Workspace, old: Any, new: Any, options: DiffOptions) -> None:
        super().__init__(workspace)
        reading = PredictorOptions(function=options.function, column=options.column)
        self.options = options
        self.old, self.new = Side(old, "old", workspace, reading), Side(new, "new", workspace, reading)
        self.path = self.new.path or Path("new")
        if self.new.path:
            _refuse_itself(self.old, self.new.path)
        for side, other in ((self.old, self.new), (self.new, self.old)):
            refuse_several_beside_one(side, bool(other.folder))
        for name, kind in (("function", kinds.SCRIPT), ("column", kinds.SCORES)):
            if getattr(options, name) and kind not in (self.old.kind, self.new.kind):
                raise UsageError(f"--{name} is for {kind.name}, which neither version is")

    @once
    def models(self) -> dict[str, Pair | Unpaired]:
        # Each pickle waits for a process of its own.
        with ThreadPoolExecutor(2) as pool:
            opening = pool.submit(old_versions, self.old), pool.submit(self.new.versions)
        try:
            olds, news = (one.result() for one in opening)
        except Failed as damage:
            raise Failed("diff.interface", damage.finding) from None
        for version in (*olds.values(), *news.values()):
            version.start()
        self.workspace.prepare_for_tables()
        rows, target = {ROWS: self.options.rows}, self.options.target
        return paired(olds, news, lambda name: user_data(name, [*news], rows, target), "diff.interface")

    def own_paths(self) -> list[Path]:
        return [*self.old.own_paths(), *self.new.own_paths()]

    def add_sections(self, report: Report, measurements: list[Measurement]) -> Report:
        report = replace(report, subject=f"{self.new.label} against {self.old.label}")
        return with_changes(report, measurements, self.old.label, self.new.label)


def _refuse_itself(old: Side, new: Path) -> None:
    if old.path and not old.is_function and new.exists() and old.path.samefile(new):
        raise UsageError(f"{new} is its own baseline; give a copy of the last release as the old version")
