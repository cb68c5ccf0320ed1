"""A picture of a leak: the feature against the label."""

from typing import Any

import numpy as np
import pandas as pd

from audit.arrays import Floats, Ints
from audit.checks.leakage.labels import MOST_CLASSES
from audit.diagnosis.pictures import FEWEST_ROWS, VAST, in_groups
from audit.report.pictures import Bars, Picture

CLASSES = ("commonest class", "second", "third", "fourth")


def against_the_label(
    name: object, feature: Floats, labels: "pd.Series[Any]", note: str = ""
) -> list[Picture]:
    """The mean label of each group of rows, by the feature's rank. No value of either is shown."""
    if len(groups := _named_groups(feature)) < 2:
        return []
    if labels.dtype.kind in "fiu" and labels.nunique() > MOST_CLASSES:
        measure, series = "mean label", {"mean": labels.to_numpy(float).clip(-VAST, VAST)}
    else:
        codes = pd.factorize(labels.astype(str), sort=True)[0]
        commonest = np.argsort(-np.bincount(codes), kind="stable")
        measure, named = "share of the rows", dict(zip(CLASSES, commonest, strict=False))
        if len(commonest) == 2:
            measure, named = "share in the rarer class", {"rarer class": commonest[1]}
        series = {label: (codes == at).astype(float) for label, at in named.items()}
    means = {label: [float(one[rows].mean()) for rows in groups.values()] for label, one in series.items()}
    caption = f"The rows are in groups, by their value of {name}. {note}".strip()
    return [Bars(f"{name} against the label", caption, measure, [*groups], means)]


def _named_groups(feature: Floats) -> dict[str, Ints]:
    known, missing = np.flatnonzero(~np.isnan(feature)), np.flatnonzero(np.isnan(feature))
    groups = [known[rows] for rows in in_groups(feature[known])]
    names = ["lowest", *map(str, range(2, len(groups))), "highest"] if groups[1:] else ["filled in"]
    return dict(zip(names, groups, strict=False)) | (
        {"missing": missing} if len(missing) >= FEWEST_ROWS else {}
    )
