"""Which column each of a DataFrame's category lists belongs to. The model file does not say outright."""

import re
from typing import Any

UNMATCHED = (
    "the model does not show which columns its pandas categories belong to, "
    "so the page must pass category codes rather than names"
)
LISTS_ONLY = "a number could be a category or its code, so the page must pass each row as a list"
UNWRITABLE = (
    "some pandas categories mix text with numbers or are too large for JavaScript, "
    "so the page must pass category codes rather than names"
)


def category_fields(
    text: str, header: dict[str, str], lists: list[list[Any]] | None
) -> tuple[dict[str, Any], list[str]]:
    """What the tree file says of its categories, and notes on what the page must do about it."""
    names, notes = _category_names(text, header, lists)
    if names:
        return {"category_names": names}, notes
    if any(not isinstance(name, str) for listed in lists or [] for name in listed):
        return {"lists_only": True}, [*notes, LISTS_ONLY]
    return {}, notes


def _category_names(
    text: str, header: dict[str, str], lists: list[list[Any]] | None
) -> tuple[dict[str, list[Any]], list[str]]:
    """The names by column number, and a note if they had to be left out."""
    if not lists:
        return {}, []
    # A categorical column's entry lists its codes; an unused column's is "none", whatever its type.
    highest_code = {
        column: max(map(int, info.split(":")))
        for column, info in enumerate(header["feature_infos"].split())
        if re.fullmatch(r"-?\d+(:-?\d+)*", info)
    }
    declared = re.search(r"\n\[categorical_feature: ([\d,]+)\]", text)
    columns = sorted({*highest_code, *map(int, re.findall(r"\d+", declared[1] if declared else ""))})
    if len(columns) != len(lists):
        return {}, [UNMATCHED]
    by_column = dict(zip(columns, lists, strict=True))
    if any(code >= len(by_column[column]) for column, code in highest_code.items()):
        return {}, [UNMATCHED]
    if not all(map(_fit_javascript, lists)):
        return {}, [UNWRITABLE]
    return {str(column): names for column, names in by_column.items()}, []


def _fit_javascript(names: list[Any]) -> bool:
    """All text, or all numbers that a double holds exactly."""
    is_text = all(isinstance(name, str) for name in names)
    return is_text or all(isinstance(name, int | float) and abs(name) <= 2**53 for name in names)
