"""Which raw column each input of a graph takes, and in what type."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from audit.artifacts.onnx.graph import inputs_of
from audit.artifacts.onnx.messages import attribute_value, tensor_value
from audit.errors import Unsupported
from audit.io.rows import Rows
from audit.models.pipeline.columns import LARGEST, RawColumn
from audit.wording import count, some

# NumPy's type for each of ONNX's, by its number.
TYPES = {
    1: "f4",
    2: "u1",
    3: "i1",
    4: "u2",
    5: "i2",
    6: "i4",
    7: "i8",
    8: "O",
    9: "?",
    10: "f2",
    11: "f8",
    12: "u4",
}
# The attributes in which an encoder lists what it looks for.
KEYS = ("cats_strings", "cats_int64s", "keys_strings", "keys_int64s", "keys_floats")
FLOATS_INSTEAD = "Convert it with FloatTensorType for that column."


class Misfit(Exception):
    """The graph cannot take the pipeline's rows."""

    def __init__(self, message: str, cause: str, fix: str, column: str | None = None) -> None:
        super().__init__(message)
        self.cause, self.fix, self.column = cause, fix, column


@dataclass(frozen=True)
class GraphInput:
    name: str
    dtype: np.dtype[Any]
    columns: list[int]
    is_flat: bool

    def integer_range(self) -> tuple[float, float] | None:
        if self.dtype.kind not in "iu":
            return (0, 1) if self.dtype.kind == "b" else None
        return max(-LARGEST, np.iinfo(self.dtype).min), min(LARGEST, np.iinfo(self.dtype).max)


def matched_inputs(graph: Any, names: Sequence[str], by_position: bool) -> list[GraphInput]:
    """Matches by name. Inputs of several columns have no such names, and take the columns in order."""
    inputs = inputs_of(graph)
    tensors = [one.type.tensor_type for one in inputs]
    if not inputs or any(one.elem_type not in TYPES or len(one.shape.dim) > 2 for one in tensors):
        raise Unsupported("has an input that is not a column or a matrix of numbers or text")
    widths = [one.shape.dim[1].dim_value if len(one.shape.dim) == 2 else 1 for one in tensors]
    places = _by_name(names)
    is_named = not by_position and any(one.name in places for one in inputs)
    if len(inputs) == 1 and not is_named and (widths[0] <= 0 or not tensors[0].shape.dim):
        widths = [len(names)]
    if is_named or (len(inputs) > 1 and max(widths) <= 1 and not by_position):
        if absent := [one.name for one in inputs if one.name not in places]:
            raise Misfit(
                f"It takes {some(absent)}, which the pipeline does not. The pipeline's columns are "
                f"{some(names, 8)}.",
                "column names",
                "Convert it with an input for each column, under that column's name.",
                absent[0],
            )
        if max(widths) > 1:
            raise Unsupported("has an input that is named for one column, and takes several")
        columns = [[places[one.name]] for one in inputs]
    elif sum(widths) == len(names):
        columns = [part.tolist() for part in np.split(np.arange(len(names)), np.cumsum(widths)[:-1])]
    else:
        raise Unsupported(
            f"takes {count(sum(widths), 'column')} with no names, and the pipeline {len(names):,}. If it "
            "holds only "
            "the last step, check it against that step alone"
        )
    return [
        GraphInput(one.name, np.dtype(TYPES[tensor.elem_type]), its, len(tensor.shape.dim) == 1)
        for one, tensor, its in zip(inputs, tensors, columns, strict=True)
    ]


def as_input_name(heading: str) -> str:
    """What skl2onnx makes of a column's name."""
    return re.sub(r"^(?=[0-9])", "_", re.sub(r"[^\w+]", "_", heading))


def keys_of(graph: Any) -> frozenset[Any]:
    """The categories that a graph's preprocessing looks for."""
    lists = [attribute_value(one) for node in graph.node for one in node.attribute if one.name in KEYS]
    lists += [tensor_value(one).ravel().tolist() for one in graph.initializer if one.data_type == one.STRING]
    return frozenset(key for keys in lists for key in keys if key == key)


def _by_name(names: Sequence[str]) -> dict[str, int]:
    """Each column's place, by its name and by what skl2onnx makes of that."""
    cleaned = [*map(as_input_name, names)]
    counts = Counter(cleaned)
    return {name: at for at, name in enumerate(cleaned) if counts[name] == 1} | {
        name: at for at, name in enumerate(names)
    }


@dataclass(frozen=True, eq=False)
class Feed:
    """`markers` has the text that stands for a gap, for each column that the graph takes as text."""

    inputs: list[GraphInput]
    markers: dict[int, str]

    @classmethod
    def of(cls, inputs: list[GraphInput], columns: list[RawColumn], texts: frozenset[object]) -> "Feed":
        """`texts` are those that the graph looks for. ONNX has no missing text.

        From Python, onnxruntime passes a gap as it prints. A graph may be made to take empty text instead.
        """
        is_free = "" in texts and not any("" in column.known for column in columns)
        markers = {}
        for at in (at for one in inputs if one.dtype.kind == "O" for at in one.columns):
            printed = "None" if columns[at].missing is None else "nan"
            markers[at] = "" if is_free and printed not in texts else printed
        return cls(inputs, markers)

    def arrays(self, frame: Any) -> dict[str, Any]:
        arrays = {}
        for one in self.inputs:
            matrix = np.column_stack([self._cells(frame.iloc[:, at], at, one.dtype) for at in one.columns])
            arrays[one.name] = matrix[:, 0] if one.is_flat else matrix
        return arrays

    def require_fit(self, rows: Rows, columns: list[RawColumn]) -> None:
        for one in self.inputs:
            for at in one.columns:
                _require_fit(one, columns[at], rows.typed.iloc[:, at], rows)

    def _cells(self, cells: Any, at: int, dtype: np.dtype[Any]) -> Any:
        if dtype.kind == "O":
            return np.array([*map(str, cells.to_numpy(object, na_value=self.markers[at]))], dtype=object)
        with np.errstate(all="ignore"):
            is_plain = isinstance(cells.dtype, np.dtype) and cells.dtype.kind != "O"
            return (cells.to_numpy() if is_plain else cells.astype(float).to_numpy()).astype(dtype)


def _require_fit(taken: GraphInput, column: RawColumn, cells: Any, rows: Rows) -> None:
    name, takes_text = column.name, taken.dtype.kind == "O"
    if cells.notna().any() and takes_text == column.holds_numbers:
        wanted, given = ("text", "numbers") if takes_text else ("numbers", "text")
        fix = FLOATS_INSTEAD if takes_text else "Convert it with StringTensorType for that column."
        raise Misfit(f"It takes {name} as {wanted}, and the pipeline as {given}.", "input type", fix, name)
    if ends := taken.integer_range():
        numbers = cells.astype(float).to_numpy()
        is_whole = (
            (numbers == np.floor(numbers))
            & ((ends[0] <= numbers) | (ends[0] == -LARGEST))
            & ((numbers <= ends[1]) | (ends[1] == LARGEST))
        )
        if len(unfit := np.flatnonzero(~is_whole)):
            message = (
                f"It takes {name} as {taken.dtype}. {len(unfit):,} of your rows, the first "
                f"{rows.place(int(unfit[0]))}, "
                "have a gap, a fraction or too large a number there."
            )
            raise Misfit(message, "input type", FLOATS_INSTEAD, name)
