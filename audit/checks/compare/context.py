"""What the comparison was given: this release, and perhaps the one that it would replace."""

from pathlib import Path

from msgspec.structs import replace

from audit.artifacts.folder import Folder
from audit.checks.export.context import ExportContext
from audit.checks.rule import Context
from audit.errors import UsageError
from audit.once import once
from audit.options.declared import CheckOptions
from audit.report.observations import Failed, Measurement, NotApplicable, NotRun
from audit.report.results import Report, Score, Table

# By metric: the value, and the ends of its interval.
Recorded = dict[str, dict[str, float]]


class CompareContext(Context):
    def __init__(self, export: ExportContext) -> None:
        super().__init__(export.workspace, export.folder() if export.has_folder else None)
        self.export, self.options, self._old_folder = export, export.options, None
        if path := export.options.baseline:
            if not path.is_dir():
                raise UsageError(f"the baseline {path} is not a folder")
            if path.resolve() == self.folder().path.resolve():
                raise UsageError(
                    f"{self.folder().path} is its own baseline; give --baseline a copy of the last release"
                )
            # Its files are not this release's, so the report does not list them.
            self._old_folder = Folder(path, opened=[])

    @once
    def baseline(self) -> ExportContext:
        if self._old_folder is None:
            raise NotApplicable(
                "No baseline was given.",
                needs="--baseline" if self.has_folder else "a release folder, and --baseline",
            )
        baseline = ExportContext(self.workspace, self._old_folder, CheckOptions())
        try:
            baseline.claims("training")
            for file in baseline.tree_files():
                file.forest()
        except Failed as damage:
            # A fault in the old release is not this one's.
            raise NotRun(
                f"The baseline's {damage.finding.file} cannot be used. {damage.finding.message}"
            ) from None
        return baseline

    def own_paths(self) -> list[Path]:
        return [path for folder in (self._folder, self._old_folder) if folder for path in folder.own_paths()]

    def add_sections(self, report: Report, measurements: list[Measurement]) -> Report:
        scores = [one for one in measurements if isinstance(one, Score) and one.on_your_rows]
        parts = [one for one in measurements if isinstance(one, Table)]
        rows = [row for part in parts for row in part.rows]
        table = (
            Table(f"Beside the baseline, {self.options.baseline}", parts[0].columns, rows) if parts else None
        )
        return replace(report, scores=[*report.scores, *scores], baseline=table)


def recorded_scores(release: Context, model: str) -> Recorded:
    """The scores that `colorpoly train` recorded for a model, if any."""
    models = release.folder().training_record()["heads"] if release.claims("training") else {}
    return dict(models[model]["scores"]) if model in models else {}
