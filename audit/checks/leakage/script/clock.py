"""Whether a split follows time, and when each row happened."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from audit.arrays import Ints
from audit.checks.leakage.script.evaluations import Evaluation, is_made_up
from audit.checks.leakage.script.records import ROWS_IN_A_SOURCE

NAMED_AS_A_TIME = re.compile(r"(?i)date|time|year|month|week|day|period|season|step")
LOOKS_LIKE_A_DATE = r".*(\d{4}.\d|\d.\d{1,2}.\d{2}|[A-Za-z]{3}.\d{2})"


@dataclass(frozen=True, eq=False)
class Clock:
    """By position in the source. With no `column`, it is only the order of the rows."""

    times: Any
    column: str | None
    is_dated: bool

    def of(self, rows: Ints) -> Any:
        return self.times[rows % ROWS_IN_A_SOURCE]


def clock_of(test: Evaluation) -> Clock | None:
    """A time by which no held-out row is earlier than a training row."""
    trained, held_out = (rows[~is_made_up(test.trace, rows)] for rows in (test.trained, test.held_out))
    if len(sources := np.unique(np.append(trained, held_out) // ROWS_IN_A_SOURCE)) > 1:
        return None
    for clock in _candidates(test.trace.sources[sources[0]].frame):
        earlier, later = clock.of(trained), clock.of(held_out)
        if earlier.min() < later.min() >= earlier.max():
            return clock
    return None


def _candidates(frame: pd.DataFrame) -> Iterator[Clock]:
    index = [frame.index.to_series()] if frame.index.nlevels == 1 else []
    for cells in [*index, *(cells for _, cells in frame.items())]:
        if cells.dtype.kind in "fiu" and NAMED_AS_A_TIME.search(str(cells.name)):
            yield Clock(cells.to_numpy(float, na_value=np.nan), str(cells.name), is_dated=True)
        elif cells.dtype.kind in "MO" and cells.dropna()[:20].astype(str).str.match(LOOKS_LIKE_A_DATE).all():
            # The split itself shows which reading is right.
            for is_day_first in (False, True):
                with warnings.catch_warnings(action="ignore"):
                    dates = pd.to_datetime(cells, errors="coerce", dayfirst=is_day_first, utc=True)
                yield Clock(dates.rank(method="dense").to_numpy(float), str(cells.name), is_dated=True)
    yield Clock(np.arange(len(frame)), None, is_dated=False)
