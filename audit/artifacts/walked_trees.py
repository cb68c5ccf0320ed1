"""A tree file together with a walker: what a page really runs."""

import numpy as np

from audit.arrays import Floats
from audit.artifacts.artifact import TreeArtifact
from audit.artifacts.javascript.page import Page
from audit.artifacts.javascript.realm import LIST, Call
from audit.artifacts.tree_file import TreeFile
from audit.io.rows import Columns, Rows
from audit.models.predictor import Predictions, Signature
from audit.trees.contract import Contract
from audit.trees.forest import Forest


class WalkedTrees(TreeArtifact):
    noun = "the walker"

    def __init__(self, trees: TreeFile, page: Page) -> None:
        super().__init__(trees.model, trees.source, page.code)
        self.trees, self.page = trees, page

    def contract(self) -> Contract:
        return self.trees.contract_under(self.page.plain_contract)

    def forest(self) -> Forest:
        return self.trees.forest()

    def signature(self) -> Signature:
        return self.trees.signature()

    def columns(self) -> Columns:
        return self.trees.columns()

    def start(self) -> None:
        self.page.start()

    def share_of(self, count: int) -> slice:
        return slice(None) if self.page.half is None or count < 2 else slice(self.page.half, None, 2)

    def predict(self, rows: Floats, call: Call = LIST) -> Predictions:
        return self.page.predict(self.trees, rows, call)

    def takes_names(self, rows: Rows) -> bool:
        """Whether the walker and the export let a page send these rows by name."""
        keys = self.columns().names
        is_table = not isinstance(rows.typed, np.ndarray) and len({*keys}) == len(keys)
        names_its_categories = bool(self.signature().categories or not rows.labels)
        return is_table and names_its_categories and bool(self.contract().walker_edition)

    def predict_table(self, rows: Rows) -> Predictions:
        if not self.takes_names(rows):
            return self.predict(rows.numbers)
        call = Call(row="Object", keys=self.columns().names, cells=rows.labels, null_for_nan=True)
        return self.predict(rows.numbers, call)

    def fix(self) -> str:
        return self.trees.fix()

    def how_it_runs(self) -> str:
        return f"with {self.code.name} run as {self.page.form()}"
