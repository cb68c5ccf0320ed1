"""One walker in one JavaScript context, with all of a folder's models loaded through it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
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
from audit.files.text import refuse_placeholder
from audit.model.contract import Contract
from audit.once import once
from audit.report.results import Finding
from audit.report.rule import Failed, NotRun, Unavailable

SECONDS = 10
SECONDS_PER_STEP = 2e-7
MEMORY = 2**30
MEMORY_PER_MODEL_BYTE = 20
CELLS_AT_ONCE = 2**20
RELATIVE_SCRIPT = re.compile(rb"""["'](\.\.?/[\w./-]+\.m?js)["']""")
MEND_WALKER = "Mend the walker, or ship the one that `colorpoly export` writes."


@dataclass(frozen=True, eq=False)
class Call:
    """One way for a page to ask. `row` is "Array", "Object", or the name of a typed array.

    The label that classify gives comes back as its place among the file's classes.
    """

    method: Literal["score", "predict", "classify"] = "score"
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
        self._memory, self._loads_overlap = MEMORY, False

    def functions(self) -> list[str]:
        return list(self._open()["functions"])

    def form(self) -> str:
        return "an ES module" if self._open()["isModule"] else "a classic script"

    def files(self) -> list[TreeFile]:
        """A file that is no forest stays out of the page, since it could hang any walker."""
        sound = []
        for file in self._files:
            with suppress(Unavailable):
                file.forest()
                sound.append(file)
        return sound

    @contextmanager
    def with_overlapping_loads(self) -> Iterator["Page"]:
        """Another page, which asks for all of its models before the first has come."""
        with ExitStack() as cleanup:
            other = Page(self.walker, self.plain_contract, self._folder, self._files, cleanup)
            other._loads_overlap = True
            yield other

    def require_loaded(self, file: TreeFile) -> None:
        if problem := self._load_all().get(file.source.name):
            raise self._unusable("Its load", problem)

    def answers(self, file: TreeFile, rows: Floats, call: Call) -> Answers:
        forest = file.forest()
        self.require_loaded(file)
        width = 1 if call.method == "classify" else forest.n_classes
        scores, seconds = np.full((len(rows), width), np.nan), 0.0
        step = 1 + CELLS_AT_ONCE // forest.n_features
        for start in range(0, len(rows), step):
            block = rows[start : start + step]
            cells = {column: values[start : start + step] for column, values in call.cells.items()}
            request = vars(call) | {"file": file.source.name, "cells": cells, "count": len(block)}
            request |= {"outputs": width, "labels": file.document().get("classes", [])}
            reply, (numbers,) = self._ask(
                "answer", request, block.tobytes(), steps=len(block) * forest.steps_per_row
            )
            scores[start : start + step] = np.frombuffer(numbers).reshape(len(block), -1)
            seconds += reply["seconds"]
            if problem := reply.get("problem"):
                if problem.get("unchecked"):
                    raise self._unusable(f"Its {call.method}", problem)
                return Answers(
                    scores,
                    Refusal(start + problem["row"], problem["text"], "threw" in problem, self._line(problem)),
                )
        return Answers(scores, None, seconds)

    def sigmoid(self, raw: Floats) -> Answers:
        reply, (numbers,) = self._ask("sigmoid", {}, raw.tobytes())
        problem = reply.get("problem")
        return Answers(np.frombuffer(numbers)[:, None], problem and Refusal(problem["row"], problem["text"]))

    @once
    def _open(self) -> dict[str, Any]:
        """Runs the walker's own code."""
        with self.walker.reading():
            refuse_placeholder(self.walker.content())
        request = {"url": self.walker.path.resolve().as_uri(), "folder": self._folder.resolve().as_uri()}
        reply, _ = self._ask("open", request, self.walker.content())
        if problem := reply.get("problem"):
            raise self._unusable("It", problem)
        return reply

    @once
    def _load_all(self) -> dict[str, Any]:
        """The problems, by file."""
        self._open()
        models = [{"file": file.source.name, "width": file.forest().n_features} for file in self.files()]
        texts = [file.source.text().encode() for file in self.files()]
        size = sum(map(len, texts))
        self._memory += MEMORY_PER_MODEL_BYTE * size
        reply, _ = self._ask(
            "load",
            {"models": models, "seconds": 10 * SECONDS, "overlapping": self._loads_overlap},
            *texts,
            steps=10 * size,
        )
        return dict(reply["problems"])

    @once
    def _child(self) -> Child:
        ships_with_folder = self.walker.path.resolve().is_relative_to(self._folder.resolve())
        readable = [self._folder, *([] if ships_with_folder else _with_imports(self.walker.path))]
        return self._cleanup.enter_context(deno.running(Path(__file__).with_name("main.js"), readable))

    def _ask(self, command: str, fields: dict[str, Any], *blobs: bytes, steps: int = 0) -> Message:
        seconds = SECONDS + steps * SECONDS_PER_STEP
        try:
            return self._child().ask(
                fields | {"command": command}, *blobs, seconds=seconds, memory=self._memory
            )
        except OverLimit as stop:
            raise self._unusable("It", {"text": str(stop)}) from None

    def _line(self, problem: dict[str, Any]) -> int | None:
        """The innermost line of the walker's own file in the error's trace."""
        places = re.findall(
            re.escape(self.walker.path.resolve().as_uri()) + r":(\d+)", problem.get("trace", "")
        )
        return int(places[0]) if places else None

    def _unusable(self, subject: str, problem: dict[str, Any]) -> Unavailable:
        sentence = f"{subject} {problem['text']}."
        if problem.get("unchecked"):
            advice = "Give the gate a walker that does without, or try this one in a browser."
            return NotRun(f"{self.walker.name} was not checked. {sentence} {advice}")
        return Failed(
            self.walker.guard, Finding(sentence, self.walker.name, fix=MEND_WALKER, line=self._line(problem))
        )


def _with_imports(module: Path) -> list[Path]:
    """A module, and every script that it or they name by a relative path."""
    found = [module.resolve()]
    for script in found:
        for name in RELATIVE_SCRIPT.findall(script.read_bytes()):
            imported = (script.parent / name.decode()).resolve()
            if imported.is_file() and imported not in found:
                found.append(imported)
    return found
