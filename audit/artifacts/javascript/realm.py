"""One file of audited JavaScript, in a Deno of its own."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from audit.arrays import Floats
from audit.artifacts.black_box import CANNOT_PREDICT
from audit.errors import UsageError
from audit.io import deno
from audit.io.child import Child, Message, OverLimit
from audit.io.source import Source
from audit.models.predictor import PredictionError, Predictions
from audit.once import once
from audit.report.findings import Finding
from audit.report.observations import Failed, NotRun, Unavailable
from audit.wording import some
from colorpoly.io.text import refuse_placeholder

SECONDS = 10
SECONDS_PER_STEP = 2e-7
MEMORY = 2**30
MEMORY_PER_BYTE = 20
CELLS_AT_ONCE = 2**20


@dataclass(frozen=True, eq=False)
class Call:
    """One way for a page to ask. `row` is "Array", "Object", or the name of a typed array.

    The label that classify gives comes back as its place among the file's classes.
    """

    method: Literal["score", "predict", "classify", "function"] = "score"
    row: str = "Array"
    keys: Sequence[str] = ()
    null_for_nan: bool = False
    # By column, what each row holds there in place of its number.
    cells: dict[int, list[object]] = field(default_factory=dict)
    undefined_column: int | None = None
    has_hole: bool = False  # there, in place of undefined
    # Where the walker and the model come from, if not from a script tag and `load`.
    route: Literal["require", "import", "named exports", "JSON.parse", "URL"] | None = None
    takes_turns: bool = True


LIST = Call()


class Realm:
    """One global scope of JavaScript. It may read `folder`, if there is one, and the files in `imports`.

    Those begin with the file itself. With `function`, the file is no walker, and has one function of that
    name from a row to its score.
    """

    def __init__(
        self,
        code: Source,
        folder: Path | None,
        cleanup: ExitStack,
        fix: str,
        imports: Sequence[Source],
        function: str | None = None,
    ) -> None:
        self.code, self._folder, self._cleanup, self._imports = code, folder, cleanup, imports
        self._fix, self._function, self._memory = fix, function, MEMORY

    def functions(self) -> list[str]:
        return list(self.open()["functions"])

    def form(self) -> str:
        return str(self.open()["form"])

    @once
    def open(self) -> dict[str, Any]:
        """Runs the file's own code."""
        with self.code.reading():
            refuse_placeholder(self.code.content())
        size, path = sum(len(file.content()) for file in self._imports), self.code.path.resolve()
        self._memory += MEMORY_PER_BYTE * size
        request = {"url": path.as_uri(), "folder": self._home().as_uri(), "function": self._function}
        urls = [(file.path.parent.resolve() / file.path.name).as_uri() for file in self._imports[1:]]
        contents = [file.content() for file in self._imports]
        reply, _ = self._ask("open", request | {"imports": urls}, *contents, steps=10 * size)
        if "others" in reply:
            advice = f"It has {some(reply['others'])}." if reply["others"] else "It defines and exports none."
            raise UsageError(
                f"{self.code.name} has no function {self._function}. {advice} Name one with --function"
            )
        if problem := reply.get("problem"):
            raise self._unusable("It", problem)
        return reply

    def score(self, rows: Floats, steps_per_row: int, call: Call, outputs: int, **more: Any) -> Predictions:
        scores = np.full((len(rows), outputs), np.nan)
        step = 1 + CELLS_AT_ONCE // max(1, rows.shape[1])
        for start in range(0, len(rows), step):
            block = rows[start : start + step]
            cells = {column: values[start : start + step] for column, values in call.cells.items()}
            request = vars(call) | more | {"cells": cells, "count": len(block), "outputs": outputs}
            reply, (numbers,) = self._ask(
                "answer", request, block.tobytes(), steps=len(block) * steps_per_row
            )
            scores[start : start + step] = np.frombuffer(numbers).reshape(len(block), -1)
            if problem := reply.get("problem"):
                if problem.get("unchecked"):
                    raise self._unusable(f"Its {call.method}", problem)
                return Predictions(
                    scores,
                    PredictionError(
                        start + problem["row"], problem["text"], "threw" in problem, self._line(problem)
                    ),
                )
        return Predictions(scores)

    def _home(self) -> Path:
        return self._folder.resolve() if self._folder else self.code.path.resolve().parent

    @once
    def start(self) -> Child:
        readable = [self._folder] if self._folder else []
        if not (self._folder and self.code.path.resolve().is_relative_to(self._home())):
            readable += [file.path for file in self._imports]
        main = Path(__file__).with_name("main.js")
        return self._cleanup.enter_context(deno.running(main, self._home(), readable))

    def _ask(self, command: str, fields: dict[str, Any], *blobs: bytes, steps: int = 0) -> Message:
        seconds = SECONDS + steps * SECONDS_PER_STEP
        try:
            return self.start().ask(
                fields | {"command": command}, *blobs, seconds=seconds, memory=self._memory
            )
        except OverLimit as stop:
            raise self._unusable("It", {"text": str(stop)}) from None

    def _line(self, problem: dict[str, Any]) -> int | None:
        """The innermost line of the audited file in the error's trace."""
        places = re.findall(
            re.escape(self.code.path.resolve().as_uri()) + r":(\d+)", problem.get("trace", "")
        )
        return int(places[0]) if places else None

    def _unusable(self, subject: str, problem: dict[str, Any]) -> Unavailable:
        sentence = f"{subject} {problem['text']}."
        if problem.get("unchecked"):
            advice = "Give the gate code that does without, or try this in a browser."
            return NotRun(f"{self.code.name} was not checked. {sentence} {advice}")
        return Failed(
            self.code.guard,
            Finding(sentence, self.code.name, cause=CANNOT_PREDICT, fix=self._fix, line=self._line(problem)),
        )
