"""Files that are in a folder without being part of the release, and would be published with it."""

import codecs
import gzip
import io
import os
import re
import zlib
from collections.abc import Collection, Sequence
from pathlib import Path

import brotli

from audit.errors import Unreadable, Unsupported

COMPRESSED = (".gz", ".br", ".zst")
TABLES = (".csv", ".tsv", ".jsonl", ".ndjson")
TOOLS_FOLDERS = (".git", ".venv", "node_modules")
SAMPLE_BYTES = 2**18
# As colorpoly reads or writes them, whatever the file is called.
PERSONAL_DATA = {
    "a survey database": rb"\ASQLite format 3\0.{52}CPOL",
    "sessions": rb'"offered_json"\s*:|"[0-3]{21}"\s*,\s*\[',
    "a folds file": rb'\A\W*"(format_version|folds)".*"(fit|scored)"\s*:\s*\[\s*\d',
    "respondents' predictions": rb'\Aid,row,\w+,girl_probability|"girl_probability"\s*:',
}


def all_files(folder: Path) -> list[str]:
    """Lists the files, following links as a deployment does. A tool's own folder is one entry."""
    names, visited = [], set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        here = Path(parent)
        visited.add(here.resolve())
        unopened = [name for name in folders if name in TOOLS_FOLDERS or (here / name).resolve() in visited]
        folders[:] = sorted({*folders} - {*unopened})
        names += [(here / name).relative_to(folder).as_posix() for name in (*files, *unopened)]
    return sorted(names)


def unpack(content: bytes, suffix: str, most: int) -> bytes:
    """At least the first `most` bytes of what a browser would make of it."""
    try:
        if suffix == ".gz":
            return gzip.GzipFile(fileobj=io.BytesIO(content)).read(most)
        if suffix == ".br":
            return bytes(brotli.Decompressor().process(content, output_buffer_limit=most))
    except (OSError, EOFError, zlib.error, brotli.error):
        raise Unreadable("cannot be unpacked") from None
    raise Unsupported("is compressed in a way that the gate cannot unpack")


def personal_data_in(path: Path, columns: Collection[Sequence[str]], widths: Collection[int]) -> str | None:
    """What kind it holds, if any. `columns` has each model's names, and `widths` those of a feature row."""
    if not path.is_file():
        return None
    start, suffix = _sample(path)
    # Without its NUL bytes, UTF-16 reads as ASCII does.
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        start = start[2:].replace(b"\0", b"")
    # Another release's verification batch, whose sessions are simulated.
    if path.name == "verification.json" and re.match(rb'\W*"format_version"', start):
        return None
    for kind, pattern in PERSONAL_DATA.items():
        if re.search(pattern, start, re.DOTALL):
            return kind
    if shape := re.match(rb"\x93NUMPY.{0,200}'shape': \(\d+, (\d+)\)", start, re.DOTALL):
        return "feature rows" if int(shape[1]) in widths else None
    if start.startswith(b"PAR1"):
        # Parquet lists its columns at the end.
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - SAMPLE_BYTES))
            end = file.read().replace(b" ", b"_")
        if any(2 * sum(name.encode() in end for name in names) > len(names) for names in columns):
            return "feature rows"
    if suffix in TABLES:
        # A header is one line that names most of a model's columns.
        for line in start.decode(errors="replace").replace(" ", "_").splitlines()[:20]:
            cells = {cell.strip("_\ufeff") for cell in re.split(r"""[,;\t|"':{}]""", line)}
            if any(2 * len(cells & {name.strip("_") for name in names}) > len(names) for names in columns):
                return "feature rows"
    return None


def _sample(path: Path) -> tuple[bytes, str]:
    with path.open("rb") as file:
        start = file.read(SAMPLE_BYTES)
    if path.suffix.lower() != ".gz":
        return start.removeprefix(b"\xef\xbb\xbf"), path.suffix.lower()
    try:
        return zlib.decompressobj(wbits=31).decompress(start, SAMPLE_BYTES), Path(path.stem).suffix.lower()
    except zlib.error:
        return b"", ""
