"""A file that was compressed, known by its first bytes."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib

from audit.errors import Unreadable, Unsupported
from audit.io.text import MAX_BYTES


def unpacked(content: bytes) -> bytes:
    """Unpacks compressed content, and returns any other as it is."""
    stream = io.BytesIO(content)
    try:
        if content.startswith(b"\x1f\x8b"):
            content = gzip.GzipFile(fileobj=stream).read(MAX_BYTES + 1)
        elif content.startswith(b"BZh") and content[4:10] == b"1AY&SY":
            content = bz2.BZ2File(stream).read(MAX_BYTES + 1)
        elif content.startswith(b"\xfd7zXZ"):
            content = lzma.LZMAFile(stream).read(MAX_BYTES + 1)  # noqa: SIM115
        elif content.startswith(b"PK\x03\x04"):
            content = _only_file(zipfile.ZipFile(stream))
        elif content.startswith(b"\x28\xb5\x2f\xfd"):
            raise Unsupported("is compressed with zstd; unpack it, or use gzip")
    except (OSError, EOFError, RuntimeError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile):
        raise Unreadable("cannot be unpacked: it is damaged, cut short or locked") from None
    if len(content) > MAX_BYTES:
        raise Unsupported(f"unpacks to more than the limit of {MAX_BYTES >> 20} MiB")
    return content


def _only_file(archive: zipfile.ZipFile) -> bytes:
    names = [
        name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")
    ]
    if len(names) != 1:
        raise Unreadable("is a workbook, or an archive of several files; save the rows as CSV")
    return archive.open(names[0]).read(MAX_BYTES + 1)
