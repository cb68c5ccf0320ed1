"""Leaks in a table or in its split, each with its honest twin. Any table with a target `sold` will do."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tests.campaign.change import Change
from tests.campaign.encoders import ANY, CLASSES, sales


class Twins(NamedTuple):
    """`leak` and `twin` make a training table and a test table from a table and a random generator."""

    name: str
    cause: str
    leak: object
    twin: object
    options: dict = {}  # noqa: RUF012 (it is never changed)
    targets: tuple = ANY

    @property
    def only_warns(self):
        return self.cause not in ("copies", "shared groups")


def in_order(frame, _=None):
    return frame[: len(frame) * 3 // 4], frame[len(frame) * 3 // 4 :]


def at_random(frame, random):
    return in_order(frame.iloc[random.permutation(len(frame))])


def with_column(make, name="extra", split=at_random):
    return lambda frame, random: split(frame.assign(**{name: make(frame, random)}), random)


def with_repeats(frame, random):
    return pd.concat([frame, frame.sample(frac=0.1, random_state=random)])


def repeated_in_training(frame, random):
    train, test = at_random(frame, random)
    return at_random(with_repeats(train, random), random)[0], test


def numbered(split):
    def with_ids(frame, random):
        train, test = split(frame, random)
        ids = [f"A{number:06}" for number in random.permutation(len(train) + len(test))]
        return train.assign(order_id=ids[: len(train)]), test.assign(order_id=ids[len(train) :])

    return with_ids


def oversampled(frame, random):
    rare = frame[frame["sold"] == frame["sold"].value_counts().idxmin()]
    return pd.concat([frame, rare.sample(len(frame) // 3, replace=True, random_state=random)])


def oversampled_after(frame, random):
    train, test = at_random(frame, random)
    return oversampled(train, random).sample(frac=1, random_state=random), test


def four_rows_each(frame, random):
    return random.permutation(len(frame)) // 4


def by_customer(frame, _):
    is_test = frame["customer"] % 4 == 0
    return frame[~is_test], frame[is_test]


def by_day(frame, _):
    return in_order(frame.sort_values("day"))


def codes(frame):
    return pd.factorize(frame["sold"], sort=True)[0]


def refund(is_filled_in):
    return with_column(
        lambda frame, random: np.where(is_filled_in(frame, random), random.random(len(frame)), np.nan)
    )


def most_of_a_class(frame, random):
    return (frame["sold"] == frame["sold"].value_counts().index[1]) & (random.random(len(frame)) < 0.8)


def shuffled(make):
    return lambda frame, random: random.permutation(make(frame, random))


def statuses(frame, _):
    return [f"status {code}" for code in codes(frame)]


def ranks(frame, random):
    return np.lexsort([random.random(len(frame)), codes(frame)]).argsort()


def means_by_batch(frame, random):
    return frame["sold"].groupby(random.integers(40, size=len(frame))).transform("mean").to_numpy()


def sorted_by_label(frame, random):
    train, test = at_random(frame, random)
    return train.sort_values("sold"), test


def two_parts(noise):
    def make(frame, random):
        cash = frame["sold"].std() * random.normal(size=len(frame)) * 3
        card = frame["sold"] - cash + noise * frame["sold"].std() * random.normal(size=len(frame))
        return at_random(frame.assign(cash=cash.round(3), card=card.round(3)), random)

    return make


def messages(frame, random):
    words = random.choice(
        ["the", "a", "call", "me", "free", "now", "win", "home", "late", "soon", "you", "prize"],
        (len(frame), 9),
    )
    return frame[["sold"]].assign(message=[" ".join(row) for row in words])


def leaky_column(name, cause, make, column="extra", targets=ANY):
    """Its twin has the same values, in rows at random."""
    return Twins(name, cause, with_column(make, column), with_column(shuffled(make), column), {}, targets)


def before_the_split(change):
    return lambda frame, random: at_random(change(frame, random), random)


TWINS = [
    Twins(
        "a tenth of the rows entered twice", "copies", before_the_split(with_repeats), repeated_in_training
    ),
    Twins(
        "rows entered twice under new ids",
        "copies",
        numbered(before_the_split(with_repeats)),
        numbered(repeated_in_training),
    ),
    Twins(
        "a class oversampled before the split",
        "copies",
        before_the_split(oversampled),
        oversampled_after,
        {},
        CLASSES,
    ),
    Twins(
        "customers split at random",
        "shared groups",
        with_column(four_rows_each, "customer"),
        with_column(four_rows_each, "customer", by_customer),
        {"groups": "customer"},
    ),
    Twins(
        "days split at random",
        "test rows are earlier",
        with_column(four_rows_each, "day"),
        with_column(four_rows_each, "day", by_day),
        {"time": "day"},
    ),
    Twins(
        "a refund that only one class has",
        "gaps give the target",
        refund(most_of_a_class),
        refund(shuffled(most_of_a_class)),
        {},
        ("binary", "classes"),
    ),
    leaky_column("the class under another name", "gives the target", statuses, targets=CLASSES),
    leaky_column(
        "the amount in other units",
        "gives the target",
        lambda frame, _: frame["sold"].to_numpy() * 1.19,
        targets=("numeric",),
    ),
    leaky_column("ids given out by label", "id predicts the target", ranks, "order_id"),
    leaky_column(
        "a mean label by batch", "mean of the target", means_by_batch, targets=("binary", "numeric")
    ),
    Twins("the amount in two parts", "adds up to the target", two_parts(0), two_parts(1), {}, ("numeric",)),
    Twins(
        "messages that were sent twice",
        "copies",
        before_the_split(lambda frame, random: with_repeats(messages(frame, random), random)),
        before_the_split(messages),
    ),
    Twins("rows sorted by label", "row order", sorted_by_label, at_random),
]


def split(name, twins, make, is_strict):
    def plant(site):
        frame = sales(site.seed, 1000, target=twins.targets[site.seed % len(twins.targets)])
        site.subject = make(frame.drop(columns=["day", "customer", "is_test"]), site.random)
        site.options = {"target": "sold", "strict": is_strict} | twins.options

    return Change(f"tables: {name}", ("tables",), plant)


TABLE_FAULTS = [split(one.name, one, one.leak, one.only_warns) for one in TWINS]
HONEST_TABLES = [split(f"the twin of {one.name}", one, one.twin, True) for one in TWINS]
