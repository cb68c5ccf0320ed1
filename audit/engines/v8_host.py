"""V8, in the child process. It has no files and no network."""

import json
import time
from importlib.resources import files
from typing import Any

import numpy as np
from py_mini_racer import JSEvalException, MiniRacer

from audit.child import serve
from audit.model.forest import Floats

HARNESS = "".join((files("audit.engines") / name).read_text("utf-8") for name in ("browser.js", "harness.js"))


class V8Host:
    def __init__(self) -> None:
        self._pages: dict[int, Any] = {}

    def open(self, page: int, source: str) -> str | None:
        """What the walker threw while loading, if anything."""
        context = self._pages[page] = MiniRacer()
        context.eval(HARNESS)
        try:
            context.eval(source + "\n;undefined")
        except JSEvalException as error:
            return str(error).strip().partition("\n")[0].replace("<anonymous>:", "line ")[:300]
        return None

    def close(self, page: int) -> None:
        self._pages.pop(page).close()

    def add(self, page: int, key: str, text: str) -> None:
        self._pages[page].eval("__replay.add")(key, text)

    def run(self, page: int, command: str, arguments: list[Any], inputs: Floats, n_outputs: int) -> Any:
        """The command's reply, its output numbers, and the processor time that it took."""
        context = self._pages[page]
        np.frombuffer(context.eval(f"__replay.input({max(inputs.size, 1)})"))[: inputs.size] = inputs.ravel()
        outputs = context.eval(f"__replay.output({max(n_outputs, 1)})")
        started = time.process_time()
        reply = context.eval(f"__replay.run({json.dumps(command)}, {json.dumps(json.dumps(arguments))})")
        return json.loads(reply), np.frombuffer(outputs)[:n_outputs].copy(), time.process_time() - started


if __name__ == "__main__":
    serve(V8Host())
