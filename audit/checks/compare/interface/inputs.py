"""Changes in what a version takes: its columns, their categories, and gaps or new names."""

from collections.abc import Iterator

import numpy as np

from audit.artifacts.onnx.raw_graph import MARKERS
from audit.checks.compare.cells import taken
from audit.checks.compare.interface.change import CATEGORIES, COLUMNS, INPUTS_REFUSED, Change
from audit.checks.compare.pair import Pair
from audit.checks.compare.versions.version import Interface
from audit.io.rows import Names
from audit.models.pipeline.columns import UNSEEN
from audit.wording import count, some


def refused_inputs(pair: Pair, places: dict[int, int]) -> Iterator[Change]:
    """Gaps and new names that the old version takes. What neither says of itself is tried."""
    was, now = map(pair.interface, pair.sides)
    names = {at: now.names[to] if now.names else f"column {to}" for at, to in places.items()}
    gaps = [
        names[at] for at, to in places.items() if was.takes_gaps.get(at) and now.takes_gaps.get(to) is False
    ]
    is_stricter = now.habits.refuses_new_names and not was.habits.refuses_new_names
    new_names = [
        names[at] for at, to in places.items() if is_stricter and was.takes_names.get(at) and to in now.codes
    ]
    if pair.data.rows and pair.takes_any_row:
        row = taken(pair.cells(), [0, 0])
        for key in (key for key, cells in row.items() if cells.dtype == object):
            for value, refused in ((None, gaps), (UNSEEN, new_names)):
                odd = row | {key: np.full(2, value, dtype=object)}
                if not pair.predicted_for(pair.new, odd) and pair.predicted_for(pair.old, odd):
                    refused.append(key)
    for what, refused in (("a missing value", gaps), ("a new name", new_names)):
        if refused:
            yield Change(
                INPUTS_REFUSED,
                f"It refuses {what} under {some(dict.fromkeys(refused))}, which the old version took.",
            )


def places_of(pair: Pair, was: Interface, now: Interface) -> dict[int, int]:
    """For each of the old version's columns, its place in the new one, if it has one."""
    if not (was.names and now.names):
        return {at: at for at in range(was.n_features or 0) if was.n_features == now.n_features}
    places = {pair.spell(name): at for at, name in enumerate(now.names)}
    return {at: places[name] for at, name in enumerate(map(pair.spell, was.names)) if name in places}


def of_columns(was: Interface, now: Interface, places: dict[int, int]) -> Iterator[Change]:
    if not (was.names and now.names):
        if was.n_features and now.n_features and was.n_features != now.n_features:
            yield Change(
                COLUMNS,
                f"It takes {count(now.n_features, 'column')}, and the old version {was.n_features:,}.",
            )
        return
    if gone := [name for at, name in enumerate(was.names) if at not in places]:
        yield Change(COLUMNS, f"It no longer takes {some(gone)}.", f"{len(gone):,} gone")
    if added := [now.names[at] for at in sorted({*range(len(now.names))} - {*places.values()})]:
        yield Change(COLUMNS, f"It now takes {some(added)} too.", f"{len(added):,} added")
    moved = [
        (at, to) for (at, to), kept in zip(places.items(), sorted(places.values()), strict=True) if to != kept
    ]
    if moved and now.has_order and (was.has_order or not was.tensors):
        at, to = moved[0]
        example = f"{was.names[at]} was column {at} and is now {to}"
        sentence = f"{len(moved):,} of its columns are in another order: {example}."
        yield Change(COLUMNS, sentence, f"{len(moved):,} reordered")


def within_columns(was: Interface, now: Interface, places: dict[int, int]) -> Iterator[Change]:
    names = {at: now.names[to] if now.names else f"column {to}" for at, to in places.items()}
    retyped = [
        at for at, to in places.items() if {was.takes_names.get(at), now.takes_names.get(to)} == {True, False}
    ]
    for takes, took, is_named in (("numbers", "names", True), ("names", "numbers", False)):
        if these := [names[at] for at in retyped if was.takes_names[at] == is_named]:
            yield Change(
                CATEGORIES,
                f"It takes {takes} under {some(these)}, where the old version took {took}.",
                "other types",
            )
    # A tree file that has lost its names leaves a page unable to pass them.
    absent: Names | None = [] if was.is_tree_json and now.is_tree_json else None
    recoded = [
        names[at]
        for at, codes in was.codes.items()
        if at in places and at not in retyped and _are_recoded(codes, now.codes.get(places[at], absent))
    ]
    if recoded:
        yield Change(
            CATEGORIES, f"The category codes of {some(recoded)} changed meaning.", "other categories"
        )
    elif (
        not (was.codes and now.codes)
        and not retyped
        and any(map(_are_recoded, was.category_lists or (), now.category_lists or ()))
    ):
        yield Change(
            CATEGORIES,
            "The codes of its categories changed meaning, and callers pass codes.",
            "other categories",
        )
    for at, to in places.items():
        if to in now.known and (
            lost := [name for name in was.known.get(at, ()) if name not in now.known[to]]
        ):
            yield Change(
                CATEGORIES, f"It no longer knows {some(lost)} under {names[at]}.", "other categories"
            )
    if now.tensors and was.vocabulary and now.vocabulary is not None:
        gone = sorted(
            one for one in was.vocabulary - now.vocabulary if isinstance(one, str) and one not in MARKERS
        )
        if gone:
            yield Change(CATEGORIES, f"It no longer knows {some(gone)}.", "other categories")


def _are_recoded(were: Names, are: Names | None) -> bool:
    """New names may follow the old ones, since each code then keeps its meaning."""
    return are is not None and list(are[: len(were)]) != list(were)
