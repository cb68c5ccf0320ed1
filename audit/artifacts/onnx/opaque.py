"""An ONNX file for a model whose trees cannot be read. It is only run."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from audit.arrays import Floats
from audit.artifacts.black_box import Code
from audit.artifacts.onnx.graph import input_of
from audit.artifacts.onnx.messages import parse_model, require_self_contained
from audit.artifacts.onnx.runtime import Inputs, runtime_of
from audit.artifacts.user_data import UserData
from audit.io.rows import Rows
from audit.io.source import Source
from audit.models.predictor import PredictionError, Predictions
from audit.models.reference import FLOAT32_AGREE, Allowance, ReferenceModel
from audit.once import once
from audit.options.declared import PredictorOptions
from audit.report.ledger import Caveat
from audit.report.observations import NotRun
from audit.wording import count


class OpaqueOnnx(Code):
    noun = "onnxruntime"

    def __init__(
        self, model: ReferenceModel, source: Source, options: PredictorOptions, data: UserData
    ) -> None:
        super().__init__(model, source, options, data)
        self._runtime = runtime_of(source, model.workspace)

    def outputs(self, rows: Rows) -> dict[str, Any]:
        return self._run(rows.numbers)

    def call(self, rows: Floats, width: int) -> Predictions:
        return self._as_predictions(self._run(rows), width)

    def _run(self, inputs: Inputs) -> dict[str, Any]:
        return self._runtime.outputs(
            self.output_names(), self.signature().labels, inputs, len(self.source.content())
        )

    def _as_predictions(self, outputs: dict[str, Any], width: int) -> Predictions:
        scores = [output for output in outputs.values() if output.dtype.kind == "f"]
        if len(scores) != 1:
            raise NotRun(
                f"{self.source.name} has {len(scores)} outputs of scores, and the gate compares one."
            )
        # A classifier's one score comes as the second of two, beside its opposite.
        is_signed = (
            scores[0].shape[1] == 2 and width == 1 and np.array_equal(scores[0][:, 0], -scores[0][:, 1])
        )
        if scores[0].shape[1] == width or is_signed:
            return Predictions(scores[0][:, -width:])
        text = f"gives {count(scores[0].shape[1], 'value')} where the model gives {width:,}"
        return Predictions(np.full((len(scores[0]), width), np.nan), PredictionError(0, text))

    @once
    def output_names(self) -> list[str]:
        with self.source.reading():
            require_self_contained(model := parse_model(self.source.content()))
            input_of(model.graph)
        return [output.name for output in model.graph.output]

    def allowance(self) -> Allowance:
        return Allowance(FLOAT32_AGREE, float32=True)

    def caveats(self) -> Iterator[Caveat]:
        yield from super().caveats()
        yield Caveat("up to", "float32 rounding")

    def fix(self) -> str:
        return "Check that this is the model that it was made from, and convert it again."

    def fix_for_refusal(self) -> str:
        return self.fix()

    def how_it_runs(self) -> str:
        return "in onnxruntime"
