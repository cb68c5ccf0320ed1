"""Feature code that leaks, each with its honest twin."""

from typing import NamedTuple

import category_encoders
import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline as with_samplers
from imblearn.under_sampling import RandomUnderSampler
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler, TargetEncoder

from tests.campaign.change import Change
from tests.campaign.encoders import (
    ANY,
    CLASSES,
    ENCODERS,
    FIVE_FOLDS,
    earlier_days,
    numbers,
    out_of_fold,
    sales,
)

HOLDOUT, TIME, GROUPS = {"holdout": "is_test"}, {"time": "day"}, {"groups": "customer"}
BINARY = ("binary",)


class Twins(NamedTuple):
    """`cause` is that of the leak's finding, which may only warn. The twin passes with no warning."""

    name: str
    cause: str
    leak: object
    twin: object
    options: dict = {}  # noqa: RUF012 (it is never changed)
    targets: tuple = ANY
    rows: int = 600

    @property
    def only_warns(self):
        return self.cause in ("fitted on all rows", "a mean over all rows")


def column(make):
    return lambda frame: frame.assign(extra=make(frame, numbers(frame)))


def folded(frame, splitter=FIVE_FOLDS):
    return out_of_fold(splitter)(frame)["rate"]


HONEST = out_of_fold(FIVE_FOLDS)


def by_town(frame, labels, how="mean"):
    return labels.groupby(frame["town"]).transform(how)


def others_in_town(frame, labels, prior=0):
    return (by_town(frame, labels, "sum") - labels + prior * labels.mean()) / (
        by_town(frame, labels, "size") - 1 + prior
    )


def standardised(values):
    return (values - values.mean()) / values.std()


def fitted_on(is_fitted_on):
    """Out of fold for the training rows, and for the hold-out a mean over some rows."""

    def encode(frame):
        means = numbers(frame)[is_fitted_on(frame)].groupby(frame["town"]).mean()
        rate = folded(frame[~frame["is_test"]]).reindex(frame.index)
        return frame.assign(rate=rate.fillna(frame["town"].map(means)))

    return encode


ON_TRAINING = fitted_on(lambda frame: ~frame["is_test"])


def with_gaps(frame):
    return frame["price"].mask(frame["day"] % 20 == 0)


def prepared(make, on_all):
    """A transformer of the price, fitted on all rows or on the training rows."""

    def encode(frame):
        values = pd.DataFrame(
            {"price": with_gaps(frame).fillna(0) if make is PCA else with_gaps(frame), "size": frame["size"]}
        )
        return make().fit(values if on_all else values[~frame["is_test"]]).transform(values)

    return encode


def selected(on_all):
    def encode(frame):
        candidates = np.sin(np.outer(frame["price"], np.arange(1, 30)))
        rows = np.ones(len(frame), bool) if on_all else ~frame["is_test"]
        selector = SelectKBest(f_regression, k=3).fit(candidates[rows], numbers(frame)[rows])
        return pd.DataFrame(selector.transform(candidates), frame.index, selector.get_feature_names_out())

    return encode


def by_customer(splitter):
    def encode(frame):
        labels, rate = numbers(frame), np.zeros(len(frame))
        for fit, scored in splitter.split(
            frame, groups=frame["customer"] if isinstance(splitter, GroupKFold) else None
        ):
            means = labels.iloc[fit].groupby(frame["customer"].iloc[fit] % 29).mean()
            rate[scored] = (frame["customer"].iloc[scored] % 29).map(means).fillna(labels.iloc[fit].mean())
        return standardised(pd.Series(rate, frame.index)).to_frame("rate")

    return encode


def towns_by(encoder):
    return make_column_transformer((encoder, ["town"]), ("passthrough", ["price"]))


def by_day(frame, values):
    return values.groupby(frame["day"]).mean()


def window(frame, values, shift=1, **options):
    return frame["day"].map(by_day(frame, values).shift(shift).rolling(7, 1, **options).mean())


