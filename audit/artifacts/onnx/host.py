"""onnxruntime itself, in the child process."""

import pickle
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import onnxruntime

from audit.cores import cores
from audit.io.child import Message, serve

BATCH_ROWS = 2_500


class Host:
    def __init__(self) -> None:
        self._sessions: dict[str, Any] = {}

    def load(self, content: bytes, *, part: str) -> Message:
        options = onnxruntime.SessionOptions()
        # On more threads the trees are added in another order, so it is batches that run side by side.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._sessions[part] = onnxruntime.InferenceSession(
                content, options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # its own errors share no other base
            return _complaint(error)
        return {}, []

    def run(self, inputs: bytes, *, names: list[str], labels: list[object] | None) -> Message:
        """Each output as a matrix of doubles, or as a list if it holds labels."""
        try:
            count, runs = _run(
                self._sessions["whole"], inputs, names, lambda output: _as_array(output, labels)
            )
        except Exception as error:
            return _complaint(error)
        for size, run in runs:
            for name, part in zip(names, run, strict=True):
                if not _is_by_row(part, size):
                    return {"misshapen": [name, size, part.shape]}, []
        outputs = [
            np.concatenate([run[at].reshape(size, -1) for size, run in runs])[:count]
            for at in range(len(names))
        ]
        lists = [None if output.dtype.kind == "f" else output[:, 0].tolist() for output in outputs]
        blobs = [output.astype("f8").tobytes() if output.dtype.kind == "f" else b"" for output in outputs]
        return {"lists": lists}, blobs

    def preprocess(self, inputs: bytes, *, wanted: list[int] | None) -> Message:
        """The columns that are wanted of the matrix that the graph's model gets, in its own type."""
        try:
            count, runs = _run(
                self._sessions["preprocessing"],
                inputs,
                None,
                lambda matrix: matrix if wanted is None else matrix[:, wanted],
            )
            return {}, [pickle.dumps(np.concatenate([matrix for _, (matrix,) in runs])[:count])]
        except Exception as error:
            return _complaint(error)


def _run(
    session: Any, inputs: bytes, names: list[str] | None, read: Callable[[Any], Any]
) -> tuple[int, list[tuple[int, list[Any]]]]:
    """The number of rows, and each batch's size and outputs. Both ends of this pipe are the gate."""
    feeds, first = pickle.loads(inputs), session.get_inputs()[0]
    if not isinstance(feeds, dict):
        with np.errstate(over="ignore"):
            feeds = {first.name: feeds.astype("f4" if "float" in first.type else "f8")}
    count = len(feeds[first.name])
    # A graph may take only batches of one size.
    fixed = first.shape[0] if first.shape and isinstance(first.shape[0], int) else 0
    places, size = np.arange(count + -count % (fixed or 1)) % count, fixed or BATCH_ROWS

    def run_batch(rows: Any) -> tuple[int, list[Any]]:
        return len(rows), [
            *map(read, session.run(names, {name: cells[rows] for name, cells in feeds.items()}))
        ]

    with ThreadPoolExecutor(cores()) as pool:
        return count, list(pool.map(run_batch, np.split(places, range(size, len(places), size))))


def _complaint(error: Exception) -> Message:
    return {"complaint": " ".join(str(error).split())[-3000:]}, []


def _is_by_row(output: Any, n_rows: int) -> bool:
    """Whether it has an entry for each row: one label, or one list of scores."""
    widths = [size for size in output.shape[n_rows > 1 :] if size != 1]
    most_axes = 1 if output.dtype.kind == "f" else 0
    return (n_rows == 1 or tuple(output.shape[:1]) == (n_rows,)) and len(widths) <= most_axes


def _as_array(output: Any, labels: list[object] | None) -> Any:
    """An output as an array. ZipMap gives a dictionary for each row, which is read by label."""
    if isinstance(output, list):
        return np.array([[row.get(label, np.nan) for label in labels or row] for row in output])
    return np.asarray(output)


if __name__ == "__main__":
    onnxruntime.disable_telemetry_events()  # on Windows, the variable is not enough
    serve(Host())
