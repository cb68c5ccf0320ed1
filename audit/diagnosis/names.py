"""How an export's names for columns, categories and classes differ from its model's."""

from collections.abc import Iterator
from typing import Any

from audit.artifacts.comparison import Comparison
from audit.artifacts.user_data import ROWS
from audit.diagnosis.cause import Cause
from audit.diagnosis.labels import LabelOrder, class_numbers, label_order
from audit.io.rows import Names
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.report.observations import Observations
from audit.trees.evaluate import apply_link
from audit.wording import count, some


def name_differences(comparison: Comparison) -> Iterator[Cause]:
    model, signature, names = comparison.model, comparison.artifact.signature(), compared_names(comparison)
    wanted = model.columns().names
    renamed = [column for column, (a, b) in enumerate(zip(names, wanted, strict=False)) if a != b]
    if signature.n_features != len(wanted):
        yield Cause(
            "column count",
            f"It takes {count(signature.n_features, 'column')}, and the booster {len(wanted):,}.",
        )
    elif renamed:
        yield Cause(
            "column names",
            f"Column {renamed[0]} is {names[renamed[0]]} here and {wanted[renamed[0]]} in the booster; "
            f"{count(len(renamed), 'name')} in all.",
        )
    categories = dict(sorted(signature.categories.items()))
    if categories and not model.could_have(categories):
        yield Cause("category names", "Its category names are not the booster's, column for column.")
    labels, n_classes = signature.labels, max(2, model.signature().n_outputs)
    if labels and len(labels) != n_classes:
        yield Cause("label count", f"It has {count(len(labels), 'label')} for {n_classes:,} classes.")
    elif labels:
        # With a target, the rows show whether they fit.
        usual = _numbers_if_permuted(labels) if comparison.data.target is None else labels
        if _contradict(labels, fitted := model.signature().labels or usual):
            yield Cause("label names", f"Its labels are {some(labels)}, and a classifier's {some(fitted)}.")


def compared_names(comparison: Comparison) -> list[str]:
    """The export's column names, as the model's library would write them."""
    file, columns = comparison.readable(), comparison.model.columns()
    # An exporter may know the names of columns that the model only numbered.
    return (
        []
        if columns.by_position and file.signature().feature_names
        else [*map(columns.spell, file.forest().feature_names)]
    )


def unconfirmed_names(comparison: Comparison) -> Observations:
    """Checks the names that the model cannot confirm, or says that they were not checked."""
    signature, wanted = comparison.artifact.signature(), comparison.model.signature()
    if signature.labels and not wanted.labels:
        yield from _by_the_target(comparison, signature.labels)
    if signature.categories and not (comparison.data.rows or comparison.model.confirms(signature.categories)):
        yield Caveat("taking the export's word for", "which columns hold categories")


def _by_the_target(comparison: Comparison, labels: list[Any]) -> Observations:
    """Checks labels that the model does not record. Only a target can show their order."""
    file, order = comparison.artifact.source.name, LabelOrder(False, None)
    if comparison.data.target is not None and comparison.model.signature().link.gives_probabilities:
        scores = comparison.user_scores(ROWS)
        if comparison.artifact.contract().gives_raw:
            scores = apply_link(comparison.model.forest(), scores)
        order = label_order(class_numbers(comparison.user_rows(ROWS).target or [], labels), scores)
    if order.reversed_pair:
        first, second, auc = order.reversed_pair
        yield Finding(
            f"Its labels are {some(labels)}, but on your rows the model has {labels[first]} and "
            f"{labels[second]} "
            f"the wrong way round: its AUC between them is {auc:.3f}.",
            file,
            cause="labels in the wrong order",
            fix="Give the labels in the order of the classifier's classes_.",
        )
    elif not order.is_confirmed:
        if labels != list(range(len(labels))):
            yield Caveat("without checking", "the labels' names")
        if labels != sorted(labels):
            yield Finding(
                f"Its labels are {some(labels)}, but a fitted classifier has its labels in sorted order.",
                file,
                cause="labels not sorted",
                fix="Check their order: pass --rows and --target, with enough rows of every class.",
                warning=True,
            )


def _numbers_if_permuted(labels: Names) -> Names:
    """The class numbers in order, if the labels are those. Nothing else shows without a fitted classifier."""
    numbers: Names = list(range(len(labels)))
    return numbers if {*labels} == {*numbers} else labels


def _contradict(labels: Names, fitted: Names) -> bool:
    """Whether they differ. An export may give names to classes that the classifier only numbered."""
    is_numbered = fitted == list(range(len(fitted)))
    return labels != fitted and (not is_numbered or bool({*labels} & {*fitted}))
