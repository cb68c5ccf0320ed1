"""The private record of which sessions went into each release. It stays with the sessions."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct, field

from colorpoly.buckets.disclosure import Few, Members, Published, count_few, estimate_few
from colorpoly.errors import InputError
from colorpoly.release.swap import locked
from colorpoly.sessions.write import private_file

RECORD_FILE = "release-record.json"
FORMAT_VERSION = 1


class Counted(Struct, tag="counted"):
    """A release whose sessions are known."""

    name: str
    members: Members

    def few_changed(self, members: Members, _: Published) -> Few | None:
        return count_few(self.members, members)


class Estimated(Struct, tag="estimated"):
    """A release that was trained without this record, and is known only by its grids."""

    name: str
    grids: dict[str, list[float]]
    sessions: int

    def few_changed(self, _: Members, published: Published) -> Few | None:
        grids = {name: np.array(values) for name, values in self.grids.items()}
        return estimate_few(Published(grids, self.sessions), published)


class Record(Struct):
    fingerprint_key: bytes = field(default_factory=lambda: os.urandom(32))
    releases: dict[str, Counted | Estimated] = {}  # by the digest of their grids
    folds_files: list[str] = []  # those that have been looked at, by name

    def add_older(self, name: str, release: Published) -> None:
        grids = {grid: values.tolist() for grid, values in release.grids.items()}
        self.releases.setdefault(release.digest(), Estimated(name, grids, release.sessions))

    def members_of(self, release: Published) -> Members | None:
        entry = self.releases.get(release.digest())
        return entry.members if isinstance(entry, Counted) else None


class _File(Struct):
    format_version: int
    sha256: str = ""
    record: msgspec.Raw = msgspec.Raw(b"null")


def record_beside(sessions: Path) -> Path:
    """One for the folder, since each dump of a survey may have a name of its own."""
    return (sessions.resolve() if sessions.is_symlink() else sessions).with_name(RECORD_FILE)


def read_record(path: Path) -> Record:
    """The record, or an empty one if there is no such file."""
    if not os.path.lexists(path):
        return Record()
    try:
        stored = msgspec.json.decode(path.read_bytes(), type=_File)
        if stored.format_version != FORMAT_VERSION:
            raise InputError(f"{path} is not in format {FORMAT_VERSION}; a newer colorpoly may read it")
        record = msgspec.json.decode(stored.record, type=Record)
    except OSError as error:
        raise InputError(f"cannot read {path}, the record of earlier releases: {error.strerror}") from None
    except (ValueError, RecursionError):
        raise _damaged(path) from None
    if _checksum(record) != stored.sha256:
        raise _damaged(path)
    return record


@contextmanager
def changing_record(path: Path) -> Iterator[Record]:
    """The record, which is written back unless the block raises. Other trainings wait meanwhile."""
    with locked(path):
        record = read_record(path)
        yield record
        stored = _File(FORMAT_VERSION, _checksum(record), msgspec.Raw(msgspec.json.encode(record)))
        try:
            with private_file(path) as file:
                file.write(msgspec.json.encode(stored) + b"\n")
        except InputError as error:
            raise InputError(*error.args, "--record names another place for this record.") from None


def _checksum(record: Record) -> str:
    return hashlib.sha256(msgspec.json.encode(record, order="sorted")).hexdigest()


def _damaged(path: Path) -> InputError:
    return InputError(
        f"{path}, the record of earlier releases, is damaged. Without it, nobody can tell whether a new "
        "release would give anyone away.",
        "Restore it from a backup. If there is none, move it away: earlier releases are then known only by "
        "the folds files beside the sessions.",
    )
