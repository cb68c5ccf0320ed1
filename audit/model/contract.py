"""What an artifact promises: the inputs that it answers for, and the error that it is allowed."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from audit.arrays import Bools, Floats
from audit.model.forest import TINY, Forest, Kind


class Edge(StrEnum):
    """The two inputs that LightGBM reads as zero and a bare <= does not."""

    NAN = "NaN"
    MINUS_TINY = "-1e-35"

    @property
    def number(self) -> float:
        return np.nan if self is Edge.NAN else -TINY

    @property
    def in_full(self) -> str:
        return "NaN, in a column that had no missing values in training," if self is Edge.NAN else repr(-TINY)

    def cells(self, forest: Forest, rows: Floats) -> Bools:
        if self is Edge.MINUS_TINY:
            return np.asarray(rows == -TINY)
        has_rule_for_nan = np.zeros(forest.n_features, dtype=bool)
        has_rule_for_nan[forest.feature[forest.is_split]] = True
        has_rule_for_nan[forest.feature[forest.is_split & (forest.kind == Kind.PLAIN)]] = False
        return np.asarray(np.isnan(rows) & ~has_rule_for_nan)


@dataclass(frozen=True)
class Contract:
    """Raw scores are always exact. A link is not, since each language has its own exp."""

    excused: tuple[Edge, ...] = ()
    link_tolerance: float = 1e-12
    # Which of colorpoly's walkers it is, and so which of the manual's promises it makes; 0 for anyone else's.
    walker_edition: int = 0

    @property
    def inputs(self) -> str:
        return f"every input but {' and '.join(self.excused)}" if self.excused else "every input"

    def excused_cells(self, forest: Forest, rows: Floats) -> Bools:
        cells = np.zeros(rows.shape, dtype=bool)
        for edge in self.excused:
            cells |= edge.cells(forest, rows)
        return cells


COLORPOLY_FIRST = Contract(walker_edition=1)
# It added the module and classify, and throws on an object in a column of categories.
COLORPOLY = Contract(walker_edition=2)
# Others often clamp the sigmoid at 20, where it is 2e-9 from its limit.
OTHER_EXPORTERS = Contract(excused=tuple(Edge), link_tolerance=1e-8)
