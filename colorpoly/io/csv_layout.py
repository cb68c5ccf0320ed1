"""Where a CSV file's table begins, and what separates its cells."""

import csv
import io
from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple

from colorpoly.io.errors import Unreadable

DELIMITERS = ",;\t|"
MAX_LINES_ABOVE_HEADER = 20
LONGEST_CELL = 2**31 - 1


class Layout(NamedTuple):
    delimiter: str
    header_line: int  # the rows begin below it; 0 if there is no header
    headings: list[str]


def find_layout(text: str, names: Collection[str]) -> Layout:
    """Finds the line that has the most of these headings. Among equals, it takes the first of the widest."""
    wanted, candidates = {*map(loosely, names)}, []
    for delimiter in DELIMITERS:
        for line, cells in islice(records(text, delimiter), MAX_LINES_ABOVE_HEADER + 1):
            found = len(wanted & {*map(loosely, cells)})
            while cells and not cells[-1].strip():
                cells.pop()
            candidates.append(((found, len(cells), -line), Layout(delimiter, line, cells)))
            if found == len(wanted) > 1:
                return candidates[-1][1]
    return max(candidates)[1]


def loosely(heading: str) -> str:
    """A heading without the letter case and the spaces that programs change."""
    return heading.strip().replace(" ", "_").strip("_").casefold()


def records(text: str, delimiter: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Yields each record's last line, and its cells."""
    csv.field_size_limit(LONGEST_CELL)
    # A StringIO would copy all of the text at four bytes a letter.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    reader = csv.reader(lines, delimiter=delimiter, strict=strict)
    line = 0
    try:
        for cells in reader:
            yield (line := reader.line_num), cells
    except csv.Error:
        raise Unreadable(
            f"has a quotation mark out of place, in the row that starts on line {line + 1}"
        ) from None
