"""A tree file together with a walker: what a page really runs."""

from audit.arrays import Floats
from audit.artifacts.artifact import Answers, Artifact
from audit.artifacts.javascript.page import LIST, Call, Page
from audit.artifacts.tree_file import TreeFile
from audit.files.rows import Rows
from audit.model.contract import Contract
from audit.model.forest import Forest


class WalkedTrees(Artifact):
    def __init__(self, trees: TreeFile, page: Page) -> None:
        self.trees, self.page, self.code = trees, page, page.walker
        self.name, self.source, self.model = trees.name, trees.source, trees.model
        self.row_files = trees.row_files

    def contract(self) -> Contract:
        return self.trees.contract_under(self.page.plain_contract)

    def forest(self) -> Forest:
        return self.trees.forest()

    def category_names(self) -> dict[int, list[object]]:
        return self.trees.category_names()

    def takes_lists_only(self) -> bool:
        return self.trees.takes_lists_only()

    def raw_scores(self, rows: Floats) -> Answers:
        return self.answers(rows, LIST)

    def raw_scores_as_typed(self, rows: Rows) -> Answers:
        if not (rows.labels and self.contract().every_form_of_row):
            return self.raw_scores(rows.numbers)
        keys = self.model.forest().feature_names
        return self.answers(rows.numbers, Call(row="Object", keys=keys, cells=rows.labels, null_for_nan=True))

    def predictions(self, rows: Floats) -> Answers | None:
        return self.answers(rows, Call("predict")) if "predict" in self.page.functions() else None

    def how_it_runs(self) -> str:
        return f"with {self.code.name} run as {self.page.form()}"

    def answers(self, rows: Floats, call: Call) -> Answers:
        self.trees.require_models_shape()
        return self.page.answers(self.trees, rows, call)
