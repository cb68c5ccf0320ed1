"""The rules of `audit encoder`. Each imports its work when it runs, since that needs pandas."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from audit.arrays import Bools, Ints
from audit.checks.leakage.context import EncoderContext
from audit.checks.rule import Subject, rule
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.report.observations import NotApplicable, NotRun, Observations, Passed
from audit.wording import Lines, count

if TYPE_CHECKING:
    from audit.checks.leakage.encoder.trial import Trial

CUTS = 8
OWN_LABEL = "leaks from a row's own label"


def the_trial(context: EncoderContext) -> list[Subject]:
    return [Subject(context.trial, file=context.trial.name)]


def given(flag: str, what: str) -> Callable[["Trial"], None]:
    """Makes the `needs` of a rule that rests on an option."""

    def needs(trial: "Trial") -> None:
        if getattr(trial.table, flag) is None:
            raise NotApplicable(
                f"--{flag} was not given.", needs=f"--{flag}", caveat=Caveat("without checking", what)
            )

    return needs


@rule(
    "encoder.own-label",
    "no feature moves with its row's label",
    topic=OWN_LABEL,
    each=the_trial,
    is_main=True,
)
def own_label(trial: "Trial") -> Observations:
    """No row's features move with its own label.

    A model learns to read such a feature, and no new row will have it. The gate runs the code with 44 sets of
    made-up labels, and correlates each value with its own row's label. That finds a leak in even a few rows.
    It then changes the labels of 32 rows, one at a time, which finds a faint leak in all of them.

    With stratified folds, changing a label moves leak-free values too, but up as often as down. That passes.
    A value that moves only through a mean over all rows, such as a prior, warns.
    """
    from audit.checks.leakage.encoder.own_label import moving_columns, own_label_finding

    if not moving_columns(trial):
        yield Caveat("though no feature moved with", "any label")
        yield Passed("No feature moved with any label in the frame.")
    for name in moving_columns(trial):
        yield own_label_finding(trial, name) or Passed(
            f"{name} moves with other rows' labels, and shows no trace of the row's own."
        )


@rule("encoder.leave-one-out", "no value gives the label away", topic=OWN_LABEL, each=the_trial)
def leave_one_out(trial: "Trial") -> Observations:
    """Within a category, no feature gives the label away.

    A leave-one-out mean never sees the row's own label, and still reveals it: within a category, the value
    falls exactly as the label rises, and a tree can learn that. The gate finds a row's category by what moves
    when its label changes. It needs categories of four rows or more. Cross-fitting with very many folds is
    nearly leave-one-out, and may fail too.
    """
    from audit.checks.leakage.encoder.flips import flips
    from audit.checks.leakage.encoder.own_label import MADE_UP

    leaky = {}
    for series in flips(trial):
        for name, flipped in series.columns.items():
            if name not in leaky and (categories := flipped.leave_one_out()):
                rows, values = max(categories, key=len), flipped.values
                pair = [int(rows[values[rows].argmin()]), int(rows[values[rows].argmax()])]
                facts = [
                    f"row {row} has the label {trial.labels.spelled(series.labels[row])} and the value "
                    f"{values[row]:.9g}"
                    for row in pair
                ]
                message = Lines(
                    "Within a category, its value follows the row's own label exactly.",
                    f"In one of {len(rows):,} rows, {facts[0]}, and {facts[1]}. {MADE_UP}",
                )
                fix = (
                    "Encode each of five or so folds from the others, as scikit-learn's TargetEncoder does "
                    "in fit_transform."
                )
                leaky[name] = Finding(
                    message, trial.name, rows=pair, cause="leave one out", fix=fix, column=name
                )
    yield from leaky.values() or [Passed("No feature follows the label within its categories.")]


@rule(
    "encoder.holdout",
    "no feature moves with a hold-out label",
    topic="leaks from the hold-out",
    each=the_trial,
    needs=given("holdout", "a hold-out"),
)
def holdout(trial: "Trial") -> Observations:
    """No feature of any row moves with a label of the hold-out.

    Otherwise the hold-out has helped to train the model, and its score flatters it. The gate changes the
    hold-out's labels, and no cell may move. Give the hold-out with --holdout.
    """
    held_out = trial.table.holdout
    assert held_out is not None
    held_out, labels = held_out & trial.table.labelled, trial.labels
    if not held_out.any():
        yield Passed("The hold-out has no labels, so none can leak.")
        return
    # The second set moves the hold-out's mean, which the first may leave as it is.
    mostly_higher = np.where(
        held_out & (trial.random("hold-out").random(len(held_out)) < 0.9), labels.higher, labels.base
    )
    trials = [
        (changed, np.ones_like(held_out))
        for changed in (labels.changed_in(held_out, labels.base), mostly_higher)
    ]
    fix = (
        "Split first. Fit the encoder on the training rows alone, and only transform the hold-out. If your "
        "code draws a stratified split itself, the made-up labels move that split, so have it read the "
        "split from a column."
    )
    if trial.table.time is not None:
        fix += (
            " If it is a lag, and earlier labels will be known when you predict, waive this rule "
            "for the column."
        )
    findings = _watched(trial, trials, "the hold-out's labels", "hold-out label", fix)
    yield from findings
    if not findings:
        yield Passed(f"No feature moves with the hold-out's {count(int(held_out.sum()), 'label')}.")


@rule(
    "encoder.time",
    "no feature moves with a later label",
    topic="leaks from later rows",
    each=the_trial,
    needs=given("time", "time"),
)
def time(trial: "Trial") -> Observations:
    """No row's features move with the label of a later row.

    When the model is in use, later labels are not known yet. At each of eight moments, the gate changes all
    the labels after it, and no earlier row's cell may move. Rows with the same time count as neither earlier
    nor later. Give the time with --time.
    """
    times = trial.table.time
    assert times is not None
    last = int(times[trial.table.labelled].max())
    if last == 0:
        raise NotRun("No labelled row is later than any other, so time was not checked.")
    # At uneven places, so that they do not all fall on the ends of weeks or months.
    parts = np.array_split(np.arange(last), min(CUTS, last))
    cuts, labels = (
        [int(trial.random(f"time {at}").choice(part)) for at, part in enumerate(parts)],
        trial.labels,
    )
    trials = [(labels.changed_in(times > cut, labels.base), times <= cut) for cut in cuts]
    fix = (
        "Use earlier rows' labels only: sort by time, and take an expanding mean that is shifted by one. "
        "That goes for a prior too."
    )
    findings = _watched(trial, trials, "the labels of later rows", "later label", fix)
    yield from findings
    if not findings:
        yield Passed(f"At {count(len(cuts), 'moment')}, no earlier row moves with the later labels.")


@rule(
    "encoder.groups",
    "no group crosses the hold-out",
    topic="groups on both sides of the hold-out",
    each=the_trial,
    needs=given("groups", "groups"),
)
def groups(trial: "Trial") -> Observations:
    """No group has rows on both sides of the hold-out.

    A model that has seen a customer, patient or device scores well on their other rows, and worse on a new
    one. Give the group with --groups. This rule runs none of your code.
    """
    members, held_out = trial.table.groups, trial.table.holdout
    assert members is not None and held_out is not None
    if not ((members[held_out] >= 0).any() and (members[~held_out] >= 0).any()):
        raise NotRun("On one side of the hold-out no row has a group, so groups were not checked.")
    shared = np.intersect1d(members[held_out], members[~held_out & (members >= 0)])
    if not len(shared):
        yield Passed(f"Each of {count(int(members.max()) + 1, 'group')} is on one side of the hold-out.")
        return
    rows = np.flatnonzero(held_out & np.isin(members, shared))
    partner = int((~held_out & (members == members[rows[0]])).argmax())
    message = Lines(
        f"{len(shared):,} of {count(int(members.max()) + 1, 'group')} have rows on both sides of "
        "the hold-out.",
        f"That is {len(rows):,} of its {count(int(held_out.sum()), 'row')}. "
        f"Row {rows[0]} is held out, and row {partner} of its group is not.",
    )
    yield Finding(
        message, rows=rows.tolist(), cause="shared groups", fix="Split by group, as GroupShuffleSplit does."
    )


def _watched(
    trial: "Trial", trials: list[tuple[Ints, Bools]], whose: str, cause: str, fix: str
) -> list[Finding]:
    """A finding for each column that moves. Each trial has other labels, and the rows that must not move."""
    base, found = trial.base(), dict[str, Finding]()
    for labels, watched in trials:
        after = trial.run(labels)
        for name, moved in after.moves(base):
            if name not in found and len(rows := np.flatnonzero(watched & (moved != 0))):
                row, changed = (
                    int(rows[np.abs(moved[rows]).argmax()]),
                    int((labels != trial.labels.base).sum()),
                )
                message = Lines(
                    f"It moves with {whose}, in at least {count(len(rows), 'row')}.",
                    f"With {changed:,} of those labels changed, its value in row {row} goes from "
                    f"{base.spelled(name, row)} to {after.spelled(name, row)}.",
                )
                found[name] = Finding(
                    message, trial.name, rows=rows.tolist(), cause=cause, fix=fix, column=name
                )
    if found:
        trial.require_repeat(base, trial.labels.base)
    return list(found.values())
