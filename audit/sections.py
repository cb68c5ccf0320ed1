"""What a reviewer sees beside the results. Whatever cannot be loaded is left out; a rule has said why."""

import os
import platform
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import numpy as np

from audit.evidence import Evidence
from audit.evidence.loaded import Lacking
from audit.report.results import AuditedFile, Grid, HeadFacts, Run, Score, Table

TOP_COLUMNS = 10


def head_facts(evidence: Evidence) -> list[HeadFacts]:
    facts = []
    with suppress(Lacking):
        for head in evidence.heads:
            importance: list[tuple[str, float]] = []
            with suppress(Lacking):
                booster = head.booster.model
                top = np.argsort(-booster.gain, kind="stable")[
                    : min(TOP_COLUMNS, np.count_nonzero(booster.gain))
                ]
                importance = [
                    (booster.forest.column_name(at), float(booster.gain[at] / booster.gain.sum()))
                    for at in top
                ]
            with suppress(Lacking):
                forest = head.export
                shape = (
                    forest.n_features,
                    forest.n_trees,
                    int((~forest.is_split).sum()),
                    int(forest.depths.max()),
                )
                facts.append(HeadFacts(head.name, len(head.trees.content), *shape, importance))
    return facts


def is_simulated(evidence: Evidence) -> bool:
    with suppress(Lacking):
        return bool(evidence.training.record["simulated"])
    return evidence.training.read_simulated_sessions


def scores(evidence: Evidence, verified: bool) -> list[Score]:
    with suppress(Lacking):
        record = evidence.training.record
        return [
            Score(
                head,
                metric,
                score["value"],
                score["low"],
                score["high"],
                int(record["holdout_rows"]),
                verified,
            )
            for head, entry in record["heads"].items()
            for metric, score in entry["scores"].items()
        ]
    return []


def grids(evidence: Evidence) -> list[Grid]:
    """Only the published grids. A fold's grid beside these would describe that fold's people."""
    with suppress(Lacking):
        shipped = {
            name: grid.clip(-1e100, 1e100)
            for name, grid in evidence.grids(evidence.grid_sources[0]).values.items()
        }
        return [
            Grid(
                "signed (girly less masc)",
                "boys",
                "girls",
                (shipped["girly_grid"] - shipped["masc_grid"]).tolist(),
            ),
            Grid("age", "younger", "older", shipped["age_grid"].tolist()),
            Grid("mood", "glum", "happy", shipped["mood_grid"].tolist()),
        ]
    return []


def folds(evidence: Evidence) -> Table | None:
    with suppress(Lacking):
        rows = [
            [fold.name, f"{len(fold.fit):,}", f"{len(fold.scored):,}", ", ".join(fold.grids)]
            for fold in evidence.training.folds.values()
        ]
        return Table("Folds", ["Fold", "Fit rows", "Scored rows", "Grids"], rows)
    return None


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
        return Path(os.path.relpath(os.path.realpath(path), self._root.resolve())).as_posix()


def files(evidence: Evidence, place: Place) -> list[AuditedFile]:
    read = sorted(evidence.files_read(), key=lambda source: source.name)
    return [
        AuditedFile(source.name, place.locate(source.path), len(source.content), source.sha256)
        for source in read
    ]


def run(place: Place, command: str | None, settings_file: Path | None) -> Run:
    versions = {name: version(name) for name in ("colorpoly", "lightgbm", "mini-racer", "numpy")}
    return Run(
        date=datetime.now(UTC).isoformat(timespec="seconds"),
        command=command,
        git_commit=place.commit,
        settings_file=os.path.relpath(settings_file) if settings_file else None,
        versions=versions | {"python": platform.python_version()},
    )
