"""A script's or a notebook's code, as plain Python."""

import ast
import json
import re
import textwrap
import tokenize
from dataclasses import dataclass
from pathlib import Path

from audit.errors import UsageError
from audit.report.pictures import Listing, Picture

LINES_AROUND, LONGEST_LINE = 4, 160

# These only measure or quieten the Python that follows them.
AROUND_PYTHON = ("time", "timeit", "capture", "prun")
MAGIC = re.compile(r"(\s*)(?:[\w, ]+=\s*)?[%!?]|(\s*)[\w.]+\?\??\s*$")
TIMED = re.compile(r"%time\s+")
SAVED_AS_A_FILE = re.compile(r"\s*%%writefile +(\S+) *\n(.*)", re.DOTALL)
CHANGE_OF_FOLDER = re.compile(r"(\s*)%cd\s+(.+)")


@dataclass(frozen=True)
class Part:
    """A whole script, or one cell. Cells of every type count, from one."""

    cell: int | None
    text: str

    def runs_other_code(self) -> bool:
        return bool(re.search(r"(?m)^\s*%run\s", self.text))

    def parse(self, file: str) -> ast.Module:
        if self.cell is None:
            return ast.parse(self.text, file)
        if saved := SAVED_AS_A_FILE.match(self.text):
            return ast.parse(f"__import__('pathlib').Path({saved[1]!r}).write_text({saved[2]!r})", file)
        lines = textwrap.dedent(self.text).split("\n")
        if magic := re.match(r"\s*%%(\w+)", self.text):
            lines = [re.sub(r"^%%.*", "", line) for line in lines] if magic[1] in AROUND_PYTHON else []
        # Only the parser can tell a magic from a line of Python that begins with % or !=.
        while True:
            try:
                return ast.parse("\n".join(lines), file)
            except SyntaxError as error:
                at = (error.lineno or 1) - 1
                if at >= len(lines) or (python := _without_magic(lines[at])) == lines[at]:
                    raise
                lines[at] = python


def read_program(path: Path) -> list[Part]:
    try:
        if path.suffix != ".ipynb":
            with tokenize.open(path) as file:
                return [Part(None, file.read())]
        cells = enumerate(json.loads(path.read_bytes())["cells"], 1)
        return [Part(at, "".join(cell["source"])) for at, cell in cells if cell["cell_type"] == "code"]
    except (OSError, ValueError, SyntaxError, LookupError, TypeError) as error:
        kind = "a Jupyter notebook" if path.suffix == ".ipynb" else "Python"
        raise UsageError(f"{path} cannot be read as {kind}: {type(error).__name__}") from None


def listing(path: Path, cell: int | None, line: int) -> list[Picture]:
    """The lines around that one. No more are shown, since a script may hold data or a password."""
    text = next((part.text for part in read_program(path) if part.cell == cell), "")
    lines = list(enumerate(text.splitlines(), 1))[max(0, line - 1 - LINES_AROUND) : line + LINES_AROUND]
    title = path.name if cell is None else f"{path.name}, cell {cell}"
    return (
        [Listing(title, "", [(at, one[:LONGEST_LINE].expandtabs(4)) for at, one in lines], line)]
        if lines
        else []
    )


def line_in_notebook(text: str, cell: int, line: int) -> int | None:
    """Where a cell's line is in the file, if that has one line for each, as Jupyter writes it."""
    lines = text.split("\n")
    sources = [at for at, one in enumerate(lines, 1) if re.match(r'\s*"source": ', one)]
    if len(sources) < cell:
        return None
    return sources[cell - 1] + line * lines[sources[cell - 1] - 1].rstrip().endswith("[")


def _without_magic(line: str) -> str:
    if TIMED.search(line):
        return TIMED.sub("", line, count=1)
    if folder := CHANGE_OF_FOLDER.match(line):
        return f"{folder[1]}__import__('os').chdir({folder[2].strip().strip(chr(34) + chr(39))!r})"
    magic = MAGIC.match(line)
    return f"{magic[1] or magic[2] or ''}pass" if magic else line
