"""Will callers break? What the two versions take and give."""

from collections.abc import Iterator

from audit.checks.compare.interface.change import COLUMNS, INPUTS_REFUSED, OUTPUTS, Change
from audit.checks.compare.interface.inputs import of_columns, places_of, refused_inputs, within_columns
from audit.checks.compare.interface.outputs import of_labels, of_outputs, of_tensors
from audit.checks.compare.outcomes import OtherOutputs
from audit.checks.compare.pair import Pair
from audit.checks.compare.versions.version import Interface
from audit.once import once
from audit.report.changes import Answer
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.report.observations import Failed, Observations, Passed, Unavailable
from audit.wording import count, joined

QUESTION = "Will callers break?"
NOT_COMPARED = "without comparing"
CHANGE_TOGETHER = "Keep it as it was, or ship the callers that expect the change, and waive this cause."


def compare_interfaces(pair: Pair, exact: bool = False) -> Observations:
    was, now = map(pair.interface, pair.sides)
    pair.require_readable_names()
    for version in pair.sides:
        yield from version.doubts()
    by_cause: dict[str, list[str]] = {}
    for change in changes(pair):
        by_cause.setdefault(change.cause, []).append(change.sentence)
    for cause, sentences in by_cause.items():
        is_warning = cause == INPUTS_REFUSED and not exact
        yield Finding(
            " ".join(sentences), pair.new.source.name, cause=cause, fix=CHANGE_TOGETHER, warning=is_warning
        )
    unknown = [*_not_compared(pair, was, now)]
    yield from (Caveat(NOT_COMPARED, what) for what in unknown)
    if by_cause:
        yield Answer(
            pair.name,
            QUESTION,
            f"{'They may' if [*by_cause] == [INPUTS_REFUSED] else 'Yes'}: {joined(by_cause)}.",
        )
        return
    limit = f" The gate could not compare {joined(unknown)}." if unknown else ""
    yield Answer(pair.name, QUESTION, f"{'No change was seen' if unknown else 'No'}.{limit}")
    yield Passed(f"{pair.name}: what both versions say of their columns and outputs is the same.")


@once
def changes(pair: Pair) -> list[Change]:
    """Each change that would break a caller."""
    was, now = map(pair.interface, pair.sides)
    places = places_of(pair, was, now)
    found = [
        *of_columns(was, now, places),
        *within_columns(was, now, places),
        *of_outputs(was, now),
        *of_labels(was, now),
    ]
    if was.tensors and now.tensors:
        found += of_tensors(was.tensors, now.tensors, bool(was.names and now.names))
        if now.batch_size not in (0, was.batch_size):
            found.append(
                Change(
                    COLUMNS, f"It now takes only batches of {count(now.batch_size, 'row')}.", "other shape"
                )
            )
    try:
        if pair.data.rows and None in (was.n_outputs, now.n_outputs):
            pair.outcomes()
        found += refused_inputs(pair, places)
    except OtherOutputs as reason:
        found.append(Change(OUTPUTS, str(reason)))
    except Failed:
        raise
    except Unavailable:
        pass  # the rules that compare predictions say why there are none
    return found


def _not_compared(pair: Pair, was: Interface, now: Interface) -> Iterator[str]:
    if not pair.takes_any_row:
        yield "columns"
    elif not (was.names and now.names):
        yield "the order of columns"
    lists = (was.category_lists, now.category_lists)
    has_codes = any(lists) or was.coded or now.coded
    if pair.takes_any_row and None in lists and has_codes and not (was.codes and now.codes):
        yield "category codes"
    labels = [one.labels for one in (was, now) if one.labels]
    if (
        len(labels) == 1
        and labels[0] != [*range(len(labels[0]))]
        and not (was.is_tree_json and now.is_tree_json)
    ):
        yield "labels"
