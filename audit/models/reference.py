"""The trained model: its forest, and real LightGBM's scores for rows. Scores are (rows, classes)."""

import pickle
import shlex

import numpy as np

from audit.arrays import Floats, Ints
from audit.errors import Unreadable
from audit.io.rows import Rows
from audit.io.source import InMemory, Source
from audit.models.lightgbm.oracle import Oracle
from audit.models.lightgbm.text import Booster, read_booster
from audit.once import once
from audit.probes.coverage import Coverage, Probes
from audit.report.rule import NotRun
from audit.trees import evaluate
from audit.trees.contract import Contract
from audit.trees.forest import Forest

FUSED_ROUNDING = 1e-9


class Model:
    """`labels` has the classes' names, if a fitted classifier was given."""

    def __init__(
        self, source: Source, oracle: Oracle, if_absent: NotRun, labels: list[object] | None = None
    ) -> None:
        self.source, self.labels, self._oracle, self._if_absent = source, labels, oracle, if_absent

    @once
    def booster(self) -> Booster:
        if not self.source.exists:
            raise self._if_absent
        with self.source.reading():
            return read_booster(self.source.text())

    def forest(self) -> Forest:
        return self.booster().forest

    @once
    def load_in_lightgbm(self) -> None:
        """LightGBM sees only text that the gate's own reader has found sound."""
        n_trees = self.forest().n_trees
        with self.source.reading():
            if (loaded := self._oracle.load(self.source)) != n_trees:
                raise Unreadable(f"is damaged: LightGBM reads {loaded:,} of its {n_trees:,} trees")

    def as_argument(self) -> str:
        """Its file, for a command that the user can paste."""
        return "model.txt" if isinstance(self.source, InMemory) else shlex.quote(str(self.source.path))

    def rounds_unlike_javascript(self) -> bool:
        return bool(self.forest().linear) and self._oracle.fuses_linear_leaves()

    def raw_scores(self, rows: Floats) -> Floats:
        return self.scores(rows, raw=True)

    def predictions(self, rows: Floats) -> Floats:
        return self.scores(rows, raw=False)

    def scores(self, rows: Floats, raw: bool) -> Floats:
        if not len(rows):
            return np.empty((0, self.forest().n_classes))
        return self._read(self._ask("predict", len(rows), rows.tobytes(), raw=raw), rows, raw)

    @once
    def scores_as_typed(self, rows: Rows, raw: bool) -> Floats:
        answer = self._ask("predict_typed", len(rows.numbers), pickle.dumps(rows.typed), raw=raw)
        return self._read(answer, rows.numbers, raw)

    def _read(self, answer: bytes, rows: Floats, raw: bool) -> Floats:
        scores = np.frombuffer(answer).reshape(len(rows), -1)
        if not self.rounds_unlike_javascript():
            return scores
        # JavaScript cannot fuse. It is held to the unfused sum, where LightGBM confirms that up to rounding.
        unfused = evaluate.raw_scores(self.forest(), rows)
        unfused = unfused if raw else evaluate.apply_link(self.forest(), unfused)
        return np.where(evaluate.differing(scores, unfused, FUSED_ROUNDING)[:, None], scores, unfused)

    @once
    def probes(self, contract: Contract) -> Probes:
        return Probes(self.forest(), contract)

    @once
    def probe_scores(self, contract: Contract) -> Floats:
        return self.scores(self.probes(contract).rows, contract.gives_raw)

    @once
    def coverage(self, contract: Contract) -> Coverage:
        return self.probes(contract).coverage(self._leaves)

    def _leaves(self, rows: Floats, row_numbers: Ints, trees: Ints) -> Ints:
        pairs = np.stack([row_numbers, trees]).tobytes()
        # The reader puts each tree's leaves after its splits, in LightGBM's order.
        first_leaves = self.forest().roots + np.diff(self.forest().starts) // 2
        numbers = self._ask("leaves", len(rows), rows.tobytes(), pairs)
        return np.asarray(first_leaves[trees] + np.frombuffer(numbers, np.int64))

    def _ask(self, command: str, n_rows: int, *blobs: bytes, **options: bool) -> bytes:
        self.load_in_lightgbm()
        request, steps = {"command": command, **options}, n_rows * self.forest().steps_per_row
        _, (answer,) = self._oracle.ask(self.source, request, *blobs, steps=steps)
        return answer
