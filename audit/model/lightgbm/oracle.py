"""The parent's handle on a booster that real LightGBM has loaded."""

from concurrent.futures import Future

from audit.child import Stopped, Worker
from audit.engines.edits import Edits
from audit.errors import Unreadable
from audit.model.forest import Floats, Forest

HOST = "audit.model.lightgbm.host"
SECONDS = 60
SECONDS_PER_STEP = 1e-6


class Oracle:
    """Scores are (rows, classes)."""

    def __init__(self, worker: Worker, key: str, text: str, forest: Forest) -> None:
        self._worker, self._key = worker, key
        self._steps_per_row = int(forest.depths.sum()) + forest.n_trees + forest.n_features
        try:
            loaded = worker.set_up("load", key, text, seconds=SECONDS + len(text) / 1e6)
        except Stopped as stop:
            raise Unreadable(f"is damaged: LightGBM, reading it, {stop}") from None
        if isinstance(loaded, str):
            raise Unreadable(f"is refused by LightGBM: {loaded}")
        if loaded != forest.n_trees:
            raise Unreadable(f"is damaged: LightGBM reads {loaded:,} of its {forest.n_trees:,} trees")

    def raw_scores(self, rows: Floats) -> Floats:
        return self._submit("predict", len(rows), rows, True).result()

    def predictions(self, rows: Floats) -> Floats:
        return self._submit("predict", len(rows), rows, False).result()

    def start_tree_by_tree(self, edits: Edits) -> Future[Floats]:
        return self._submit("predict_tree_by_tree", len(edits.values), edits)

    def _submit(self, method: str, n_rows: int, *arguments: object) -> Future[Floats]:
        seconds = SECONDS + n_rows * self._steps_per_row * SECONDS_PER_STEP
        return self._worker.submit(method, self._key, *arguments, seconds=seconds)
