"""Files that are in a folder without being part of the release, and would be published with it."""

import codecs
import gzip
import io
import os
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import brotli

from audit.errors import Unreadable, Unsupported
from colorpoly.io.cells import number
from colorpoly.io.compressed import unpacked_start
from colorpoly.io.csv_layout import find_layout, loosely, records
from colorpoly.io.text import MAX_BYTES

COMPRESSED = (".gz", ".br", ".zst")
ARCHIVES = (".tar", ".tgz", ".7z", ".rar", ".xlsx")
CODE = (".js", ".mjs", ".ts", ".json", ".html", ".md")
JSON_LINES = (".jsonl", ".ndjson")
MOST_MEMBERS = 200
# A form's labels or defaults may have the columns as their keys too, a few times.
FEWEST_RECORDS = 10
TOOLS_FOLDERS = (".git", ".venv", "node_modules")
SAMPLE_BYTES = 2**20
# As colorpoly reads or writes them, whatever the file is called.
PERSONAL_DATA = {
    "a survey database": rb"\ASQLite format 3\0.{52}CPOL",
    "sessions": rb'"offered_json"\s*:|"[0-3]{21}"\s*,\s*\[',
    "a folds file": rb'\A\W*"(format_version|folds)".*"(fit|scored)"\s*:\s*\[\s*\d',
    "a record of releases": rb'"fingerprint_key"\s*:',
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
    """What kind it holds, if any. `columns` has each model's names, and `widths` those of a feature row.

    It knows a file by its content, whatever it is called, and unpacks it as the gate's readers do.
    """
    if not path.is_file():
        return None
    kinds = (_kind_of(path, name, start, columns, widths) for name, start in _samples(path))
    return next(filter(None, kinds), None)


def _samples(path: Path) -> Iterator[tuple[str, bytes]]:
    """The name and the start of a file, or of each file in a zip archive."""
    if not zipfile.is_zipfile(path):
        yield path.name, _unpacked(path, SAMPLE_BYTES)
        return
    with (
        suppress(OSError, EOFError, RuntimeError, ValueError, zlib.error, zipfile.BadZipFile),
        zipfile.ZipFile(path) as archive,
    ):
        for name in archive.namelist()[:MOST_MEMBERS]:
            yield name, archive.open(name).read(SAMPLE_BYTES)


def _kind_of(
    path: Path, name: str, start: bytes, columns: Collection[Sequence[str]], widths: Collection[int]
) -> str | None:
    start = start.removeprefix(codecs.BOM_UTF8)
    # Without its NUL bytes, UTF-16 reads as ASCII does.
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        start = start[2:].replace(b"\0", b"")
    # Another release's verification batch, whose sessions are simulated.
    if name == "verification.json" and re.match(rb'\W*"format_version"', start):
        return None
    for kind, pattern in PERSONAL_DATA.items():
        if re.search(pattern, start, re.DOTALL):
            return kind
    if shape := re.match(rb"\x93NUMPY.{0,200}'shape': \(\d+, (\d+)\)", start, re.DOTALL):
        has_rows = int(shape[1]) in widths
    elif start.startswith(b"PAR1"):
        end = _parquet_footer(path).decode(errors="replace").replace(" ", "_").casefold()
        has_rows = any(_are_most([one for one in names if loosely(one) in end], names) for names in columns)
    else:
        text = start.decode(errors="replace")
        fewest = 1 if {*JSON_LINES} & {*Path(name.lower()).suffixes} else FEWEST_RECORDS
        has_rows = any(
            _has_table(text, names, name.lower().endswith(CODE)) or _has_records(text, names, fewest)
            for names in columns
        )
    return "feature rows" if has_rows else None


def _has_table(text: str, names: Sequence[str], is_code: bool) -> bool:
    """Whether a header has most of these columns, and a row of as many cells follows.

    Code may list the columns above their labels, so there the row must hold a number.
    """
    delimiter, header_line, headings = find_layout(text or " ", names)
    below = (cells for line, cells in records(text, delimiter) if line > header_line and cells)
    found = {*map(loosely, headings)} & {*map(loosely, names)}
    row = next(below, [])
    has_number = any(cell.strip() and number(cell) is not None for cell in row)
    return _are_most(found, names) and len(row) >= len(headings) and (has_number or not is_code)


def _has_records(text: str, names: Sequence[str], fewest: int) -> bool:
    """Whether it is JSON in which most of these columns have a plain value, that many times."""
    is_json = text.lstrip().startswith(("[", "{"))
    keys = Counter(map(loosely, re.findall(r'"([^"]{1,200})"\s*:\s*[^\s\[{]', text if is_json else "")))
    return _are_most([name for name in names if keys[loosely(name)] >= fewest], names)


def _are_most(found: Collection[str], names: Sequence[str]) -> bool:
    return 2 * len(found) > len(names)


def _unpacked(path: Path, most: int) -> bytes:
    with path.open("rb") as file, suppress(Unreadable):
        return unpacked_start(file, most)
    return b""


def _parquet_footer(path: Path) -> bytes:
    """The end of a Parquet file, which lists its columns."""
    with path.open("rb") as file:
        if file.read(4) != b"PAR1":
            return _unpacked(path, MAX_BYTES)[-SAMPLE_BYTES:]
        file.seek(max(0, path.stat().st_size - SAMPLE_BYTES))
        return file.read()
