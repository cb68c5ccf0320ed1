"""Changing several files of a folder as one step."""

import ctypes
import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

from filelock import BaseFileLock, FileLock

from colorpoly.errors import InputError

PARTIAL = ".colorpoly-partial"


def locked(folder: Path) -> BaseFileLock:
    """One writer at a time on this machine. The lock's file is elsewhere, so that it is never deployed."""
    name = hashlib.sha256(os.fsencode(os.path.normcase(folder.resolve()))).hexdigest()[:32]
    return FileLock(Path(tempfile.gettempdir()) / f"colorpoly-{name}.lock", mode=0o666)


def change_folder(folder: Path, files: Mapping[str, bytes], removed: Collection[str]) -> None:
    """Write and remove files, so that at every moment the folder shows all of the change or none of it.

    A twin made of hard links takes the change and stands in while the folder itself takes it. The folder
    then comes back, so the user's own files, and a shell that stands in it, are undisturbed.
    """
    folder = folder.resolve()
    for name in (*files, *removed):
        if (folder / name).parent.resolve() != (folder / name).parent or (folder / name).is_dir():
            raise InputError(f"cannot write {folder / name}: a folder or a symbolic link is in the way")
    twin = folder.with_name(f".{folder.name}{PARTIAL}")
    twin.parent.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(twin, ignore_errors=True)
    try:
        if not folder.exists():
            change_in_place(twin, files, removed)
            twin.rename(folder)
        elif _make_twin(folder, twin):
            change_in_place(twin, files, removed)
            stands_in = _exchange(folder, twin)
            _link_change(*((folder, twin) if stands_in else (twin, folder)), files, removed)
            if stands_in:
                _exchange(folder, twin)
        else:
            change_in_place(folder, files, removed)
    finally:
        shutil.rmtree(twin, ignore_errors=True)


def _make_twin(folder: Path, twin: Path) -> bool:
    """False for a mount point, a read-only parent, or a file system without hard links."""
    try:
        shutil.copytree(folder, twin, symlinks=True, copy_function=os.link)
    except OSError:
        return False
    return not os.path.ismount(folder)


def change_in_place(folder: Path, files: Mapping[str, bytes], removed: Collection[str] = ()) -> None:
    """Everything is on disk before the first file is replaced, so a full disk changes nothing."""
    try:
        for name, content in files.items():
            with _fresh_partial(folder, name).open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        _put_in_place(folder, files, removed)
    finally:
        for name in files:
            (folder / (name + PARTIAL)).unlink(missing_ok=True)


def _link_change(source: Path, target: Path, files: Collection[str], removed: Collection[str]) -> None:
    for name in files:
        _fresh_partial(target, name).hardlink_to(source / name)
    _put_in_place(target, files, removed)


def _fresh_partial(folder: Path, name: str) -> Path:
    partial = folder / (name + PARTIAL)
    partial.parent.mkdir(parents=True, exist_ok=True)
    partial.unlink(missing_ok=True)
    return partial


def _put_in_place(folder: Path, files: Collection[str], removed: Collection[str]) -> None:
    for name in files:
        (folder / (name + PARTIAL)).replace(folder / name)
    for name in removed:
        (folder / name).unlink(missing_ok=True)


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders atomically, which Python has no call for. False if the file system cannot."""
    if sys.platform == "win32":
        return False
    libc = ctypes.CDLL(None)
    working_directory, swap = -100, 2
    if sys.platform == "darwin":
        return bool(libc.renamex_np(bytes(first), bytes(second), swap) == 0)
    return hasattr(libc, "renameat2") and bool(
        libc.renameat2(working_directory, bytes(first), working_directory, bytes(second), swap) == 0
    )
