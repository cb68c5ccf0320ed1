"""What the survey adds to a report."""

from contextlib import suppress

from audit.checks.compare.regressions import CHANCE_LEVELS
from audit.checks.export.context import Evidence
from audit.checks.survey import training
from audit.checks.survey.grid_files import grid_files, read_grids
from audit.checks.survey.metrics import UNITS
from audit.report.results import HAVE_UNITS, Grid, Score
from audit.report.rule import Unavailable


def is_simulated(evidence: Evidence) -> bool:
    with suppress(Unavailable):
        if evidence.claims("training"):
            return bool(evidence.folder().training_record()["simulated"])
        return bool(evidence.settings.folds) and training.sessions(evidence).simulated
    return False


def scores(evidence: Evidence, recomputed: list[Score]) -> list[Score]:
    """Those that the manifest records. The average's own score needs the sessions, where it is not fixed."""
    averages = {(score.head, score.metric): score.average for score in recomputed}
    with suppress(Unavailable):
        record = evidence.folder().training_record()
        return [
            Score(
                name,
                metric,
                **score,
                holdout_rows=int(record["holdout_rows"]),
                verified=False,
                average=averages.get((name, metric), CHANCE_LEVELS.get(metric)),
                unit=UNITS.get(name) if metric in HAVE_UNITS else None,
            )
            for name, entry in record["heads"].items()
            for metric, score in entry["scores"].items()
        ]
    return []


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
