"""What `audit check` was given, as the new version. Its model says what the artifact does not."""

from dataclasses import replace

from audit.artifacts.comparison import Comparison
from audit.artifacts.onnx.file import OnnxFile
from audit.artifacts.onnx.opaque import OpaqueOnnx
from audit.artifacts.user_data import ROWS, UserData
from audit.checks.compare import measure
from audit.checks.compare.versions.model import ModelVersion
from audit.checks.compare.versions.onnx import OnnxVersion
from audit.checks.compare.versions.tree_json import TreeJsonVersion
from audit.checks.compare.versions.version import Interface, Predicted, Recorded, Version, scores_of
from audit.checks.export.context import ExportContext
from audit.checks.export.subjects import require_comparable
from audit.io.rows import Columns, Names, Rows
from audit.models.reference import Habits, Task
from audit.once import once
from audit.trees.contract import Contract
from audit.trees.forest import Forest


class ShippedVersion(Version):
    """It shares the rows and predictions of the other rules."""

    def __init__(self, export: ExportContext, name: str, recorded: Recorded) -> None:
        comparison = export.models[name]
        super().__init__(name, comparison.artifact.source, recorded)
        self._scorer: Comparison = export.scorer_of(name)
        self._model, self.takes_any_row = ModelVersion(comparison.model), comparison.takes_any_row
        self._alone: Version | None = None
        if comparison.artifact in export.tree_files():
            self._alone = TreeJsonVersion(comparison)
        elif isinstance(comparison.artifact, OnnxFile | OpaqueOnnx):
            self._alone = OnnxVersion(name, self.source, export.workspace)

    @once
    def interface(self) -> Interface:
        own = self._alone.interface() if self._alone else Interface()
        if own.is_tree_json:
            return own
        of_model = replace(
            self._model.interface(), habits=Habits(), tensors=own.tensors, batch_size=own.batch_size
        )
        if own.names:
            return replace(
                own, n_outputs=of_model.n_outputs, gives_probabilities=of_model.gives_probabilities
            )
        return replace(of_model, labels=own.labels or of_model.labels)

    def own_columns(self) -> Columns:
        return self._scorer.artifact.columns()

    def read(self, data: UserData, columns: Columns) -> Rows:
        return self._scorer.user_rows(ROWS)

    def predict(self, rows: Rows, columns: Columns, other: Interface) -> Predicted:
        if self._scorer.data.rows and rows is self._scorer.user_rows(ROWS):
            scores = measure.predictions(self._scorer)
        elif isinstance(self._alone, TreeJsonVersion):
            return self._alone.predict(rows, columns, other)
        else:
            require_comparable(self._scorer)
            scores = measure.linked(self._scorer, scores_of(self._scorer.artifact.predict_table(rows)))
        return Predicted(scores, self._model.own_classes(rows, scores))

    def forest(self) -> Forest | None:
        return self._alone.forest() if self._alone else None

    def inputs(self) -> Contract:
        return self._alone.inputs() if isinstance(self._alone, TreeJsonVersion) else self._model.inputs()

    def task(self) -> Task | None:
        return (self._alone if isinstance(self._alone, TreeJsonVersion) else self._model).task()

    def target_labels(self) -> Names | None:
        return self._scorer.target_labels()

    def trained_file(self) -> str:
        return self._model.source.name
