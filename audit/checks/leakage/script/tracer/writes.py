"""A stand-in for the files that the guard keeps the script from writing. The script can read them back."""

import builtins
import functools
import io
import os
import shutil
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any

LARGEST_DATABASE = 64 << 20


class StandIn:
    def __init__(self, scratch: Path) -> None:
        self._scratch, self.folder = scratch, scratch / "stand-in"

    def to_read(self, path: Any) -> Any:
        other = self._other(path)
        # The stand-in has a folder for each real one that is written into, and the real one has more in it.
        is_there = (
            other
            and os.path.lexists(other)
            and not (other.is_dir() and os.path.lexists(os.path.realpath(path)))
        )
        return other if is_there else path

    def to_write(self, path: Any) -> Any:
        """A path in a folder that is not there stays, so that the script gets its usual error."""
        if not ((other := self._other(path)) and Path(path).parent.is_dir()):
            return path
        other.parent.mkdir(parents=True, exist_ok=True)
        return other

    def take_over(self) -> None:
        """Covers what Python opens, and SQLite. Any other library that writes from C is refused."""
        builtins.open = io.open = _redirected(builtins.open, self._to_open)
        sqlite3.connect = _redirected(sqlite3.connect, self._database)
        os.mkdir = _redirected(
            os.mkdir, lambda path, *_, **__: path if Path(path).exists() else self.to_write(path)
        )
        for name in ("stat", "remove", "unlink", "rmdir", "chdir", "listdir", "scandir"):
            setattr(os, name, _redirected(getattr(os, name), lambda path, *_, **__: self.to_read(path)))
        # Landlock does not cover a file's permissions and times.
        for name in ("chmod", "utime"):
            setattr(os, name, self._only_on_our_own(getattr(os, name)))

    def _other(self, path: Any) -> Path | None:
        if not isinstance(path, str | os.PathLike):
            return None
        whole = os.path.realpath(path)
        is_writable = f"{whole}/".startswith((f"{self._scratch}/", "/dev/", "/proc/"))
        return None if is_writable else Path(f"{self.folder}{whole}")

    def _to_open(self, path: Any, mode: str = "r", *_: Any, **__: Any) -> Any:
        return self.to_write(path) if {*mode} & {*"wax"} else self.to_read(path)

    def _database(self, path: Any, *_: Any, **__: Any) -> Any:
        if not self._other(path) or str(path).startswith(("file:", ":")) or self.to_read(path) != path:
            return self.to_read(path)
        if not Path(path).is_file():
            return self.to_write(path)
        is_small = Path(path).stat().st_size <= LARGEST_DATABASE
        return shutil.copyfile(path, self.to_write(path)) if is_small else path

    def _only_on_our_own(self, change: Callable[..., None]) -> Callable[..., None]:
        def changed(path: Any, *arguments: Any, **keywords: Any) -> None:
            if not self._other(path := self.to_read(path)):
                change(path, *arguments, **keywords)

        return changed


def _redirected(function: Callable[..., Any], path_for: Callable[..., Any]) -> Any:
    @functools.wraps(function)
    def redirected(*arguments: Any, **keywords: Any) -> Any:
        if arguments and keywords.get("dir_fd") is None:
            arguments = path_for(*arguments, **keywords), *arguments[1:]
        return function(*arguments, **keywords)

    return redirected
