"""The rules of `audit encoder`. Each imports its work when it runs, since that needs pandas."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from audit.checks.leakage.context import EncoderContext
from audit.checks.leakage.wording import looked_at, not_looked_at
from audit.checks.rule import Subject, rule
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.report.observations import NotApplicable, Observations, Passed
from audit.wording import Lines, count, some

if TYPE_CHECKING:
    from audit.checks.leakage.encoder.trial import Trial

OWN_LABEL = "leaks from a row's own label"
HOLDOUT, LATER_ROWS = "leaks from the hold-out", "leaks from later rows"
FIVE_FOLDS = "Encode each of five folds from the other four, as TargetEncoder's fit_transform does."


def the_trial(context: EncoderContext) -> list[Subject]:
    return [Subject(context.trial, file=context.trial.name)]


def given(flag: str, what: str) -> Callable[["Trial"], None]:
    """Makes the `needs` of a rule that rests on an option."""

    def needs(trial: "Trial") -> None:
        if getattr(trial.table, flag) is None:
            raise NotApplicable(f"--{flag} was not given.", needs=f"--{flag}", caveat=not_looked_at(what))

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

    A model learns to read such a feature, and no new row will have it. The gate pins scikit-learn's
    splitters, and changes the labels of 20 rows, one at a time. It picks some of them by running the code on
    24 sets of made-up labels, which finds a leak in even a few rows. It also changes a few of the real
    labels.

    A shift and scale of the whole column, as a scaler gives, is no leak. A value that moves only through a
    statistic of all rows, such as a prior, warns.
    """
    from audit.checks.leakage.encoder.by_class import leaks_near_real_labels
    from audit.checks.leakage.encoder.own_label import judge_own_label, leaks_own_label, moving_columns
    from audit.checks.leakage.encoder.stored_means import scaled_means, stored_means

    yield looked_at("own labels")
    accused = [name for name in moving_columns(trial) if leaks_own_label(trial, name)]
    yield from (
        means := list(scaled_means(trial, [name for name in moving_columns(trial) if name not in accused]))
    )
    for name in moving_columns(trial):
        yield from () if any(finding.column == name for finding in means) else judge_own_label(trial, name)
    accused += [str(finding.column) for finding in means]
    yield from (by_class := list(leaks_near_real_labels(trial, accused)))
    moving = [*moving_columns(trial), *(finding.column for finding in by_class)]
    still = [name for name in trial.real().places if name not in (*moving, trial.real().ignored)]
    yield from stored_means(trial, still)
    if still:
        yield Passed(f"{count(len(still), 'column')} moved with no label in the frame: {some(still, 12)}.")
    if not moving:
        yield Caveat("though no feature moved with", "any label")
    if trial.has_target:
        yield Caveat("provided that the output's", f"{trial.table.target} is dropped before fitting")
    if trial.code.transformer and trial.code.transformer.was_fitted():
        yield Caveat(
            "for a fresh copy of", "a transformer that was fitted already, on rows that the gate cannot see"
        )
    yield not_looked_at("the table itself")


@rule("encoder.leave-one-out", "no value gives the label away", topic=OWN_LABEL, each=the_trial)
def leave_one_out(trial: "Trial") -> Observations:
    """Labels that are coin flips cannot be learnt from the features.

    A leave-one-out mean never sees the row's own label, and still reveals it: within a category, the value
    falls as the label rises. So the gate gives the code coin flips as labels, for each class in turn. It then
    cross-validates a small model on each feature, beside the table's categories. An AUC over two thirds
    fails. Cross-fitting with very many folds is nearly leave-one-out, and fails too.
    """
    from audit.checks.leakage.encoder.learning import learnable
    from audit.checks.leakage.encoder.own_label import (
        SHIFT,
        against_shuffled_labels,
        leaks_own_label,
        moving_columns,
    )

    found = list(
        learnable(trial, [name for name in moving_columns(trial) if not leaks_own_label(trial, name)])
    )
    for one in found:
        first, second = map(trial.labels.spelled, one.step)
        message = Lines(
            "It gives the label away, as a leave-one-out mean does.",
            f"The gate tossed a coin between {first} and {second} for each row's label. From this feature, "
            f"a small model told them apart with an AUC of {one.auc:.2f}, where a coin allows only 0.5.",
        )
        yield Finding(
            message,
            trial.name,
            cause="leave one out",
            fix=FIVE_FOLDS if trial.table.time is None else SHIFT,
            column=one.name,
            pictures=against_shuffled_labels(trial, one.name),
        )
    if not found:
        yield Passed("Coin flips could not be learnt from any feature that moves with the labels.")


