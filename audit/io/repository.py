"""The git repository that holds the audited path, or outside one the working directory."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path


class Repository:
    def __init__(self, audited: Path) -> None:
        folder, lines = audited if audited.is_dir() else audited.parent, []
        with suppress(OSError):
            command = [
                "git",
                "-C",
                str(folder),
                "rev-parse",
                "--show-toplevel",
                "--verify",
                "--quiet",
                "HEAD",
            ]
            lines = os.fsdecode(subprocess.run(command, capture_output=True).stdout).splitlines()
        self._root = Path(lines[0]) if lines else Path.cwd()
        self.commit = lines[1] if len(lines) > 1 else None

    def locate(self, path: Path) -> str:
        return relative(Path(os.path.realpath(path)), self._root.resolve())


def relative(path: Path, start: Path) -> str:
    # On Windows no relative path leads to another drive.
    return Path(os.path.relpath(path, start) if path.drive == start.drive else path).as_posix()
