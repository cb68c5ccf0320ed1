"""The files that a script names by a relative path, which ship with it."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from audit.io.source import Source
from audit.io.workspace import Workspace
from audit.once import once
from audit.report.observations import Unavailable

RELATIVE_PATH = re.compile(rb"""(["'`])(\.\.?/(?:\\.|(?!\1)[^\\\n]){1,500})\1""")
SCRIPTS = (".js", ".mjs", ".cjs")
DATA = (".json", ".wasm")


@once
def with_imports(code: Source, workspace: Workspace, folder: Path | None = None) -> list[Source]:
    """A script, and every script, JSON or WebAssembly file that it or they name.

    A script inside the release's `folder` gets nothing from outside it, since that would not ship.
    """
    bounds = folder.resolve() if folder and code.path.resolve().is_relative_to(folder.resolve()) else None
    found = {code.path.resolve(): code}
    for script in (waiting := [code]):
        for path in _files_named_in(script):
            if path.resolve() not in found and (not bounds or path.resolve().is_relative_to(bounds)):
                found[path.resolve()] = workspace.known(path) or workspace.file(path, code.guard)
                waiting.append(found[path.resolve()])
    return list(found.values())


def _files_named_in(script: Source) -> list[Path]:
    literals = []
    with suppress(Unavailable):
        literals = [] if script.path.suffix in DATA else RELATIVE_PATH.findall(script.content())
    folder = (script.path.resolve() if script.path.is_symlink() else script.path).parent
    paths = (Path(os.path.normpath(folder / _named_by(literal))) for _, literal in literals)
    return [path for path in paths if path.suffix.lower() in (*SCRIPTS, *DATA) and os.path.isfile(path)]  # noqa: PTH113 (never raises)


def _named_by(literal: bytes) -> str:
    """The path in a string literal, which is a URL."""
    text = literal.decode(errors="replace").replace("\\'", "'")
    with suppress(ValueError):
        text = json.loads(f'"{text}"')
    return unquote(re.split("[?#]", text)[0])
