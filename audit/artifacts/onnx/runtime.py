"""One file in onnxruntime, in a child under the usual limits."""

from collections.abc import Sequence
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
TOO_NEW = ("Unsupported model IR version", "official support")


class Runtime:
    def __init__(self, source: Source, cleanup: ExitStack) -> None:
        self._source, self._cleanup = source, cleanup

    def outputs(
        self, names: list[str], labels: Sequence[object] | None, rows: Floats, steps_per_row: int
    ) -> dict[str, Any]:
        """Each output by name: a matrix of scores, or a list of labels.

        The graph has been read, so it names no other file.
        """
        self._load()
        parts: list[list[Any]] = [[] for _ in names]
        for start in range(0, len(rows), ROWS_AT_ONCE):
            block = rows[start : start + ROWS_AT_ONCE]
            request = {
                "command": "run",
                "count": len(block),
                "names": names,
                "labels": labels,
            }
            reply, blobs = self._ask(request, block.tobytes(), len(block) * steps_per_row)
            if "misshapen" in reply:
                name, n_rows, shape = reply["misshapen"]
                message = f"For {count(n_rows, 'row')}, its output {name} has the shape {tuple(shape)}."
                fix = "Give each output the rows as its first axis. Reshape does not transpose."
                raise Failed(
                    "replay.whole", Finding(message, self._source.name, cause="wrong shape", fix=fix)
                )
            for so_far, listed, blob in zip(parts, reply["lists"], blobs, strict=True):
                so_far.append(
                    np.array(listed, dtype=object) if listed else np.frombuffer(blob).reshape(len(block), -1)
                )
        return dict(zip(names, map(np.concatenate, parts), strict=True))

    @once
    def start(self) -> Child:
        return self._cleanup.enter_context(closing(python_child("onnxruntime", "audit.artifacts.onnx.host")))

    @once
    def _load(self) -> None:
        content = self._source.content()
        with taking_turns(len(content) // BYTES_PER_NODE):
            self._ask({"command": "load"}, content, 10 * len(content))

    def _ask(self, request: dict[str, Any], blob: bytes, steps: int) -> Message:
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
                is_too_new = any(words in complaint for words in TOO_NEW)
                raise (Unsupported if is_too_new else Unreadable)(
                    f"is refused by onnxruntime: {complaint.rstrip('.')}"
                )
        return reply, blobs
