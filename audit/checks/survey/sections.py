"""What the survey adds to a report."""

from typing import Any

from msgspec.structs import replace

from audit.checks.compare.regressions import CHANCE_LEVELS
from audit.checks.survey.feature_words import in_words
from audit.checks.survey.grid_files import read_grids
from audit.checks.survey.metrics import UNITS
from audit.io.source import Source
from audit.report.observations import Measurement
from audit.report.results import HAVE_UNITS, Grid, Report, Score


def with_record(report: Report, record: dict[str, Any], measurements: list[Measurement]) -> Report:
    """Adds the recorded scores. The average's own score needs the sessions, where it is not fixed."""
    recomputed = (one for one in measurements if isinstance(one, Score) and not one.on_your_rows)
    averages = {(score.head, score.metric): score.average for score in recomputed}
    scores = [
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
    return replace(report, scores=[*scores, *report.scores], simulated=bool(record["simulated"]))


def with_grids(report: Report, file: Source) -> Report:
    """Adds the published grids, and words for the columns. A fold's grid would describe its people."""
    shipped = {name: grid.clip(-1e100, 1e100) for name, grid in read_grids(file).values.items()}
    signed = shipped["girly_grid"] - shipped["masc_grid"]
    grids = [
        Grid("signed (girly less masc)", "boys", "girls", signed.tolist()),
        Grid("age", "younger", "older", shipped["age_grid"].tolist()),
        Grid("mood", "glum", "happy", shipped["mood_grid"].tolist()),
    ]
    models = [
        replace(model, meanings={name: words for name, _ in model.importance if (words := in_words(name))})
        for model in report.heads
    ]
    return replace(report, grids=grids, heads=models)
