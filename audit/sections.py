"""The report's sections beside the results. Whatever cannot be loaded is left out; a rule has said why."""

import os
import platform
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from audit.artifacts.artifact import Readable
from audit.checks.export.context import Evidence
from audit.io.lines import line_of_tree
from audit.models.reference import Model
from audit.report.results import AuditedFile, Finding, ModelFacts, Result, Run, Score, Table
from audit.report.rule import Unavailable
from audit.report.summary import doubt_about

TOP_COLUMNS = 10


def with_lines(results: list[Result], evidence: Evidence) -> list[Result]:
    """A finding about a tree gets the line on which that tree begins."""
    files = {file.name: file for file in evidence.files_read()}

    def placed(finding: Finding) -> Finding:
        file = files.get(finding.file or "")
        if finding.tree is None or file is None or file.guard not in ("schema.strict", "structure.booster"):
            return finding
        return replace(finding, line=line_of_tree(file.text(), finding.tree))

    return [replace(result, findings=list(map(placed, result.findings))) for result in results]


def model_facts(evidence: Evidence) -> list[ModelFacts]:
    facts = []
    with suppress(Unavailable):
        for file in evidence.models():
            with suppress(Unavailable):
                forest = file.forest() if isinstance(file, Readable) else file.model.forest()
                size = len(file.source.content())
                leaves, depth = int((~forest.is_split).sum()), int(forest.depths.max())
                shape = forest.n_features, forest.n_trees, leaves, depth
                importance = _importance(file.model)
                facts.append(ModelFacts(file.name, size, *shape, importance, _meanings(evidence, importance)))
    return facts


def _meanings(evidence: Evidence, importance: list[tuple[str, float]]) -> dict[str, str]:
    if not evidence.involves_survey():
        return {}
    from audit.checks.survey.feature_words import in_words

    return {name: words for name, _ in importance if (words := in_words(name))}


def _importance(model: Model) -> list[tuple[str, float]]:
    with suppress(Unavailable):
        gain = model.booster().gain
        top = np.argsort(-gain, kind="stable")[: min(TOP_COLUMNS, np.count_nonzero(gain))]
        return [(model.forest().column_name(column), float(gain[column] / gain.sum())) for column in top]
    return []


def scores(evidence: Evidence, results: list[Result], measured: list[Score]) -> list[Score]:
    recorded = []
    if evidence.involves_survey():
        from audit.checks.survey import sections

        recorded = sections.scores(evidence, [score for score in measured if not score.on_your_rows])
    every = [*recorded, *(score for score in measured if score.on_your_rows)]
    return [replace(score, verified=not doubt_about(score, results)) for score in every]


def folds(evidence: Evidence) -> Table | None:
    with suppress(Unavailable):
        rows = [
            [fold.name, f"{len(fold.fit):,}", f"{len(fold.scored):,}", ", ".join(fold.grids)]
            for fold in evidence.folds().values()
        ]
        return Table("Folds", ["Fold", "Fit rows", "Scored rows", "Grids"], rows)
    return None


def baseline(evidence: Evidence, parts: list[Table]) -> Table | None:
    return (
        Table(
            f"Beside the baseline, {evidence.settings.baseline}",
            parts[0].columns,
            [row for part in parts for row in part.rows],
        )
        if parts
        else None
    )


def survey(evidence: Evidence) -> dict[str, Any]:
    if not evidence.involves_survey():
        return {}
    from audit.checks.survey import sections

    return {"simulated": sections.is_simulated(evidence), "grids": sections.grids(evidence)}


class Place:
    """The repository that holds the audited path, or outside one the working directory."""

    def __init__(self, audited: Path) -> None:
        lines = []
        with suppress(OSError):
            folder = audited if audited.is_dir() else audited.parent
            command = [
                "git",
                "-C",
                str(folder),
                "rev-parse",
                "--show-toplevel",
                "--verify",
                "--quiet",
                "HEAD",
            ]
            lines = os.fsdecode(subprocess.run(command, capture_output=True).stdout).splitlines()
        self._root = Path(lines[0]) if lines else Path.cwd()
        self.commit = lines[1] if len(lines) > 1 else None

    def locate(self, path: Path) -> str:
        return _relative(Path(os.path.realpath(path)), self._root.resolve())


def files(evidence: Evidence, place: Place) -> list[AuditedFile]:
    read = sorted(evidence.files_read(), key=lambda source: source.name)
    return [
        AuditedFile(source.name, place.locate(source.path), len(source.content()), source.sha256())
        for source in read
    ]


def run(place: Place, command: str | None, settings_file: Path | None) -> Run:
    versions = {name: version(name) for name in ("colorpoly", "lightgbm", "deno", "numpy")}
    return Run(
        date=datetime.now(UTC).isoformat(timespec="seconds"),
        command=command,
        git_commit=place.commit,
        settings_file=_relative(settings_file, Path.cwd()) if settings_file else None,
        versions=versions | {"python": platform.python_version()},
    )


def _relative(path: Path, start: Path) -> str:
    # On Windows no relative path leads to another drive.
    return Path(os.path.relpath(path, start) if path.drive == start.drive else path).as_posix()
