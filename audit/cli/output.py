"""Where a report goes: files, the job summary, the terminal and the exit code."""

import codecs
import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NoReturn

import typer

from audit.cli.progress import progress
from audit.errors import UsageError
from audit.options.declared import OutputOptions
from audit.options.option import build
from colorpoly.io.seals import BLANK_SEAL, is_sealed, sealed
from colorpoly.io.writing import write_whole

if TYPE_CHECKING:
    from audit.api import Audit
    from audit.report.results import Report

STANDARD_OUTPUT = Path("-")
# By format: how it ends, and the same ending with room for a seal.
ENDINGS = {
    "json": ("\n}", f',\n "seal": "{BLANK_SEAL}"\n}}'),
    "html": ("", f"\n<!-- {BLANK_SEAL} -->"),
    "markdown": ("", f"\n\n<!-- {BLANK_SEAL} -->"),
    "junit": ("", f"\n<!-- {BLANK_SEAL} -->"),
    "sarif": ("\n}", f',\n "properties": {{"seal": "{BLANK_SEAL}"}}\n}}'),
}


def remove_earlier_reports(arguments: list[str]) -> None:
    """Removes the reports that this run will replace, so that none outlives a run that has no verdict.

    It reads the flags itself, since the arguments may be ones that the parser refuses.
    """
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    for flag, file in pairwise(() if "--help" in words else words):
        if flag.startswith("--") and flag[2:] in ENDINGS and is_sealed(Path(file), flag[2:]):
            is_also_input = sum(os.path.exists(word) and Path(file).samefile(word) for word in words) > 1  # noqa: PTH110 (never raises)
            if not is_also_input:
                Path(file).resolve().unlink()


class Outputs:
    def __init__(self, keywords: dict[str, Any]) -> None:
        self._options = options = build(OutputOptions, keywords, {})
        self._files: dict[str, Path] = {name: path for name in ENDINGS if (path := getattr(options, name))}
        self._summary = os.environ.get("GITHUB_STEP_SUMMARY") if options.github_summary else None
        self.paths = list(self._files.values())
        if len({path.resolve() for path in self.paths}) < len(self.paths):
            raise UsageError("two reports would go to the same place")
        for name, path in self._files.items():
            if path.is_dir():
                raise UsageError(f"{path} is a folder; a report needs a file name")
            if not options.force and path != STANDARD_OUTPUT and not _may_replace(path, name):
                raise UsageError(
                    f"{path} exists and is not an unedited --{name} report; "
                    "choose another name, or replace it with --force"
                )

    def refuse_to_overwrite(self, *inputs: Path) -> None:
        for path in inputs:
            if any(output.exists() and path.exists() and output.samefile(path) for output in self.paths):
                raise UsageError(f"a report would overwrite {path}, which is its input")

    @contextmanager
    def audit(self) -> Iterator["Audit"]:
        from audit.api import Audit

        with progress("reading") as on_step:
            yield Audit(shlex.join(["audit", *sys.argv[1:]]), on_step, self.paths, self._options.force)

    def deliver(self, report: "Report") -> NoReturn:
        from rich.console import Console

        from audit.report.render.terminal import render_terminal

        contents = {path: _sealed(name, report) for name, path in self._files.items()}
        shown_here = contents.pop(STANDARD_OUTPUT, None)
        write_whole(contents)
        if shown_here:
            _write(sys.stdout.buffer, shown_here)
        if self._summary:
            with Path(self._summary).open("ab") as summary:
                summary.write(b"\n" + _render("markdown", report).encode())
        console = Console(stderr=STANDARD_OUTPUT in self.paths, highlight=False)
        with console.capture() as shown:
            console.print(render_terminal(report, console.width, self._options.verbose), soft_wrap=True)
        _write(console.file, shown.get())
        raise typer.Exit(report.exit_code)


def _may_replace(path: Path, name: str) -> bool:
    if not path.is_file() or is_sealed(path, name):
        return True
    with path.open("rb") as file:
        return path.stat().st_size < 100 and not file.read().removeprefix(codecs.BOM_UTF8).strip()


def _write(stream: IO[Any], content: str | bytes) -> None:
    """Writes to a stream. A reader that leaves early, as `head` does, does not change the verdict."""
    try:
        stream.write(content)
        stream.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _render(name: str, report: "Report") -> str:
    return str(getattr(import_module(f"audit.report.render.{name}"), f"render_{name}")(report))


def _sealed(name: str, report: "Report") -> bytes:
    ending, with_room = ENDINGS[name]
    return sealed(f"{_render(name, report).rstrip().removesuffix(ending)}{with_room}\n".encode(), name)
