"""An ONNX file: its trees as the gate reads them, and its outputs as onnxruntime gives them."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from audit.arrays import Floats
from audit.artifacts.artifact import TreeArtifact
from audit.artifacts.black_box import second_class
from audit.artifacts.onnx.flows import Label, Scores
from audit.artifacts.onnx.graph import Graph, read_graph
from audit.artifacts.onnx.runtime import runtime_of
from audit.artifacts.onnx.trees import UnevenTrees
from audit.io.rows import Rows
from audit.io.source import Source
from audit.io.workspace import Workspace
from audit.models.predictor import PredictionError, Predictions, Signature, gathered
from audit.models.reference import ReferenceModel
from audit.once import in_background, once
from audit.options.declared import PredictorOptions
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.report.observations import Failed, Unavailable
from audit.trees.contract import Contract, SpecialInput
from audit.trees.forest import Forest, Summation
from audit.wording import count

WRONG_OUTPUTS = "trees in the wrong outputs"
# A larger file waits for its model, since reading both at once would take much memory.
MOST_BYTES_READ_AHEAD = 20_000_000


@once
def graph_of(source: Source, usual_width: int) -> Graph:
    return read_graph(source.content(), usual_width)


def read_ahead(source: Source, workspace: Workspace) -> None:
    """Reads and loads the file while the model's library starts. Any fault is reported later."""

    def read() -> None:
        if len(source.content()) <= MOST_BYTES_READ_AHEAD:
            runtime_of(source, workspace).start()
            graph_of(source, 0)
            runtime_of(source, workspace).load()

    in_background(read)


class OnnxFile(TreeArtifact):
    noun = "onnxruntime"

    def __init__(self, model: ReferenceModel, source: Source, options: PredictorOptions) -> None:
        super().__init__(model, source)
        self.raw_is_enough, self.tolerance = options.raw, options.tolerance or 0
        self.runtime = runtime_of(source, model.workspace)

    @once
    def graph(self) -> Graph:
        with self.source.reading():
            try:
                return self._read_graph()
            except UnevenTrees as error:
                finding = Finding(
                    f"It {error}.", self.source.name, cause=WRONG_OUTPUTS, fix=self.fix(WRONG_OUTPUTS)
                )
                raise Failed(self.source.guard, finding) from None

    def _read_graph(self) -> Graph:
        graph = graph_of(self.source, 0)
        # The file's own damage is reported even where the booster is damaged too.
        with suppress(Unavailable):
            if (
                not graph.says_width
                and (usual := self.model.signature().n_features) > graph.forest.n_features
            ):
                return graph_of(self.source, usual)
        return graph

    @once
    def forest(self) -> Forest:
        forest = self.graph().forest
        return replace(forest, summation=Summation(self.graph().base)) if self.graph().base else forest

    def signature(self) -> Signature:
        labels = list(self.graph().labels or ()) or None
        return replace(self.model.signature(), n_features=self.forest().n_features, labels=labels)

    @once
    def contract(self) -> Contract:
        gives_raw = self.is_raw(self.graph().outputs[self.main_output()])
        # A model that cannot be read has its own finding.
        inputs, has_defaults = Contract(), False
        with suppress(Unavailable):
            inputs, has_defaults = self.model.contract(), bool(self.model.forest().complete_columns)
        return Contract(
            excused=(SpecialInput.NAN,) if has_defaults else (),
            float32=self.graph().float32_input,
            whole_categories=True,
            gives_raw=gives_raw,
            tolerance=self.tolerance,
        ).within(inputs)

    def start(self) -> None:
        self.runtime.start()

    def predict(self, rows: Floats) -> Predictions:
        return self.as_predictions(self.main_output(), self.outputs(rows)[self.main_output()])

    def predict_table(self, rows: Rows) -> Predictions:
        order = self.model.quick_order(rows)
        return gathered([self.predict(rows.numbers[order])], [order])

    def outputs(self, rows: Floats) -> dict[str, Any]:
        graph = self.graph()
        return self.runtime.outputs([*graph.outputs], graph.labels, rows, graph.forest.steps_per_row)

    def as_predictions(self, name: str, output: Any) -> Predictions:
        wanted = self.model.signature()
        if output.dtype.kind == "f" and output.shape[1] == wanted.n_outputs:
            return Predictions(output)
        if output.dtype.kind == "f" and output.shape[1] == 2 and wanted.is_binary:
            is_raw = self.is_raw(self.graph().outputs[name])
            return Predictions(output[:, 1:]) if is_raw else second_class(Predictions(output), 0)
        given, needed = count(output[0].size, "value"), count(wanted.n_outputs, "score")
        text = f"gives {given} where {self.model.library} gives {needed}"
        return Predictions(np.full((len(output), wanted.n_outputs), np.nan), PredictionError(0, text))

    @once
    def main_output(self) -> str:
        """The output to compare: the raw score if there is one, and otherwise the prediction."""
        outputs = self.graph().outputs
        return min(
            outputs, key=lambda name: (isinstance(outputs[name], Label), not self.is_raw(outputs[name]))
        )

    def is_raw(self, flow: object) -> bool:
        return (
            isinstance(flow, Scores)
            and flow.is_sum
            and self.factor_in_leaves() == 1
            and not self.model.signature().link.of_shares
        )

    def rounds(self) -> bool:
        return self.graph().float32_numbers or self.graph().float32_input

    def adds_a_base(self) -> bool:
        flows = self.graph().outputs.values()
        return bool(self.graph().base) or any(isinstance(flow, Scores) and flow.base for flow in flows)

    @once
    def factor_in_leaves(self) -> float:
        """The slope or average that the converter has put into the leaves, or else 1."""
        reference = self.model.forest()
        size, usual = (
            _spread_of_leaves(self.forest()),
            _spread_of_leaves(reference) * abs(reference.summation.scale or 1),
        )
        is_scaled = abs(size - reference.scale * usual) < abs(size - usual)
        return reference.scale if is_scaled and not self.raw_is_enough else 1

    def caveats(self) -> Iterator[Caveat]:
        yield from super().caveats()
        if self.raw_is_enough and not self.model.signature().link.is_identity:
            yield Caveat("for", "raw scores")
        if self.graph().batch_size > 1:
            yield Caveat("for", f"batches of exactly {self.graph().batch_size:,} rows")
        if self.tolerance:
            yield Caveat("within", f"{self.tolerance:g}")

    def fix(self, cause: str | None = None) -> str:
        if not (export := self.model.export_command()):
            return (
                self.model.conversion_fix(cause)
                or "Check that this is the model that it was made from, and convert it again."
            )
        if self.model.forest().linear:
            return f"Train without linear_tree, or ship tree JSON: `{export}`"
        out = shlex.quote(f"{self.source.path.stem}-exact.onnx")
        return (
            "Write an exact file. It takes doubles, and its outputs are raw_score and prediction: "
            f"`{export} --out {out}`"
        )

    def how_it_runs(self) -> str:
        return "in onnxruntime"


def _spread_of_leaves(forest: Forest) -> float:
    """Sums each tree's range of leaves, which no base score changes. With no split, it sums leaves."""
    leaves = np.where(forest.is_split, np.nan, forest.value)
    ranges = np.fmax.reduceat(leaves, forest.roots) - np.fmin.reduceat(leaves, forest.roots)
    return float(ranges.sum() or np.nansum(np.abs(leaves)))
