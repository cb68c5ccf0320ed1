"""A file's bytes."""

import errno
import stat
from pathlib import Path

from audit.errors import Unreadable, Unsupported, UsageError
from colorpoly.io.text import MAX_BYTES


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
