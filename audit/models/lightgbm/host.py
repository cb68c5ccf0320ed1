"""LightGBM itself, in the child process."""

import pickle
import sys
from typing import Any

import numpy as np

from audit.io.child import Message, serve

ONE_LINEAR_LEAF = (
    "tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nlabel_index=0\nmax_feature_idx=0\n"
    "objective=regression\nfeature_names=x\nfeature_infos=[0:2]\n\n"
    "Tree=0\nnum_leaves=1\nnum_cat=0\nsplit_feature=\nthreshold=\ndecision_type=\nleft_child=\nright_child=\n"
    "leaf_value=0\nis_linear=1\nLEAFshrinkage=1\n\n\nend of trees\n"
)

SMALL = {"objective": "binary", "min_data_in_leaf": 5, "num_threads": 1, "deterministic": True, "verbose": -1}


class Host:
    def __init__(self) -> None:
        self._boosters: dict[int, lightgbm.Booster] = {}

    def load(self, text: bytes, *, key: int) -> Message:
        try:
            self._boosters[key] = lightgbm.Booster(model_str=text.decode())
        except (lightgbm.basic.LightGBMError, ValueError) as error:
            if "bad_alloc" in str(error):
                raise MemoryError from None
            return {"complaint": " ".join(str(error).split())[:200]}, []
        return {"trees": self._boosters[key].num_trees()}, []

    def fuses(self) -> Message:
        """Whether this build rounds a linear leaf's multiply and add only once, as arm64 builds do."""
        nearly_one = 1 + 2.0**-30
        leaf = f"leaf_const=-1\nnum_features=1\nleaf_features=0\nleaf_coeff={nearly_one!r}\n"
        booster = lightgbm.Booster(model_str=ONE_LINEAR_LEAF.replace("LEAF", leaf))
        score = np.asarray(booster.predict(np.array([[nearly_one]]), raw_score=True))[0]
        return {"fuses": bool(score != nearly_one * nearly_one - 1)}, []

    def predict(self, rows: bytes, *, key: int, raw: bool) -> Message:
        return {}, [self._predict(key, self._matrix(key, rows), raw_score=raw).tobytes()]

    def predict_typed(self, pickled: bytes, *, key: int, raw: bool) -> Message:
        """Scores a DataFrame or an array, as the user's own call would."""
        return {}, [self._predict(key, pickle.loads(pickled), raw_score=raw).tobytes()]

    def leaves(self, rows: bytes, pairs: bytes, *, key: int) -> Message:
        """The leaf that each pair of a row and a tree ends in."""
        matrix, (row, tree) = self._matrix(key, rows), np.frombuffer(pairs, np.int64).reshape(2, -1)
        booster, leaves = self._boosters[key], np.empty_like(row)
        n_classes = booster.num_model_per_iteration()
        # A few trees need only a few of the rows. But LightGBM copies each row at each call, so the wider
        # they are, the more trees go together.
        step = max(1, (8 + matrix.shape[1] // 4) // n_classes)
        order = np.argsort(tree, kind="stable")
        starts = np.arange(0, booster.current_iteration(), step)
        blocks = np.split(order, np.searchsorted(tree[order], starts[1:] * n_classes))
        for start, pairs_here in zip(starts.tolist(), blocks, strict=True):
            needed, place = np.unique(row[pairs_here], return_inverse=True)
            if len(needed):
                found = self._predict(
                    key,
                    matrix[needed],
                    pred_leaf=True,
                    start_iteration=start,
                    num_iteration=step,
                    num_threads=1,
                )
                leaves[pairs_here] = found[place, tree[pairs_here] - start * n_classes]
        return {}, [leaves.tobytes()]

    def learn(self, rows: bytes, labels: bytes) -> Message:
        """Each row's score from a small model that was trained on the other two of three folds."""
        truth = np.frombuffer(labels, bool)
        matrix, scores = np.frombuffer(rows).reshape(len(truth), -1), np.empty(len(truth))
        folds = np.random.default_rng(0).permutation(len(truth)) % 3
        for fold in range(3):
            booster = lightgbm.train(SMALL, lightgbm.Dataset(matrix[folds != fold], truth[folds != fold]), 30)
            scores[folds == fold] = booster.predict(matrix[folds == fold], num_threads=1)
        return {}, [scores.tobytes()]

    def _matrix(self, key: int, rows: bytes) -> Any:
        return np.frombuffer(rows).reshape(-1, self._boosters[key].num_feature())

    def _predict(self, key: int, matrix: Any, **options: Any) -> Any:
        return np.asarray(self._boosters[key].predict(matrix, **options)).reshape(len(matrix), -1)


if __name__ == "__main__":
    # LightGBM imports these if it can, which takes longer than the whole replay.
    unused = {"sklearn", "pandas", "matplotlib", "dask", "pyarrow"} - {*sys.argv[1:]}
    sys.modules.update(dict.fromkeys(unused))  # type: ignore[arg-type]
    import lightgbm

    serve(Host())
