"""A file that was compressed, known by its first bytes."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from typing import IO

from colorpoly.io.errors import Unreadable, Unsupported
from colorpoly.io.text import MAX_BYTES


def unpacked(content: bytes) -> bytes:
    """Unpacks compressed content, and returns any other as it is."""
    content = unpacked_start(io.BytesIO(content), MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise Unsupported(f"unpacks to more than the limit of {MAX_BYTES >> 20} MiB")
    return content


def unpacked_start(file: IO[bytes], most: int) -> bytes:
    """The first bytes of what a file holds."""
    start = file.read(10)
    file.seek(0)
    try:
        if start.startswith(b"\x1f\x8b"):
            return gzip.GzipFile(fileobj=file).read(most)
        if start.startswith(b"BZh") and start[4:] == b"1AY&SY":
            return bz2.BZ2File(file).read(most)
        if start.startswith(b"\xfd7zXZ"):
            return lzma.LZMAFile(file).read(most)
        if start.startswith(b"PK\x03\x04"):
            return _only_file(zipfile.ZipFile(file)).read(most)
    except (OSError, EOFError, RuntimeError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile):
        raise Unreadable("cannot be unpacked: it is damaged, cut short or locked") from None
    if start.startswith(b"\x28\xb5\x2f\xfd"):
        raise Unsupported("is compressed with zstd; unpack it, or use gzip")
    return file.read(most)


def _only_file(archive: zipfile.ZipFile) -> IO[bytes]:
    names = [
        name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")
    ]
    if len(names) != 1:
        raise Unreadable("is a workbook, or an archive of several files; save the rows as CSV")
    return archive.open(names[0])
