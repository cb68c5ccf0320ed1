"""Will callers break? What the two versions take and give."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from audit.checks.compare.outcomes import OtherOutputs
from audit.checks.compare.pair import Pair
from audit.checks.compare.versions.version import Interface
from audit.io.rows import Names
from audit.once import once
from audit.report.changes import Answer
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.report.observations import Failed, Observations, Passed, Unavailable
from audit.wording import count, joined, some

QUESTION = "Will callers break?"
NOT_COMPARED = "without comparing"
COLUMNS, CATEGORIES, OUTPUTS, LABELS = (
    f"{what} changed" for what in ("columns", "categories", "outputs", "labels")
)
GAPS_REFUSED = "gaps refused"
CHANGE_TOGETHER = "Keep it as it was, or ship the callers that expect the change, and waive this cause."


@dataclass(frozen=True)
class Change:
    cause: str
    sentence: str
    brief: str = ""  # for a table


def compare_interfaces(pair: Pair, exact: bool = False) -> Observations:
    was, now = map(pair.interface, pair.sides)
    for version in pair.sides:
        yield from version.doubts()
    by_cause: dict[str, list[str]] = {}
    for change in changes(pair):
        by_cause.setdefault(change.cause, []).append(change.sentence)
    for cause, sentences in by_cause.items():
        is_warning = cause == GAPS_REFUSED and not exact
        yield Finding(
            " ".join(sentences), pair.new.source.name, cause=cause, fix=CHANGE_TOGETHER, warning=is_warning
        )
    unknown = [*_not_compared(pair, was, now)]
    yield from (Caveat(NOT_COMPARED, what) for what in unknown)
    if by_cause:
        yield Answer(
            pair.name,
            QUESTION,
            f"{'They may' if [*by_cause] == [GAPS_REFUSED] else 'Yes'}: {joined(by_cause)}.",
        )
        return
    limit = f" The gate could not compare {joined(unknown)}." if unknown else ""
    yield Answer(pair.name, QUESTION, f"{'No change was seen' if unknown else 'No'}.{limit}")
    yield Passed(f"{pair.name}: what both versions say of their columns and outputs is the same.")


@once
def changes(pair: Pair) -> list[Change]:
    """Each change that would break a caller."""
    was, now = map(pair.interface, pair.sides)
    places = _places(pair, was, now)
    found = [
        *_columns(was, now, places),
        *_by_column(was, now, places),
        *_outputs(was, now),
        *_labels(was, now),
    ]
    if was.tensors and now.tensors:
        found += _tensors(was.tensors, now.tensors, bool(was.names and now.names))
    if pair.data.rows and None in (was.n_outputs, now.n_outputs):
        try:
            pair.outcomes()
        except OtherOutputs as reason:
            found.append(Change(OUTPUTS, str(reason)))
        except Unavailable as reason:
            # The rules that compare predictions say why there are none.
            if isinstance(reason, Failed):
                raise
    return found


def _places(pair: Pair, was: Interface, now: Interface) -> dict[int, int]:
    """For each of the old version's columns, its place in the new one, if it has one."""
    if not (was.names and now.names):
        return {at: at for at in range(was.n_features or 0) if was.n_features == now.n_features}
    places = {pair.spell(name): at for at, name in enumerate(now.names)}
    return {at: places[name] for at, name in enumerate(map(pair.spell, was.names)) if name in places}


def _columns(was: Interface, now: Interface, places: dict[int, int]) -> Iterator[Change]:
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
    if moved and was.has_order and now.has_order:
        at, to = moved[0]
        example = f"{was.names[at]} was column {at} and is now {to}"
        sentence = f"{len(moved):,} of its columns are in another order: {example}."
        yield Change(COLUMNS, sentence, f"{len(moved):,} reordered")


def _by_column(was: Interface, now: Interface, places: dict[int, int]) -> Iterator[Change]:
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
    if refused := [
        names[at] for at, to in places.items() if was.takes_gaps.get(at) and now.takes_gaps.get(to) is False
    ]:
        yield Change(
            GAPS_REFUSED, f"It refuses a missing value under {some(refused)}, which the old version took."
        )


def _are_recoded(were: Names, are: Names | None) -> bool:
    """New names may follow the old ones, since each code then keeps its meaning."""
    return are is not None and list(are[: len(were)]) != list(were)


def _outputs(was: Interface, now: Interface) -> Iterator[Change]:
    # Only a page gets the raw score, which a slope or an average changes.
    links = [
        one.link and (one.link if was.is_tree_json and now.is_tree_json else one.link.name)
        for one in (was, now)
    ]
    facts = ((was.n_outputs, now.n_outputs), (was.gives_probabilities, now.gives_probabilities), links)
    if any(None not in fact and fact[0] != fact[1] for fact in facts):
        yield Change(OUTPUTS, f"It gives {described(now)}, and the old version {described(was)}.")


def described(interface: Interface) -> str:
    """What a version gives, in words."""
    outputs = count(interface.n_outputs, "output") if interface.n_outputs else "scores"
    if interface.link:
        return f"{outputs} with the link {interface.link}"
    return f"{outputs}, as probabilities" if interface.gives_probabilities else outputs


def _labels(was: Interface, now: Interface) -> Iterator[Change]:
    if not was.labels or (None not in (was.n_outputs, now.n_outputs) and was.n_outputs != now.n_outputs):
        return
    if now.labels and _as_text(was.labels) != _as_text(now.labels):
        are, were = (_as_text(labels)[:200] for labels in (now.labels, was.labels))
        yield Change(LABELS, f"Its labels are {are}, and the old version's are {were}.")
    elif not now.labels and was.is_tree_json and now.is_tree_json:
        yield Change(LABELS, f"It has no labels, and the old version's are {_as_text(was.labels)[:200]}.")


def _as_text(labels: Names) -> str:
    """As JSON, since Python takes True for 1."""
    plain = [int(one) if isinstance(one, float) and one.is_integer() else one for one in labels]
    return json.dumps(plain, ensure_ascii=False, default=str)


def _tensors(
    were: tuple[dict[str, str], dict[str, str]], are: tuple[dict[str, str], dict[str, str]], are_columns: bool
) -> Iterator[Change]:
    """Callers of an ONNX file name each input and output. Named columns have been compared already."""
    for cause, noun, was, now in zip((COLUMNS, OUTPUTS), ("input", "output"), were, are, strict=True):
        if gone := [name for name in was if name not in now and not (are_columns and noun == "input")]:
            yield Change(cause, f"It has no {noun} named {some(gone)}, but {some(now)}.", "other names")
        if retyped := [name for name in was if now.get(name, was[name]) != was[name]]:
            name = retyped[0]
            yield Change(cause, f"Its {noun} {name} is {now[name]}, and was {was[name]}.", "other types")


def _not_compared(pair: Pair, was: Interface, now: Interface) -> Iterator[str]:
    if not pair.takes_any_row:
        yield "columns"
    elif not (was.names and now.names):
        yield "the order of columns"
    lists = (was.category_lists, now.category_lists)
    if pair.takes_any_row and None in lists and any(lists) and not (was.codes and now.codes):
        yield "category codes"
    labels = [one.labels for one in (was, now) if one.labels]
    if (
        len(labels) == 1
        and labels[0] != [*range(len(labels[0]))]
        and not (was.is_tree_json and now.is_tree_json)
    ):
        yield "labels"
