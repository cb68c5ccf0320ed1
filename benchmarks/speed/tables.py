"""The tables that the models are trained on. Each has its label in y."""

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer


def measurements(n_rows, n_classes=2, n_columns=26):
    """Made-up numbers with four digits, as instruments give them."""
    random = np.random.default_rng(11)
    values = (random.normal(size=(n_rows, n_columns)) * random.uniform(1, 9, n_columns)).round(3)
    signal = values[:, :12].sum(axis=1) + values[:, 12] * values[:, 13] / 4 + random.normal(0, 6, n_rows)
    frame = pd.DataFrame(values, columns=[f"x{column}" for column in range(n_columns)])
    return frame.assign(y=pd.qcut(signal, n_classes, labels=False))


def orders(n_rows):
    """Made-up business data: names, counts, skewed amounts and gaps. The label is an amount."""
    random, columns, signal = np.random.default_rng(12), {}, np.zeros(n_rows)
    for name, size in {"channel": 5, "country": 40, "product": 200}.items():
        codes = (size * random.random(n_rows) ** 2).astype(int)
        columns[name] = pd.Categorical([f"{name} {code}" for code in codes])
        signal += random.normal(size=size)[codes]
    for at in range(18):
        columns[f"count{at}"] = random.poisson(1 + at, n_rows)
        amounts = random.lognormal(3, 1, n_rows).round(2)
        columns[f"amount{at}"] = np.where(random.random(n_rows) < 0.1, np.nan, amounts)
        signal += (np.log(amounts) + np.sqrt(columns[f"count{at}"])) / (1 + at)
    return pd.DataFrame(columns).assign(y=(signal + random.normal(size=n_rows)).round(2))


def tumours():
    """Real data: the 569 rows of Breast Cancer Wisconsin (Diagnostic), as scikit-learn ships it."""
    features, labels = load_breast_cancer(return_X_y=True, as_frame=True)
    return features.rename(columns=lambda name: name.replace(" ", "_")).assign(y=labels)
