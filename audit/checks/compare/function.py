"""Is it the same function? Proved where both have trees, and otherwise tried on rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from audit.artifacts.user_data import ROWS
from audit.checks.compare.cells import Cells, n_rows, taken
from audit.checks.compare.outcomes import OtherOutputs
from audit.checks.compare.pair import Pair
from audit.checks.compare.proof import probe_rows, proof, rows_at_differences, rows_near_splits
from audit.checks.compare.witness import Witness, witness_among
from audit.checks.compare.worst_row import choices_of, worst_row
from audit.models.pipeline.columns import UNSEEN
from audit.once import once
from audit.probes.variations import beyond_range
from audit.report.changes import Answer
from audit.report.findings import Counterexample, Finding
from audit.report.ledger import Caveat
from audit.report.observations import NotApplicable, NotRun, Observations, Passed
from audit.wording import Lines, count, rounded, score

QUESTION = "Is it the same function?"
ANOTHER_FUNCTION = "another function"
ROWS_VARIED = 20


@dataclass(frozen=True, eq=False)
class Sameness:
    """What is known. With no `difference`, the two agreed on `n_rows` rows."""

    difference: str | None = None
    witness: Witness | None = None
    changed: list[int] | None = None  # among the user's rows
    n_rows: int = 0
    is_proved: bool = False
    were_refused: bool = False  # some made-up rows, by one version or both


def compare_functions(pair: Pair, exact: bool = False) -> Observations:
    found, trees = sameness(pair), proof(pair)
    if found.difference:
        yield Answer(pair.name, QUESTION, "No." if found.changed else f"No. {found.difference}")
        yield (
            _finding(pair, found)
            if exact
            else NotApplicable("It is another function, which only --exact fails.")
        )
    elif found.is_proved:
        assert trees
        # A pipeline's preprocessing is a black box, whose cuts are found by trial.
        is_pipeline = any(pair.columns(version).read for version in pair.sides)
        how = "checked at every split" if is_pipeline else f"proved for {trees.inputs}"
        yield Answer(pair.name, QUESTION, f"Yes, {how}.")
        yield from _passed(pair, f"the same function, {how}")
    elif not found.n_rows or (trees and exact):
        yield Answer(pair.name, QUESTION, "Not known.")
        if found.n_rows:
            raise NotRun(
                "The two have other trees, or add them in another way, so they are not proved the same. "
                "They "
                f"agree on {count(found.n_rows, 'row')}. To accept that, leave out --exact, and pass --rows."
            )
        raise NotRun(nothing_to_compare_on(pair), needs=pair.data.usage(ROWS))
    else:
        rows = count(found.n_rows, "row")
        if found.were_refused:
            yield Caveat("leaving out", "made-up rows that a version refuses")
        yield Answer(pair.name, QUESTION, f"Not proved, but the two agree on {rows}.")
        yield from _passed(pair, f"the same on {rows}")


def _passed(pair: Pair, what: str) -> Observations:
    """What holds for one model of a folder must not stand as the verdict on all."""
    if pair.data.is_one_of_several:
        yield Caveat("with no change found in", pair.name)
    yield Passed(f"{pair.name} is {what}.", None if pair.data.is_one_of_several else f"found {what}")


def nothing_to_compare_on(pair: Pair) -> str:
    usage = pair.data.usage(ROWS) if pair.data.is_one_of_several else "--rows FILE"
    advice = f"Pass {usage}, and --target for scores."
    return f"There are no rows on which to compare {pair.title} with the old. {advice}"


@once
def sameness(pair: Pair) -> Sameness:
    try:
        return _sameness(pair)
    except OtherOutputs as reason:
        return Sameness(str(reason))


def _sameness(pair: Pair) -> Sameness:
    n_agreed, were_refused, trees = 0, False, proof(pair)
    if pair.data.rows:
        changed = pair.outcomes().changed
        if changed.any():
            most = pair.outcomes().sizes.max()
            difference = f"{changed.sum():,} of your {count(len(changed), 'row')} get another "
            difference += f"prediction, by up to {rounded(most)}." if most else "prediction or class."
            return Sameness(difference, worst_row(pair), np.flatnonzero(changed).tolist())
        n_agreed = len(changed)
    is_proved = bool(trees and trees.holds)
    # Even a proof is held to what the two really give.
    for cells in (rows_near_splits(pair) if is_proved else _made_up(pair)) if pair.takes_any_row else ():
        if not (outcomes := pair.outcomes_for(cells)):
            were_refused = True
        elif witness := witness_among(pair, cells, outcomes, choices_of(pair) if pair.data.rows else cells):
            return _shown_by(witness, pair)
        else:
            n_agreed += n_rows(cells)
    if not is_proved and (witness := worst_row(pair)):
        return _shown_by(witness, pair)
    return Sameness(n_rows=n_agreed, is_proved=is_proved and n_agreed > 0, were_refused=were_refused)


def _shown_by(witness: Witness, pair: Pair) -> Sameness:
    return Sameness(
        f"{'None of your rows shows it, but a' if pair.data.rows else 'A'} {_told(witness)}", witness
    )


def _told(witness: Witness) -> str:
    if np.array_equal(witness.old, witness.new):
        return f"row with {witness.values()} gets another class, for the same {score(witness.new)}."
    return f"row with {witness.values()} got {score(witness.old)}, and now gets {score(witness.new)}."


def _made_up(pair: Pair) -> Iterator[Cells]:
    """Batches of rows, the cheapest first."""
    yield from chain(filter(None, [rows_at_differences(pair)]), rows_near_splits(pair), probe_rows(pair))
    if pair.data.rows:
        choices = choices_of(pair)
        random = np.random.default_rng(0)
        usual = {key: random.choice(its, ROWS_VARIED) for key, its in choices.items()}
        for key, given in pair.cells().items():
            for values in _odd_values(pair, key, given):
                rows = taken(usual, np.tile(np.arange(ROWS_VARIED), len(values)))
                yield rows | {key: np.array(values, dtype=given.dtype).repeat(ROWS_VARIED)}


def _odd_values(pair: Pair, key: str, given: Any) -> Iterator[list[Any]]:
    """Values that the user's rows may lack. A version may refuse one list of them, and take another."""
    if given.dtype != object:
        far = [float(f"{value:.1g}") for value in beyond_range(given).tolist()]
        yield from ([np.nan], [0.0, *far[1:]], [-1.0, -999.0, *far[:1]])
        return
    yield from ([None], [UNSEEN])
    for version in (one for one in pair.sides if key in pair.keys(one)):
        if names := pair.columns(version).categories.get(pair.keys(version).index(key)):
            yield names


def _finding(pair: Pair, found: Sameness) -> Finding:
    witness, example, lines = found.witness, None, [found.difference]
    if witness:
        scores = Counterexample.of([], witness.old, witness.new)
        example = Counterexample([], scores.expected, scores.actual, raw=witness.row)
        lines += [f"A {_told(witness)}"] if found.changed else []
    return Finding(
        Lines(*lines),
        pair.new.source.name,
        counterexample=example,
        rows=found.changed,
        cause=ANOTHER_FUNCTION,
        fix="If it is meant to change, leave out --exact, and pass --rows and --target to see how.",
    )
