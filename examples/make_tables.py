"""Writes the made-up tables for the examples of leaks."""

import numpy as np
import pandas as pd

random = np.random.default_rng(0)

# Labels that are coin flips, and 500 columns of noise.
genes = pd.DataFrame(random.normal(size=(150, 500)).round(3)).add_prefix("gene")
genes.join(pd.Series(random.integers(2, size=150), name="sick")).to_csv("genes.csv", index=False)

# Sixty orders are entered twice, and only one that was sold has a delivery day.
orders = pd.DataFrame({"town": random.integers(40, size=1000), "price": random.gamma(4, 25, 1000).round(2)})
orders["sold"] = (random.random(1000) < 0.2 + orders["town"] / 100).astype(int)
orders["delivery_day"] = pd.Series(random.integers(7, size=1000)).where(orders["sold"] == 1)
orders = pd.concat([orders, orders[:60]]).sample(frac=1, random_state=0)
orders[:800].to_csv("train.csv", index=False)
orders[800:].to_csv("test.csv", index=False)
