"""A stand-in for a folder, in which code can write by relative paths and change nothing real."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

MOST_ENTRIES, MOST_BYTES, LARGEST_FILE = 2_000, 64 << 20, 16 << 20
NOT_COPIED = ("node_modules", "__pycache__")

# What shows that a file has changed. A link or a folder has one that never does.
Stamp = tuple[int, int, int]
LINK, FOLDER = (-1, 0, 0), (-2, 0, 0)


class ScratchCopy:
    """Small files are copied, the nearest first. The rest, and all that lies around the folder, are links.

    `folder` is the copy of `real`. It lies as deep under `scratch`, so that a path such as ../data still
    works.
    """

    def __init__(self, real: Path, scratch: Path) -> None:
        self._real, self._scratch = real, scratch
        top = scratch / "copy"
        self.folder = top / real.relative_to(real.anchor)
        self.folder.mkdir(parents=True)
        for parent in real.parents:
            for entry in self._entries(parent)[:MOST_ENTRIES]:
                with suppress(OSError):  # the way down is there already
                    (top / entry.relative_to(real.anchor)).symlink_to(entry)
        self._fill()
        self.keep()

    def keep(self) -> None:
        """Takes the copy as it is now for the one to go back to."""
        self._stamps = self._survey()

    def restore(self) -> None:
        if (now := self._survey()) == self._stamps:
            return
        for path in [path for path, stamp in now.items() if stamp != self._stamps.get(path)]:
            if now[path] == FOLDER:
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink(missing_ok=True)
        for path in sorted(self._stamps):
            real = self._real / path.relative_to(self.folder)
            if not os.path.lexists(path) and real.exists():
                self._place(real, path, is_copied=self._stamps[path] != LINK)
        self.keep()

    def _fill(self) -> None:
        folders, n_entries, n_bytes = [self._real], 0, 0
        for folder in folders:
            entries = self._entries(folder)
            n_entries += len(entries)
            for entry in entries:
                is_copied = n_entries <= MOST_ENTRIES and _is_worth_copying(entry, MOST_BYTES - n_bytes)
                self._place(entry, self.folder / entry.relative_to(self._real), is_copied)
                if is_copied and entry.is_dir():
                    folders.append(entry)
                elif is_copied:
                    n_bytes += entry.stat().st_size

    def _place(self, real: Path, path: Path, is_copied: bool) -> None:
        with suppress(OSError):  # what cannot be read here could not be there
            if not is_copied:
                path.symlink_to(real, real.is_dir())
            elif real.is_dir():
                path.mkdir()
            else:
                shutil.copy2(real, path)

    def _entries(self, folder: Path) -> list[Path]:
        with suppress(OSError):
            return sorted(entry for entry in folder.iterdir() if entry != self._scratch)
        return []

    def _survey(self) -> dict[Path, Stamp]:
        return {
            path: _stamp(path)
            for folder, folders, files in os.walk(self.folder)
            for path in (Path(folder, name) for name in (*folders, *files))
        }


def _stamp(path: Path) -> Stamp:
    if path.is_symlink() or path.is_dir():
        return LINK if path.is_symlink() else FOLDER
    status = path.stat()
    return status.st_ino, status.st_size, status.st_ctime_ns


def _is_worth_copying(entry: Path, bytes_left: int) -> bool:
    with suppress(OSError):
        if entry.is_dir():
            is_a_tools = (
                entry.name.startswith(".") or entry.name in NOT_COPIED or (entry / "pyvenv.cfg").exists()
            )
            return not (is_a_tools or entry.is_symlink())
        return entry.is_file() and entry.stat().st_size <= min(LARGEST_FILE, bytes_left)
    return False
