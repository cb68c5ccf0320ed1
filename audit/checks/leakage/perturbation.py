"""One experiment: change what some rows must not know, run the code again, and see what moves."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from audit.arrays import Bools, Ints
from audit.checks.leakage.labels import Labels
from audit.checks.leakage.table import Table
from audit.checks.leakage.values import with_other_values


@dataclass(frozen=True, eq=False)
class Perturbation:
    """`labels` are those of every row. Some rows may get other features too, or be left out."""

    labels: Ints
    other_values: Bools | None = None
    left_out: Bools | None = None

    @classmethod
    def of_one_label(cls, labels: Ints, row: int, label: int) -> "Perturbation":
        return cls(np.where(np.arange(len(labels)) == row, label, labels))

    def frame(self, table: Table, labels: Labels, columns: list[Any], is_bold: bool = True) -> pd.DataFrame:
        """The changed table. Only these columns get other values."""
        frame = table.frame.copy(deep=False)
        frame[table.target] = labels.values.iloc[self.labels].set_axis(frame.index)
        if self.other_values is not None:
            frame = with_other_values(frame, self.other_values, columns, is_bold)
        if self.left_out is None:
            return frame
        return frame[~self.left_out].reset_index(drop=True) if is_numbered(frame) else frame[~self.left_out]


def is_numbered(frame: pd.DataFrame) -> bool:
    """Then code may take a row's index for its position."""
    return isinstance(frame.index, pd.RangeIndex)
