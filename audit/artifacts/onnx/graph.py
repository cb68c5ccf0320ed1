"""An ONNX file, as its trees and what each output makes of them. No other file is ever opened."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from audit.arrays import Ints
from audit.artifacts.onnx import flows
from audit.artifacts.onnx.ensembles import Ensemble, read_ensemble
from audit.artifacts.onnx.flows import Input, Label, Scores
from audit.artifacts.onnx.messages import attribute_value, parse_model, tensor_value
from audit.artifacts.onnx.trees import read_forest
from audit.errors import Unreadable, Unsupported
from audit.trees.forest import Forest
from audit.wording import some

ENSEMBLES = ("TreeEnsemble", "TreeEnsembleRegressor", "TreeEnsembleClassifier")
DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
TEST_IT_INSTEAD = "From Python, audit.check can test any function that runs it"
WHOLE_PIPELINE = f"If it was made from a pipeline, pass all of that as --model. {TEST_IT_INSTEAD}"


@dataclass(frozen=True, eq=False)
class Graph:
    forest: Forest  # with no link
    ensemble_of_tree: Ints
    outputs: dict[str, Scores | Label | None]
    labels: tuple[object, ...] | None
    says_width: bool
    base: tuple[float, ...]  # what the ensemble adds to each output's sum, or nothing
    float32_input: bool
    float32_numbers: bool
    float32_sums: bool
    batch_size: int = 0  # 0 or less if it takes any


def read_graph(content: bytes, usual_width: int = 0) -> Graph:
    """Reads a file. `usual_width` is its number of columns, if it does not say."""
    model = parse_model(content)
    taken = input_of(model.graph)
    tensor = taken.type.tensor_type
    batch_size, width = [size.dim_value for size in tensor.shape.dim] or [0, 0]
    rows = Input(float32=tensor.elem_type == flows.FLOAT)
    return replace(
        read_nodes(model, model.graph.node, taken.name, rows, width, usual_width), batch_size=batch_size
    )


def read_nodes(
    model: Any, nodes: Sequence[Any], name: str, rows: Input, width: int, usual_width: int
) -> Graph:
    """Reads the nodes that lead from the matrix of that name to the outputs. A `width` of 0 is unknown."""
    _require_known(model, nodes)
    graph = model.graph
    held: dict[str, Any] = {tensor.name: tensor_value(tensor) for tensor in graph.initializer} | {name: rows}
    ensembles: list[Ensemble] = []
    fed: list[Any] = []
    for node in nodes:
        if (
            not {*node.input} - {""} <= held.keys()
            or not node.output
            or (not node.input and node.op_type != "Constant")
        ):
            raise Unreadable(f"has a {node.op_type} whose input or output is not there")
        attributes = {attribute.name: attribute_value(attribute) for attribute in node.attribute}
        given = [held.get(name) for name in node.input]
        if node.op_type in ENSEMBLES:
            ensembles.append(read_ensemble(node.op_type, attributes))
            fed.append(given[0])
            held.update(zip(node.output, _outputs_of(ensembles[-1], len(ensembles) - 1), strict=False))
        elif node.op_type == "Constant":
            held[node.output[0]] = np.array(next(iter(attributes.values()), None))
        else:
            held[node.output[0]] = flows.follow(node.op_type, given, attributes)
    if not graph.output or not {tensor.name for tensor in graph.output} <= held.keys():
        raise Unreadable("has no outputs, or one that nothing computes")
    if not ensembles:
        raise Unsupported(f"has no tree ensemble. {TEST_IT_INSTEAD}")
    if not (isinstance(fed[0], Input) and all(rows is fed[0] for rows in fed)):
        raise Unsupported(
            f"changes its input before the trees, in a way that the gate cannot follow. {WHOLE_PIPELINE}"
        )
    if len({ensemble.n_outputs for ensemble in ensembles}) > 1:
        raise Unsupported("has several models in one graph")
    if (ensembles[0].base and (len(ensembles) > 1 or ensembles[0].is_average)) or any(
        one.base for one in ensembles[1:]
    ):
        raise Unsupported(f"has base_values beside an average or several ensembles. {TEST_IT_INSTEAD}")

    says_width = width > 0
    if not says_width:
        listed = map(np.size, (fed[0].nan_becomes, fed[0].zero_is_missing))
        width = max(usual_width, *listed, *(int(ensemble.feature.max()) + 1 for ensemble in ensembles))
    outputs = {tensor.name: _finished(held[tensor.name], len(ensembles)) for tensor in graph.output}
    labels = [flow.names for flow in outputs.values() if isinstance(flow, Label)]
    return Graph(
        *read_forest(ensembles, fed[0], width),
        outputs=outputs,
        labels=next(filter(None, labels), ensembles[0].labels),
        says_width=says_width,
        base=ensembles[0].base,
        float32_input=fed[0].float32,
        float32_sums=fed[0].float32 and not fed[0].is_widened,
        float32_numbers=any(ensemble.float32 for ensemble in ensembles),
    )


def inputs_of(graph: Any) -> list[Any]:
    constants = {tensor.name for tensor in graph.initializer}
    return [tensor for tensor in graph.input if tensor.name not in constants]


def input_of(graph: Any) -> Any:
    inputs = inputs_of(graph)
    shape = inputs[0].type.tensor_type if len(inputs) == 1 else None
    if (
        shape is None
        or shape.elem_type not in (flows.FLOAT, flows.DOUBLE)
        or len(shape.shape.dim) not in (0, 2)
    ):
        raise Unsupported(f"does not take one matrix of floats or doubles. {WHOLE_PIPELINE}")
    return inputs[0]


def _require_known(model: Any, nodes: Sequence[Any]) -> None:
    known = {*flows.OPERATORS, *ENSEMBLES, "Constant"}
    unknown = {node.op_type for node in nodes if node.op_type not in known or node.domain not in DOMAINS}
    if unknown := unknown | {function.name for function in model.functions}:
        raise Unsupported(
            f"has the operator {some(sorted(unknown))}, which the gate does not know. {WHOLE_PIPELINE}"
        )
    if model.graph.sparse_initializer:
        raise Unsupported("has a sparse tensor, which the gate does not read")


def _outputs_of(ensemble: Ensemble, number: int) -> list[Scores | Label]:
    scale = 1 / len(ensemble.roots) if ensemble.is_average else 1
    form = "both classes" if ensemble.labels and ensemble.n_outputs == 1 else "each class"
    scores = Scores((number,), ensemble.float32, scale, 0, ensemble.link, form=form)
    return [Label(ensemble.labels), scores] if ensemble.labels else [scores]


def _finished(flow: Any, n_ensembles: int) -> Scores | Label | None:
    if isinstance(flow, Scores) and flow.form in ("each class", "both classes"):
        if sorted(flow.ensembles) != list(range(n_ensembles)):
            raise Unreadable("has an output that does not add each of its ensembles once")
        return flow
    return flow if isinstance(flow, Label) else flows.OTHER
