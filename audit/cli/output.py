"""Where a report goes: files, the job summary, the terminal and the exit code."""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NoReturn

import typer

from audit.errors import UsageError
from audit.options.declared import OutputOptions
from audit.options.option import build

if TYPE_CHECKING:
    from audit.api import Audit
    from audit.report.results import Report

STANDARD_OUTPUT = Path("-")
LARGEST_REPORT = 2**28
# How every version has begun each format. Markdown is easy to add to, so its end must be ours as well.
EARLIER_REPORTS = {
    "json": r'\{\s*"format_version": ?\d+,\s*"verdict": ?"(pass|fail|incomplete)",\s*"scope"',
    "html": r"<!doctype html>.{0,500}<title>(PASS|FAIL|INCOMPLETE)[^<]*: audit of ",
    "markdown": r"## (PASS|FAIL|INCOMPLETE)\b.*</details>\n\nRun `[^\n]*$",
    "junit": r'<\?xml[^>]*>\s*<testsuites[^>]*>\s*<testsuite name="audit .{0,9000}<property name="verdict"',
    "sarif": r'\{.{0,300}"driver": ?\{\s*"name": ?"colorpoly audit"(?!.*"driver": ?\{)',
}


class Outputs:
    def __init__(self, keywords: dict[str, Any]) -> None:
        self._options = options = build(OutputOptions, keywords, {})
        self._files: dict[str, Path] = {
            name: path for name in EARLIER_REPORTS if (path := getattr(options, name))
        }
        self._summary = os.environ.get("GITHUB_STEP_SUMMARY") if options.github_summary else None
        self.paths = list(self._files.values())
        if len({path.resolve() for path in self.paths}) < len(self.paths):
            raise UsageError("two reports would go to the same place")
        for name, path in self._files.items():
            if path.is_dir():
                raise UsageError(f"{path} is a folder; a report needs a file name")
            if not options.force and path != STANDARD_OUTPUT and not _may_replace(path, name):
                raise UsageError(
                    f"{path} exists and is not an earlier --{name} report; "
                    "choose another name, or replace it with --force"
                )

    def refuse_to_overwrite(self, *inputs: Path) -> None:
        for path in inputs:
            if any(output.exists() and path.exists() and output.samefile(path) for output in self.paths):
                raise UsageError(f"a report would overwrite {path}, which is its input")

    @contextmanager
    def audit(self) -> Iterator["Audit"]:
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

        from audit.api import Audit

        columns = (BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}"))
        with Progress(
            *columns,
            console=Console(file=sys.stderr),
            redirect_stdout=False,
            transient=True,
            disable=not sys.stderr.isatty(),
        ) as bar:
            task = bar.add_task("reading", total=None)
            yield Audit(
                command=shlex.join(["audit", *sys.argv[1:]]),
                progress=lambda rule, done, total: bar.update(
                    task, description=rule, completed=done, total=total
                ),
                outputs=self.paths,
                force=self._options.force,
            )

    def deliver(self, report: "Report") -> NoReturn:
        from rich.console import Console

        from audit.report.render.terminal import render_terminal

        for name, path in self._files.items():
            if path == STANDARD_OUTPUT:
                _write(sys.stdout.buffer, _render(name, report))
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(_render(name, report))
        if self._summary:
            with Path(self._summary).open("ab") as summary:
                summary.write(b"\n" + _render("markdown", report))
        console = Console(stderr=STANDARD_OUTPUT in self.paths, highlight=False)
        with console.capture() as shown:
            console.print(render_terminal(report, console.width, self._options.verbose), soft_wrap=True)
        _write(console.file, shown.get())
        raise typer.Exit(report.exit_code)


def _may_replace(path: Path, name: str) -> bool:
    if not path.is_file():
        return True
    with path.open("rb") as file:
        content = (
            file.read(LARGEST_REPORT).decode("utf-8-sig", errors="replace").replace("\r\n", "\n").strip()
        )
    return not content or bool(re.match(EARLIER_REPORTS[name], content, re.DOTALL))


def _write(stream: IO[Any], content: str | bytes) -> None:
    """Writes to a stream. A reader that leaves early, as `head` does, does not change the verdict."""
    try:
        stream.write(content)
        stream.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _render(name: str, report: "Report") -> bytes:
    text: str = getattr(import_module(f"audit.report.render.{name}"), f"render_{name}")(report)
    return text.encode()