TWINS = [
    *(
        Twins(title, "", encoder, HONEST, {}, targets)
        for title, (encoder, targets, leaks) in ENCODERS.items()
        if leaks
    ),
    Twins(
        "a window with the row in it",
        "own label",
        column(lambda _, y: y.rolling(20, 1).mean()),
        column(lambda _, y: y.shift().rolling(20, 1).mean()),
    ),
    Twins(
        "a mean by town, times the price",
        "own label",
        column(lambda f, y: by_town(f, y) * f["price"]),
        column(lambda f, _: folded(f) * f["price"]),
    ),
    Twins(
        "a mean by town, standardised",
        "own label",
        column(lambda f, y: standardised(by_town(f, y))),
        column(lambda f, _: standardised(folded(f))),
    ),
    Twins(
        "a mean by town, beside a vast fill value",
        "own label",
        column(lambda f, y: by_town(f, y).mask(f["day"] < 3, -9999999).astype("f4")),
        column(lambda f, _: folded(f).mask(f["day"] < 3, -9999999).astype("f4")),
    ),
    Twins(
        "a trace of a mean by town", "own label", column(lambda f, y: folded(f) + by_town(f, y) / 20), HONEST
    ),
    Twins(
        "a column that is missing where the label is low",
        "own label",
        column(lambda f, y: f["price"].where(y > y.mean())),
        column(lambda f, _: f["price"].where(f["size"] > 50)),
    ),
    Twins(
        "a word chosen by the label",
        "own label",
        column(lambda _, y: np.where(y > y.mean(), "hot", "cold")),
        column(lambda f, _: np.where(folded(f) > 0.4, "hot", "cold")),
    ),
    Twins(
        "a mean for the middle class in two groups",
        "own label",
        column(lambda f, y: y.groupby(f["price"] > 1).transform("mean")),
        HONEST,
        {},
        ("classes",),
    ),
    Twins(
        "gaps filled with the class's mean",
        "own label",
        column(lambda f, y: with_gaps(f).fillna(with_gaps(f).groupby(y).transform("mean"))),
        column(lambda f, _: with_gaps(f).fillna(with_gaps(f).mean())),
        {},
        CLASSES,
    ),
    Twins(
        "a price less its class's mean",
        "own label",
        column(lambda f, y: f["price"] - f["price"].groupby(y).transform("mean")),
        column(lambda f, _: f["price"] - by_town(f, f["price"])),
        {},
        CLASSES,
    ),
    Twins(
        "the size of an honest encoder's error",
        "own label",
        column(lambda f, y: (y - folded(f)).abs()),
        column(lambda f, _: (0.5 - folded(f)).abs()),
    ),
    Twins(
        "a count by town and label",
        "own label",
        column(lambda f, y: y.groupby([f["town"], y]).transform("size")),
        column(lambda f, y: by_town(f, y, "size")),
        {},
        CLASSES,
    ),
    Twins(
        "the labels' spread by town",
        "own label",
        column(lambda f, y: by_town(f, y, "std")),
        column(lambda f, _: by_town(f, f["price"], "std")),
    ),
    Twins(
        "whether a town ever had the rare label",
        "own label",
        column(lambda f, y: by_town(f, y, "max")),
        column(lambda f, y: y.groupby(f["town"]).shift().groupby(f["town"]).cummax()),
        {},
        ("rare",),
    ),
    Twins(
        "a mean by town under the target's name",
        "own label",
        lambda f: f.assign(sold=by_town(f, numbers(f))),
        lambda f: f.assign(sold=folded(f)),
    ),
    Twins("a prior from all rows", "a mean over all rows", out_of_fold(FIVE_FOLDS, True), HONEST),
    Twins(
        "an encoder in a nested pipeline",
        "own label",
        *(
            make_pipeline(towns_by("passthrough").set_output(transform="pandas"), make_pipeline(one, Ridge()))
            for one in (category_encoders.TargetEncoder(), make_column_transformer((TargetEncoder(), [0])))
        ),
        {},
        BINARY,
    ),
    Twins(
        "rows copied before the encoder",
        "own label",
        *(
            with_samplers(one(random_state=0), towns_by(TargetEncoder()), SMOTE(random_state=0), Ridge())
            for one in (RandomOverSampler, RandomUnderSampler)
        ),
        {},
        BINARY,
    ),
    Twins(
        "leave-one-out on the label's logarithm",
        "leave one out",
        column(lambda f, y: others_in_town(f, np.log(y))),
        HONEST,
        {},
        ("numeric",),
    ),
    Twins(
        "leave-one-out with a prior", "leave one out", column(lambda f, y: others_in_town(f, y, 10)), HONEST
    ),
    Twins(
        "leave-one-out, standardised",
        "leave one out",
        column(lambda f, y: standardised(others_in_town(f, y))),
        column(lambda f, _: standardised(folded(f))),
    ),
    Twins(
        "leave-one-out for the last class",
        "leave one out",
        column(lambda f, _: others_in_town(f, f["sold"] == "all")),
        HONEST,
        {},
        ("classes",),
    ),
    Twins(
        "as many folds as rows",
        "leave one out",
        out_of_fold(LeaveOneOut()),
        out_of_fold(KFold(10)),
        {},
        BINARY,
        120,
    ),
    Twins("folds drawn over the hold-out too", "hold-out label", HONEST, ON_TRAINING, HOLDOUT),
    Twins(
        "the hold-out encoded from its own labels",
        "hold-out label",
        fitted_on(lambda f: f["is_test"]),
        ON_TRAINING,
        HOLDOUT,
    ),
    Twins("columns selected on all rows", "hold-out label", selected(True), selected(False), HOLDOUT),
    *(
        Twins(
            f"{make.__name__} fitted on all rows",
            "fitted on all rows",
            prepared(make, True),
            prepared(make, False),
            HOLDOUT,
        )
        for make in (StandardScaler, MinMaxScaler, SimpleImputer, PCA)
    ),
    Twins(
        "a scaler fitted on later rows too",
        "fitted on all rows",
        prepared(StandardScaler, True),
        prepared(StandardScaler, False),
        HOLDOUT | TIME,
    ),
    Twins(
        "towns counted in all rows",
        "fitted on all rows",
        column(lambda f, _: by_town(f, f["price"], "size")),
        column(lambda f, _: f["town"].map(f["town"][~f["is_test"]].value_counts())),
        HOLDOUT,
    ),
    Twins(
        "the next row's label",
        "later label",
        column(lambda _, y: y.shift(-1)),
        column(lambda f, y: f["day"].map(by_day(f, y).shift())),
        TIME | HOLDOUT,
    ),
    Twins("shuffled folds on rows in time", "later label", HONEST, earlier_days, TIME),
    Twins(
        "the last row's label, on the same day",
        "same moment's label",
        column(lambda _, y: y.shift()),
        column(window),
        TIME,
    ),
    Twins(
        "a town's earlier rows, on the same day too",
        "same moment's label",
        column(lambda f, y: y.groupby(f["town"]).shift()),
        earlier_days,
        TIME | HOLDOUT,
    ),
    Twins(
        "a centred window",
        "later value",
        column(lambda f, _: window(f, f["price"], 0, center=True)),
        column(lambda f, _: window(f, f["price"], 0)),
        TIME | HOLDOUT,
    ),
    Twins(
        "tomorrow's size",
        "later value",
        column(lambda f, _: f["day"].map(by_day(f, f["size"]).shift(-1))),
        column(lambda f, _: f["day"].map(by_day(f, f["size"]).shift())),
        TIME,
    ),
    Twins(
        "gaps filled backward",
        "later value",
        column(lambda f, _: with_gaps(f).bfill()),
        column(lambda f, _: with_gaps(f).ffill()),
        TIME,
    ),
    Twins(
        "a town's mean price over all time",
        "later value",
        column(lambda f, _: by_town(f, f["price"])),
        column(lambda f, _: f["price"].groupby(f["town"]).cumsum()),
        TIME | HOLDOUT,
    ),
    Twins(
        "folds that split a customer",
        "group's label",
        by_customer(FIVE_FOLDS),
        by_customer(GroupKFold(5)),
        GROUPS,
    ),
    Twins(
        "a customer's next label",
        "group's label",
        column(lambda f, y: y.groupby(f["customer"]).shift(-1)),
        column(lambda f, _: f["price"].groupby(f["customer"]).shift(-1)),
        GROUPS,
    ),
]


