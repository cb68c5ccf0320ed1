from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from colorpoly.cli.options import (
    Encoding,
    EncodingChoice,
    Force,
    Jobs,
    KeepRepeats,
    MaxAge,
    MinAge,
    SessionsFile,
    Trees,
)

if TYPE_CHECKING:
    from colorpoly.training import CrossValidation

TOP_FEATURES, TOP_BUCKETS = 10, 6
MARKS = {"base": "", "perceptual": " +", "buckets": " *"}


def cv(
    sessions: SessionsFile,
    trees: Trees = None,
    out: Annotated[
        Path | None, typer.Option(help="A folder for CSV tables and pictures of the grids.")
    ] = None,
    encoding: Encoding = EncodingChoice.CROSS_FIT,
    min_age: MinAge = 6,
    max_age: MaxAge = 68,
    keep_repeats: KeepRepeats = False,
    jobs: Jobs = None,
    force: Force = False,
) -> None:
    """Compare the three feature sets by 5-fold cross-validation."""
    from colorpoly.cli.display import SIMULATED, say, show_data, tree_progress
    from colorpoly.training import (
        Settings,
        cross_validate,
        load_training_data,
        prepare_cv_folder,
        write_cv_files,
    )

    data = load_training_data(sessions, min_age=min_age, max_age=max_age, keep_repeats=keep_repeats)
    show_data(data)
    if out:
        prepare_cv_folder(out, sessions, force=force)
    with tree_progress("Cross-validating") as progress:
        result = cross_validate(
            data, Settings(trees=trees, encoding=encoding.value, jobs=jobs), progress=progress
        )
    _show_leaderboard(result)
    _show_importance(result)
    _show_leanings(result)
    if result.simulated:
        say("", SIMULATED)
    if out:
        write_cv_files(result, out, force=force)
        say(f"Tables and pictures are in {out}.")


def _show_leaderboard(result: "CrossValidation") -> None:
    from colorpoly.cli.display import METRICS, console, metric_text, say, table

    say("Scores of the pooled out-of-fold predictions:")
    columns = [(head, metric) for head, metrics in result.scores["base"].items() for metric in metrics]
    board = table("features", *(f">{head}\n{METRICS[metric][0]}" for head, metric in columns))
    for name, scores in result.scores.items():
        board.add_row(name, *(metric_text(metric, scores[head][metric]) for head, metric in columns))
    console.print(board)


def _show_importance(result: "CrossValidation") -> None:
    from colorpoly.cli.display import console, say, table

    say("", "Share of gain, in a fit on all rows (+ perceptual feature, * bucket total):")
    gains = table(*result.importance)
    gains.pad_edge, gains.collapse_padding = False, True
    for rank in range(TOP_FEATURES):
        leaders = (ranked[rank] for ranked in result.importance.values())
        gains.add_row(*(f"{each.share:>5.1%} {each.feature}{MARKS[each.feature_set]}" for each in leaders))
    console.print(gains)


def _show_leanings(result: "CrossValidation") -> None:
    from rich.text import Text

    from colorpoly.buckets import bucket_centre
    from colorpoly.cli.display import console, say
    from colorpoly.training.cv import LEANINGS

    say("", "The buckets that lean most to:")
    for group in LEANINGS:
        line = Text(f" {group:<6}")
        for bucket in result.leaning(group, TOP_BUCKETS):
            colour = f"#{bytes(bucket_centre(bucket)).hex()}"
            line.append(" ").append("   " if console.color_system else "", f"on {colour}").append(
                f" {colour}"
            )
        console.print(line)
