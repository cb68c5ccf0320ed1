"""What the survey adds to a report."""

from contextlib import suppress

from audit.evidence import Evidence
from audit.report.results import Grid
from audit.report.rule import Unavailable
from audit.survey import training
from audit.survey.grid_files import grid_files, read_grids


def is_simulated(evidence: Evidence) -> bool:
    with suppress(Unavailable):
        if evidence.claims("training"):
            return bool(evidence.folder().training_record()["simulated"])
        return bool(evidence.settings.folds) and training.sessions(evidence).simulated
    return False


def grids(evidence: Evidence) -> list[Grid]:
    """Only the published grids. A fold's grid beside these would describe that fold's people."""
    with suppress(Unavailable):
        stored = read_grids(grid_files(evidence)[0]).values
        shipped = {name: grid.clip(-1e100, 1e100) for name, grid in stored.items()}
        signed = shipped["girly_grid"] - shipped["masc_grid"]
        return [
            Grid("signed (girly less masc)", "boys", "girls", signed.tolist()),
            Grid("age", "younger", "older", shipped["age_grid"].tolist()),
            Grid("mood", "glum", "happy", shipped["mood_grid"].tolist()),
        ]
    return []
