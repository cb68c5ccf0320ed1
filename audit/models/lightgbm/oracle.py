"""Real LightGBM, in a child process that all of a run's models share."""

import threading
from typing import Any

from audit.errors import Unreadable, UsageError
from audit.io.child import Child, Died, Message, OverLimit, python_child
from audit.io.source import Source
from audit.once import once

SECONDS = 60
SECONDS_PER_STEP = 1e-6


class Oracle:
    """LightGBM's process. If one model crashes it, the others are loaded again in a new one."""

    libraries: tuple[str, ...] = ()  # those that LightGBM may import

    def __init__(self) -> None:
        self._child: Child | None = None
        self._keys: dict[Source, int] = {}
        self._lock = threading.RLock()
        self._closed = False

    def start(self) -> Child:
        with self._lock:
            if self._closed:
                raise UsageError("the run has ended")
            if self._child is None:
                self._child = python_child("LightGBM", "audit.models.lightgbm.host", *self.libraries)
                self._keys = {}
            return self._child

    def close(self) -> None:
        self._closed = True
        if self._child:
            self._child.close()

    def load(self, file: Source) -> int:
        """Loads a model, and returns the number of trees that LightGBM reads."""
        with self._lock:
            child, key, text = self.start(), len(self._keys), file.text()
            try:
                reply, _ = child.ask(
                    {"command": "load", "key": key}, text.encode(), seconds=SECONDS + len(text) / 1e6
                )
            except (Died, OverLimit) as stop:
                if isinstance(stop, Died) and not stop.is_crash:
                    raise
                child.close()
                self._child = None
                how = "crashed" if isinstance(stop, Died) else stop
                raise Unreadable(f"is damaged: LightGBM, reading it, {how}") from None
            if "complaint" in reply:
                raise Unreadable(f"is refused by LightGBM: {reply['complaint']}")
            self._keys[file] = key
            return int(reply["trees"])

    @once
    def fuses_linear_leaves(self) -> bool:
        with self._lock:
            return bool(self.start().ask({"command": "fuses"}, seconds=SECONDS)[0]["fuses"])

    def ask(self, file: Source, fields: dict[str, Any], *blobs: bytes, steps: int) -> Message:
        with self._lock:
            child = self.start()
            if file not in self._keys:
                self.load(file)
            try:
                seconds = SECONDS + steps * SECONDS_PER_STEP
                return child.ask(fields | {"key": self._keys[file]}, *blobs, seconds=seconds)
            except OverLimit as stop:
                raise UsageError(f"LightGBM {stop}, so there is no verdict") from None


class FrameOracle(Oracle):
    """One that takes DataFrames too. It is slower to start."""

    libraries = ("pandas", "pyarrow")
