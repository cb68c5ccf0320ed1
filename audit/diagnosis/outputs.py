"""What is wrong with code that cannot be read, from its outputs alone.

Each usual mistake is made on purpose, in the gate's own walk, to see whether it gives the same outputs.
A cause's name here continues "It ...".
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from audit.arrays import Bools, Floats, Ints
from audit.diagnosis.cause import Cause
from audit.trees import evaluate
from audit.trees.contract import Contract
from audit.trees.evaluate import differing, to_float32
from audit.trees.forest import Forest, Kind, Link

# A mistake may come together with float32 sums, so it need only explain this much.
ROUGHLY = 2e-5
CLOSELY = 1e-11
ROWS_TRIED = 30
KEEP_DOUBLES = "Use doubles throughout. To accept the error instead, state it with --tolerance."


@dataclass(frozen=True, eq=False)
class Case:
    library: str
    forest: Forest
    contract: Contract
    rows: Floats
    expected: Floats
    actual: Floats
    # Other trees that a converter might have made of the model, by a cause's name.
    misreadings: dict[str, Forest] = field(default_factory=dict)

    def only(self, rows: Ints) -> "Case":
        return replace(self, rows=self.rows[rows], expected=self.expected[rows], actual=self.actual[rows])

    @cached_property
    def sums(self) -> Floats:
        """The raw score after each iteration."""
        blocks = evaluate.in_blocks(self.forest, self.rows)
        return np.vstack(
            [evaluate.running_sums(self.forest, evaluate.outputs(self.forest, one)) for one in blocks]
        )

    def output(self, raw: Floats) -> Floats:
        return raw if self.contract.gives_raw else evaluate.apply_link(self.forest, raw)


# From a case to the outputs that its rows would get with one mistake.
Mistake = Callable[[Case], Floats]


def diagnose_outputs(case: Case, wrong: Bools, *, may_trace: bool = True) -> Cause | None:
    """Finds the mistake that gives these outputs.

    Do not trace the user's own rows: naming the leaf that a row reaches would reveal its values.
    """
    is_gross = wrong & differing(case.expected, case.actual, ROUGHLY)
    gross = np.flatnonzero(is_gross)
    if len(gross):
        sample = case.only(np.concatenate([_spread(gross), _spread(np.flatnonzero(~is_gross))]))
        for cause, predict in _mistakes(sample):
            # It must explain every wrong row, or a waiver of this cause would excuse a second fault.
            if all(_explains(predict, rows) for rows in (sample, case.only(gross))):
                return cause
    if may_trace and (traced := _wrong_turn(case.only(gross)) or _wrong_leaf(case, wrong)):
        return traced
    if len(gross):
        return None
    expected, actual = case.expected[wrong][:ROWS_TRIED].ravel(), case.actual[wrong][:ROWS_TRIED].ravel()
    for digits in range(5, 17):
        if len(actual) > 5 and [float(f"{value:.{digits}g}") for value in expected] == actual.tolist():
            return Cause(f"gives only {digits} digits", fix="Print 17 digits, or state a --tolerance.")
    if not differing(case.expected, case.actual, CLOSELY).any():
        return Cause(
            "seems to add the leaves in another order",
            fix="Add the trees in order, or state --tolerance 1e-12.",
        )
    if np.array_equal(to_float32(case.actual), case.actual, equal_nan=True):
        return Cause("gives float32 sums", fix=KEEP_DOUBLES)
    return Cause("loses digits, as float32 arithmetic or shortened numbers do", fix=KEEP_DOUBLES)


def _explains(predict: Mistake, case: Case) -> bool:
    return not differing(predict(case), case.actual, ROUGHLY).any()


def _spread(rows: Ints) -> Ints:
    return rows[:: 1 + len(rows) // ROWS_TRIED]


def _mistakes(sample: Case) -> Iterator[tuple[Cause, Mistake]]:
    yield from _after_the_sum(sample)
    for cause, forest, change in _in_the_trees(sample):
        yield cause, partial(_walked, forest, change)
    total, noun = sample.forest.n_iterations, "trees" if sample.forest.n_classes == 1 else "rounds of trees"
    fix = "Convert the same model again, and check num_iteration and best_iteration."
    for kept in range(1, total):
        cause = Cause(f"has only the first {kept:,} of the {total:,} {noun}", fix=fix)
        yield cause, partial(_without_iterations, kept, total)
    for at in range(total):
        yield (
            Cause(f"lacks number {at} of the {total:,} {noun}", fix=fix),
            partial(_without_iterations, at, at + 1),
        )
    if len(sample.rows) > 2:
        offset = float((sample.actual - sample.expected)[0, 0])
        yield Cause(f"adds {offset:.6g} to every score"), lambda case: case.expected + offset


def _walked(forest: Forest, change: Callable[[Floats], Floats], case: Case) -> Floats:
    return case.output(evaluate.raw_scores(forest, change(case.rows)))


def _without_iterations(start: int, end: int, case: Case) -> Floats:
    return case.output(case.sums[:, -1] - case.sums[:, end - 1] + (case.sums[:, start - 1] if start else 0))


def _after_the_sum(sample: Case) -> Iterator[tuple[Cause, Mistake]]:
    link = sample.forest.link

    def with_link(other: Link) -> Mistake:
        return lambda case: evaluate.apply_link(replace(case.forest, link=other), case.sums[:, -1])

    if sample.contract.gives_raw:
        yield Cause("gives predictions, not raw scores"), with_link(link)
        return
    yield Cause("has lost the average over the trees"), with_link(link._replace(average=False))
    lost = Cause(
        f"gives raw scores: the link, {link.name}, is lost",
        fix="Apply the link, or if that is done later, pass --raw.",
    )
    yield lost, with_link(Link("identity"))
    yield lost, with_link(Link("identity", average=link.average))
    if base := sample.forest.summation.base:
        # XGBoost saves its base score with the link applied.
        saved = evaluate.apply_link(sample.forest, np.reshape(base, (1, -1)))
        yield (
            replace(lost, fix="Start from the base score's margin, and apply the link."),
            lambda case: case.sums[:, -1] - np.asarray(base) + saved,
        )
        yield (
            Cause("has lost the base score", fix="Add the model's base score to the sum."),
            lambda case: case.output(case.sums[:, -1] - np.asarray(base)),
        )
    yield Cause(f"has lost the sigmoid's slope of {link.slope:g}"), with_link(link._replace(slope=1))
    if link.name == "sigmoid" and sample.forest.n_classes == 1:
        yield Cause("gives the probability of the other class"), lambda case: 1 - case.expected
        yield (
            Cause("gives the class, 0 or 1", fix="Audit the probability instead."),
            lambda case: (case.expected > 0.5).astype(float),
        )
    elif link.name == "sigmoid":
        yield (
            Cause(f"applies softmax where {sample.library} has a sigmoid"),
            with_link(link._replace(name="softmax")),
        )


def _in_the_trees(case: Case) -> Iterator[tuple[Cause, Forest, Callable[[Floats], Floats]]]:
    """Yields each cause with its trees, and what it does to the rows."""
    forest, same = case.forest, np.asarray

    def with_thresholds(change: Callable[[Floats], Floats]) -> Forest:
        moved = np.where(forest.is_numeric, change(forest.value), forest.value)
        return replace(forest, value=moved, zeroes_tiny_inputs=False)

    def with_kinds(old: tuple[Kind, ...], new: tuple[Kind, ...]) -> Forest:
        return replace(forest, kind=np.select([forest.kind == kind for kind in old], new, forest.kind))

    yield (
        Cause(f"compares with < where {case.library} has <="),
        with_thresholds(lambda t: np.nextafter(t, -np.inf)),
        same,
    )
    if forest.float32_input:
        inputs = Contract(float32=True)
        for side, move in (
            ("left", inputs.above),
            ("right", lambda cuts: inputs.below(inputs.at_or_below(cuts))),
        ):
            yield (
                Cause(f"sends a value that is on a threshold {side}, where {case.library} does not"),
                with_thresholds(move),
                same,
            )
    doubles = "Use doubles throughout."
    state_it = "Take doubles. If your data is float32, say so with --input float32."
    yield Cause("scores as if it rounded its input to float32", fix=state_it), forest, to_float32
    yield Cause("has its thresholds rounded to float32", fix=doubles), with_thresholds(to_float32), same
    yield (
        Cause("rounds its input and its thresholds to float32", fix=doubles),
        with_thresholds(to_float32),
        to_float32,
    )
    for name, misread in case.misreadings.items():
        yield Cause(name), misread, same
    numeric = (Kind.PLAIN, Kind.NAN_LEFT, Kind.NAN_RIGHT)
    for side, kind in (("right", Kind.NAN_RIGHT), ("left", Kind.NAN_LEFT)):
        routed = replace(
            forest, kind=np.where(forest.is_split & np.isin(forest.kind, numeric), kind, forest.kind)
        )
        yield Cause(f"sends NaN {side} at every split"), routed, same
    yield Cause("reads NaN as zero at every split"), forest, lambda rows: np.where(np.isnan(rows), 0, rows)
    zero_kinds = (Kind.ZERO_LEFT, Kind.ZERO_RIGHT)
    yield Cause("ignores zero_as_missing"), with_kinds(zero_kinds, (Kind.NAN_LEFT, Kind.NAN_RIGHT)), same
    yield Cause("ignores zero_as_missing"), with_kinds(zero_kinds, (Kind.PLAIN, Kind.PLAIN)), same
    yield (Cause("has lost the terms of the linear leaves"), with_kinds((Kind.LINEAR,), (Kind.PLAIN,)), same)


def _wrong_turn(case: Case) -> Cause | None:
    """The split that explains each of these rows by sending it the other way."""
    forest, suspects = case.forest, None
    for row, actual in zip(case.rows, case.actual, strict=True):
        reached = evaluate.leaves(forest, row[None])[0]
        splits = np.flatnonzero(forest.is_split) if suspects is None else suspects
        splits = splits[forest.leads_to(splits, reached[forest.trees_of(splits)])]
        taken = evaluate.step(forest, splits, row[forest.feature[splits]])
        instead = evaluate.leaves(forest, row[None], forest.left[splits] + forest.right[splits] - taken)[0]
        trees, raw = (
            forest.trees_of(splits),
            evaluate.raw_scores(forest, row[None]).repeat(len(splits), axis=0),
        )
        raw[np.arange(len(splits)), trees % forest.n_classes] += (
            forest.value[instead] - forest.value[reached[trees]]
        )
        fits = ~differing(
            case.output(raw), np.tile(actual, (len(splits), 1)), max(CLOSELY, case.contract.tolerance)
        )
        if not len(suspects := splits[fits]):
            return None
    if suspects is None:
        return None
    node = int(suspects[0])
    test = "" if node in forest.sets else f" <= {float(forest.value[node])!r}"
    return Cause(
        f"takes the wrong branch at the split on {forest.column_name(forest.feature[node])}{test}", node=node
    )


def _wrong_leaf(case: Case, wrong: Bools) -> Cause | None:
    """The leaf that every wrong row reaches, and no other row."""
    forest = case.forest
    reached = evaluate.leaves(forest, case.rows)
    first = reached[wrong.argmax()]
    suspects = first[((reached == first) == wrong[:, None]).all(axis=0)]
    if len(suspects) != 1:
        return None
    return Cause(
        f"has another value for the leaf {float(forest.value[suspects[0]])!r}", node=int(suspects[0])
    )
