"""The ONNX file of a whole pipeline: fed by name, and cut where its preprocessing hands over to its model."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from audit.arrays import Floats, Ints
from audit.artifacts.onnx.feed import Feed, GraphInput, Misfit, keys_of, matched_inputs
from audit.artifacts.onnx.flows import Input
from audit.artifacts.onnx.graph import ENSEMBLES, Graph, inputs_of, read_nodes
from audit.artifacts.onnx.messages import parse_model, require_self_contained
from audit.artifacts.onnx.runtime import runtime_of
from audit.errors import Unsupported
from audit.io.rows import Rows
from audit.io.source import Source
from audit.models.pipeline.columns import Terms
from audit.models.pipeline.model import PipelineModel
from audit.once import once
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.report.observations import Failed, Unavailable
from audit.wording import some

MODELS = (*ENSEMBLES, "LinearClassifier", "LinearRegressor", "SVMClassifier", "SVMRegressor")
MARKERS = {"", "nan", "None"}


class RawGraph:
    """Its `model` is the pipeline, for the inputs that this graph can take and those that only it knows."""

    def __init__(self, source: Source, model: PipelineModel) -> None:
        self.source, self.model, self.runtime = source, model, runtime_of(source, model.workspace)
        with suppress(Unavailable):
            names = model.table().typed.columns
            integers = {
                names[at]: ends
                for one in self.inputs()
                if (ends := one.integer_range())
                for at in one.columns
            }
            # Empty text is tried too, unless it may stand for a gap.
            more = (self._keys() - MARKERS) | ({""} - self._keys())
            self.model = model.on_terms(Terms(frozenset(more), integers))

    @once
    def proto(self) -> Any:
        with self.source.reading():
            require_self_contained(model := parse_model(self.source.content()))
        return model

    @once
    def inputs(self) -> list[GraphInput]:
        with self._fitting():
            return matched_inputs(
                self.proto().graph, [*self.model.table().typed.columns], self.model.outline().by_position
            )

    @once
    def feed(self) -> Feed:
        feed = Feed.of(self.inputs(), self.model.raw_columns().columns, self._keys())
        with self._fitting():
            feed.require_fit(self.model.sample(), self.model.raw_columns().columns)
        return feed

    def arrays(self, rows: Rows) -> dict[str, Any]:
        with self._fitting():
            self.feed().require_fit(rows, self.model.raw_columns().columns)
        return self.feed().arrays(rows.typed)

    def caveats(self) -> Iterator[Caveat]:
        columns = self.model.raw_columns().columns
        for marker in sorted(
            {marker for at, marker in self.feed().markers.items() if columns[at].takes_missing}
        ):
            yield Caveat("with missing text passed as", f'"{marker}"')
        if integers := [
            columns[at].name for one in self.inputs() if one.dtype.kind in "iu" for at in one.columns
        ]:
            yield Caveat("for", f"integers under {some(integers, 2)}")

    def matrix(self, frame: Any, wanted: Ints | None = None) -> Floats:
        """What its model is given for these raw rows. A column that the matrix lacks is all zero."""
        width = self._first_row().shape[1]
        present = None if wanted is None else wanted[wanted < width].tolist()
        matrix = self.runtime.preprocess(self._preprocessing(), self.feed().arrays(frame), present).astype(
            float
        )
        return np.pad(matrix, ((0, 0), (0, 0 if wanted is None else len(wanted) - matrix.shape[1])))

    @once
    def trees(self) -> Graph:
        """The rest of the graph, which reads the matrix."""
        graph, first = self.proto().graph, self._first_row()
        nodes = _nodes_behind(graph, [output.name for output in graph.output], self._handover())
        if {one.name for one in inputs_of(graph)} & {name for node in nodes for name in node.input} - {
            self._handover()
        }:
            raise Unsupported("has outputs that do not all come from its model")
        trees = read_nodes(
            self.proto(), nodes, self._handover(), Input(float32=first.dtype == np.float32), 0, first.shape[1]
        )
        sizes = inputs_of(graph)[0].type.tensor_type.shape.dim
        return replace(trees, batch_size=sizes[0].dim_value if sizes else 0)

    @once
    def _first_row(self) -> Any:
        matrix = self.runtime.preprocess(
            self._preprocessing(), self.feed().arrays(self.model.table().typed[:1]), None
        )
        if matrix.ndim != 2 or matrix.dtype not in (np.float32, np.float64):
            raise Unsupported("does not give its model a matrix of floats")
        return matrix

    @once
    def _handover(self) -> str:
        """The tensor that its model reads."""
        names = {node.input[0] for node in self.proto().graph.node if node.op_type in MODELS and node.input}
        if len(names) != 1:
            raise Unsupported("has no one matrix that its model reads")
        return str(names.pop())

    @once
    def _preprocessing(self) -> bytes:
        whole = self.proto()
        part = type(whole)(ir_version=whole.ir_version, opset_import=whole.opset_import)
        part.graph.name = "preprocessing"
        part.graph.input.extend(whole.graph.input)
        part.graph.initializer.extend(whole.graph.initializer)
        part.graph.node.extend(_nodes_behind(whole.graph, [self._handover()]))
        # The model may read an input itself, which cannot be an output too.
        output = part.graph.output.add(name=f"{self._handover()} as the model reads it")
        part.graph.node.add(op_type="Identity", input=[self._handover()], output=[output.name])
        return bytes(part.SerializeToString())

    @once
    def _keys(self) -> frozenset[Any]:
        graph = self.proto().graph
        with self.source.reading():
            return keys_of(graph)

    @contextmanager
    def _fitting(self) -> Iterator[None]:
        with self.source.reading():
            try:
                yield
            except Misfit as misfit:
                finding = Finding(
                    str(misfit), self.source.name, cause=misfit.cause, fix=misfit.fix, column=misfit.column
                )
                raise Failed("parity.inputs", finding) from None


def _nodes_behind(graph: Any, outputs: Iterable[str], given: str | None = None) -> list[Any]:
    """The nodes that those tensors need, in their order, if the one that is `given` needs none."""
    needed, nodes = {*outputs}, []
    for node in reversed(graph.node):
        if needed & {*node.output} - {given}:
            nodes.append(node)
            needed.update(_read_by(node))
    return nodes[::-1]


def _read_by(node: Any) -> Iterator[str]:
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _read_by(inner)
