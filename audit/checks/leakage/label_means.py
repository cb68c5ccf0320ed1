"""Whether a column is the mean of the labels by some category, each row's own label included."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from audit.arrays import Floats
from audit.checks.leakage.labels import MOST_CLASSES
from audit.checks.leakage.table import Table

FEWEST_VALUES = 3
# It may have been saved with few digits.
ROUNDING = 1e-4


def is_mean_of_labels(values: Floats, table: Table, may_be_scaled: bool = False) -> bool:
    """Then the rows that share a value have just that mean, which no honest column brings about."""
    for rows in (table.labelled, table.training):
        rows = rows & np.isfinite(values)
        codes, distinct = pd.factorize(values[rows])
        for numbers in (
            _as_numbers(table.frame[table.target][rows])
            if FEWEST_VALUES <= len(distinct) < len(codes)
            else ()
        ):
            means = np.bincount(codes, numbers) / np.bincount(codes)
            expected = np.polyval(np.polyfit(distinct, means, 1), distinct) if may_be_scaled else distinct
            if np.ptp(means) and np.abs(means - expected).max() <= ROUNDING * np.ptp(
                means if may_be_scaled else numbers
            ):
                return True
    return False


def _as_numbers(labels: "pd.Series[Any]") -> Iterator[Any]:
    """The labels themselves, and whether each is of one class."""
    if labels.dtype.kind in "fiub":
        yield labels.to_numpy(float)
    codes, classes = pd.factorize(labels)
    for code in range(len(classes)) if len(classes) <= MOST_CLASSES else ():
        yield np.asarray(codes == code, np.float64)
