"""Scores in CSV, which may have a header and other columns. The gate never picks among columns."""

import re
from collections.abc import Sequence

import numpy as np

from audit.arrays import Floats
from audit.errors import Unreadable
from audit.io.headings import as_in_the_model
from audit.io.rows import Columns
from audit.wording import count, some, suggestion
from colorpoly.io.cells import number
from colorpoly.io.csv_layout import MAX_LINES_ABOVE_HEADER, Layout, records
from colorpoly.io.csv_table import CsvTable
from colorpoly.io.stray_rows import refuse_total

FRACTION = r"\d[.,]\d"


def read_scores_table(
    text: str, n_rows: int, widths: Sequence[int], columns: Columns, chosen: Sequence[str]
) -> Floats:
    table = CsvTable(text, _layout(text, n_rows, widths))
    if len(table.lines) > n_rows:
        refuse_total(table, range(len(table.headings)))
    places = _named(table, chosen) if chosen else _only_choice(table, widths, columns)
    scores = np.column_stack([table.numbers(place).to_numpy(float) for place in places])
    if len(scores) < n_rows and len(table.headings) == 1:
        # In a single column, an empty line is a missing score.
        rows = np.array(table.lines) - table.layout.header_line - 1
        n_lines = len(text.splitlines()) - table.layout.header_line
        filled = np.full((max(rows[-1] + 1, min(n_rows, n_lines)), 1), np.nan)
        filled[rows] = scores
        return filled
    if len(scores) > n_rows:
        is_empty = np.all(
            [table.text(place).str.strip() == "" for place in range(len(table.headings))], axis=0
        )
        return np.delete(scores, np.flatnonzero(is_empty)[::-1][: len(scores) - n_rows], axis=0)
    return scores


def _layout(text: str, n_rows: int, widths: Sequence[int]) -> Layout:
    """Takes the last of the opening lines that hold no score for the header."""
    lines, header_line = text.splitlines(), 0
    filled = [line for line in lines if line.strip()]
    for at, line in enumerate(lines[: MAX_LINES_ABOVE_HEADER + 1], 1):
        words = [word for word in re.split(r"""[,;\t|"]""", line) if word.strip()]
        numbers = [word for word in words if _holds_numbers(word)]
        # pandas heads unnamed columns with their numbers.
        is_numbered = numbers == [*map(str, range(len(numbers)))]
        is_spare = len(filled) - sum(map(bool, map(str.strip, lines[:at]))) >= n_rows
        has_text = len(numbers) < len(words)
        if words and is_numbered and ((has_text and (is_spare or not header_line)) or (at == 1 and is_spare)):
            header_line = at
        elif words:
            break
    first = lines[header_line - 1] if header_line else filled[0]
    delimiter = next((mark for mark in ";\t|," if mark in first), "\t" if widths[0] == 1 else " ")
    _, cells = next(records(first, delimiter))
    return Layout(delimiter, header_line, cells if header_line else [""] * len(cells))


def _holds_numbers(word: str) -> bool:
    return all(number(part) is not None for part in word.split())


def _named(table: CsvTable, chosen: Sequence[str]) -> list[int]:
    headings = [heading.strip() for heading in table.headings]
    names = [name.strip() for one in chosen for name in ([one] if one in headings else one.split(","))]
    for name in names:
        if not table.layout.header_line:
            raise Unreadable("has no header, so no column that --column could name")
        if name not in headings:
            raise Unreadable(f"has no column {name}. {suggestion(name, filter(None, headings))}")
        if headings.count(name) > 1:
            raise Unreadable(f"has two columns named {name}")
    return [headings.index(name) for name in names]


def _only_choice(table: CsvTable, widths: Sequence[int], columns: Columns) -> list[int]:
    """The columns of scores, if no others could be."""
    spelled = as_in_the_model(table.headings, columns.names, columns.spell)
    places = [at for at, heading in enumerate(spelled) if heading not in columns.names]
    if len(places) > widths[0]:
        may_be_other = places if table.layout.header_line else places[:1]
        places = [place for place in places if not (place in may_be_other and _holds_no_scores(table, place))]
    headings = [table.headings[place].strip() for place in places]
    if not places:
        raise Unreadable("has no column of scores")
    is_bare = not table.layout.header_line and table.layout.delimiter == ","
    if is_bare and len(places) == 2 and all(table.numbers(place).dtype.kind in "iu" for place in places):
        raise Unreadable(
            "has 2 columns of whole numbers from line 1. If those are decimal commas, put a heading above "
            "them"
        )
    # Either of two columns could be a binary model's one score, unless they are headed as its classes are.
    are_classes = len({re.sub(r"\d+", "", heading) for heading in headings}) == 1
    if len(places) > widths[0] and table.layout.header_line and not (len(places) in widths and are_classes):
        wanted = "the one" if widths[0] == 1 else f"the {count(widths[0], 'column')}, in order,"
        raise Unreadable(
            f"could have its scores under {some(headings, 12)}. Name {wanted} to check with --column"
        )
    return places


def _holds_no_scores(table: CsvTable, place: int) -> bool:
    """Whether a column counts the rows, has another name for each, or is only a separator too many."""
    cells = table.text(place)
    cells = cells[cells.str.strip() != ""]
    if not len(cells) and not table.headings[place].strip():
        return True
    if len(cells) < 2 or not cells.is_unique:
        return False
    if cells.str.fullmatch(r"\s*\d{1,15}(\.0)?\s*").all():
        return bool((np.diff(cells.to_numpy(float)) == 1).all())
    return all(number(cell) is None for cell in cells) and not cells.str.contains(FRACTION).any()
