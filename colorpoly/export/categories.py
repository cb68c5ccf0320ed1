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

PASS_THE_FRAME = "From Python, pass example= the DataFrame as you gave it to fit, with its category types."

Lists = list[list[Any]]
# By column, as LightGBM would name it: a few of its numbers, or None if it surely holds categories.
Example = dict[str, list[float] | None]


def category_fields(
    text: str, header: dict[str, str], lists: Lists | None, example: Example | None = None
) -> tuple[dict[str, Any], list[str]]:
    """What the tree file says of its categories, and notes on what the page must do about it."""
    if not lists:
        return {}, []
    infos, columns = header["feature_infos"].split(), header["feature_names"].split()
    declared = _categorical_columns(text, infos)
    numbers = _by_column(columns, {name: [] for name in columns} if example is None else example)
    sure = {column for column, some in enumerate(numbers) if some is None}
    if example is None:
        ways = _placements(lists, infos, declared) if len(declared) == len(lists) else []
    else:
        ways = [_placement_by_example(lists, infos, declared, sure, columns)]
    if ways and all(map(fit_javascript, lists)):
        _refuse_rival(ways[0], lists, infos, numbers, columns)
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


def _by_column(names: list[str], example: Example) -> list[list[float] | None]:
    loosely = {heading.strip("_").casefold(): some for heading, some in example.items()}
    if len(loosely) == len(example):
        example = {name: loosely[key] for name in names if (key := name.strip("_").casefold()) in loosely}
    if absent := [name for name in names if name not in example]:
        raise InputError(f"the example lacks {len(absent):,} of the model's columns, such as {absent[0]}")
    return [example[name] for name in names]


def _placement_by_example(
    lists: Lists, infos: list[str], declared: set[int], sure: set[int], names: list[str]
) -> list[int]:
    # A file does not mark categories that are numbers. The model marks them, unless they are ordered.
    ways = _placements(lists, infos, sure)
    if len(ways) > 1 and len(narrowed := _placements(lists, infos, sure | declared)) == 1:
        ways = narrowed
    if len(ways) == 1:
        return ways[0]
    if ways:
        raise InputError(
            "the example does not show which of its numeric columns are categories.", PASS_THE_FRAME
        )
    with_text = ", ".join(names[column] for column in sorted(sure)) or "no column"
    raise InputError(
        f"the model's lists of categories do not fit the example, which has text or "
        f"categories under {with_text}.",
        PASS_THE_FRAME,
    )


def _refuse_rival(
    way: list[int], lists: Lists, infos: list[str], numbers: list[list[float] | None], names: list[str]
) -> None:
    """Refuses names that could as well belong to a column whose numbers run over just their codes.

    LightGBM leaves such a column where `categorical_feature` omits a pandas category.
    """
    for at, column in enumerate(way):
        if numbers[column] is None:
            continue
        rivals = [
            other
            for other, info in enumerate(infos)
            if info == f"[0:{len(lists[at]) - 1}]" and other not in way
        ]
        for rival in (other for other in rivals if {*(numbers[other] or ())} <= {*lists[at]}):
            moved = sorted({*way, rival} - {column})
            if all(_could_be_codes(infos[one], len(own)) for one, own in zip(moved, lists, strict=True)):
                raise InputError(
                    f"a list of its category names could belong to {names[column]} or to {names[rival]}.",
                    "Give some training rows with --example FILE. " + PASS_THE_FRAME,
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
