"""Which column each of a DataFrame's category lists belongs to. The model file does not say outright."""

import re
from collections.abc import Collection
from typing import Any

from colorpoly.errors import InputError

UNMATCHED = (
    "the model does not show which columns its pandas categories belong to, so the page must pass category "
    "codes rather than names. To keep the names, give some of the DataFrame as example= or --example"
)
LISTS_ONLY = "a number could be a category or its code, so the page must pass each row as a list"
UNWRITABLE = (
    "some pandas categories mix text with numbers or are too large for JavaScript, "
    "so the page must pass category codes rather than names"
)

Lists = list[list[Any]]


def category_fields(
    text: str, header: dict[str, str], lists: Lists | None, example: dict[str, bool] | None = None
) -> tuple[dict[str, Any], list[str]]:
    """What the tree file says of its categories, and notes on what the page must do about it.

    `example` says for each of its columns whether it surely holds categories.
    """
    if not lists:
        return {}, []
    infos = header["feature_infos"].split()
    declared = _categorical_columns(text, infos)
    if example is None:
        ways = _placements(lists, infos, declared) if len(declared) == len(lists) else []
    else:
        ways = [_placement_by_example(lists, infos, declared, _sure_columns(header, example))]
    if ways and all(map(fit_javascript, lists)):
        return {"category_names": dict(zip(map(str, ways[0]), lists, strict=True))}, _notes_on(lists)
    note = UNWRITABLE if ways else UNMATCHED
    if all(isinstance(name, str) for names in lists for name in names):
        return {}, [note]
    return {"lists_only": True}, [note, LISTS_ONLY]


def _notes_on(lists: Lists) -> list[str]:
    import numpy as np

    fractions = [name for names in lists for name in names if isinstance(name, float) and name % 1]
    is_float32 = any(float(np.float32(name)) == name != float(str(np.float32(name))) for name in fractions)
    return (
        ["some categories are float32 numbers, so the page must pass them through Math.fround"]
        if is_float32
        else []
    )


def fit_javascript(names: list[Any]) -> bool:
    """Whether the names are all text, or all numbers that a double holds exactly."""
    is_text = all(isinstance(name, str) for name in names)
    return is_text or all(isinstance(name, int | float) and abs(name) <= 2**53 for name in names)


def _categorical_columns(text: str, infos: list[str]) -> set[int]:
    """The columns that LightGBM splits by sets. It splits an ordered category as a number."""
    declared = re.search(r"\n\[categorical_feature: ([\d,]+)\]", text)
    used = {column for column, info in enumerate(infos) if re.fullmatch(r"-?\d+(:-?\d+)*", info)}
    return used | {int(column) for column in re.findall(r"\d+", declared[1] if declared else "")}


def _sure_columns(header: dict[str, str], example: dict[str, bool]) -> set[int]:
    names = header["feature_names"].split()
    loosely = {heading.strip("_").casefold(): is_sure for heading, is_sure in example.items()}
    if len(loosely) == len(example):
        example = {name: loosely[key] for name in names if (key := name.strip("_").casefold()) in loosely}
    if absent := [name for name in names if name not in example]:
        raise InputError(f"the example lacks {len(absent):,} of the model's columns, such as {absent[0]}")
    return {column for column, name in enumerate(names) if example[name]}


def _placement_by_example(lists: Lists, infos: list[str], declared: set[int], sure: set[int]) -> list[int]:
    # A file does not mark categories that are numbers. The model marks them, unless they are ordered.
    ways = _placements(lists, infos, sure)
    if len(ways) > 1 and len(narrowed := _placements(lists, infos, sure | declared)) == 1:
        ways = narrowed
    if len(ways) == 1:
        return ways[0]
    raise InputError(
        "the example does not show which of its numeric columns are categories."
        if ways
        else f"the model's {len(lists):,} lists of categories do not fit the example's columns.",
        "From Python, pass example= the DataFrame as you gave it to fit, with its category types.",
    )


def _placements(lists: Lists, infos: list[str], required: Collection[int]) -> list[list[int]]:
    """Up to two ways to give each list a column, in order, that leave none of the required columns out."""
    # ways[n] places the first n lists among the columns seen so far.
    ways: list[list[list[int]]] = [[[]], *([] for _ in lists)]
    for column, info in enumerate(infos):
        for placed in reversed(range(len(ways))):
            if column in required:
                ways[placed] = []
            if placed and _could_be_codes(info, len(lists[placed - 1])):
                ways[placed] = [*ways[placed], *([*way, column] for way in ways[placed - 1])][:2]
    return ways[-1]


def _could_be_codes(info: str, n_names: int) -> bool:
    """A column's entry in feature_infos is its codes, its range as [low:high], or "none" if it is unused."""
    if info == "none":
        return True
    lowest = 0 if info.startswith("[") else -1
    return all(
        re.fullmatch(r"-?\d+", number) and lowest <= int(number) < n_names
        for number in info.strip("[]").split(":")
    )
