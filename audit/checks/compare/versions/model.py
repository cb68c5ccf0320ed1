"""A trained model or pipeline as a version. Its own library gives its predictions."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from audit.arrays import Floats, Ints
from audit.artifacts.user_data import ROWS, UserData
from audit.checks.compare.versions.version import Interface, Predicted, Version, quantile_of
from audit.diagnosis.labels import class_numbers
from audit.errors import UsageError
from audit.io.rows import Columns, Names, Rows
from audit.io.source import Source
from audit.models.hosted import HostedModel
from audit.models.pipeline.model import PipelineModel
from audit.models.reference import ReferenceModel, Task
from audit.once import once
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.report.observations import NotRun
from audit.trees.contract import Contract
from audit.trees.evaluate import class_probabilities, predicted_classes
from audit.trees.forest import Forest, Link

CLOSEST_CALLS = 200


class ModelVersion(Version):
    def __init__(self, model: ReferenceModel, source: Source | None = None) -> None:
        super().__init__(model.name, source or model.source)
        self.model = model

    def with_data(self, data: UserData) -> Version:
        return (
            ModelVersion(self.model.with_rows(partial(data.read, ROWS)), self.source) if data.rows else self
        )

    def start(self) -> None:
        self.model.start()

    @once
    def interface(self) -> Interface:
        if isinstance(self.model, PipelineModel):
            return _of_pipeline(self.model)
        signature, columns = self.model.signature(), self.model.columns()
        is_placed = bool(columns.categories or not columns.category_lists)
        told = [at for at in range(signature.n_features) if is_placed and at not in columns.coded]
        has_trees, named = self.model.has_trees(), {*columns.categories, *columns.text}
        if has_trees and isinstance(self.model, HostedModel):
            # There a whole number may be a category's name as well as its code.
            named |= self.model.forest().categories.keys()
        return Interface(
            signature.n_features,
            signature.feature_names,
            columns.spell,
            takes_names={at: at in named for at in told},
            codes=columns.categories,
            category_lists=None if columns.coded else columns.category_lists,
            coded=columns.coded,
            takes_gaps=dict.fromkeys(range(signature.n_features * has_trees), self.inputs().takes_nan),
            habits=self.model.habits(),
            n_outputs=signature.n_outputs,
            quantile=quantile_of(self.task()),
            gives_probabilities=signature.link.gives_probabilities,
            link=_stated(signature.link) if has_trees else None,
            labels=signature.labels,
        )

    def own_columns(self) -> Columns | None:
        columns = self.model.columns()
        return None if columns.by_position and not (columns.read or columns.text) else columns

    def predict(self, rows: Rows, columns: Columns, other: Interface) -> Predicted:
        if rows.labels and not self.own_columns():
            rows = Rows(rows.numbers, rows.numbers)
        scores = self.model.table_scores(rows, False)
        return Predicted(scores, self.own_classes(rows, scores))

    def own_classes(self, rows: Rows, scores: Floats) -> Ints | None:
        """Its classes, if it does not take the likeliest. Another threshold shows on the closest calls."""
        if not (labels := self.interface().labels):
            return None
        likeliest, best_two = predicted_classes(scores), np.sort(class_probabilities(scores))[:, -2:]
        order = np.argsort(np.diff(best_two)[:, 0])
        closest = np.concatenate(
            [order[likeliest[order] == one][:CLOSEST_CALLS] for one in range(len(labels))]
        )
        chosen = self._classes(rows.take(closest), labels)
        return None if chosen is None or (chosen == likeliest[closest]).all() else self._classes(rows, labels)

    def _classes(self, rows: Rows, labels: Names) -> Ints | None:
        chosen = self.model.table_labels(rows)
        return None if chosen is None else class_numbers(chosen, labels).astype(np.int64)

    def forest(self) -> Forest | None:
        return self.model.forest() if self.model.has_trees() else None

    def inputs(self) -> Contract:
        return self.model.contract() if self.model.has_trees() else super().inputs()

    def task(self) -> Task:
        return self.model.task()

    def doubts(self) -> Iterator[Finding | Caveat]:
        yield from self.model.doubts()
        if (rounds := self.model.rounds()) and not rounds.is_known:
            yield Caveat("at the best iteration of", self.source.name)


def _of_pipeline(model: PipelineModel) -> Interface:
    outline, last = model.outline(), model.last.signature() if model.last else None
    labels = outline.labels if outline.gives_probabilities else None
    interface = Interface(
        len(outline.names) or None,
        () if outline.by_position else outline.names,
        n_outputs=last.n_outputs if last else None,
        quantile=quantile_of(model.last.task() if model.last else None),
        gives_probabilities=outline.gives_probabilities,
        link=_stated(last.link) if last else None,
        labels=labels,
    )
    # Only rows show the rest. If there are none that it can read, the rules that score them say so.
    with suppress(NotRun, UsageError):
        raw = dict(enumerate(model.raw_columns().columns))
        return replace(
            interface,
            n_features=len(raw),
            names=() if outline.by_position else model.raw_columns().names,
            takes_names={at: not one.holds_numbers for at, one in raw.items()},
            known={at: one.known for at, one in raw.items() if one.known and one.is_list},
            vocabulary=frozenset(name for one in raw.values() if one.is_list for name in one.known),
            has_order=outline.by_position or not _takes_any_order(model),
            takes_gaps={at: one.takes_missing for at, one in raw.items()},
        )
    return interface


def _takes_any_order(model: PipelineModel) -> bool:
    rows = model.table().typed[:CLOSEST_CALLS]
    usual, turned = (model.pipeline.digest(frame) for frame in (rows, rows.iloc[:, ::-1]))
    return bool(usual and turned and np.array_equal(usual.hashes, turned.hashes))


def _stated(link: Link) -> Link | None:
    """Trees whose leaves are the classes' shares have no raw score, and so no link that a caller meets."""
    return None if link.of_shares else link
