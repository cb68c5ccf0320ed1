"""A sessions file, in any of its wrappings, to rows. No message quotes the file's content."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import Raw

from colorpoly.errors import InputError
from colorpoly.sessions.parse import NOT_A_SESSION, parse_sessions
from colorpoly.sessions.table import Sessions

MAX_BYTES = 2**30
MAX_NESTING = 32
MAX_ROWS = 1_000_000

_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.DOTALL)
_DEPTH_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[{]}"))
_LIST_OF_ROWS = re.compile(rb"\[\s*[\[{\]]")
_ROW_DECODER = msgspec.json.Decoder(float_hook=float)  # 1e999 spoils its field, not its row
_OTHER_FILES = {
    b"SQLite format 3": "it is a database; write its sessions out with `colorpoly dump`",
    b"version https://git-lfs": "it is a Git LFS pointer; fetch the file with `git lfs pull`",
    b"\x1f\x8b": "it is compressed; unpack it first",
    b"PK\x03\x04": "it is a zip archive or a spreadsheet, not JSON",
}


class _Wrapper(msgspec.Struct):
    results: list[Raw] | None = None


def read_sessions(path: Path | str) -> Sessions:
    """Read a JSON array, JSON Lines or `wrangler d1 execute --json` output, whatever the file is called.

    Raises `InputError` if the file is not sessions. Rows that cannot be scored are kept, with their fault.
    """
    try:
        sessions = parse_sessions(map(_decode_row, _split_rows(_read_utf8(Path(path)))))
        if not len(sessions):
            raise InputError("it holds no sessions")
        if set(sessions.faults) == {NOT_A_SESSION}:
            raise InputError(
                "it is JSON, but not sessions: no row is a list of nine fields, "
                "or an object with offered_json, valg and tider_json"
            )
    except InputError as error:
        raise InputError(f"cannot read {path}: {error}") from None
    return sessions


def _read_utf8(path: Path) -> bytes:
    too_large = InputError(f"it is larger than the limit of {MAX_BYTES >> 20:,} MiB")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise too_large
        with path.open("rb") as file:
            content = file.read(path.stat().st_size or MAX_BYTES + 1)  # a pipe has no size
    except OSError as error:
        raise InputError(str(error.strerror).lower()) from None
    if len(content) > MAX_BYTES:
        raise too_large
    for start, problem in _OTHER_FILES.items():
        if content.startswith(start):
            raise InputError(problem)
    try:
        return content.decode(json.detect_encoding(content)).encode()
    except UnicodeError:
        raise InputError("it is not Unicode text; save it as UTF-8") from None


def _split_rows(content: bytes) -> list[Raw]:
    """Rows stay undecoded until their turn, so memory holds the file and one row's objects."""
    steps = _STRING.sub(b"", content).translate(_DEPTH_STEPS, _NOT_BRACKETS)
    if np.frombuffer(steps, np.int8).cumsum(dtype=np.int8).max(initial=0) > MAX_NESTING:
        raise InputError(f"its brackets nest deeper than the limit of {MAX_NESTING}")
    try:
        documents = msgspec.json.Decoder(Raw).decode_lines(content)
    except msgspec.DecodeError as error:
        raise InputError(_syntax_problem(str(error), content)) from None
    rows = list(islice(_unwrap(documents), MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        raise InputError(f"it has more rows than the limit of {MAX_ROWS:,}")
    return rows


def _unwrap(documents: list[Raw]) -> Iterator[Raw]:
    for document in documents:
        is_list = _opening(document) == b"["
        items = msgspec.json.decode(document, type=list[Raw]) if is_list else [document]
        # In JSON Lines a list is itself a row, and starts with an id rather than with another row.
        if is_list and not _LIST_OF_ROWS.match(document) and (len(documents) > 1 or _is_one_row(items)):
            items = [document]
        for item in items:
            yield from _results(item)


def _opening(value: Raw) -> bytes:
    return bytes(memoryview(value)[:1])


def _is_one_row(items: list[Raw]) -> bool:
    return len(items) == 9 and _opening(items[1]) not in (b"[", b"{")


def _results(item: Raw) -> list[Raw]:
    if _opening(item) != b"{":
        return [item]
    try:
        results = msgspec.json.decode(item, type=_Wrapper).results
    except ValueError:
        return [item]
    return [item] if results is None else results


def _decode_row(row: Raw) -> Any:
    try:
        return _ROW_DECODER.decode(row)
    except ValueError:  # an integer of thousands of digits
        return None


def _syntax_problem(message: str, content: bytes) -> str:
    place = re.search(r"\(byte (\d+)\)", message)
    if place is None:
        return "its JSON ends too early; the file was cut short"
    offset = int(place[1])
    line, column = content.count(b"\n", 0, offset) + 1, offset - content.rfind(b"\n", 0, offset)
    cause = message[: place.start()].removeprefix("JSON is malformed:").strip()
    if content[offset:].startswith((b"NaN", b"Infinity")):
        cause = "JSON has no NaN or Infinity; write null"
    elif cause == "invalid character":
        cause = "a sessions file holds JSON alone: no CSV, comments or other text"
    return f"it is not JSON at line {line:,}, column {column:,} ({cause})"
