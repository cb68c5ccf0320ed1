"""An ONNX file as a version. onnxruntime gives its predictions."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from audit.arrays import Floats
from audit.artifacts.onnx.feed import TYPES, Feed, Misfit, as_input_name, keys_of, matched_inputs
from audit.artifacts.onnx.file import graph_of
from audit.artifacts.onnx.flows import Scores
from audit.artifacts.onnx.graph import Graph, inputs_of
from audit.artifacts.onnx.messages import attribute_value, parse_model, require_self_contained
from audit.artifacts.onnx.runtime import RowsRefused, runtime_of
from audit.checks.compare.versions.version import CannotScore, Interface, Predicted, Version
from audit.diagnosis.labels import class_numbers
from audit.errors import Unsupported
from audit.io.rows import Columns, Names, Rows
from audit.io.source import Source
from audit.io.workspace import Workspace
from audit.once import once
from audit.trees.contract import Contract, cuts_for_float32
from audit.trees.forest import Forest, Link, Summation
from colorpoly.io.cells import MISSING_SPELLINGS

TEXT = 8


class OnnxVersion(Version):
    def __init__(self, name: str, source: Source, workspace: Workspace) -> None:
        super().__init__(name, source)
        self._runtime = runtime_of(source, workspace)

    def start(self) -> None:
        self._runtime.start()

    @once
    def interface(self) -> Interface:
        graph = self._proto().graph
        inputs, widths = inputs_of(graph), self._widths()
        is_named = len(inputs) > 1 and max(widths) == 1
        interface = Interface(
            sum(widths) if widths and min(widths) > 0 else None,
            [one.name for one in inputs if is_named],
            as_input_name if is_named else str,
            has_order=not is_named,
            takes_names={at: at in self._text_columns() for at in range(len(inputs)) if is_named},
            vocabulary=self._vocabulary() if self._text_columns() else None,
            labels=self._labels(),
            batch_size=self._batch_size(),
            tensors=(_types(inputs), _types(graph.output)),
        )
        if not (trees := self._trees()):
            return interface
        link, n_outputs = self._link(), trees.forest.n_classes
        if link is None or (link.name == "identity" and interface.labels):
            # A classifier's leaves may be the classes' shares, or raw scores.
            return interface
        return replace(
            interface, n_outputs=n_outputs, gives_probabilities=link.gives_probabilities, link=link
        )

    def own_columns(self) -> Columns | None:
        names = self.interface().names
        return Columns(names, spell=as_input_name, text=self._text_columns()) if names else None

    def adopt(self, lent: Columns) -> Columns:
        if text := self._text_columns():
            return Columns(lent.names, by_position=lent.by_position, text=text)
        return super().adopt(lent)

    def predict(self, rows: Rows, columns: Columns, other: Interface) -> Predicted:
        graph, labels = self._proto().graph, self.interface().labels
        names, trees = [output.name for output in graph.output], self._trees()
        steps = trees.forest.steps_per_row if trees else len(self.source.content())
        try:
            outputs = self._runtime.outputs(names, labels, self._arrays(rows, columns), steps)
        except RowsRefused as error:
            raise CannotScore(str(error)) from None
        chosen = [cells for cells in outputs.values() if cells.dtype.kind != "f"]
        classes = class_numbers(chosen[0].tolist(), labels) if chosen and labels else None
        is_told = classes is not None and not np.isnan(classes).any()
        return Predicted(self._scores_among(outputs), np.asarray(classes, np.int64) if is_told else None)

    @once
    def forest(self) -> Forest | None:
        trees, flow, link = self._trees(), self._flow(), self._link()
        if not (trees and flow and link) or flow.factor != 1 or trees.ensemble_of_tree.any():
            return None
        forest, base = trees.forest, np.add(trees.base or 0, flow.base / flow.scale)
        if trees.float32_input:
            cuts = np.where(forest.is_numeric, cuts_for_float32(forest.value), forest.value)
            forest = replace(forest, value=cuts, float32_input=True)
        summation = Summation(tuple(np.ravel(base).tolist()), trees.float32_sums or flow.float32)
        return replace(forest, link=link._replace(slope=flow.scale), summation=summation)

    def inputs(self) -> Contract:
        return Contract() if self._trees() else super().inputs()

    @once
    def _proto(self) -> Any:
        with self.source.reading():
            require_self_contained(model := parse_model(self.source.content()))
        return model

    @once
    def _trees(self) -> Graph | None:
        """Its trees, if they read its one input as it is."""
        with self.source.reading(), suppress(Unsupported):
            return graph_of(self.source, 0)
        return None

    def _flow(self) -> Scores | None:
        """What its prediction is made of. That is the output with a link, if it gives raw scores too."""
        name, trees = self._prediction_name(), self._trees()
        flow = trees.outputs[name] if trees and name else None
        return flow if isinstance(flow, Scores) else None

    def _prediction_name(self) -> str | None:
        trees = self._trees()
        if not trees or None in trees.outputs.values():
            return None
        is_sum = {name: flow.is_sum for name, flow in trees.outputs.items() if isinstance(flow, Scores)}
        return min(is_sum, key=is_sum.__getitem__, default=None)

    def _link(self) -> Link | None:
        return Link(flow.link) if (flow := self._flow()) else None

    def _scores_among(self, outputs: dict[str, Any]) -> Floats:
        scores = {name: cells for name, cells in outputs.items() if cells.dtype.kind == "f"}
        if not (name := self._prediction_name()) and len(scores) != 1:
            with self.source.reading():
                raise Unsupported(f"has {len(scores)} outputs of scores, and the gate compares one")
        found: Floats = scores[name or next(iter(scores))]
        # A classifier's one score may come as the second of two, beside its opposite.
        is_signed = found.shape[1] == 2 and np.array_equal(found[:, 0], -found[:, 1])
        return found[:, 1:] if is_signed and self.interface().labels else found

    def _arrays(self, rows: Rows, columns: Columns) -> Any:
        graph = self._proto().graph
        if self._trees():
            return rows.numbers
        import pandas as pd

        try:
            with self.source.reading():
                inputs = matched_inputs(graph, columns.names, not self.interface().names)
        except Misfit as misfit:
            raise CannotScore(f"cannot take the rows. {misfit}") from None
        frame, keys = pd.DataFrame(rows.numbers), keys_of(graph)
        for at in columns.text:
            cells = pd.Series(rows.labels[at], dtype=object)
            frame[at] = cells.mask(cells.isin({*MISSING_SPELLINGS} - keys))
        for one in (one for one in inputs if one.integer_range()):
            if (rows.numbers[:, one.columns] % 1 != 0).any():
                raise CannotScore(
                    f"takes {one.name} as integers, and the rows have a gap or a fraction there"
                )
        marker = next((text for text in ("nan", "None", "") if text in keys), "nan")
        return Feed(inputs, dict.fromkeys(columns.text, marker)).arrays(frame)

    def _vocabulary(self) -> frozenset[object]:
        with self.source.reading():
            return keys_of(self._proto().graph) - {*(self._labels() or ())}

    def _batch_size(self) -> int:
        shapes = (one.type.tensor_type.shape.dim for one in inputs_of(self._proto().graph))
        return max([0, *(sizes[0].dim_value for sizes in shapes if sizes)])

    def _widths(self) -> list[int]:
        shapes = (one.type.tensor_type.shape.dim for one in inputs_of(self._proto().graph))
        return [sizes[1].dim_value if len(sizes) == 2 else len(sizes) for sizes in shapes]

    def _text_columns(self) -> list[int]:
        kinds = [one.type.tensor_type.elem_type for one in inputs_of(self._proto().graph)]
        return np.flatnonzero(np.repeat(kinds, np.maximum(self._widths(), 0)) == TEXT).tolist()

    def _labels(self) -> Names | None:
        if trees := self._trees():
            return list(trees.labels or ()) or None
        with self.source.reading():
            lists = [
                attribute_value(one)
                for node in self._proto().graph.node
                for one in node.attribute
                if one.name.startswith("classlabels_")
            ]
        return next((list(labels) for labels in reversed(lists) if len(labels)), None)


def _types(tensors: Any) -> dict[str, str]:
    kinds = {one.name: TYPES.get(one.type.tensor_type.elem_type) for one in tensors}
    return {
        name: "text" if kind == "O" else np.dtype(kind).name if kind else "a list of maps"
        for name, kind in kinds.items()
    }
