"""One walker in one JavaScript context, with all of a folder's models loaded through it."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from audit.arrays import Floats
from audit.artifacts.artifact import Answers, Refusal
from audit.artifacts.tree_file import TreeFile
from audit.engines import deno
from audit.engines.child import Child, Message, OverLimit
from audit.files.source import Source
from audit.model.contract import Contract
from audit.once import once
from audit.report.results import Finding
from audit.report.rule import Failed, NotRun, Unavailable

SECONDS = 10
SECONDS_PER_STEP = 2e-7
MEMORY = 2**30
MEMORY_PER_MODEL_BYTE = 20
CELLS_AT_ONCE = 2**20
MEND_WALKER = "Mend the walker, or ship the one that `colorpoly export` writes."


@dataclass(frozen=True, eq=False)
class Call:
    """One way for a page to ask. `row` is "Array", "Object", or the name of a typed array."""

    method: Literal["score", "predict"] = "score"
    row: str = "Array"
    keys: Sequence[str] = ()
    null_for_nan: bool = False
    # By column, what each row holds there in place of its number.
    cells: dict[int, list[object]] = field(default_factory=dict)
    undefined_column: int | None = None
    # Where the walker and the model come from, if not from a script tag and `load`.
    route: Literal["require", "import", "JSON.parse", "URL"] | None = None
    takes_turns: bool = True


LIST = Call()


class Page:
    """`plain_contract` is what the walker's author promises for the plain layout."""

    def __init__(
        self,
        walker: Source,
        plain_contract: Contract,
        folder: Path,
        files: list[TreeFile],
        cleanup: ExitStack,
    ) -> None:
        self.walker, self.plain_contract = walker, plain_contract
        self._folder, self._files, self._cleanup = folder, files, cleanup
        self._memory = MEMORY

    @once
    def functions(self) -> list[str]:
        """Runs the walker's own code, and says which functions it offers."""
        request = {"url": self.walker.path.resolve().as_uri(), "folder": self._folder.resolve().as_uri()}
        reply, _ = self._ask("open", request, self.walker.text().encode())
        if problem := reply.get("problem"):
            raise self._unusable("It", problem)
        return list(reply["functions"])

    def require_loaded(self, file: TreeFile) -> None:
        if problem := self._load_all().get(file.source.name):
            raise self._unusable("Its load", problem)

    def answers(self, file: TreeFile, rows: Floats, call: Call) -> Answers:
        forest = file.forest()
        self.require_loaded(file)
        scores, seconds = np.full((len(rows), forest.n_classes), np.nan), 0.0
        step = 1 + CELLS_AT_ONCE // forest.n_features
        for start in range(0, len(rows), step):
            block = rows[start : start + step]
            cells = {column: values[start : start + step] for column, values in call.cells.items()}
            request = vars(call) | {"file": file.source.name, "cells": cells, "count": len(block)}
            reply, (numbers,) = self._ask(
                "answer", request, block.tobytes(), steps=len(block) * forest.steps_per_row
            )
            scores[start : start + step] = np.frombuffer(numbers).reshape(len(block), -1)
            seconds += reply["seconds"]
            if problem := reply.get("problem"):
                if problem.get("unchecked"):
                    raise self._unusable(f"Its {call.method}", problem)
                return Answers(scores, Refusal(start + problem["row"], problem["text"], "threw" in problem))
        return Answers(scores, None, seconds)

    def sigmoid(self, raw: Floats) -> Answers:
        reply, (numbers,) = self._ask("sigmoid", {}, raw.tobytes())
        problem = reply.get("problem")
        return Answers(np.frombuffer(numbers)[:, None], problem and Refusal(problem["row"], problem["text"]))

    @once
    def _load_all(self) -> dict[str, Any]:
        """The problems, by file. A file that is no forest stays out, since it could hang any walker."""
        self.functions()
        models, texts = [], []
        for file in self._files:
            with suppress(Unavailable):
                forest = file.forest()
                models.append(
                    {"file": file.source.name, "width": forest.n_features, "classes": forest.n_classes}
                )
                texts.append(file.source.text().encode())
        size = sum(map(len, texts))
        self._memory += MEMORY_PER_MODEL_BYTE * size
        reply, _ = self._ask("load", {"models": models, "seconds": 10 * SECONDS}, *texts, steps=10 * size)
        return dict(reply["problems"])

    @once
    def _child(self) -> Child:
        # A module may import the scripts beside it.
        beside = self.walker.path.resolve().parent
        scripts = [] if beside == self._folder.resolve() else [*beside.glob("*.js"), *beside.glob("*.mjs")]
        readable = [self._folder, self.walker.path, *scripts]
        return self._cleanup.enter_context(deno.running(Path(__file__).with_name("main.js"), readable))

    def _ask(self, command: str, fields: dict[str, Any], *blobs: bytes, steps: int = 0) -> Message:
        seconds = SECONDS + steps * SECONDS_PER_STEP
        try:
            return self._child().ask(
                fields | {"command": command}, *blobs, seconds=seconds, memory=self._memory
            )
        except OverLimit as stop:
            raise self._unusable("It", {"text": str(stop)}) from None

    def _unusable(self, subject: str, problem: dict[str, Any]) -> Unavailable:
        sentence = f"{subject} {problem['text']}."
        if problem.get("unchecked"):
            advice = "Give the gate a walker that does without, or try this one in a browser."
            return NotRun(f"{self.walker.name} was not checked. {sentence} {advice}")
        return Failed(self.walker.guard, Finding(sentence, self.walker.name, fix=MEND_WALKER))
