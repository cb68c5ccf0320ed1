"""A NAME_trees.json by itself. With no walker to run, it scores rows as the manual defines its layout."""

from dataclasses import replace
from typing import Any

from audit.arrays import Floats
from audit.artifacts.artifact import Answers, Readable, UserData
from audit.artifacts.tree_layouts import is_extended, read_tree_json, schema_of
from audit.io.source import Source
from audit.models.reference import Model
from audit.once import once
from audit.report.rule import NotRun
from audit.trees import evaluate
from audit.trees.contract import Contract
from audit.trees.forest import Forest


class TreeFile(Readable):
    """The plain layout does not say what NaN does. `plain_contract` is the exporter's promise on that."""

    def __init__(
        self, name: str, source: Source, model: Model, plain_contract: Contract, data: UserData
    ) -> None:
        self.name, self.source, self.code, self.model, self.data = name, source, source, model, data
        self._plain_contract = plain_contract

    def document(self) -> dict[str, Any]:
        with self.source.reading():
            return self.source.validate(schema_of(self.source.parse()))

    def contract(self) -> Contract:
        return self.contract_under(self._plain_contract)

    def contract_under(self, plain_contract: Contract) -> Contract:
        """The extended layout defines every input, so no walker is excused at NaN there."""
        return replace(plain_contract, excused=()) if is_extended(self.document()) else plain_contract

    @once
    def forest(self) -> Forest:
        with self.source.reading("structure.trees"):
            return read_tree_json(self.document(), self.contract())

    def category_names(self) -> dict[int, list[object]]:
        return {int(column): names for column, names in self.document().get("category_names", {}).items()}

    def own_labels(self) -> list[object] | None:
        return self.document().get("classes")

    def takes_lists_only(self) -> bool:
        return bool(self.document().get("lists_only"))

    def require_models_shape(self) -> None:
        ours, theirs = self.forest(), self.model.forest()
        if (ours.n_features, ours.n_classes) != (theirs.n_features, theirs.n_classes):
            raise NotRun(f"{self.name} has other columns or classes than its booster; see parity.")

    def scores(self, rows: Floats) -> Answers:
        self.require_models_shape()
        return Answers(evaluate.raw_scores(self.forest(), rows))