def encoded(name, encoder, targets=ANY, rows=600, **options):
    def plant(site):
        site.subject = encoder
        site.options = {
            "frame": sales(site.seed, rows, rows // 15, targets[site.seed % len(targets)]),
            "target": "sold",
        } | options

    return Change(name, ("encoder",), plant)


ENCODER_FAULTS = [
    *(
        encoded(one.name, one.leak, one.targets, one.rows, **one.options, strict=one.only_warns)
        for one in TWINS
    ),
    encoded(
        "customers on both sides of the hold-out", lambda frame: frame, holdout=range(0, 600, 7), **GROUPS
    ),
]
HONEST_ENCODERS = [
    *(encoded(title, encoder, targets) for title, (encoder, targets, leaks) in ENCODERS.items() if not leaks),
    *(
        encoded(f"the twin of {one.name}", one.twin, one.targets, one.rows, **one.options, strict=True)
        for one in TWINS
        if one.twin is not HONEST
    ),
    encoded("customers on one side of the hold-out", lambda frame: frame, **HOLDOUT, **GROUPS, strict=True),
    encoded(
        "a pipeline with sparse output and a model at its end",
        make_pipeline(
            make_column_transformer(
                (TargetEncoder(cv=FIVE_FOLDS), ["town"]),
                (OneHotEncoder(handle_unknown="ignore"), ["customer"]),
            ),
            Ridge(),
        ),
        **HOLDOUT,
    ),
]
