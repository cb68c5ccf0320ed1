"""One walker in one JavaScript context, with all of a folder's models loaded through it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from audit.arrays import Floats
from audit.artifacts.javascript.realm import MEMORY_PER_BYTE, Call, Realm
from audit.artifacts.tree_file import FIX_THE_WALKER, TreeFile
from audit.io.source import Source
from audit.models.predictor import PredictionError, Predictions
from audit.once import once
from audit.report.observations import Unavailable
from audit.trees.contract import Contract

SECONDS_TO_LOAD = 100


class Page(Realm):
    """A walker with its models. `plain_contract` is what its author promises for the plain layout."""

    loads_overlap = False  # it asks for all of its models before the first has come
    half: int | None = None  # 0 or 1, if it shares the rows with a twin

    def __init__(
        self,
        walker: Source,
        plain_contract: Contract,
        folder: Path | None,
        files: list[TreeFile],
        cleanup: ExitStack,
        imports: Sequence[Source],
    ) -> None:
        super().__init__(walker, folder, cleanup, FIX_THE_WALKER, imports)
        self.plain_contract, self._files = plain_contract, files

    def files(self) -> list[TreeFile]:
        """The tree files to load. One whose nodes do not form trees could hang any walker."""
        sound = []
        for file in self._files:
            with suppress(Unavailable):
                file.forest()
                sound.append(file)
        return sound

    @contextmanager
    def with_overlapping_loads(self) -> Iterator["Page"]:
        """Another page like it, whose loads overlap."""
        with ExitStack() as cleanup:
            other = Page(self.code, self.plain_contract, self._folder, self._files, cleanup, self._imports)
            other.loads_overlap = True
            yield other

    def require_loaded(self, file: TreeFile) -> None:
        if problem := self._load_all().get(file.source.path.name):
            raise self._unusable("Its load", problem)

    def predict(self, file: TreeFile, rows: Floats, call: Call) -> Predictions:
        forest = file.forest()
        self.require_loaded(file)
        outputs = 1 if call.method == "classify" else forest.n_classes
        return self.score(
            rows,
            forest.steps_per_row,
            call,
            outputs,
            file=file.source.path.name,
            labels=file.signature().labels or [],
        )

    def sigmoid(self, raw: Floats) -> Predictions:
        reply, (numbers,) = self._ask("sigmoid", {}, raw.tobytes())
        problem = reply.get("problem")
        return Predictions(
            np.frombuffer(numbers)[:, None], problem and PredictionError(problem["row"], problem["text"])
        )

    @once
    def _load_all(self) -> dict[str, Any]:
        """The problems, by file."""
        self.open()
        models = [{"file": file.source.path.name, "width": file.forest().n_features} for file in self.files()]
        texts = [file.source.text().encode() for file in self.files()]
        size = sum(map(len, texts))
        self._memory += MEMORY_PER_BYTE * size
        reply, _ = self._ask(
            "load",
            {"models": models, "seconds": SECONDS_TO_LOAD, "overlapping": self.loads_overlap},
            *texts,
            steps=10 * size,
        )
        return dict(reply["problems"])
