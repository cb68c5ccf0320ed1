"""Whether a release can replace the one that is in use."""

from dataclasses import replace

from audit.checks.compare import diff
from audit.checks.compare.affected import NOT_FINITE
from audit.checks.compare.context import CompareContext
from audit.checks.compare.pair import Pair
from audit.checks.compare.paired_scores import SCORES_FELL
from audit.checks.compare.pairing import Unpaired
from audit.checks.export.subjects import lane_of
from audit.checks.rule import Subject, rule, rules_in
from audit.report.observations import Observations, Passed, Unavailable


def each_model_of_either(context: CompareContext) -> list[Subject]:
    scorers = {name: context.export.scorer_of(name) for name in context.export.models}
    # The baseline may be a function too.
    has_lanes = not context.old_side().is_function
    return [
        Subject(
            context, model, model=name, lane=lane_of(scorers[name]) if name in scorers and has_lanes else None
        )
        for name, model in context.models().items()
    ]


@rule(
    "budget.baseline",
    "compared with the baseline",
    topic="comparison with the last release",
    each=each_model_of_either,
    is_main=True,
    grave=(SCORES_FELL, NOT_FINITE),
)
def baseline(context: CompareContext, model: Pair | Unpaired) -> Observations:
    """Columns, outputs and labels mean what they did in the baseline, and no score has clearly fallen.

    Pass the version now in use as --baseline. It may be anything that `audit diff` takes, and this rule makes
    all the checks of the family diff, with what ships as the new version.

    Two release folders can be compared without --rows, though only in their columns, outputs and any recorded
    scores. The verdict says so. Any other baseline needs --rows, unless it is proved the same function.
    """
    if isinstance(model, Unpaired):
        yield from diff.interface.check(model, False)
        return
    are_releases = context.has_folder and bool(context.old_side().folder)
    for question in rules_in(diff):
        if question is diff.rows and are_releases and not model.data.rows:
            continue
        try:
            for seen in question.check(model, False):
                # How far the comparison went says nothing of the other limits in the budget.
                yield replace(seen, extent=None) if isinstance(seen, Passed) else seen
        except Unavailable as reason:
            yield reason
