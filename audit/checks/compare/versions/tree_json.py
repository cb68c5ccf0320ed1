"""A tree file as a version, alone or in a release folder."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from audit.artifacts.comparison import Comparison
from audit.artifacts.tree_file import TreeFile
from audit.checks.compare.versions.version import Interface, Predicted, Recorded, Version, quantile_of
from audit.io.rows import Columns, Rows
from audit.models.reference import Task
from audit.once import once
from audit.report.observations import Unavailable
from audit.trees import evaluate
from audit.trees.contract import Contract
from audit.trees.forest import Forest


class TreeJsonVersion(Version):
    """It predicts as its layout defines. Where its booster is there and equal, that is the quicker way."""

    def __init__(self, comparison: Comparison, recorded: Recorded | None = None) -> None:
        super().__init__(comparison.name, comparison.artifact.source, recorded)
        assert isinstance(comparison.artifact, TreeFile)
        self._comparison, self._file, self._booster = comparison, comparison.artifact, comparison.model

    def start(self) -> None:
        self._booster.start()

    @once
    def interface(self) -> Interface:
        signature, lists = self._file.signature(), None
        with suppress(Unavailable):
            lists = self._booster.columns().category_lists
        is_told = bool(signature.categories) or lists == []
        unnamed = [] if is_told or lists else np.flatnonzero(self.forest().has_category_split).tolist()
        return Interface(
            signature.n_features,
            signature.feature_names,
            _as_exported,
            takes_names={at: at in signature.categories for at in range(signature.n_features) if is_told},
            codes=signature.categories,
            category_lists=[*signature.categories.values()] or lists,
            coded=unnamed,
            n_outputs=signature.n_outputs,
            quantile=quantile_of(self.task()),
            gives_probabilities=signature.link.gives_probabilities,
            link=signature.link,
            labels=signature.labels,
            is_tree_json=True,
        )

    def own_columns(self) -> Columns | None:
        if not (names := self.interface().names):
            return None
        if self._has_its_booster():
            own = self._file.columns()
            return replace(own, categories=own.categories or self._booster.columns().categories)
        codes = self.interface().codes
        return Columns([*map(_as_exported, names)], codes, [*codes.values()], spell=_as_exported)

    def predict(self, rows: Rows, columns: Columns, other: Interface) -> Predicted:
        if self._has_its_booster():
            return Predicted(self._booster.scores(rows.numbers, raw=False))
        return Predicted(evaluate.apply_link(self.forest(), evaluate.raw_scores(self.forest(), rows.numbers)))

    def forest(self) -> Forest:
        return self._file.forest()

    def inputs(self) -> Contract:
        return Contract(excused=self._file.contract().excused)

    def task(self) -> Task | None:
        with suppress(Unavailable):
            return self._booster.task()
        return Task("classification") if self.forest().link.gives_probabilities else None

    def trained_file(self) -> str:
        return (self._booster if self._has_its_booster() else self).source.name

    @once
    def _has_its_booster(self) -> bool:
        with suppress(Unavailable):
            own, its = self._file.signature(), self._booster.signature()
            is_alike = all(
                getattr(own, key) == getattr(its, key)
                for key in ("n_features", "feature_names", "n_outputs", "link")
            )
            return is_alike and not self.inputs().excused and not self._comparison.differences()
        return False


def _as_exported(heading: str) -> str:
    return heading.replace(" ", "_")
