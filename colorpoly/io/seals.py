"""Proof that a file is one of our outputs, and has not been edited since."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

from colorpoly.io.writing import write_whole

# A file with room for a comment or a key carries its own hash, in the place of this.
BLANK_SEAL = "colorpoly:" + "0" * 64
SEAL = re.compile(rb"colorpoly:[0-9a-f]{64}")
LARGEST_SEALED = 2**28


def sealed(content: bytes, kind: str) -> bytes:
    """Fills in the last seal of the content."""
    at = content.rindex(BLANK_SEAL.encode()) + len(BLANK_SEAL)
    return content[: at - 64] + _digest(content, kind) + content[at:]


def is_sealed(path: Path, kind: str) -> bool:
    """Whether the file is an output of this kind, just as it was sealed."""
    if not path.is_file() or path.stat().st_size > LARGEST_SEALED:
        return False
    content = path.read_bytes()
    for seal in list(SEAL.finditer(content))[-1:]:
        blank = content[: seal.start()] + BLANK_SEAL.encode() + content[seal.end() :]
        return seal[0].endswith(_digest(blank, kind))
    return False


def _digest(content: bytes, kind: str) -> bytes:
    # Git may change the line ends, which is no edit.
    return hashlib.sha256(kind.encode() + content.replace(b"\r\n", b"\n")).hexdigest().encode()


def record(path: Path) -> None:
    """Notes the hash of an output that has no room for a seal, such as CSV, in the user's state folder."""
    # Without the note, the next run only asks for --force.
    with suppress(OSError):
        write_whole({_note_of(path): _hash_of(path)})


def is_recorded(path: Path) -> bool:
    with suppress(OSError):
        return _note_of(path).read_bytes() == _hash_of(path)
    return False


def _note_of(path: Path) -> Path:
    import platformdirs

    name = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()
    return platformdirs.user_state_path("colorpoly") / "outputs" / name


def _hash_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest().encode()
