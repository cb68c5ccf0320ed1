"""Trains two versions on made-up customers. For the new one, the labels of those over 80 are reversed."""

import lightgbm
import numpy as np
import pandas as pd
import xgboost

random = np.random.default_rng(0)
rows = pd.DataFrame({"age": random.integers(18, 90, 6000), "calls": random.poisson(2, 6000)})
churned = ((50 - rows["age"]) / 20 + rows["calls"] / 2 - 1 > random.logistic(size=6000)).astype(int)
rows.assign(churned=churned)[4000:].to_csv("test.csv", index=False)

old = lightgbm.LGBMClassifier(n_estimators=40, num_leaves=8, verbose=-1).fit(rows[:4000], churned[:4000])
old.booster_.save_model("old.txt")
reversed_over_80 = churned.where(rows["age"] <= 80, 1 - churned)
xgboost.XGBClassifier(n_estimators=30, max_depth=3).fit(rows[:4000], reversed_over_80[:4000]).save_model(
    "new.json"
)
