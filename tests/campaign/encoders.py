"""Real encoders, leaky and leak-free, and a table to run them on."""

import category_encoders
import numpy as np
import pandas as pd
from feature_engine import encoding as feature_engine
from sklearn.model_selection import KFold, PredefinedSplit, StratifiedKFold
from sklearn.preprocessing import StandardScaler, TargetEncoder

import audit


def sales(seed=0, rows=600, towns=40, target="binary"):
    """A made-up table. Some towns are much more common than others."""
    random = np.random.default_rng(seed)
    town = (towns * random.random(rows) ** 1.5).astype(int)
    signal = random.normal(size=towns)[town] + random.normal(size=rows)
    labels = {
        "binary": (signal > 0.5).astype(int),
        "rare": (signal > np.quantile(signal, 0.96)).astype(int),
        "classes": np.array(["none", "some", "all"])[np.digitize(signal, [-0.5, 0.5])],
        "numeric": np.exp(signal),
    }
    columns = {
        "town": pd.Series([f"town {number}" for number in town], dtype=object),
        "price": random.normal(size=rows),
    }
    columns |= {
        "size": random.integers(20, 200, rows),
        "day": np.arange(rows) // 3,
        "customer": np.arange(rows) // 5,
    }
    return pd.DataFrame(columns | {"is_test": np.arange(rows) >= rows * 3 // 4, "sold": labels[target]})


def numbers(frame):
    return frame["sold"] if frame["sold"].dtype.kind in "if" else (frame["sold"] == "some").astype(int)


def group_mean(frame):
    return frame.assign(rate=numbers(frame).groupby(frame["town"]).transform("mean"))


def out_of_fold(splitter, prior_from_all=False):
    def encode(frame):
        labels, rate = numbers(frame), np.zeros(len(frame))
        for fit, scored in splitter.split(frame, frame["sold"]):
            prior = (labels if prior_from_all else labels.iloc[fit]).mean()
            seen = labels.iloc[fit].groupby(frame["town"].iloc[fit]).agg(["sum", "count"])
            rate[scored] = (
                frame["town"].iloc[scored].map((seen["sum"] + 5 * prior) / (seen["count"] + 5)).fillna(prior)
            )
        return frame.assign(rate=rate)

    return encode


FIVE_FOLDS = KFold(5, shuffle=True, random_state=0)
STRATIFIED = StratifiedKFold(5, shuffle=True, random_state=0)


def four_rows_filled(frame):
    features = out_of_fold(FIVE_FOLDS)(frame)
    features.iloc[7:11, -1] = numbers(frame).iloc[7:11].astype(float)
    return features


def earlier_rows(frame):
    ordered = frame.sort_values("day", kind="stable")
    by_town = numbers(ordered).groupby(ordered["town"])
    return ordered.assign(rate=(by_town.cumsum() - numbers(ordered) + 1) / (by_town.cumcount() + 2))


def earlier_days(frame):
    """A town's mean before today."""
    totals = numbers(frame).groupby([frame["town"], frame["day"]]).agg(["sum", "size"])
    before = totals.groupby(level="town").transform(lambda its: its.shift(fill_value=0).cumsum())
    return frame.join(((before["sum"] + 1) / (before["size"] + 2)).rename("rate"), on=["town", "day"])


def dealt_by_class(frame):
    """Stratified folds, made by hand."""
    folds = frame.groupby("sold").cumcount().to_numpy() % 5
    return out_of_fold(PredefinedSplit(folds))(frame)


def fit_then_transform(frame):
    return TargetEncoder().fit(frame[["town"]], frame["sold"]).transform(frame[["town"]])


def cross_fitted(frame):
    folds = FIVE_FOLDS if frame["sold"].dtype.kind == "f" else STRATIFIED
    return TargetEncoder(cv=folds).fit_transform(frame[["town"]], frame["sold"])


def cross_fitted_and_scaled(frame):
    return StandardScaler().fit_transform(cross_fitted(frame))


ANY, CLASSES, NUMBERS = (
    ("binary", "classes", "numeric", "rare"),
    ("binary", "classes", "rare"),
    ("binary", "numeric", "rare"),
)
# Each has its code, the kinds of target that it takes, and whether it leaks.
ENCODERS = {
    'pandas: `groupby().transform("mean")`': (group_mean, ANY, True),
    "pandas: out of fold, with `KFold`": (out_of_fold(FIVE_FOLDS), ANY, False),
    "pandas: out of fold, with `StratifiedKFold`": (out_of_fold(STRATIFIED), CLASSES, False),
    "pandas: the same, with ten folds and no shuffle": (out_of_fold(StratifiedKFold(10)), CLASSES, False),
    "pandas: out of fold, with stratified folds made by hand": (dealt_by_class, CLASSES, False),
    "pandas: out of fold, with a prior from all rows": (out_of_fold(FIVE_FOLDS, True), ANY, False),
    "pandas: out of fold, but four rows get their own label": (four_rows_filled, ANY, True),
    "pandas: the mean of earlier rows": (earlier_rows, ANY, False),
    "scikit-learn: `TargetEncoder`, `fit().transform()`": (fit_then_transform, ANY, True),
    "scikit-learn: `TargetEncoder`, `fit_transform()`": (cross_fitted, ANY, False),
    "scikit-learn: the same, then `StandardScaler`": (cross_fitted_and_scaled, ANY, False),
    "category_encoders: `TargetEncoder`": (category_encoders.TargetEncoder(cols=["town"]), NUMBERS, True),
    "category_encoders: `WOEEncoder`": (category_encoders.WOEEncoder(cols=["town"]), ("binary",), True),
    "category_encoders: `JamesSteinEncoder`": (
        category_encoders.JamesSteinEncoder(cols=["town"]),
        NUMBERS,
        True,
    ),
    "category_encoders: `LeaveOneOutEncoder`": (
        category_encoders.LeaveOneOutEncoder(cols=["town"]),
        NUMBERS,
        True,
    ),
    "category_encoders: `CatBoostEncoder`": (
        category_encoders.CatBoostEncoder(cols=["town"]),
        NUMBERS,
        False,
    ),
    "category_encoders: `CountEncoder`": (category_encoders.CountEncoder(cols=["town"]), NUMBERS, False),
    "feature-engine: `MeanEncoder`": (feature_engine.MeanEncoder(variables=["town"]), NUMBERS, True),
    "feature-engine: `OrdinalEncoder`, ordered by the target": (
        feature_engine.OrdinalEncoder(variables=["town"]),
        NUMBERS,
        True,
    ),
}


def outcome(report):
    findings = [finding for result in report.results for finding in result.findings]
    causes = [finding.cause for finding in findings if not finding.warning]
    if report.verdict != "pass":
        return f"**{report.verdict}**: {causes[0]}" if causes else report.verdict
    return f"pass, with a warning: {findings[0].cause}" if findings else "pass"


def table_row(title):
    return f"| {title} | {outcome(audit.check_encoder(ENCODERS[title][0], sales(), target='sold'))} |"


def verdict(title, seed):
    """The seed also chooses the number of towns, from a few to one for nearly every row, and the target."""
    encoder, targets, _ = ENCODERS[title]
    frame = sales(seed, towns=(2, 3, 40, 150, 600)[seed % 5], target=targets[seed // 5 % len(targets)])
    return audit.check_encoder(encoder, frame, target="sold").verdict
