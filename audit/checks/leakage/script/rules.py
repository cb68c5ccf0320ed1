"""The rules of `audit leakage`. Each imports its work when it runs, since that needs pandas."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from audit.checks.leakage.context import ScriptContext
from audit.checks.leakage.wording import looked_at, not_looked_at
from audit.checks.rule import Subject, rule
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.report.observations import NotApplicable, NotRun, Observations, Passed
from audit.wording import count, some

if TYPE_CHECKING:
    from audit.checks.leakage.script.investigation import Investigation, Split

FIX_THE_OVERLAP = "Some rows are on both sides of the split. Fix that first."


def the_script(context: ScriptContext) -> list[Subject]:
    return [Subject(context.case)]


def each_split(
    case: "Investigation",
    judge: Callable[["Investigation", "Split"], Iterable[Any]],
    passed: str,
    clean: bool = True,
) -> Observations:
    """One finding for each place and cause. A split with rows on both sides cannot be experimented on."""
    from audit.checks.leakage.script.overlap import findings_of_overlap, spoilt

    if not case.tests and findings_of_overlap(case):
        raise NotRun(FIX_THE_OVERLAP)
    # No rule may pass what the gate did not see, since it may be the only one that is selected.
    found: dict[object, Any] = {gap: NotRun(gap) for gap in case.gaps()}
    for split in case.splits():
        if clean and spoilt(case, split):
            found["spoilt"] = NotRun(FIX_THE_OVERLAP)
            continue
        try:
            for one in judge(case, split):
                found.setdefault(
                    (one.file, one.cell, one.line, one.cause, one.column)
                    if isinstance(one, Finding)
                    else one,
                    one,
                )
        except NotRun as reason:
            found[str(reason)] = reason
    yield from found.values()
    if not any(isinstance(one, Finding | NotRun) for one in found.values()):
        yield Passed(f"In {count(len(case.splits()), 'split')}, {passed}.")


@rule(
    "script.overlap",
    "no row is on both sides",
    topic="rows on both sides of the split",
    each=the_script,
    is_main=True,
)
def overlap(case: "Investigation") -> Observations:
    """No test row, copy of one, or row made up from one is trained on.

    The gate follows each row from where the script reads it to where a model is fitted or scored. That shows
    resampling before the split, a model fitted on all rows, and duplicates in the data. A score on the
    training rows is fine, if there is a test as well.

    If the gate cannot follow the rows, the run is incomplete, and the report says where it lost them.
    """
    from audit.checks.leakage.script.overlap import findings_of_overlap
    from audit.checks.leakage.script.table_checks import copies

    yield looked_at("overlap")
    yield from (found := findings_of_overlap(case))
    yield from map(NotRun, dict.fromkeys(case.gaps()))
    if case.tests or not found:
        yield from each_split(
            case, copies, "no test row is trained on, nor more copies than by chance", clean=False
        )
    if any(map(case.is_validation, case.tests[:50])):
        yield not_looked_at("splits within the training rows")
    for name in case.trace.made_up_files:
        yield Caveat("without checking how the script makes", name)
    if case.trace.refused:
        yield Caveat("without the write at", case.where(case.trace.refused[0]))


@rule("script.label", "no test label reaches a feature", topic="leaks from the test labels", each=the_script)
def label(case: "Investigation") -> Observations:
    """No feature moves with the labels of the test rows.

    The gate runs the script again with other test labels and the same splits. It then walks back from a
    feature that moved to the first line whose result differs. If the split follows time, a lag may read
    earlier test labels, and the verdict says so. It only warns if a transformer learns from the test labels
    and still gives the same features, as a selector may.
    """
    from audit.checks.leakage.script.held_out_labels import leaks_of_labels

    yield looked_at("labels")
    yield from each_split(case, leaks_of_labels, "no feature moves with the test labels")


@rule("script.tuning", "nothing is tuned on the test rows", topic="tuning on the test rows", each=the_script)
def tuning(case: "Investigation") -> Observations:
    """The test labels do not decide which model, setting, threshold or round is then scored on them.

    With other test labels, the same predictions must be scored. Rows that only help to choose are fine, if
    other rows give the final score. It only warns if several settings are tried on the test rows, or the best
    model is kept, without a score that follows. The gate cannot see a choice that you made by hand.
    """
    from audit.checks.leakage.script.records import BY_HAND
    from audit.checks.leakage.script.tuning import tuning

    yield looked_at("tuning")
    if any(
        all(score.name == BY_HAND for one in split.tests for score in one.scores) and split.first.prediction
        for split in (case.splits() if case.tests else ())
    ):
        yield not_looked_at("thresholds in a score that is worked out by hand")
    yield from each_split(case, tuning, "the test labels choose nothing")


@rule("script.look-ahead", "no feature looks ahead", topic="leaks from later rows", each=the_script)
def look_ahead(case: "Investigation") -> Observations:
    """If the split follows time, no row's features move with the values of the rows just after it.

    A centred window or a backward fill knows the future. The gate finds the time by itself: a date, or else
    the order of the rows, by which no test row comes before a training row. It changes the
    test rows' values, and then those after a moment in training.
    """
    from audit.checks.leakage.script.clock import clock_of
    from audit.checks.leakage.script.held_out_values import looking_ahead

    if case.tests and not any(clock_of(split.first) for split in case.splits()):
        raise NotApplicable("No split follows time.", caveat=not_looked_at("time"))
    yield looked_at("later rows")
    yield from each_split(
        case,
        looking_ahead,
        "no row looks ahead",
    )


@rule(
    "script.preprocessing",
    "nothing is fitted on the test rows",
    topic="preprocessing on all rows",
    each=the_script,
)
def preprocessing(case: "Investigation") -> Observations:
    """No training row's features move with the values of the test rows.

    They do if a scaler, an imputer or a vectorizer was fitted on all rows. That is seldom worth a point of
    score, so it only warns. Where it can, the gate fits that step on the training rows alone, and gives both
    scores. Numbering the categories of all rows does not count.
    """
    from audit.checks.leakage.script.held_out_values import fitted_on_all

    yield looked_at("preprocessing")
    yield from each_split(
        case,
        fitted_on_all,
        "no training feature moves with the test values",
    )


@rule("script.columns", "no feature gives the target", topic="features that hold the answer", each=the_script)
def columns(case: "Investigation") -> Observations:
    """No feature all but gives the target, and no id among them predicts it.

    This is the check of data.columns, on what the model is fitted on. Only you know when a column is filled
    in, so it only warns. It is left out for a series in time, and for more than 200 features.
    """
    from audit.checks.leakage.script.table_checks import telling_features

    yield looked_at("single columns")
    yield from each_split(case, telling_features, "no feature gives the target by itself", clean=False)


@rule(
    "script.groups", "no group crosses the split", topic="groups on both sides of the split", each=the_script
)
def groups(case: "Investigation") -> Observations:
    """No group has rows on both sides of the split.

    Name the column of the data with --groups. Without it, the verdict names any column that looks like a
    group and crosses the split.
    """
    from audit.checks.leakage.script.table_checks import possible_groups, shared_groups

    if case.groups:
        yield looked_at("groups")
        yield from each_split(case, lambda *both: [shared_groups(*both)], "no group crosses", clean=False)
    elif case.tests and (likely := possible_groups(case, case.splits()[0])):
        reason = f"{some(likely, 3)} may say whose row it is, and crosses the split."
        yield NotApplicable(reason, f"--groups {likely[0]}", caveat=not_looked_at("groups"))
        yield Caveat("though the split is crossed by what may be a group: try", f"--groups {likely[0]}")
    else:
        raise NotApplicable("--groups was not given.", "--groups", caveat=not_looked_at("groups"))
