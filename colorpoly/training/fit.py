"""LightGBM fits, side by side."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from typing import TypeAlias, TypeVar

import lightgbm
import numpy as np

from colorpoly.scoring import column_names
from colorpoly.sessions.table import Floats
from colorpoly.training.data import TrainingData
from colorpoly.training.encode import EncodedFold
from colorpoly.training.settings import LIGHTGBM, Settings

Job = TypeVar("Job")
Result = TypeVar("Result")
Progress: TypeAlias = Callable[[int, int], None]  # trees grown, and trees in all


class Fitter:
    """Runs the fits of one command, counts their trees, and stops them all if one fails or on Ctrl-C."""

    def __init__(self, data: TrainingData, settings: Settings, trees: int, progress: Progress | None) -> None:
        self._data, self._settings, self._progress = data, settings, progress
        self._grown, self._trees = 0, trees
        self._lock, self._stopped = threading.Lock(), threading.Event()

    def run(self, work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
        # LightGBM releases the GIL, so threads run in parallel and share the data.
        pool = ThreadPoolExecutor(self._settings.jobs or _cores())
        try:
            futures = [pool.submit(work, job) for job in jobs]
            for future in as_completed(futures):
                future.result()
            return [future.result() for future in futures]
        finally:
            self._stopped.set()
            pool.shutdown(cancel_futures=True)

    def fit(self, encoded: EncodedFold, columns: int | None = None) -> lightgbm.Booster:
        """Train on the fold's `fit` rows, with all of the head's columns or only the first few."""
        head = encoded.fold.head
        dataset = lightgbm.Dataset(
            encoded.training_matrix(self._data)[:, :columns],
            self._data.target(head.name, encoded.fold.fit),
            feature_name=column_names(head)[:columns],
        )
        parameters = {"objective": head.objective, **LIGHTGBM}
        return lightgbm.train(
            parameters, dataset, self._settings.trees_for(head), callbacks=[self._count_tree]
        )

    def _count_tree(self, _: object) -> None:
        if self._stopped.is_set():
            raise CancelledError
        with self._lock:
            self._grown += 1
            if self._progress:
                self._progress(self._grown, self._trees)


def raw_scores(booster: lightgbm.Booster, rows: Floats) -> Floats:
    return np.asarray(booster.predict(rows[:, : booster.num_feature()], raw_score=True, num_threads=1))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
