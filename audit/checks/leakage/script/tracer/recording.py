"""What the first run drew and fitted, so that the others can do just the same, and sooner."""

import pickle
import random
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from audit.arrays import Ints
from audit.checks.leakage.script.records import UNKNOWN, Key
from audit.checks.leakage.script.tracer.lineage import numbered

# A fit that is quicker than this is not worth keeping.
SECONDS_WORTH_KEEPING = 0.02


class Recording:
    def __init__(self, folder: Path, is_first: bool) -> None:
        self._folder, self._is_first = folder, is_first
        self._random: dict[Key, tuple[Any, Any]] = {}
        self._draws: dict[Key, tuple[Ints | None, int, list[Ints]]] = {}
        self._results: dict[Key, tuple[int, int, Path]] = {}
        if not is_first:
            self._random, self._draws, self._results = pickle.loads((folder / "recording").read_bytes())

    def save(self) -> None:
        if self._is_first:
            (self._folder / "recording").write_bytes(pickle.dumps((self._random, self._draws, self._results)))

    def keep_random(self, key: Key) -> None:
        if self._is_first:
            self._random[key] = np.random.get_state(), random.getstate()

    def restore_random(self, key: Key) -> bool:
        """Says whether the first run kept a state there."""
        if self._is_first or key not in self._random:
            return False
        np.random.set_state(self._random[key][0])
        random.setstate(self._random[key][1])
        return True

    def keep_draw(self, key: Key, rows: Ints | None, n_rows: int, parts: list[Ints]) -> None:
        """`parts` are the positions that a split or a sample took."""
        if self._is_first:
            self._draws[key] = rows, n_rows, parts
            self.keep_random(key)

    def same_draw(self, key: Key, rows: Ints | None, n_rows: int) -> list[Ints] | None:
        """The positions that the same rows have now. A row that has been filtered out since is left out."""
        if self._is_first or key not in self._draws:
            return None
        old_rows, old_n_rows, parts = self._draws[key]
        self.restore_random(key)
        if rows is None or old_rows is None:
            return parts if n_rows == old_n_rows else None
        if n_rows == old_n_rows and ((rows == old_rows) | (rows == UNKNOWN) | (old_rows == UNKNOWN)).all():
            return parts
        now = numbered(rows).get_indexer(numbered(old_rows))
        return [now[part][now[part] >= 0] for part in parts]

    def keep_result(self, key: Key, digest: int, shape: int, result: Any, seconds: float) -> None:
        if self._is_first and seconds > SECONDS_WORTH_KEEPING:
            # A model may hold something that cannot be pickled. It is then fitted again.
            with suppress(Exception):
                (path := self._folder / f"result {len(self._results)}").write_bytes(pickle.dumps(result))
                self._results[key] = digest, shape, path
        self.keep_random(key)

    def same_result(self, key: Key, digest: int | None, shape: int) -> list[Any]:
        """The first run's result, if it had the same input. With no `digest`, the same columns are enough."""
        if self._is_first or key not in self._results:
            return []
        old_digest, old_shape, path = self._results[key]
        if digest in (None, old_digest) and shape == old_shape:
            with suppress(Exception):
                return [pickle.loads(path.read_bytes())]
        return []
