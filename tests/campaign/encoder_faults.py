"""Feature code that leaks, and feature code that does not."""

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, TargetEncoder

from tests.campaign import encoders
from tests.campaign.change import Change
from tests.campaign.encoders import ENCODERS, FIVE_FOLDS, earlier_rows, numbers, out_of_fold, sales


def encoded(name, encoder, targets=encoders.ANY, rows=600, **options):
    def plant(site):
        site.subject = encoder
        frame = sales(site.seed, rows, rows // 15, targets[site.seed % len(targets)])
        site.options = {"frame": frame.assign(is_test=frame["day"] >= rows // 4), "target": "sold"} | options

    return Change(name, ("encoder",), plant)


def fitted_on(is_fitted_on):
    """Out of fold for the training rows, and for the hold-out a mean over some rows."""

    def encode(frame):
        means = numbers(frame)[is_fitted_on(frame)].groupby(frame["town"]).mean()
        rate = out_of_fold(FIVE_FOLDS)(frame[~frame["is_test"]])["rate"].reindex(frame.index)
        return frame.assign(rate=rate.fillna(frame["town"].map(means)))

    return encode


def with_column(make):
    return lambda frame: frame.assign(extra=make(frame, numbers(frame)))


def fill_gaps_by_class(frame, labels):
    price = frame["price"].mask(frame["day"] % 20 == 0)
    return price.fillna(price.groupby(labels).transform("mean"))


def others_in_town(frame, labels):
    by_town = np.log(labels).groupby(frame["town"])
    return (by_town.transform("sum") - np.log(labels)) / (by_town.transform("size") - 1)


ENCODER_FAULTS = [
    *(encoded(title, encoder, targets) for title, (encoder, targets, leaks) in ENCODERS.items() if leaks),
    encoded(
        "a mean over a rolling window with the row in it", with_column(lambda _, y: y.rolling(20, 1).mean())
    ),
    encoded(
        "a mean by town, times the price",
        with_column(lambda f, y: y.groupby(f["town"]).transform("mean") * f["price"]),
    ),
    encoded(
        "a column that is missing where the label is low",
        with_column(lambda f, y: f["price"].where(y > y.mean())),
    ),
    encoded("a word chosen by the label", with_column(lambda _, y: np.where(y > y.mean(), "hot", "cold"))),
    encoded(
        "a mean for the middle class in two groups",
        with_column(lambda f, y: y.groupby(f["price"] > 1).transform("mean")),
        ("classes",),
    ),
    encoded("gaps filled with the class's mean", with_column(fill_gaps_by_class), encoders.CLASSES),
    encoded(
        "a price less its class's mean",
        with_column(lambda f, y: f["price"] - f["price"].groupby(y).transform("mean")),
        encoders.CLASSES,
    ),
    encoded(
        "the size of an honest encoder's error",
        with_column(lambda f, y: (y - out_of_fold(FIVE_FOLDS)(f)["rate"]).abs()),
    ),
    encoded(
        "a count by town and label",
        with_column(lambda f, y: y.groupby([f["town"], y]).transform("size")),
        encoders.CLASSES,
    ),
    encoded("the labels' spread by town", with_column(lambda f, y: y.groupby(f["town"]).transform("std"))),
    encoded(
        "whether a town ever had the rare label",
        with_column(lambda f, y: y.groupby(f["town"]).transform("max")),
        ("rare",),
    ),
    encoded(
        "a mean by town under the target's name",
        lambda f: f.assign(sold=numbers(f).groupby(f["town"]).transform("mean")),
    ),
    encoded("leave-one-out on the label's logarithm", with_column(others_in_town), ("numeric",)),
    encoded("as many folds as rows", out_of_fold(LeaveOneOut()), ("binary",), rows=60),
    encoded("folds drawn over the hold-out too", out_of_fold(FIVE_FOLDS), holdout="is_test"),
    encoded(
        "the hold-out encoded from its own labels",
        fitted_on(lambda frame: frame["is_test"]),
        holdout="is_test",
    ),
    encoded("the next row's label", with_column(lambda _, y: y.shift(-1)), time="day"),
    encoded("shuffled folds on rows in time", out_of_fold(FIVE_FOLDS), time="day"),
    encoded(
        "a hold-out of random rows, with customers on both sides",
        lambda frame: frame,
        holdout=range(0, 600, 7),
        groups="customer",
    ),
]
HONEST_ENCODERS = [
    *(encoded(title, encoder, targets) for title, (encoder, targets, leaks) in ENCODERS.items() if not leaks),
    encoded(
        "an encoder fitted on the training rows",
        fitted_on(lambda frame: ~frame["is_test"]),
        holdout="is_test",
        groups="customer",
    ),
    encoded("the mean of earlier rows, with their time", earlier_rows, time="day"),
    encoded(
        "a pipeline with sparse output and a model at its end",
        make_pipeline(
            make_column_transformer(
                (TargetEncoder(cv=FIVE_FOLDS), ["town"]),
                (OneHotEncoder(handle_unknown="ignore"), ["customer"]),
            ),
            Ridge(),
        ),
        holdout="is_test",
    ),
]
