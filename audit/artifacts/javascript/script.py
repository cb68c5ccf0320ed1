"""JavaScript with the model inside it: a converter's output, a hand port or a bundle."""

from audit.arrays import Floats
from audit.artifacts.artifact import Answers, UserData
from audit.artifacts.black_box import Code
from audit.artifacts.javascript.context import Call, Context
from audit.models.reference import Model
from audit.trees.contract import Contract


class Script(Code):
    noun = "the script"
    mend = "Mend the script, or ship colorpoly's own export."

    def __init__(self, name: str, context: Context, model: Model, data: UserData, contract: Contract) -> None:
        super().__init__(name, context.code, model, data, contract)
        self._context = context

    def call(self, rows: Floats, width: int) -> Answers:
        forest = self.model.forest()
        self._context.open()
        return self._context.score(forest, rows, Call("function", takes_turns=False), width)

    def how_it_runs(self) -> str:
        return f"run as {self._context.form()}"
