"""A tree file together with a walker: what a page really runs."""

import numpy as np

from audit.arrays import Floats
from audit.artifacts.artifact import Answers, Readable
from audit.artifacts.javascript.context import LIST, Call
from audit.artifacts.javascript.page import Page
from audit.artifacts.tree_file import TreeFile
from audit.io.rows import Rows
from audit.trees.contract import Contract
from audit.trees.forest import Forest


class WalkedTrees(Readable):
    def __init__(self, trees: TreeFile, page: Page) -> None:
        self.trees, self.page, self.code = trees, page, page.code
        self.name, self.source, self.model = trees.name, trees.source, trees.model
        self.data = trees.data

    def contract(self) -> Contract:
        return self.trees.contract_under(self.page.plain_contract)

    def forest(self) -> Forest:
        return self.trees.forest()

    def category_names(self) -> dict[int, list[object]]:
        return self.trees.category_names()

    def own_labels(self) -> list[object] | None:
        return self.trees.own_labels()

    def takes_lists_only(self) -> bool:
        return self.trees.takes_lists_only()

    def user_rows(self, flag: str) -> Rows:
        return self.trees.user_rows(flag)

    def scores(self, rows: Floats) -> Answers:
        return self.answers(rows, LIST)

    def scores_as_typed(self, rows: Rows) -> Answers:
        """A table's rows go by name, as a page sends them, where the walker and the export allow that."""
        keys = self.model.forest().feature_names
        is_table = not isinstance(rows.typed, np.ndarray) and len({*keys}) == len(keys)
        names_its_categories = bool(self.category_names() or not rows.labels)
        if not (is_table and names_its_categories and self.contract().walker_edition):
            return self.scores(rows.numbers)
        return self.answers(rows.numbers, Call(row="Object", keys=keys, cells=rows.labels, null_for_nan=True))

    def predictions(self, rows: Floats) -> Answers | None:
        return self.answers(rows, Call("predict")) if "predict" in self.page.functions() else None

    def how_it_runs(self) -> str:
        return f"with {self.code.name} run as {self.page.form()}"

    def answers(self, rows: Floats, call: Call) -> Answers:
        self.trees.require_models_shape()
        return self.page.answers(self.trees, rows, call)
