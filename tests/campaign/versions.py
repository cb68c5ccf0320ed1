"""Pairs of versions: changes that must fail `audit diff`, and retraining that must pass it."""

from functools import cache

import catboost
import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn import ensemble

from tests.campaign.change import Change

LIBRARIES = ("LightGBM", "XGBoost", "random forest", "CatBoost")
TRAINING = 3_000


@cache
def customers(seed=0, count=6_000):
    """Made-up rows, with the label under churned."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 90, count),
            "income": random.lognormal(10, 0.6, count).round(2),
            "months on plan": random.integers(1, 72, count),
            "calls": random.poisson(2, count),
        }
    )
    odds = (50 - frame["age"]) / 20 + (30 - frame["months on plan"]) / 15 + frame["calls"] / 2 - 1
    return frame.assign(churned=(odds > random.logistic(size=count)).astype(int))


def held_out(seed=0):
    return customers(seed)[TRAINING:].reset_index(drop=True)


def learner(library, seed, is_classifier=True, trees=40):
    """Its seed decides which rows and columns each tree sees."""
    kind = "Classifier" if is_classifier else "Regressor"
    drawn = {"n_estimators": trees, "subsample": 0.8, "random_state": seed}
    if library == "LightGBM":
        more = {"num_leaves": 12, "subsample_freq": 1, "colsample_bytree": 0.8, "verbose": -1, "n_jobs": 1}
        return getattr(lightgbm, f"LGBM{kind}")(**drawn, **more)
    if library == "XGBoost":
        return getattr(xgboost, f"XGB{kind}")(**drawn, max_depth=4, learning_rate=0.15, n_jobs=1)
    if library == "CatBoost":
        more = {"bootstrap_type": "Bernoulli", "verbose": 0, "allow_writing_files": False, "thread_count": 1}
        return getattr(catboost, f"CatBoost{kind}")(**drawn, depth=4, learning_rate=0.2, **more)
    return getattr(ensemble, f"RandomForest{kind}")(trees, min_samples_leaf=10, random_state=seed)


def trained(library="LightGBM", seed=0, change=lambda frame: frame, table=0, **options):
    frame = change(customers(table)[:TRAINING])
    return learner(library, seed, **options).fit(frame.drop(columns="churned"), frame["churned"])


def flipped_where(condition):
    return lambda frame: frame.assign(churned=frame["churned"] ^ frame.eval(condition).astype(int))


def retrained(name, change=lambda frame: frame, has_target=True, other=0, **options):
    def plant(site):
        old, new = (LIBRARIES[(site.seed + step) % len(LIBRARIES)] for step in (0, other))
        rows = held_out(site.seed).assign(extra=1.0)
        site.origin = "versions"
        site.subject = trained(old, table=site.seed), trained(new, 1, change, site.seed)
        site.options = {"rows": rows, "target": "churned" if has_target else None, **options}

    return Change(f"versions: {name}", ("other",), plant)


def _shuffled(column):
    return lambda frame: frame.assign(**{column: frame[column].sample(frac=1, random_state=0).to_numpy()})


VERSION_FAULTS = [
    retrained("labels shuffled", _shuffled("churned")),
    retrained("a leading column shuffled", _shuffled("age")),
    retrained("labels flipped for the old", flipped_where("age > 70")),
    retrained("a column gone", lambda frame: frame.drop(columns="income")),
    retrained("a column added", lambda frame: frame.assign(extra=1.0)),
    retrained("columns reordered", lambda frame: frame.iloc[:, ::-1]),
    retrained(
        "a third class", lambda frame: frame.assign(churned=frame["churned"].where(frame["calls"] < 5, 2))
    ),
    retrained("every label flipped, no target, with --strict", flipped_where("age > 0"), False, strict=True),
    retrained("another seed, with --exact", exact=True),
]
HARMLESS_VERSIONS = [
    retrained("another seed"),
    retrained("another seed, no target, with --strict", has_target=False, strict=True),
    retrained("another library", other=1),
]
