"""Signs of life during long work: a bar at a terminal, and a line now and then in a log."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import count

from audit.wording import printable

SECONDS_BETWEEN_LINES = 30

# Called with what is going on, the number of steps done, and their total.
OnStep = Callable[[str, int, int], None]


def progress(first_step: str) -> AbstractContextManager[OnStep]:
    return _bar(first_step) if sys.stderr.isatty() else _lines(first_step)


@contextmanager
def _bar(first_step: str) -> Iterator[OnStep]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (
        BarColumn(20),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(*columns, console=Console(file=sys.stderr), redirect_stdout=False, transient=True) as bar:
        task = bar.add_task(first_step, total=None)
        yield lambda step, done, total: bar.update(
            task, description=printable(step), completed=done, total=total
        )


@contextmanager
def _lines(first_step: str) -> Iterator[OnStep]:
    # The user's code may be running with its own output silenced.
    steps, is_over, log = [first_step], threading.Event(), sys.stderr

    def report() -> None:
        for seconds in count(SECONDS_BETWEEN_LINES, SECONDS_BETWEEN_LINES):
            if is_over.wait(SECONDS_BETWEEN_LINES):
                return
            from audit.report.render.common import without_log_commands

            print(without_log_commands(f"After {seconds:g} s: {printable(steps[-1])}"), file=log, flush=True)

    threading.Thread(target=report, daemon=True).start()
    try:
        yield lambda step, done, total: steps.append(f"{step}, step {done + 1} of {max(total, done + 1)}")
    finally:
        is_over.set()
