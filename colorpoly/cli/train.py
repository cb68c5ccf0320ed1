import shlex
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from colorpoly.cli.options import (
    Encoding,
    EncodingChoice,
    Jobs,
    KeepRepeats,
    MaxAge,
    MinAge,
    SessionsFile,
    Trees,
)

if TYPE_CHECKING:
    from colorpoly.training import TrainedRelease


class SplitChoice(StrEnum):
    STRATIFIED = "stratified"
    TEMPORAL = "temporal"


def train(
    sessions: SessionsFile,
    out: Annotated[Path, typer.Option(help="The release folder.")] = Path("models-js"),
    trees: Trees = None,
    split: Annotated[
        SplitChoice, typer.Option(help="Hold out a sample of each gender, or the file's last rows.")
    ] = SplitChoice.STRATIFIED,
    encoding: Encoding = EncodingChoice.CROSS_FIT,
    folds: Annotated[
        Path | None, typer.Option(help="The folds file, or a folder for it, instead of beside the sessions.")
    ] = None,
    record: Annotated[
        Path | None,
        typer.Option(help="The record of releases, or a folder for it, instead of beside the sessions."),
    ] = None,
    min_age: MinAge = 6,
    max_age: MaxAge = 68,
    keep_repeats: KeepRepeats = False,
    jobs: Jobs = None,
    force: Annotated[
        bool,
        typer.Option(
            "--force",
            help="Replace others' files, and allow nearly the same sessions as an unpublished release.",
        ),
    ] = False,
) -> None:
    """Train the survey's three models on sessions, and write a release."""
    from colorpoly.cli.display import SIMULATED, say, show_data, tree_progress
    from colorpoly.training import Settings, load_training_data, train_release

    data = load_training_data(sessions, min_age=min_age, max_age=max_age, keep_repeats=keep_repeats)
    show_data(data)
    settings = Settings(trees=trees, split=split.value, encoding=encoding.value, jobs=jobs)
    with tree_progress("Training") as progress:
        trained = train_release(
            data, out, settings, folds=folds, record=record, force=force, progress=progress
        )
    say(f"Pass one, on {trained.holdout_rows:,} held-out sessions ({split} split):")
    _show_scores(trained)
    if data.simulated:
        say(SIMULATED)
    say("", f"Pass two, on all {len(data.rows):,} sessions, is the release in {out}.")
    _show_files(trained)
    if trained.recorded and trained.recorded.is_first:
        say("It is the first release on that record. If you have published one before,")
        say("check this one with --baseline before you publish it.")
    if trained.recorded and trained.recorded.forced:
        say("Do not publish it if any of these was published:")
        say(*(f"  {sentence}" for sentence in trained.recorded.forced))
    say(f"Next: audit check {shlex.quote(str(out))}")


def _show_scores(trained: "TrainedRelease") -> None:
    from colorpoly.cli.display import METRICS, console, metric_text, table

    scores = table("model", "score", ">value", "95% bootstrap interval")
    for head, metrics in trained.scores.items():
        for metric, score in metrics.items():
            value, low, high = (
                metric_text(metric, number) for number in (score.value, score.low, score.high)
            )
            scores.add_row(head, METRICS[metric][0], value, f"{low} to {high}")
    console.print(scores)


def _show_files(trained: "TrainedRelease") -> None:
    from colorpoly.cli.display import say

    say("The browser needs:")
    for head in trained.heads:
        size = (
            f"{head.n_trees:,} trees, {len(head.feature_names)} columns, {len(head.tree_json) / 1000:,.0f} kB"
        )
        say(f"  {head.tree_file:<19}{size}")
    say("  tree_walker.js")
    say("An outside feature extractor needs the new grids: bucket_scores.npz or .json.")
    say("Personal data, to keep with the sessions:")
    say(*(f"  {path}" for path in (trained.folds, trained.record) if path))
