"""A NAME_trees.json by itself. With no walker to run, it scores rows as the manual defines its layout."""

import re
from dataclasses import replace
from typing import Any

from audit.arrays import Floats
from audit.artifacts.artifact import TreeArtifact
from audit.artifacts.tree_layouts import is_extended, read_tree_json, schema_of
from audit.io.lines import line_of_json_tree
from audit.io.source import Source
from audit.models.predictor import Predictions, Signature
from audit.models.reference import ReferenceModel
from audit.once import once
from audit.trees import evaluate
from audit.trees.contract import Contract
from audit.trees.forest import Forest

FIX_THE_WALKER = "Fix the walker, or ship the one that colorpoly exports."
# What an exporter writes for a column that has no name.
NUMBERED = re.compile(r"Column_\d+")


class TreeFile(TreeArtifact):
    """Tree JSON. The plain layout does not say what NaN does, so `plain_contract` has its exporter's word."""

    noun = "the walker"

    def __init__(self, model: ReferenceModel, source: Source, plain_contract: Contract) -> None:
        super().__init__(model, source)
        self._plain_contract, source.line_of_tree = plain_contract, line_of_json_tree

    def document(self) -> dict[str, Any]:
        with self.source.reading():
            return self.source.validate(schema_of(self.source.parse()))

    def contract(self) -> Contract:
        return self.contract_under(self._plain_contract)

    def contract_under(self, plain_contract: Contract) -> Contract:
        """The contract with some walker. The extended layout defines every input, so it excuses none."""
        needs_no_excuse = plain_contract.excused and is_extended(self.document())
        return replace(plain_contract, excused=()) if needs_no_excuse else plain_contract

    @once
    def forest(self) -> Forest:
        with self.source.reading("structure.trees"):
            return read_tree_json(self.document(), self.contract())

    @once
    def signature(self) -> Signature:
        forest, document = self.forest(), self.document()
        return Signature(
            forest.n_features,
            forest.n_classes,
            forest.link,
            () if all(map(NUMBERED.fullmatch, forest.feature_names)) else forest.feature_names,
            {int(column): names for column, names in document.get("category_names", {}).items()},
            document.get("classes"),
        )

    def predict(self, rows: Floats) -> Predictions:
        return Predictions(evaluate.raw_scores(self.forest(), rows))

    def fix(self) -> str:
        return FIX_THE_WALKER

    def how_it_runs(self) -> str:
        return "read by the gate"
