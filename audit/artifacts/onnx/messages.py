"""An ONNX file's protobuf messages, and the values in them."""

import runpy
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from audit.errors import Unreadable, Unsupported
from colorpoly.io.text import refuse_placeholder

# By the name of an attribute's type, the field that holds its value.
FIELDS = {"FLOAT": "f", "INT": "i", "STRING": "s", "FLOATS": "floats", "INTS": "ints", "STRINGS": "strings"}
# By the name of a tensor's type: NumPy's type, and the field that holds its values unless they are raw.
TENSORS = {
    "FLOAT": ("<f4", "float_data"),
    "DOUBLE": ("<f8", "double_data"),
    "INT64": ("<i8", "int64_data"),
    "INT32": ("<i4", "int32_data"),
    "INT16": ("<i2", "int32_data"),
    "INT8": ("i1", "int32_data"),
    "UINT8": ("u1", "int32_data"),
    "BOOL": ("?", "int32_data"),
    "STRING": ("O", "string_data"),
}


def parse_model(content: bytes) -> Any:
    model = _model_class()()
    from google.protobuf.message import DecodeError

    refuse_placeholder(content)
    try:
        model.ParseFromString(content)
    except DecodeError:
        raise Unreadable("is not an ONNX model, or was cut short") from None
    if not (model.graph.node and model.opset_import):
        raise Unreadable("is not an ONNX model, or was cut short")
    return model


@cache
def _model_class() -> Any:
    """onnx's own ModelProto. Importing the whole package would take longer than a small audit."""
    package = find_spec("onnx")
    if not (package and package.origin):
        raise Unsupported('needs the ONNX libraries: install colorpoly with its extra, as in "PATH[onnx]"')
    return runpy.run_path(str(Path(package.origin).with_name("onnx_ml_pb2.py")))["ModelProto"]


def require_self_contained(model: Any) -> None:
    """For a graph that is only run: onnxruntime would open any other file that it names."""
    if model.functions:
        raise Unsupported("has functions, which the gate does not read")
    graphs = [model.graph]
    for graph in graphs:
        attributes = [attribute for node in graph.node for attribute in node.attribute]
        if graph.sparse_initializer or any(
            one.HasField("sparse_tensor") or one.sparse_tensors for one in attributes
        ):
            raise Unsupported("has a sparse tensor, which the gate does not read")
        for tensor in [
            *graph.initializer,
            *(tensor for one in attributes for tensor in (one.t, *one.tensors)),
        ]:
            _require_inside(tensor)
        graphs += [inner for one in attributes for inner in (one.g, *one.graphs) if inner.ByteSize()]


def _require_inside(tensor: Any) -> None:
    if tensor.external_data or tensor.data_location == tensor.EXTERNAL:
        raise Unsupported("keeps data in another file, which the gate never opens. Save it as one file")


def attribute_value(attribute: Any) -> Any:
    kind = attribute.AttributeType.Name(attribute.type)
    if kind == "TENSOR":
        return tensor_value(attribute.t)
    if kind == "UNDEFINED" or attribute.ref_attr_name:
        raise Unreadable("has a damaged attribute")
    if kind not in FIELDS:
        raise Unsupported("has an attribute of a kind that the gate does not read, such as a graph")
    value = getattr(attribute, FIELDS[kind])
    if kind.startswith("STRING"):
        return _texts(value) if kind == "STRINGS" else _texts([value])[0]
    return value[:] if kind in ("FLOATS", "INTS") else value


def tensor_value(tensor: Any) -> Any:
    _require_inside(tensor)
    try:
        kind = tensor.DataType.Name(tensor.data_type)
        if kind not in TENSORS:
            raise Unsupported(f"has a tensor of type {kind}, which the gate does not read")
        dtype, field = TENSORS[kind]
        if tensor.HasField("raw_data"):
            return np.frombuffer(tensor.raw_data, dtype).reshape(tensor.dims)
        values = getattr(tensor, field)[:]
        return np.array(_texts(values) if kind == "STRING" else values, dtype).reshape(tensor.dims)
    except (ValueError, OverflowError):
        raise Unreadable("has a damaged tensor") from None


def _texts(values: list[bytes]) -> list[str]:
    try:
        # A million nodes have only a few modes between them.
        return list(map(cache(bytes.decode), values))
    except UnicodeDecodeError:
        raise Unreadable("has a name that is not UTF-8") from None
