"""A pipeline's ONNX file as an artifact: with its splits pulled back to raw columns, or else only run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from audit.arrays import Floats
from audit.artifacts.black_box import CANNOT_PREDICT, up_to_a_refusal
from audit.artifacts.comparison import Comparison
from audit.artifacts.onnx.comparison import OnnxComparison
from audit.artifacts.onnx.file import OnnxFile
from audit.artifacts.onnx.graph import Graph
from audit.artifacts.onnx.opaque import OpaqueOnnx
from audit.artifacts.onnx.raw_graph import RawGraph
from audit.artifacts.onnx.runtime import RowsRefused
from audit.artifacts.user_data import UserData
from audit.errors import Unreadable, Unsupported
from audit.io.rows import Rows
from audit.io.source import Source
from audit.models.pipeline.model import PipelineModel
from audit.models.pipeline.pull_back import pull_back
from audit.models.predictor import PredictionError, Predictions
from audit.models.reference import Allowance
from audit.once import in_background, once
from audit.options.declared import PredictorOptions
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.report.observations import Failed, Unavailable
from audit.trees.alignment import align
from audit.trees.contract import Contract
from audit.trees.domain import TINY
from audit.trees.forest import Forest

CONVERT_AGAIN = (
    "If it was made from another fit, convert this pipeline again. If not, the converter gets this step or "
    "setting wrong, so train without it."
)


def open_pipeline(
    model: PipelineModel, source: Source, options: PredictorOptions, data: UserData
) -> Comparison:
    raw = RawGraph(source, model)
    in_background(raw.model.forest)
    try:
        _pulled_graph(raw)
    except (Unsupported, RowsRefused, Unavailable):
        is_readable = False
    except Unreadable:
        is_readable = True  # and its rules will say what is damaged
    else:
        is_readable = True
    if is_readable and raw.model.has_trees():
        return PipelineComparison(PipelineOnnx(raw, options), data)
    return Comparison(OpaquePipelineOnnx(raw, options, data), data)


@once
def _pulled_graph(raw: RawGraph) -> Graph:
    if not (raw.model.last and raw.model.last.has_trees()):
        raise Unsupported("has no trees to compare")
    trees = raw.trees()
    pulled = pull_back(trees.forest, raw.matrix, raw.model.raw_columns(), raw.model.sample())
    # The rounding of its inputs is now in its cuts.
    return replace(trees, forest=pulled.forest, float32_input=False)


@contextmanager
def _running(source: Source) -> Iterator[None]:
    try:
        yield
    except RowsRefused as error:
        message = f"On rows that the pipeline takes, it {error}."
        raise Failed(
            "replay.whole", Finding(message, source.name, cause=CANNOT_PREDICT, fix=CONVERT_AGAIN)
        ) from None


class PipelineOnnx(OnnxFile):
    model: PipelineModel

    def __init__(self, raw: RawGraph, options: PredictorOptions) -> None:
        super().__init__(raw.model, raw.source, options)
        self.raw = raw

    def _read_graph(self) -> Graph:
        return _pulled_graph(self.raw)

    def rounds(self) -> bool:
        return True

    def outputs(self, rows: Floats) -> dict[str, Any]:
        return self._run(self.raw.feed().arrays(self.model.raw_columns().frame(rows)))

    def predict_table(self, rows: Rows) -> Predictions:
        return self.as_predictions(self.main_output(), self._run(self.raw.arrays(rows))[self.main_output()])

    def caveats(self) -> Iterator[Caveat]:
        yield from super().caveats()
        yield from self.raw.caveats()

    def fix(self, cause: str | None = None) -> str:
        return self.model.conversion_fix(cause) or CONVERT_AGAIN

    def _run(self, arrays: dict[str, Any]) -> dict[str, Any]:
        graph = self.graph()
        with _running(self.source):
            return self.runtime.outputs([*graph.outputs], graph.labels, arrays, len(self.source.content()))


class PipelineComparison(OnnxComparison):
    artifact: PipelineOnnx
    model: PipelineModel

    @once
    def reference_forest(self) -> Forest:
        """The pipeline's trees, with the file's own cut wherever only rounding parts the two."""
        pulled, export, rounded = self.model.pulled_back(), self.artifact.forest(), super().reference_forest()
        value = np.where(pulled.forest.is_split, pulled.forest.value, rounded.value)
        pairs = align(export, replace(pulled.forest, value=value), Contract())
        nodes, cuts = pairs.in_reference[pairs.numeric], export.cut[pairs.in_export[pairs.numeric]]
        is_near = (pulled.lowest[nodes] - TINY <= cuts) & (cuts <= pulled.highest[nodes] + TINY)
        value[nodes[is_near]] = cuts[is_near]
        return replace(pulled.forest, value=value, summation=rounded.summation)


class OpaquePipelineOnnx(OpaqueOnnx):
    model: PipelineModel

    def __init__(self, raw: RawGraph, options: PredictorOptions, data: UserData) -> None:
        super().__init__(raw.model, raw.source, options, data)
        self.raw = raw

    def output_names(self) -> list[str]:
        return [output.name for output in self.raw.proto().graph.output]

    def outputs(self, rows: Rows) -> dict[str, Any]:
        with _running(self.source):
            return self._run(self.raw.arrays(rows))

    def call_with_text(self, rows: Rows, width: int) -> Predictions:
        return up_to_a_refusal(partial(self._call_once, self.raw.arrays(rows), width), len(rows.numbers))

    def allowance(self) -> Allowance:
        return self.model.allowance()

    def caveats(self) -> Iterator[Caveat]:
        yield from super().caveats()
        yield from self.raw.caveats()

    def _integer_columns(self) -> list[str]:
        return []  # its inputs say which they are

    def fix(self) -> str:
        return CONVERT_AGAIN

    def _call_once(self, arrays: dict[str, Any], width: int, rows: slice) -> Predictions:
        try:
            return self._as_predictions(
                self._run({name: cells[rows] for name, cells in arrays.items()}), width
            )
        except RowsRefused as error:
            return Predictions(
                np.full((rows.stop - rows.start, width), np.nan),
                PredictionError(0, str(error), threw=True),
            )
