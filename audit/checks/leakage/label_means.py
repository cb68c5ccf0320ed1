"""Whether a column is the mean of the labels by some category, each row's own label included."""

import numpy as np
import pandas as pd

from audit.arrays import Floats
from audit.checks.leakage.table import Table

FEWEST_VALUES = 3
# It may have been saved with few digits.
ROUNDING = 1e-4


def is_mean_of_labels(values: Floats, table: Table) -> bool:
    """Then the rows that share a value have just that mean, which no honest column brings about."""
    labels = table.frame[table.target]
    if labels.dtype.kind not in "fiub":
        return False
    for rows in (table.labelled, table.training):
        rows = rows & np.isfinite(values)
        codes, distinct = pd.factorize(values[rows])
        if FEWEST_VALUES <= len(distinct) < len(codes):
            numbers = labels[rows].to_numpy(float)
            means = np.bincount(codes, numbers) / np.bincount(codes)
            if np.abs(means - distinct).max() <= ROUNDING * np.ptp(numbers):
                return True
    return False
