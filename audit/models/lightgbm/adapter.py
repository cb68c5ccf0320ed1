"""A LightGBM model: the gate reads its text, and the real library gives its scores."""

import codecs
import pickle
import re
import shlex
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any, Self

import numpy as np

from audit.arrays import Floats, Ints
from audit.errors import Unreadable, UsageError
from audit.io.rows import Columns, Names, Rows
from audit.io.source import InMemory
from audit.io.workspace import Workspace
from audit.models.lightgbm.fitted import text_of
from audit.models.lightgbm.oracle import FrameOracle, Oracle
from audit.models.lightgbm.text import Booster, line_of_tree, read_booster
from audit.models.predictor import Signature
from audit.models.reference import Allowance, ReferenceModel, Task
from audit.once import once
from audit.report.ledger import Caveat
from audit.trees import evaluate
from audit.trees.forest import Forest

FUSED_ROUNDING = 1e-9
TASKS = {
    **dict.fromkeys(("binary", "multiclass", "multiclassova"), Task("classification")),
    **dict.fromkeys(("cross_entropy", "xentropy"), Task("probability")),
    **dict.fromkeys(("lambdarank", "rank_xendcg"), Task("ranking")),
    "custom": Task("unknown"),
}


class LightGBMModel(ReferenceModel):
    library = "LightGBM"

    @classmethod
    def recognises(cls, start: bytes) -> bool:
        """A file that was cut within its first line counts too."""
        line = start.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")[:5]
        return bool(line) and b"tree\n".startswith(line)

    @classmethod
    def from_fitted(cls, name: str, fitted: Any, workspace: Workspace) -> Self | None:
        found = text_of(fitted)
        return cls.from_text(name, workspace, *found) if found else None

    @classmethod
    def from_text(
        cls, name: str, workspace: Workspace, text: str, labels: Names | None, stops_early: bool
    ) -> Self:
        if stops_early:
            raise UsageError("with pred_early_stop, the model's predict leaves out trees; turn it off")
        return cls(
            name, InMemory(f"the booster given for {name}", text, "structure.booster"), workspace, labels
        )

    @classmethod
    def versions(cls) -> dict[str, str]:
        return {"lightgbm": version("lightgbm")}

    @once
    def booster(self) -> Booster:
        self.source.line_of_tree = line_of_tree
        with self.source.reading():
            return read_booster(self.source.text())

    def forest(self) -> Forest:
        return self.booster().forest

    @once
    def signature(self) -> Signature:
        booster, forest = self.booster(), self.forest()
        is_named = any(not re.fullmatch(r"Column_\d+", name) for name in forest.feature_names)
        # The text does not say which list is which column's, and an ordered category leaves no trace.
        lists, columns = booster.pandas_categories or [], booster.categorical_columns
        return Signature(
            forest.n_features,
            forest.n_classes,
            forest.link,
            forest.feature_names if is_named else (),
            dict(zip(columns, lists, strict=True)) if len(lists) == len(columns) else {},
            self._labels,
        )

    def columns(self) -> Columns:
        return Columns(
            self.forest().feature_names,
            self.signature().categories,
            self.booster().pandas_categories or [],
            by_position=not self.signature().feature_names,
            spell=lambda heading: heading.replace(" ", "_"),
        )

    def could_have(self, categories: dict[int, Names]) -> bool:
        booster = self.booster()
        return [*categories.values()] == booster.pandas_categories and all(
            column < booster.forest.n_features and booster.could_hold_codes(column, len(names))
            for column, names in categories.items()
        )

    def confirms(self, categories: dict[int, Names]) -> bool:
        # Its categorical_feature may have left out a pandas category, which then looks like plain numbers.
        booster, most = self.booster(), max(map(len, categories.values()))
        return super().confirms(categories) and not any(
            booster.could_hold_codes(column, most) for column in booster.ranges
        )

    def task(self) -> Task:
        return TASKS.get(self.booster().objective) or Task("regression", self.booster().quantile)

    def importance(self) -> dict[str, float]:
        gain, names = self.booster().gain, self.forest().feature_names
        return {names[column]: float(gain[column] / gain.sum()) for column in np.flatnonzero(gain)}

    def export_command(self) -> str:
        file = "model.txt" if isinstance(self.source, InMemory) else shlex.quote(str(self.source.path))
        return f"colorpoly export {file}"

    def start(self) -> None:
        self._oracle().start()

    @once
    def load(self) -> None:
        """Has LightGBM load the text, once the gate's own reader has found it sound."""
        n_trees = self.forest().n_trees
        with self.source.reading():
            if (loaded := self._oracle().load(self.source)) != n_trees:
                raise Unreadable(f"is damaged: LightGBM reads {loaded:,} of its {n_trees:,} trees")

    def scores(self, rows: Floats, raw: bool) -> Floats:
        if not len(rows):
            return np.empty((0, self.forest().n_classes))
        return self._read(self._ask("predict", len(rows), rows.tobytes(), raw=raw), rows, raw)

    @once
    def table_scores(self, rows: Rows, raw: bool) -> Floats:
        if not (isinstance(rows.typed, np.ndarray) or (rows.labels and self.booster().pandas_categories)):
            # LightGBM keeps every digit of a table's numbers, and takes codes only in an array.
            return super().table_scores(rows, raw)
        answer = self._ask("predict_typed", len(rows.numbers), pickle.dumps(rows.typed), raw=raw)
        return self._read(answer, rows.numbers, raw)

    def as_read(self, rows: Rows) -> Floats:
        is_cast = isinstance(rows.typed, np.ndarray) and rows.typed.dtype != np.float64
        return evaluate.to_float32(rows.typed) if is_cast else rows.numbers

    def leaves(self, rows: Floats, row_numbers: Ints, trees: Ints) -> Ints:
        pairs = np.stack([row_numbers, trees]).tobytes()
        # The reader puts each tree's leaves after its splits, in LightGBM's order.
        first_leaves = self.forest().roots + np.diff(self.forest().starts) // 2
        numbers = self._ask("leaves", len(rows), rows.tobytes(), pairs)
        return np.asarray(first_leaves[trees] + np.frombuffer(numbers, np.int64))

    def allowance(self) -> Allowance:
        return Allowance(self._fused_error(), 1)

    def _fused_error(self) -> float:
        return FUSED_ROUNDING if self.forest().linear and self._oracle().fuses_linear_leaves() else 0

    def caveats(self) -> Iterator[Caveat]:
        if self._fused_error():
            yield Caveat(
                "except in", "the last bits of linear leaves, which LightGBM rounds otherwise on this machine"
            )

    def _read(self, answer: bytes, rows: Floats, raw: bool) -> Floats:
        scores = np.frombuffer(answer).reshape(len(rows), -1)
        if not self._fused_error():
            return scores
        # JavaScript cannot fuse. It is held to the unfused sum, where LightGBM confirms that up to rounding.
        unfused = evaluate.raw_scores(self.forest(), rows)
        unfused = unfused if raw else evaluate.apply_link(self.forest(), unfused)
        return np.where(evaluate.differing(scores, unfused, FUSED_ROUNDING)[:, None], scores, unfused)

    def _ask(self, command: str, n_rows: int, *blobs: bytes, **options: bool) -> bytes:
        self.load()
        request, steps = {"command": command, **options}, n_rows * self.forest().steps_per_row
        _, (answer,) = self._oracle().ask(self.source, request, *blobs, steps=steps)
        return answer

    @once
    def _oracle(self) -> Oracle:
        # This is asked before the text is parsed, so that the process starts meanwhile.
        content = self.source.content()
        gets_frames = (
            self.workspace.has_tables and content.count(b"[", content.rfind(b"pandas_categorical:")) > 1
        )
        oracle: Oracle = self.workspace.shared(FrameOracle if gets_frames else Oracle)
        return oracle
