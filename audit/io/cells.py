"""The number that a cell of text stands for, in the spellings that spreadsheets and programs use."""

import math
import re

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none"}
TRUTHS = {"true": 1.0, "false": 0.0}
NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)", re.ASCII)


def number(text: str, delimiter: str = ";") -> float | None:
    word = text.strip().lower()
    if word in MISSING:
        return math.nan
    # Spreadsheets that separate by semicolons write decimal commas; 1,234 could be either.
    if delimiter != "," and not re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", word):
        word = word.replace(",", ".")
    return float(word) if NUMBER.fullmatch(word) else TRUTHS.get(word)
