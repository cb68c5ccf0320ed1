"""What a predictor promises: the inputs that it answers for, and the error that it is allowed."""

from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from audit.arrays import Bools, Floats, Ints
from audit.trees.domain import Domain
from audit.trees.evaluate import differing, to_float32
from audit.trees.forest import Forest, Link

EPSILON = float(np.finfo(float).eps)
ULPS = 8


class SpecialInput(Enum):
    """An input that a model treats in its own way, though training hardly met it."""

    NAN = auto()  # in a column that had no missing values in training
    MINUS_TINY = auto()  # the lower end of the forest's zero band

    def applies_to(self, forest: Forest) -> bool:
        return self is SpecialInput.NAN or forest.zeroes_tiny_inputs

    def number(self, forest: Forest) -> float:
        return np.nan if self is SpecialInput.NAN else -forest.zero_band

    def label(self, forest: Forest) -> str:
        return "NaN" if self is SpecialInput.NAN else f"{self.number(forest):.0e}"

    def cells(self, forest: Forest, rows: Floats) -> Bools:
        """Which cells of the rows hold it."""
        if self is SpecialInput.MINUS_TINY:
            return np.asarray((rows == self.number(forest)) & self.applies_to(forest))
        has_rule_for_nan = np.zeros(forest.n_features, dtype=bool)
        has_rule_for_nan[forest.feature[forest.is_split]] = True
        has_rule_for_nan[forest.feature[forest.nan_by_default]] = False
        return np.asarray(np.isnan(rows) & ~has_rule_for_nan)


@dataclass(frozen=True)
class Contract:
    """The inputs that a predictor answers for, what it gives for them, and how closely.

    Raw scores must be exact, unless a tolerance is stated. Links may differ, as each exp does.
    """

    excused: tuple[SpecialInput, ...] = ()
    float32: bool = False  # its inputs are
    takes_nan: bool = True
    takes_infinity: bool = True
    whole_categories: bool = False  # a category's code is never 3.5
    domain: Domain | None = None  # the only inputs that it accepts
    is_unreadable: bool = False  # so a split may hold any category, and all must be tried
    gives_raw: bool = True  # or else the prediction, after the link
    tolerance: float = 0
    # For a walker's predict, beside its score.
    link_tolerance: float = 1e-12
    # Which of colorpoly's walkers it is, and so what the manual promises for it; 0 for anyone else's.
    walker_edition: int = 0

    def within(self, model: "Contract") -> "Contract":
        """The same, for only the inputs that the model's library takes."""
        excused = tuple(one for one in self.excused if model.takes_nan or one is not SpecialInput.NAN)
        return replace(
            self,
            excused=excused,
            takes_nan=model.takes_nan,
            takes_infinity=model.takes_infinity,
            domain=self.domain or model.domain,
        )

    def special_inputs(self, forest: Forest) -> list[SpecialInput]:
        """The inputs at which it may differ from this forest, with only a warning."""
        return [special for special in self.excused if special.applies_to(forest)]

    def inputs(self, forest: Forest) -> str:
        every = "every float32 input" if self.float32 else "every input"
        labels = [special.label(forest) for special in self.special_inputs(forest)]
        labels += [] if self.takes_nan else ["NaN, which the model refuses"]
        return f"{every} but {' and '.join(labels)}" if labels else every

    @property
    def largest(self) -> float:
        """The largest input to try. It is finite where correct code may refuse infinities."""
        if not self.takes_infinity:
            return float(np.finfo(np.float32).max)
        return float(np.finfo(np.float32 if self.float32 else np.float64).max) if self.excused else np.inf

    def nearest(self, values: Floats) -> Floats:
        return to_float32(values) if self.float32 else values

    def confine(self, rows: Floats) -> Floats:
        rows = self.domain.confine(rows) if self.domain else rows
        rows = rows if self.takes_infinity else rows.clip(-self.largest, self.largest)
        return rows if self.takes_nan else np.where(np.isnan(rows), 0, rows)

    def beside(self, cuts: Floats, columns: Ints) -> tuple[Floats, Floats]:
        """The last input that goes left at each of these cuts, and the first that goes right."""
        is_whole = self.domain.is_whole[columns] if self.domain else False
        left = self.at_or_below(np.where(is_whole, np.floor(cuts), cuts))
        right = np.where(is_whole, np.ceil(self.above(cuts)), self.above(cuts))
        if not (self.domain and self.domain.margins):
            return left, right
        below, above = (
            self.domain.margins.edges(left, columns)[0],
            self.domain.margins.edges(right, columns)[1],
        )
        return self.at_or_below(below), -self.at_or_below(-above)

    def at_or_below(self, values: Floats) -> Floats:
        """The largest input that is not above each value."""
        rounded = self.nearest(values)
        return np.where(rounded > values, self._next(rounded, -np.inf), rounded)

    def above(self, values: Floats) -> Floats:
        """The smallest input that is above each value."""
        return self._next(self.at_or_below(values), np.inf)

    def below(self, values: Floats) -> Floats:
        return -self.above(-values)

    def _next(self, inputs: Floats, toward: float) -> Floats:
        kind = np.float32 if self.float32 else np.float64
        with np.errstate(over="ignore"):
            return np.asarray(np.nextafter(inputs.astype(kind), kind(toward)), dtype=np.float64)

    def mismatches(self, link: Link, expected: Floats, actual: Floats) -> Bools:
        """Which rows' outputs are further from the expected ones than it allows."""
        if self.tolerance or self.gives_raw or link.is_identity:
            return differing(expected, actual, self.tolerance)
        # A small probability may be worked out as one less a large one.
        return differing(expected, actual, ULPS * EPSILON, EPSILON * 4 if link.gives_probabilities else 0)

    def excused_cells(self, forest: Forest, rows: Floats) -> Bools:
        cells = np.zeros(rows.shape, dtype=bool)
        for special in self.excused:
            cells |= special.cells(forest, rows)
        return cells


COLORPOLY_FIRST = Contract(walker_edition=1)
# It added the module and classify, and throws on an object in a column of categories.
COLORPOLY = Contract(walker_edition=2)
# Others often clamp the sigmoid at 20, where it is 2e-9 from its limit.
OTHER_EXPORTERS = Contract(excused=tuple(SpecialInput), link_tolerance=1e-8)


def cuts_for_float32(thresholds: Floats) -> Floats:
    """The doubles at which `x <= cut` does what `float32(x) <= threshold` does."""
    inputs = Contract(float32=True)
    last_left = inputs.at_or_below(thresholds)
    # Infinity rounds as if it were the next power of two.
    midway = np.clip([last_left, inputs.above(last_left)], -(2.0**128), 2.0**128).mean(axis=0)
    # A tie rounds to the even neighbour.
    cuts = np.where(to_float32(midway) == last_left, midway, np.nextafter(midway, -np.inf))
    return np.where(last_left == np.inf, np.inf, cuts)
