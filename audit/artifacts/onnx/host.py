"""onnxruntime itself, in the child process."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import onnxruntime

from audit.cores import cores
from audit.io.child import Message, serve

BATCH_ROWS = 2_500


class Host:
    def load(self, content: bytes) -> Message:
        options = onnxruntime.SessionOptions()
        # On more threads the trees are added in another order, so it is batches that run side by side.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # its own errors share no other base
            return {"complaint": " ".join(str(error).split())[-300:]}, []
        return {}, []

    def run(self, rows: bytes, *, count: int, names: list[str], labels: list[object] | None) -> Message:
        """Each output as a matrix of doubles, or as a list if it holds labels."""
        (taken,) = self._session.get_inputs()
        with np.errstate(over="ignore"):
            matrix = np.frombuffer(rows).reshape(count, -1).astype("f4" if "float" in taken.type else "f8")
        # A graph may take only batches of one size.
        fixed = taken.shape[0] if taken.shape and isinstance(taken.shape[0], int) else 0
        padded, size = (
            np.resize(matrix, (count + -count % (fixed or 1), matrix.shape[1])),
            fixed or BATCH_ROWS,
        )
        batches = np.split(padded, range(size, len(padded), size))

        def run_batch(batch: Any) -> list[Any]:
            return [_as_array(part, labels) for part in self._session.run(names, {taken.name: batch})]

        try:
            with ThreadPoolExecutor(cores()) as pool:
                runs = list(pool.map(run_batch, batches))
        except Exception as error:
            return {"complaint": " ".join(str(error).split())[-300:]}, []
        for batch, run in zip(batches, runs, strict=True):
            for name, part in zip(names, run, strict=True):
                if not _is_by_row(part, len(batch)):
                    return {"misshapen": [name, len(batch), part.shape]}, []
        outputs = [
            np.concatenate(
                [part.reshape(len(batch), -1) for part, batch in zip(parts, batches, strict=True)]
            )[:count]
            for parts in zip(*runs, strict=True)
        ]
        lists = [None if output.dtype.kind == "f" else output[:, 0].tolist() for output in outputs]
        blobs = [output.astype("f8").tobytes() if output.dtype.kind == "f" else b"" for output in outputs]
        return {"lists": lists}, blobs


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
