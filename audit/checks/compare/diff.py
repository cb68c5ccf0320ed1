"""The rules of `audit diff`, one for each question about two versions."""

from audit.artifacts.user_data import ROWS
from audit.checks.compare.affected import NOT_FINITE, find_the_affected
from audit.checks.compare.context import DiffContext
from audit.checks.compare.function import compare_functions, nothing_to_compare_on, sameness
from audit.checks.compare.interface.question import compare_interfaces
from audit.checks.compare.pair import Pair
from audit.checks.compare.paired_scores import SCORES_FELL, compare_scores
from audit.checks.compare.pairing import Unpaired, judge_unpaired
from audit.checks.compare.table import side_by_side
from audit.checks.compare.worst_row import find_the_worst
from audit.checks.rule import Subject, rule
from audit.report.observations import NotApplicable, NotRun, Observations

SAME = "It is the same function, so no prediction changes."


def each_model(context: DiffContext) -> list[Subject]:
    return [Subject(model, context.options.exact, model=name) for name, model in context.models().items()]


def each_pair(context: DiffContext) -> list[Subject]:
    return [subject for subject in each_model(context) if isinstance(subject.arguments[0], Pair)]


@rule(
    "diff.function",
    "the same function",
    topic="whether it is the same function",
    each=each_pair,
)
def function(pair: Pair, exact: bool) -> Observations:
    """With --exact, the two versions give the same prediction for every input.

    Where both have trees over the same columns, that is proved tree by tree, and needs no rows. Otherwise the
    gate tries your rows, rows for every leaf and split of a version that has trees, and odd values in each
    column. The verdict then says on how many rows they agree. A difference is shown by a row that both
    scored.

    With --exact any difference fails, however small, apart from the last bits of a link. Without it, this
    rule only gives the answer.
    """
    yield from compare_functions(pair, exact)


@rule(
    "diff.interface",
    "callers keep working",
    topic="columns, outputs and labels",
    each=each_model,
    is_main=True,
)
def interface(model: Pair | Unpaired, exact: bool) -> Observations:
    """Columns, categories, outputs and labels mean what they did in the old version.

    A column that is added, gone, reordered or of another type fails. So does a category whose code changed or
    that a pipeline no longer knows; another link, number of outputs or labels; another name or type for an
    ONNX file's input or output; and a model that is gone from a folder. Waive that cause in a release that
    changes the callers with it. A version that no longer takes gaps or new names warns.

    An ONNX matrix, a script and a function do not name their columns. They get the other version's, in its
    order, and the verdict says that the order was not compared.
    """
    if isinstance(model, Unpaired):
        yield from judge_unpaired(model)
        return
    yield from compare_interfaces(model, exact)
    yield from side_by_side(model)


@rule("diff.scores", "no score has fallen", topic="accuracy", each=each_pair, grave=(SCORES_FELL,))
def scores(pair: Pair, exact: bool) -> Observations:
    """No score has fallen by more than chance, or training again with another seed, would explain.

    With --rows and --target, both versions are scored on the same bootstrap resamples. Use rows that neither
    was trained on. The scores that `colorpoly train` records come from each release's own hold-out, so they
    are compared by their intervals.

    A fall fails if luck would produce it less than 1 time in 100. If AUC or R2 has lost a third of its lead
    over guessing, 1 in 20 is enough. On the same rows it must also be larger than another seed tends to
    bring about, or it only warns; a fall to the level of guessing always fails. A fall within chance warns
    if it leaves the old version's interval. A score that is not finite never passes.
    """
    if pair.data.target is None and not pair.old.recorded and sameness(pair).is_proved:
        raise NotApplicable(SAME)
    yield from compare_scores(pair)


@rule(
    "diff.rows",
    "no rows or segment much worse",
    topic="the rows and segments that change",
    each=each_pair,
    grave=(NOT_FINITE,),
)
def rows(pair: Pair, exact: bool) -> Observations:
    """No group of your rows gets much worse, and without a target, predictions do not change wholesale.

    The report says how many rows change, and by how much. It names the segments that change most or get
    worse, each as conditions on one or two columns, and the columns that gained or lost weight. A segment
    must stand out from all that were searched, and by more than another seed tends to bring about.

    A segment that gets worse warns, and so does a class whose recall falls by a quarter, beyond chance.
    Without --target, it warns if a fifth of the rows change class, or half of one class; or if a regressor
    moves by half the spread of its predictions. A prediction that was a number and is now NaN or infinite
    fails.

    The report also shows the largest change that a search found within the range of your rows. That is a
    lower bound, and its row may combine values as no real one does.
    """
    if not pair.data.rows and sameness(pair).is_proved:
        raise NotApplicable(SAME)
    if not pair.data.rows and not (exact or pair.old.recorded):
        raise NotRun(nothing_to_compare_on(pair), needs=pair.data.usage(ROWS))
    yield from find_the_affected(pair)
    if not sameness(pair).is_proved:
        yield from find_the_worst(pair)
