"""The parent's handle on a tree_walker.js that runs in V8."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from audit.child import Stopped, Worker
from audit.engines.edits import Edits
from audit.model.forest import Floats, Forest

HOST = "audit.engines.v8_host"
SECONDS = 10
SECONDS_PER_STEP = 2e-7
MEMORY = 2**30
MEMORY_PER_MODEL_BYTE = 20
NOTHING = np.empty(0)


class WalkerBroken(Exception):
    """The walker does not load, hangs or eats memory. The message continues "It ..."."""


@dataclass(frozen=True, eq=False)
class Answers:
    scores: Floats  # (rows, classes); NaN from the first problem on
    problem: tuple[int, str] | None
    seconds: float


class Walker:
    def __init__(self, worker: Worker, source: str) -> None:
        self._worker, self._source = worker, source
        self._page_numbers = itertools.count()
        self._broken: WalkerBroken | None = None
        self.memory = MEMORY

    @contextmanager
    def page(self) -> Iterator["Page"]:
        """A fresh context with the walker loaded."""
        number = next(self._page_numbers)
        thrown = self.call("open", number, self._source)
        page = Page(self, number)
        if thrown or "score" not in page.methods():
            self._broken = WalkerBroken(
                f"does not load: {thrown}"
                if thrown
                else "does not set a global TreeWalker with a score function"
            )
            raise self._broken
        yield page
        self.call("close", number)

    def call(self, method: str, *arguments: Any, steps: float = 0) -> Any:
        # One hang is proof enough; no later rule should wait for another.
        if self._broken:
            raise self._broken
        seconds = SECONDS + steps * SECONDS_PER_STEP
        try:
            return self._worker.submit(method, *arguments, seconds=seconds, memory=self.memory).result()
        except Stopped as stop:
            self._broken = WalkerBroken(str(stop))
            raise self._broken from None


class Page:
    def __init__(self, walker: Walker, number: int) -> None:
        self._walker, self._number = walker, number

    def methods(self) -> list[str]:
        return list(self.run("methods", [])[0])

    def add(self, text: str, forest: Forest) -> "PageModel":
        self._walker.memory += MEMORY_PER_MODEL_BYTE * len(text)
        key = f"model{id(forest)}_trees.json"
        self._walker.call("add", self._number, key, text, steps=len(text))
        return PageModel(self, key, forest)

    def sigmoid(self, raw: Floats) -> Floats:
        return np.asarray(self.run("sigmoid", [], raw, len(raw))[1])

    def run(
        self,
        command: str,
        arguments: list[Any],
        inputs: Floats = NOTHING,
        n_outputs: int = 0,
        steps: float = 0,
    ) -> Any:
        return self._walker.call("run", self._number, command, arguments, inputs, n_outputs, steps=steps)


@dataclass(frozen=True)
class PageModel:
    page: Page
    key: str
    forest: Forest

    def answers(self, rows: Floats, method: str = "score", form: str = "list") -> Answers:
        """`form` is how the harness hands each row over: list, nulls, typed, named or short."""
        classes = self.forest.n_classes
        steps = len(rows) * (int(self.forest.depths.sum()) + self.forest.n_trees + 10 * rows.shape[1])
        arguments = [self.key, method, form, *rows.shape, classes]
        problem, scores, seconds = self.page.run("rows", arguments, rows, len(rows) * classes, steps)
        return Answers(scores.reshape(-1, classes), tuple(problem) if problem else None, seconds)

    def tree_by_tree(self, edits: Edits) -> Floats:
        classes, count = self.forest.n_classes, len(edits.values)
        steps = count * (int(self.forest.depths.max()) * classes + self.forest.n_features)
        arguments = [self.key, edits.first_tree, edits.starts.tolist(), self.forest.n_features, classes]
        pairs = np.column_stack([edits.columns, edits.values])
        return np.reshape(
            self.page.run("treeByTree", arguments, pairs, count * classes, steps)[1], (-1, classes)
        )

    def load_through_walker(self) -> str | None:
        """Replace the parsed model by what TreeWalker.load makes of the file, or say what went wrong."""
        self.page.run("startLoad", [self.key], steps=100 * len(self.forest.feature))
        problem: str | None = self.page.run("loadProblem", [self.key])[0]
        return problem
