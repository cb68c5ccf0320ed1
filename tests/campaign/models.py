"""Small real LightGBM models of every flavour, on made-up data."""

import lightgbm
import numpy as np
import pandas as pd

N_COLUMNS = 12
TOWNS = ["Tromsø", "Oslo", "Bergen", "Bodø", "Ålesund", "Molde", "Hamar", "Narvik"]
CATEGORY_NAMES = {"categorical": TOWNS, "numbered": [1, 2, 3, 5, 8, 13, 21, 34]}
FLAVOURS = {
    "binary": {"objective": "binary"},
    "regression": {"objective": "regression"},
    "missing": {"objective": "regression"},
    "zero": {"objective": "regression", "zero_as_missing": True},
    "categorical": {"objective": "regression", "min_data_per_group": 5, "cat_smooth": 1},
    "numbered": {"objective": "regression", "min_data_per_group": 5, "cat_smooth": 1},
    "linear": {"objective": "regression", "linear_tree": True},
    "multiclass": {"objective": "multiclass", "num_class": 3},
    "forest": {"objective": "binary", "boosting": "rf", "bagging_fraction": 0.7, "bagging_freq": 1},
    "slope": {"objective": "binary", "sigmoid": 0.5},
    "sqrt": {"objective": "regression", "reg_sqrt": True},
    "poisson": {"objective": "poisson"},
    "dart": {"objective": "regression", "boosting": "dart"},
    "ova": {"objective": "multiclassova", "num_class": 3},
    "averaged": {"objective": "regression", "boosting": "rf", "bagging_fraction": 0.7, "bagging_freq": 1},
}


def draw_rows(flavour, count, random):
    """Continuous columns, one of counts, one that is often zero, and in column 0 any category codes."""
    rows = random.normal(size=(count, N_COLUMNS))
    rows[:, 1] = random.integers(-3, 6, count)
    rows[random.random(count) < 0.3, 2] = 0
    if flavour == "missing":
        rows[:, 3:6][random.random((count, 3)) < 0.05] = np.nan
    if flavour in CATEGORY_NAMES:
        rows[:, 0] = random.integers(0, len(TOWNS), count)
    return rows


def labelled_rows(flavour, random):
    rows = draw_rows(flavour, 2000, random)
    known = np.nan_to_num(rows, nan=-2)
    target = (
        np.sin(3 * known[:, 0])
        + known[:, 1:6].sum(axis=1) / 2
        + (known[:, 2] == 0)
        + random.normal(size=2000)
    )
    labels = {"binary": target > 1, "multiclass": np.digitize(target, [0, 2]), "poisson": np.abs(target)}
    frame = pd.DataFrame(rows, columns=[f"x{column}" for column in range(N_COLUMNS)])
    if flavour in CATEGORY_NAMES:
        frame["x0"] = pd.Categorical.from_codes(rows[:, 0].astype(int), CATEGORY_NAMES[flavour])
    return frame, labels.get(FLAVOURS[flavour]["objective"].removesuffix("ova"), target)


def train(flavour, seed=0, trees=40, leaves=31):
    parameters = FLAVOURS[flavour] | {"num_leaves": leaves, "seed": seed, "verbose": -1, "num_threads": 1}
    return lightgbm.train(
        parameters, lightgbm.Dataset(*labelled_rows(flavour, np.random.default_rng(seed))), trees
    )
