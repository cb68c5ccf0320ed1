"""Scores that some other program gave, one line for each row."""

import csv
import io
import re
from collections.abc import Sequence

import numpy as np

from audit.arrays import Floats
from audit.errors import Unreadable
from audit.io.cells import number
from audit.io.compressed import unpacked
from audit.io.headings import as_in_the_model
from audit.io.npy import read_npy
from audit.io.rows import Columns
from audit.io.text import decode
from audit.wording import count

SCORE_HEADING = re.compile(r"(?i)score|pred|prob|output")


def read_scores(content: bytes, n_rows: int, widths: Sequence[int], columns: Columns) -> Floats:
    """Reads CSV or .npy. A header may be there, and the rows' own columns, and one that counts the rows."""
    content = unpacked(content)
    if content.startswith(b"\x93NUMPY"):
        array = np.atleast_1d(read_npy(content))
        scores = array.reshape(len(array), array.size // max(1, len(array))).astype(np.float64)
    else:
        scores = _read_text(decode(content), n_rows, widths, columns)
    if len(scores) != n_rows:
        raise Unreadable(f"has scores for {count(len(scores), 'row')}, and --rows has {n_rows:,}")
    if scores.shape[1] > 1 and any(np.array_equal(scores[:, 0], np.arange(n_rows) + at) for at in (0, 1)):
        scores = scores[:, 1:]
    if scores.shape[1] not in widths:
        raise Unreadable(
            f"has {count(scores.shape[1], 'column')} of scores, and the model gives {widths[0]:,}"
        )
    return scores


def _read_text(text: str, n_rows: int, widths: Sequence[int], columns: Columns) -> Floats:
    lines = text.splitlines()
    delimiter = next((mark for mark in ";\t|," if mark in lines[0]), ";" if widths[0] == 1 else " ")
    try:
        # In a single column, an empty line is a missing score.
        table = [cells or [""] for cells in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)]
    except csv.Error as error:
        raise Unreadable(f"is not well-formed CSV: {error}") from None
    # pandas heads unnamed columns with their numbers.
    is_numbered = [cell for cell in table[0] if cell] == [str(at) for at in range(sum(map(bool, table[0])))]
    has_header = None in (number(cell, delimiter) for cell in table[0]) or (
        is_numbered and len(table) > n_rows
    )
    header, first_line = (table.pop(0), 2) if has_header else ([""] * len(table[0]), 1)
    by_line = _without_spare_blanks(dict(enumerate(table, first_line)), n_rows)
    headings = as_in_the_model(header, columns.names, columns.spell)
    kept = [at for at, heading in enumerate(headings) if heading not in columns.names]
    if len(named := [at for at in kept if SCORE_HEADING.search(header[at])]) in widths:
        # Another column of fractions could be the scores, and the named one only what was expected.
        for at in {*kept} - {*named}:
            if any((number(cell, delimiter) or 0) % 1 > 0 for cells in table for cell in cells[at : at + 1]):
                raise Unreadable(
                    f"has scores under both {header[named[0]]} and {header[at]}; keep only the ones to check"
                )
        kept = named
    scores = np.empty((len(by_line), len(kept)))
    for at, (line, cells) in enumerate(by_line.items()):
        numbers = (
            [number(cells[column], delimiter) for column in kept] if len(cells) == len(header) else [None]
        )
        if None in numbers:
            raise Unreadable(f"does not have {count(len(kept), 'number')} on line {line}")
        scores[at] = numbers
    return scores


def _without_spare_blanks(by_line: dict[int, list[str]], n_rows: int) -> dict[int, list[str]]:
    """A blank line is a missing score only if the file would otherwise have too few."""
    blank = [line for line, cells in by_line.items() if not "".join(cells).strip()]
    spare = set(blank[::-1][: max(0, len(by_line) - n_rows)])
    return {line: cells for line, cells in by_line.items() if line not in spare}
