"""JavaScript with the model inside it: a converter's output, a hand port or a bundle."""

from audit.arrays import Floats
from audit.artifacts.black_box import Code
from audit.artifacts.javascript.imports import with_imports
from audit.artifacts.javascript.realm import Call, Realm
from audit.artifacts.user_data import UserData
from audit.io.rows import Names, Rows
from audit.io.source import Source
from audit.models.predictor import Predictions
from audit.models.reference import ReferenceModel
from audit.options.declared import PredictorOptions


class Script(Code):
    noun = "the script"

    def __init__(
        self, model: ReferenceModel, source: Source, options: PredictorOptions, data: UserData
    ) -> None:
        super().__init__(model, source, options, data)
        self._realm = Realm(
            source, None, model.workspace, self.fix(), self.files(), options.function or "score"
        )

    def files(self) -> list[Source]:
        return with_imports(self.source, self.model.workspace)

    def fix(self) -> str:
        return self.or_export("Fix the script")

    def start(self) -> None:
        self._realm.start()

    def call(self, rows: Floats, width: int) -> Predictions:
        return self._score(rows, width, {})

    def call_with_text(self, rows: Rows, width: int) -> Predictions:
        return self._score(rows.numbers, width, rows.labels)

    def _score(self, rows: Floats, width: int, names: dict[int, Names]) -> Predictions:
        steps = self.model.forest().steps_per_row if self.model.has_trees() else len(self.source.content())
        self._realm.open()
        return self._realm.score(rows, steps, Call("function", cells=names, takes_turns=False), width)

    def how_it_runs(self) -> str:
        return f"run as {self._realm.form()}"
