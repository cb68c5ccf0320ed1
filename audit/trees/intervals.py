"""Sets of inputs for one column, and how a split divides them."""

from math import inf, isfinite, nan, nextafter
from typing import NamedTuple

from audit.trees.forest import Forest, Kind

Spans = tuple[tuple[float, float], ...]


class Values(NamedTuple):
    """Sorted, closed, disjoint spans of doubles; and NaN or not."""

    spans: Spans
    nan: bool

    def holds(self, value: float) -> bool:
        for low, high in self.spans:
            if low <= value <= high:
                return True
        return self.nan and value != value

    def pick(self, tiny: float) -> float:
        """An ordinary member if there is one: finite, not `tiny`, and near a threshold."""
        ends = [end for span in self.spans for end in span if isfinite(end)]
        if self.holds(0.0) and not any(abs(end) > 2 * tiny for end in ends):
            return 0.0
        usual = [end for end in ends if abs(end) > 2 * tiny] + [v for v in (1.0, -1.0) if self.holds(v)]
        if usual or ends:
            return min(usual or ends, key=lambda end: (end != round(end), abs(end)))
        return nan if self.nan else self.spans[0][0]


ANY = Values(((-inf, inf),), True)
NOTHING = Values((), False)


def all_but(value: float) -> Spans:
    return _complement(((value, value),))


def _intersect(first: Spans, second: Spans) -> Spans:
    spans, i, j = [], 0, 0
    while i < len(first) and j < len(second):
        low, high = max(first[i][0], second[j][0]), min(first[i][1], second[j][1])
        if low <= high:
            spans.append((low, high))
        if first[i][1] < second[j][1]:
            i += 1
        else:
            j += 1
    return tuple(spans)


def _complement(spans: Spans) -> Spans:
    gaps, start = [], -inf
    for low, high in spans:
        if low > start:
            gaps.append((start, nextafter(low, -inf)))
        if high == inf:
            return tuple(gaps)
        start = nextafter(high, inf)
    return (*gaps, (start, inf))


def _union(first: Spans, second: Spans) -> Spans:
    return _complement(_intersect(_complement(first), _complement(second)))


class Nodes:
    """A forest as Python lists, which are quicker than arrays one node at a time."""

    def __init__(self, forest: Forest) -> None:
        self.forest = forest
        self.feature: list[int] = forest.feature.tolist()
        self.value: list[float] = forest.value.tolist()
        self.cut: list[float] = forest.cut.tolist()
        self.left: list[int] = forest.left.tolist()
        self.right: list[int] = forest.right.tolist()
        self.kind: list[int] = forest.kind.tolist()
        self.nan_left: list[bool] = forest.nan_left.tolist()

    def divide(self, node: int, values: Values) -> tuple[Values, Values]:
        """The values that go left, and those that go right."""
        going_left = self._going_left(node)
        left, right = _intersect(values.spans, going_left), _intersect(values.spans, _complement(going_left))
        nan_left = self.nan_left[node]
        return Values(left, values.nan and nan_left), Values(right, values.nan and not nan_left)

    def _going_left(self, node: int) -> Spans:
        kind, up_to_cut = self.kind[node], ((-inf, self.cut[node]),)
        if kind == Kind.CATEGORY:
            # Values are cut toward zero, so category 0 begins just above -1.
            lows = [(float(code) if code else nextafter(-1, 0), code) for code in self.forest.sets[node]]
            return tuple((low, nextafter(code + 1, 0)) for low, code in lows)
        zero = ((-self.forest.zero_band, self.forest.zero_band),)
        if kind == Kind.ZERO_LEFT:
            return _union(up_to_cut, zero)
        return _intersect(up_to_cut, _complement(zero)) if kind == Kind.ZERO_RIGHT else up_to_cut

    def columns_without_missing(self, tree: int) -> set[int]:
        """Columns on which this tree was trained with no missing values, so that NaN goes by default."""
        span = slice(*self.forest.starts[tree : tree + 2].tolist())
        columns, by_default = self.forest.feature[span], self.forest.nan_by_default[span]
        return {*columns[by_default].tolist()} - {*columns[~by_default].tolist()}
