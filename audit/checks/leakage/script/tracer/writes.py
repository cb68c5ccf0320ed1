"""Sending the writes that the guard would refuse to a stand-in, from which the script can read them back."""

import builtins
import io
import os
from pathlib import Path
from typing import Any


def redirect_writes(scratch: Path, stand_in: Path) -> None:
    """Covers what Python opens. A library that writes from C is refused."""
    real_open, real_mkdir, real_stat = builtins.open, os.mkdir, os.stat

    def other_path(path: Any) -> Path | None:
        if not isinstance(path, str | os.PathLike):
            return None
        whole = os.path.realpath(path)
        return None if whole.startswith((f"{scratch}/", "/dev/", "/proc/")) else Path(f"{stand_in}{whole}")

    def redirected_open(file: Any, mode: str = "r", *arguments: Any, **keywords: Any) -> Any:
        if other := other_path(file):
            if {*mode} & {*"wax"} and Path(file).parent.is_dir():
                other.parent.mkdir(parents=True, exist_ok=True)
                file = other
            elif os.path.lexists(other):
                file = other
        return real_open(file, mode, *arguments, **keywords)

    def redirected_mkdir(path: Any, *arguments: Any, **keywords: Any) -> None:
        if (other := other_path(path)) and not Path(path).exists():
            return other.mkdir(parents=True)
        return real_mkdir(path, *arguments, **keywords)

    def redirected_stat(path: Any, *arguments: Any, **keywords: Any) -> os.stat_result:
        try:
            return real_stat(path, *arguments, **keywords)
        except FileNotFoundError:
            if (other := other_path(path)) and os.path.lexists(other):
                return real_stat(other)
            raise

    builtins.open = io.open = redirected_open
    os.mkdir, os.stat = redirected_mkdir, redirected_stat
