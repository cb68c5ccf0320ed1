"""onnxruntime itself, in the child process."""

from typing import Any

import numpy as np
import onnxruntime

from audit.io.child import Message, serve


class Host:
    def load(self, content: bytes) -> Message:
        options = onnxruntime.SessionOptions()
        # On more threads the trees are added in another order.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # its own errors share no other base
            return {"complaint": " ".join(str(error).split())[-300:]}, []
        return {}, []

    def run(self, rows: bytes, *, count: int, labels: list[object] | None) -> Message:
        """Each output as a matrix of doubles, or as a list if it holds labels."""
        (taken,) = self._session.get_inputs()
        with np.errstate(over="ignore"):
            matrix = np.frombuffer(rows).reshape(count, -1).astype("f4" if "float" in taken.type else "f8")
        size = taken.shape[0] if taken.shape and isinstance(taken.shape[0], int) and taken.shape[0] else count
        # A graph may take only batches of one size.
        padded = np.resize(matrix, (count + -count % size, matrix.shape[1]))
        try:
            runs = [
                self._session.run(None, {taken.name: batch})
                for batch in np.split(padded, len(padded) // size)
            ]
            outputs = [
                np.concatenate([_by_row(_as_array(part, labels), size) for part in parts])[:count]
                for parts in zip(*runs, strict=True)
            ]
        except Exception as error:
            return {"complaint": " ".join(str(error).split())[-300:]}, []
        lists = [None if output.dtype.kind == "f" else output[:, 0].tolist() for output in outputs]
        blobs = [output.astype("f8").tobytes() if output.dtype.kind == "f" else b"" for output in outputs]
        return {"lists": lists}, blobs


def _by_row(output: Any, n_rows: int) -> Any:
    if output.size % n_rows:
        raise ValueError(f"for {n_rows} rows, an output has the shape {output.shape}")
    return output.reshape(n_rows, -1)


def _as_array(output: Any, labels: list[object] | None) -> Any:
    """An output as an array. ZipMap gives a dictionary for each row, which is read by label."""
    if isinstance(output, list):
        return np.array([[row.get(label, np.nan) for label in labels or row] for row in output])
    return np.asarray(output)


if __name__ == "__main__":
    serve(Host())
