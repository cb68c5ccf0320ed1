"""An ONNX file for a model whose trees cannot be read. It is only run."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from audit.arrays import Floats
from audit.artifacts.black_box import Code
from audit.artifacts.onnx.graph import input_of
from audit.artifacts.onnx.messages import attribute_value, parse_model, tensor_value
from audit.artifacts.onnx.runtime import Runtime
from audit.artifacts.user_data import UserData
from audit.errors import Unsupported
from audit.io.source import Source
from audit.models.predictor import PredictionError, Predictions
from audit.models.reference import Allowance, ReferenceModel
from audit.once import once
from audit.options.declared import PredictorOptions
from audit.report.ledger import Caveat
from audit.report.observations import NotRun
from audit.wording import count

# Some hundreds of float32's roundings.
FLOAT32_AGREE = 2e-5


class OpaqueOnnx(Code):
    noun = "onnxruntime"

    def __init__(
        self, model: ReferenceModel, source: Source, options: PredictorOptions, data: UserData
    ) -> None:
        super().__init__(model, source, options, data)
        self._runtime = Runtime(source, model.workspace)

    def outputs(self, rows: Floats) -> dict[str, Any]:
        return self._runtime.outputs(
            self.output_names(), self.signature().labels, rows, len(self.source.content())
        )

    def call(self, rows: Floats, width: int) -> Predictions:
        scores = [output for output in self.outputs(rows).values() if output.dtype.kind == "f"]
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
        return Predictions(np.full((len(rows), width), np.nan), PredictionError(0, text))

    @once
    def output_names(self) -> list[str]:
        """Reading every value shows that the graph names no other file."""
        with self.source.reading():
            model = parse_model(self.source.content())
            if model.functions or model.graph.sparse_initializer:
                raise Unsupported("has functions or sparse tensors, which the gate does not read")
            list(map(tensor_value, model.graph.initializer))
            list(
                map(attribute_value, (attribute for node in model.graph.node for attribute in node.attribute))
            )
            input_of(model.graph)
        return [output.name for output in model.graph.output]

    def allowance(self) -> Allowance:
        return Allowance(FLOAT32_AGREE)

    def caveats(self) -> Iterator[Caveat]:
        yield from super().caveats()
        yield Caveat("up to", "float32 rounding")

    def fix(self) -> str:
        return "Check that this is the model that it was made from, and convert it again."

    def fix_for_refusal(self) -> str:
        return self.fix()

    def how_it_runs(self) -> str:
        return "in onnxruntime"
