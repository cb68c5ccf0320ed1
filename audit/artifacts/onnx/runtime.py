"""One file in onnxruntime, in a child under the usual limits."""

import pickle
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Any

import numpy as np

from audit.arrays import Floats
from audit.cores import taking_turns
from audit.errors import Unreadable, Unsupported
from audit.io.child import Child, Died, Message, OverLimit, python_child
from audit.io.source import Source
from audit.once import once
from audit.report.findings import Finding
from audit.report.observations import Failed
from audit.wording import count

SECONDS = 10
SECONDS_PER_STEP = 1e-6
MEMORY = 2**30
MEMORY_PER_BYTE = 100
BYTES_PER_NODE = 40
ROWS_AT_ONCE = 20_000
# Its complaints that are no fault of the file.
CANNOT_HERE = ("Unsupported model IR version", "official support", "locale", "not a registered function/op")

# One matrix, or an array for each input by name.
Inputs = Floats | dict[str, Any]


class RowsRefused(Exception):
    """The graph raised an error on raw rows. Its own words might quote one, so this has only the operator."""

    def __init__(self, complaint: str) -> None:
        found = re.search(r"while running (\w+) node", complaint)
        super().__init__(f"raises an error{f' in the operator {found[1]}' if found else ''}")


@once
def runtime_of(source: Source, cleanup: ExitStack) -> "Runtime":
    return Runtime(source, cleanup)


class Runtime:
    """Call it only once the graph has been read, which shows that it names no other file."""

    def __init__(self, source: Source, cleanup: ExitStack) -> None:
        self._source, self._cleanup = source, cleanup

    def outputs(
        self, names: list[str], labels: Sequence[object] | None, rows: Inputs, steps_per_row: int
    ) -> dict[str, Any]:
        """Each output by name: a matrix of scores, or a list of labels."""
        self.load()
        parts: list[list[Any]] = [[] for _ in names]
        for n_rows, block in _blocks(rows):
            request = {"command": "run", "names": names, "labels": labels}
            reply, blobs = self._ask(request, block, n_rows * steps_per_row, isinstance(rows, dict))
            if "misshapen" in reply:
                name, size, shape = reply["misshapen"]
                message = f"For {count(size, 'row')}, its output {name} has the shape {tuple(shape)}."
                fix = "Give each output the rows as its first axis. Reshape does not transpose."
                raise Failed(
                    "replay.whole", Finding(message, self._source.name, cause="wrong shape", fix=fix)
                )
            for so_far, listed, blob in zip(parts, reply["lists"], blobs, strict=True):
                so_far.append(
                    np.array(listed, dtype=object) if listed else np.frombuffer(blob).reshape(n_rows, -1)
                )
        return dict(zip(names, map(np.concatenate, parts), strict=True))

    def preprocess(self, graph: bytes, rows: Inputs, wanted: list[int] | None) -> Any:
        """Runs the part of the file that makes a matrix from raw rows."""
        self._load_part("preprocessing", graph)
        request = {"command": "preprocess", "wanted": wanted}
        answers = (
            self._ask(request, block, n_rows * len(graph), is_raw=True) for n_rows, block in _blocks(rows)
        )
        return np.concatenate([pickle.loads(blob) for _, (blob,) in answers])

    @once
    def start(self) -> Child:
        return self._cleanup.enter_context(closing(python_child("onnxruntime", "audit.artifacts.onnx.host")))

    def load(self) -> None:
        self._load_part("whole", self._source.content())

    @once
    def _load_part(self, part: str, content: bytes) -> None:
        with taking_turns(len(content) // BYTES_PER_NODE):
            self._ask({"command": "load", "part": part}, content, 10 * len(content))

    def _ask(self, request: dict[str, Any], blob: bytes, steps: int, is_raw: bool = False) -> Message:
        memory = MEMORY + MEMORY_PER_BYTE * len(self._source.content()) + 4 * len(blob)
        with self._source.reading("replay.whole"):
            try:
                reply, blobs = self.start().ask(
                    request, blob, seconds=SECONDS + steps * SECONDS_PER_STEP, memory=memory
                )
            except OverLimit as stop:
                raise Unreadable(f"{stop} in onnxruntime") from None
            except Died as stop:
                if stop.is_crash:
                    raise Unreadable("crashes onnxruntime") from None
                raise
            if complaint := reply.get("complaint"):
                if is_raw:
                    raise RowsRefused(complaint)
                is_no_fault = any(words in complaint for words in CANNOT_HERE)
                raise (Unsupported if is_no_fault else Unreadable)(
                    f"is refused by onnxruntime: {complaint[-300:].rstrip('.')}"
                )
        return reply, blobs


def _blocks(rows: Inputs) -> Iterator[tuple[int, bytes]]:
    """Yields each block's number of rows, and the block."""
    total = len(next(iter(rows.values())) if isinstance(rows, dict) else rows)
    for start in range(0, total, ROWS_AT_ONCE):
        span = slice(start, start + ROWS_AT_ONCE)
        block = {name: cells[span] for name, cells in rows.items()} if isinstance(rows, dict) else rows[span]
        yield min(ROWS_AT_ONCE, total - start), pickle.dumps(block)
