"""LightGBM itself, in the child process."""

import sys

import numpy as np

from audit.child import serve
from audit.engines.edits import Edits
from audit.model.forest import Floats


class LightGBMHost:
    def __init__(self) -> None:
        self._boosters: dict[str, lightgbm.Booster] = {}

    def load(self, key: str, text: str) -> int | str:
        """The number of trees, or LightGBM's complaint."""
        try:
            self._boosters[key] = lightgbm.Booster(model_str=text)
        except (lightgbm.basic.LightGBMError, ValueError) as error:
            return " ".join(str(error).split())[:200]
        return self._boosters[key].num_trees()

    def predict(self, key: str, rows: Floats, raw: bool) -> Floats:
        return np.asarray(self._boosters[key].predict(rows, raw_score=raw)).reshape(len(rows), -1)

    def predict_tree_by_tree(self, key: str, edits: Edits) -> Floats:
        """Raw scores of each row from its own tree's iteration alone."""
        booster = self._boosters[key]
        n_classes = booster.num_model_per_iteration()
        # Dense rows, because LightGBM does not zero the tiny values of sparse ones.
        scores = [
            np.asarray(
                booster.predict(rows, start_iteration=tree // n_classes, num_iteration=1, raw_score=True)
            )
            for tree, rows in edits.dense(booster.num_feature())
        ]
        return np.concatenate(scores).reshape(-1, n_classes)


if __name__ == "__main__":
    # LightGBM imports these if it can, which takes longer than the whole replay.
    sys.modules.update(dict.fromkeys(("sklearn", "pandas", "matplotlib", "dask", "pyarrow")))  # type: ignore[arg-type]
    import lightgbm

    serve(LightGBMHost())
