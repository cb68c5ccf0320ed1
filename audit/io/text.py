"""A file's bytes, and those bytes as text."""

import errno
import stat
from pathlib import Path

from audit.errors import Unreadable, Unsupported, UsageError

MAX_BYTES = 256 * 2**20


def read_bytes(path: Path) -> bytes:
    try:
        status = path.stat()
        # Reading a pipe or a device may never end.
        if not stat.S_ISREG(status.st_mode):
            raise Unreadable("is not a regular file")
        if status.st_size > MAX_BYTES:
            raise Unsupported(f"is larger than the limit of {MAX_BYTES >> 20} MiB")
        return path.read_bytes()
    except OSError as error:
        # A link that leads nowhere is the release's fault. A lack of rights or a bad disk is the machine's.
        if error.errno not in (errno.ENOENT, errno.ELOOP, errno.ENOTDIR):
            raise UsageError(f"{path} cannot be read, so there is no verdict: {error.strerror}") from None
        raise Unreadable(f"cannot be read: {error.strerror}") from None


def refuse_placeholder(content: bytes) -> None:
    if not content or content.isspace():
        raise Unreadable("is empty")
    if content.startswith(b"version https://git-lfs"):
        raise Unreadable("is a Git LFS pointer; fetch the real file with `git lfs pull`")


def decode(content: bytes) -> str:
    refuse_placeholder(content)
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Unreadable("is not UTF-8 text") from None
    if "\0" in text:
        raise Unreadable("is not UTF-8 text: it holds NUL bytes")
    # Looking for one character is many times quicker than for two.
    return text.replace("\r\n", "\n") if "\r" in text else text
