"""Rows that a spreadsheet has among the data, but that are none: totals and units."""

import re
from collections.abc import Collection

import numpy as np

from colorpoly.io.cells import COMMA, number
from colorpoly.io.csv_table import Column, CsvTable
from colorpoly.io.errors import Unreadable

TOTAL = re.compile(r"(?i)\s*((grand )?totals?|subtotal|sum|summe|gesamt|totaal|totale|average):?\s*")
LAST_ROWS = 3
# A last row may equal the sum of a few others by chance, but hardly the sum of this many.
FEWEST_TERMS = 10


def refuse_total(table: CsvTable, places: Collection[int]) -> None:
    """Refuses a row of totals at the end, by its label or by its sums in these columns."""
    for place, column in table.unparsed().items():
        for line, cell in zip(table.lines[-LAST_ROWS:], column.tail(LAST_ROWS), strict=True):
            if TOTAL.fullmatch(str(cell)) and (column == cell).sum() == 1:
                raise Unreadable(
                    f"has a total on line {line}, as it says {table.under(place)}; remove that row"
                )
    for place in places:
        if (found := table.numbers_if_all(place)) is not None and _ends_in_its_sum(found.dropna()):
            line = found.dropna().index[-1]
            raise Unreadable(
                f"has a total on line {line}: the sum of the rows {table.under(place)}; remove that row"
            )


def refuse_units(table: CsvTable) -> None:
    """Refuses a first row that alone has text in several columns of numbers."""
    if sum(map(_has_text_only_first, table.unparsed().values())) > 1:
        raise Unreadable(
            f"has text above its numbers on line {table.lines[0]}, such as units; remove that row"
        )


def _has_text_only_first(column: Column) -> bool:
    is_text = (number(str(cell)) is None and number(str(cell), COMMA) is None for cell in column)
    return column.count() > FEWEST_TERMS and next(is_text) and not any(is_text)


def _ends_in_its_sum(column: Column) -> bool:
    values = column.to_numpy(float)
    terms, last = values[:-1], values[-1:]
    if np.count_nonzero(terms) < FEWEST_TERMS or not np.isfinite(values).all():
        return False
    with np.errstate(over="ignore"):
        # A spreadsheet saves its numbers as it shows them, rounded.
        return bool(abs(last[0]) > 3 * np.abs(terms).max() and np.isclose(terms.sum(), last[0], 1e-3, 0))
