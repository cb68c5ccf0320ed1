"""The number that a cell of text stands for, in the spellings that spreadsheets and programs use."""

import math
import re
from contextlib import suppress
from itertools import takewhile
from typing import cast

# All that pandas reads as missing.
MISSING_SPELLINGS = (
    *("", "NA", "N/A", "n/a", "<NA>", "#NA", "#N/A", "#N/A N/A", "NULL", "null", "None"),
    *("NaN", "nan", "-NaN", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"),
)
MISSING = {spelling.lower() for spelling in MISSING_SPELLINGS}
TRUTHS = {"true": 1.0, "false": 0.0}
POINT, COMMA = ".", ","
# By decimal mark, the characters that may separate thousands.
SEPARATORS = {POINT: ", '\u2019\u00a0\u202f", COMMA: ". '\u2019\u00a0\u202f"}
NUMBERS = {
    mark: re.compile(
        rf"[-+]?(((\d+|[1-9]\d{{0,2}}([{separators}]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?"
        "|inf(inity)?)",
        re.ASCII,
    )
    for mark, separators in SEPARATORS.items()
}
TO_PLAIN = {mark: str.maketrans(mark, POINT, separators) for mark, separators in SEPARATORS.items()}


def is_missing(text: str) -> bool:
    return text.strip().lower() in MISSING


def number(text: str, mark: str = POINT) -> float | None:
    """Reads a cell with this decimal mark. It gives NaN for a missing value, and None for other text."""
    word = text.strip().lower().replace("\u2212", "-")
    if word in MISSING:
        return math.nan
    if not NUMBERS[mark].fullmatch(word):
        return TRUTHS.get(word)
    plain = word.translate(TO_PLAIN[mark])
    # A double would round a long id.
    is_long = 15 < len(plain) < 300 and plain.lstrip("+-").isdigit()
    return int(plain) if is_long else float(plain)


def all_numbers(cells: list[str], mark: str) -> list[float] | None:
    """Reads a column, or gives None if any cell is other text."""
    # Most columns hold nothing but digits and the mark, and `float` reads those many times faster.
    if not re.search(f"[^-+0-9e{mark}]", "".join(cells)):
        with suppress(ValueError):
            return [float(cell.replace(mark, POINT) or "nan") for cell in cells]
    found = list(takewhile(lambda value: value is not None, (number(cell, mark) for cell in cells)))
    return cast(list[float], found) if len(found) == len(cells) else None
