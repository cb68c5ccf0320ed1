"""Tables and progress bars. Commands import this late, because rich is slow to load."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import box, progress
from rich.console import Console
from rich.table import Column, Table

from colorpoly.cli.terminal import printable

if TYPE_CHECKING:
    from colorpoly.training import TrainingData

SIMULATED = "These sessions are simulated: the scores tell nothing about people."
METRICS = {
    "auc": ("AUC", 3),
    "accuracy": ("accuracy", 3),
    "f1": ("F1", 3),
    "mae": ("MAE", 2),
    "r2": ("R2", 3),
}

console = Console(markup=False, emoji=False, highlight=False)


def say(*lines: str) -> None:
    print(printable(*lines), flush=True)


def table(*headers: str) -> Table:
    """A header that starts with > is aligned right."""
    columns = (
        Column(header.lstrip(">"), justify="right" if header.startswith(">") else "left", overflow="fold")
        for header in headers
    )
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False)


def metric_text(metric: str, value: float) -> str:
    digits = METRICS[metric][1]
    return f"{round(value, digits) + 0.0:.{digits}f}"


def show_reasons(heading: str, counts: Mapping[str, int]) -> None:
    if counts:
        reasons = table(">rows", heading)
        for reason, count in counts.items():
            reasons.add_row(f"{count:,}", reason)
        console.print(reasons)


def show_unreadable_times(count: int) -> None:
    if count:
        print(
            f"Sessions whose hour is unknown because their time is in the wrong form: {count:,}",
            file=sys.stderr,
        )


def show_data(data: "TrainingData") -> None:
    say(f"{data.path}: {len(data.rows):,} usable sessions in {len(data.selection.reasons):,} rows")
    show_reasons("left out because", data.selection.dropped())
    show_unreadable_times(data.unreadable_times)
    say()


@contextmanager
def tree_progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """A bar with the time left, on standard error. A log gets a line for each tenth instead."""
    errors = Console(stderr=True, highlight=False)
    bar = progress.Progress(
        description,
        progress.BarColumn(),
        "{task.completed:,} of {task.total:,} trees",
        progress.TimeRemainingColumn(),
        "left",
        console=errors,
        transient=True,
        refresh_per_second=2,
        disable=not errors.is_terminal,
    )
    task = bar.add_task(description, total=1, visible=False)

    def update(grown: int, total: int) -> None:
        bar.update(task, completed=grown, total=total, visible=True)
        left = bar.tasks[0].time_remaining
        if bar.disable and left and left > 5 and 10 * grown // total > 10 * (grown - 1) // total:
            errors.print(f"{description}: {grown:,} of {total:,} trees, about {left:.0f} s left")

    with bar:
        yield update
