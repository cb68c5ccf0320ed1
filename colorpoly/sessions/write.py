"""Writing files that hold respondents' data: whole, private, and safe to open."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import msgspec

from colorpoly.errors import InputError
from colorpoly.io.seals import record
from colorpoly.io.writing import whole_file
from colorpoly.outputs import check_output

_LEFT_ALONE_BY_SPREADSHEETS = re.compile(
    r"""
    | [1-9][0-9]{0,10} | 0
    | [0-9a-f]{8} (-[0-9a-f]{4}){3} -[0-9a-f]{12}
    | (?! (true|false) \s*$ | (jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec) [a-z]* \W* \d ) [^\W\d] .*
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


@contextmanager
def private_file(path: Path) -> Iterator[IO[bytes]]:
    """A file that only its owner can read, and that takes the place of `path` once it is whole."""
    check_output(path)
    try:
        with whole_file(path, is_private=True) as file:
            yield file
    except OSError as error:
        raise InputError(f"cannot write {path}: {str(error.strerror or error).lower()}") from None
    record(path)


def write_rows(path: Path, rows: Iterable[Any]) -> int:
    """Write a JSON array, one row to a line, and return how many rows it has."""
    count = 0
    with private_file(path) as file:
        file.write(b"[")
        for count, row in enumerate(rows, 1):
            file.write((b",\n" if count > 1 else b"\n") + msgspec.json.encode(row))
        file.write(b"\n]\n")
    return count


def csv_lines(rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    """Numbers keep every digit. Semicolons and tabs are quoted too, since some spreadsheets split there."""
    for row in rows:
        line = io.StringIO()
        quoted = any(isinstance(cell, str) and re.search(r"[;\t]", cell) for cell in row)
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC if quoted else csv.QUOTE_MINIMAL).writerow(row)
        yield line.getvalue().removesuffix("\r\n") + "\n"


def write_csv(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    with private_file(path) as file:
        file.writelines(line.encode() for line in csv_lines(rows))


def spreadsheet_text(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula, or alter as a number or date."""
    return text if _LEFT_ALONE_BY_SPREADSHEETS.fullmatch(text) else f"'{text}"
