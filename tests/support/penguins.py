"""A made-up table like those that people train on: spaces in names, gaps, and several kinds of category."""

import lightgbm
import numpy as np
import pandas as pd

SPECIES = np.array(["Adelie", "Chinstrap", "Gentoo"])


def penguins(count=600, seed=0):
    random = np.random.default_rng(seed)
    kind = random.integers(3, size=count)
    island = np.where(random.random(count) < 0.8, kind, random.integers(3, size=count))
    mass = (np.array([3300, 3700, 5000])[kind] + random.normal(0, 300, count)).round()
    return pd.DataFrame(
        {
            "island": pd.Categorical.from_codes(island, ["Torgersen", "Dream", "Biscoe"]),
            "body mass": mass,
            "sex": pd.Categorical.from_codes(random.integers(-1, 2, count), ["female", "male"]),
            "species": SPECIES[kind],
        }
    )


def with_more_categories(frame):
    """An ordered one, then a plain number that could be taken for it, then one of numbers."""
    mass = frame["body mass"]
    return frame.assign(
        size=pd.cut(mass, [0, 3500, 4300, 9000], labels=["small", "medium", "large"]),
        chicks=(mass % 3).astype(int),
        year=pd.Categorical(2007 + (mass // 400 % 3).astype(int)),
    )


def fit(frame, target="species", kind=lightgbm.LGBMClassifier, **options):
    settings = {"n_estimators": 12, "verbose": -1, "n_jobs": 1, "min_data_per_group": 10} | options
    return kind(**settings).fit(frame.drop(columns=target), frame[target])