@rule(
    "encoder.holdout",
    "no feature moves with a hold-out label",
    topic=HOLDOUT,
    each=the_trial,
    needs=given("holdout", "a hold-out"),
)
def holdout(trial: "Trial") -> Observations:
    """No feature of any row moves with a label of the hold-out.

    Otherwise the hold-out has helped to train the model, and its score flatters it. The gate changes the
    hold-out's labels, and no cell may move. With --time, a lag may read held-out labels that are earlier than
    its own row, and the verdict says so.
    """
    from audit.checks.leakage.encoder.holdout import judge_labels

    yield looked_at("the hold-out")
    yield from judge_labels(trial)


@rule(
    "encoder.preprocessing",
    "nothing is fitted on the hold-out",
    topic=HOLDOUT,
    each=the_trial,
    needs=given("holdout", "a hold-out"),
)
def preprocessing(trial: "Trial") -> Observations:
    """No training row's features move with the values of the hold-out.

    They do if a scaler, an imputer or a count was fitted on all rows. That is seldom worth a point of score,
    so it only warns. The gate gives the held-out rows other values, and never changes an id or the columns of
    the hold-out, time or groups.
    """
    from audit.checks.leakage.encoder.holdout import judge_values

    yield from judge_values(trial)


@rule(
    "encoder.time",
    "no feature moves with a later label",
    topic=LATER_ROWS,
    each=the_trial,
    needs=given("time", "time"),
)
def time(trial: "Trial") -> Observations:
    """No row's features move with the label of a later row, or of another at the same moment.

    When the model is in use, those labels are not known yet. At each of eight moments, the gate changes all
    the labels after it, and no earlier row's cell may move. It also changes labels within a moment, in rows
    that share a category.
    """
    from audit.checks.leakage.encoder.time import judge_labels

    yield looked_at("later rows")
    yield from judge_labels(trial)


@rule(
    "encoder.look-ahead",
    "no feature moves with a later value",
    topic=LATER_ROWS,
    each=the_trial,
    needs=given("time", "time"),
)
def look_ahead(trial: "Trial") -> Observations:
    """No row's features move with the values of a later row.

    A centred window, a backward fill or a total over a customer's whole history knows the future. At each of
    eight moments, the gate gives all later rows other values, and no earlier row's cell may move. It
    also leaves the last rows out.

    What is fitted on the training rows passes, if there is a --holdout that it leaves alone. Without one, a
    statistic of the whole column, such as a scaler's, only warns.
    """
    from audit.checks.leakage.encoder.time import judge_values

    yield from judge_values(trial)


@rule(
    "encoder.groups",
    "no label is shared within a group",
    topic="leaks within groups",
    each=the_trial,
    needs=given("groups", "groups"),
)
def groups(trial: "Trial") -> Observations:
    """No row's features move with another label of its group, and no group is on both sides of the hold-out.

    A model that has seen a customer, patient or device scores well on their other rows, and worse on a new
    one. An encoder whose folds split a group does the same. With --time, a group's earlier labels may be
    used.
    """
    from audit.checks.leakage.encoder.own_label import group_finding, moving_columns
    from audit.checks.leakage.shared_groups import judge_shared_groups

    yield looked_at("groups")
    if trial.table.holdout is not None:
        yield judge_shared_groups(trial.table)
    found = [finding for name in moving_columns(trial) if (finding := group_finding(trial, name))]
    yield from found
    if not found:
        yield Passed("No feature moves with another label of its row's group.")
