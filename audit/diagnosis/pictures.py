"""Pictures of a mismatch: how far scores differ, and how a column has shifted."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from audit.arrays import Floats, Ints
from audit.report.pictures import Bars, Histogram, Picture
from audit.wording import rounded

# Nothing is drawn for fewer rows, and no mean is taken of fewer.
FEWEST_ROWS = 10
MOST_GROUPS, MOST_BINS, MOST_NAMES = 10, 24, 6
MOST_MAGNITUDES = 8
VAST = 1e100  # matplotlib overflows on the way to the largest double


def differences(expected: Floats, actual: Floats, rows: str) -> list[Picture]:
    """How many rows differ by each power of ten. `rows` says whose they are."""
    if len(expected) < FEWEST_ROWS:
        return []
    with np.errstate(all="ignore"):
        is_same = (expected == actual) | (np.isnan(expected) & np.isnan(actual))
        sizes = np.where(is_same, 0, np.abs(actual - expected)).max(axis=1)
    counts = {"none": int((sizes == 0).sum())}
    if len(powers := np.ceil(np.log10(sizes[(sizes > 0) & (sizes < VAST)])).astype(int)):
        powers = powers.clip(powers.max() - MOST_MAGNITUDES + 1)
        for power in range(powers.min(), powers.max() + 1):
            counts[f"up to {rounded(10.0**power)}"] = int((powers == power).sum())
    if others := len(sizes) - sum(counts.values()):
        counts["vast or NaN"] = others
    caption = f"How far the score is off, in each of {rows}."
    return [Bars("Size of the difference", caption, "rows", [*counts], {"rows": [*counts.values()]})]


def histogram(title: str, caption: str, x_label: str, series: dict[str, Floats]) -> list[Picture]:
    """Its edges are round numbers, and leave out the extremes, each of which is some row's value."""
    values = np.concatenate([*series.values()])
    if len(values := values[np.abs(values) < VAST]) < FEWEST_ROWS * len(series):
        return []
    low, high = np.quantile(values, [0.01, 0.99])
    least = max((high - low) / MOST_BINS, 1e-9 * abs(high)) or 1.0
    least = least if (values % 1).any() else max(least, 1)
    step = next(one for one in 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10, 20]) if one >= least)
    edges = step * np.arange(np.floor(low / step), np.floor(high / step) + 2)
    counts = {
        name: np.histogram(one[~np.isnan(one)].clip(edges[0], edges[-1]), edges)[0].tolist()
        for name, one in series.items()
    }
    return [Histogram(title, caption, x_label, edges.tolist(), counts)]


def two_distributions(column: str, trained: Floats, served: Floats) -> list[Picture]:
    gaps = [int(np.isnan(one).sum()) for one in (trained, served)]
    caption = f"It is missing in {gaps[0]:,} rows in training, and in {gaps[1]:,} when served." * any(gaps)
    return histogram(column, caption, column, {"in training": trained, "served": served})


def two_sets_of_names(column: str, trained: Sequence[object], served: Sequence[object]) -> list[Picture]:
    """A rare name may be someone's, so only the common ones are shown."""
    tallies = {"in training": Counter(map(repr, trained)), "served": Counter(map(repr, served))}
    commonest = (tallies["in training"] | tallies["served"]).most_common(MOST_NAMES)
    names = [name for name, n_rows in commonest if n_rows >= FEWEST_ROWS]
    values: dict[str, list[float]] = {
        side: [*(tally[name] for name in names), sum(n for name, n in tally.items() if name not in names)]
        for side, tally in tallies.items()
    }
    return [Bars(column, "", "rows", [*names, "others"], values)] if names else []


def in_groups(values: Floats) -> list[Ints]:
    """The rows' positions in up to ten groups, from the lowest values up. Equal values stay together."""
    order = np.argsort(values, kind="stable")
    in_order, size = values[order], max(FEWEST_ROWS, -(-len(values) // MOST_GROUPS))
    groups, start = [], 0
    while len(values) - start >= FEWEST_ROWS:
        last = in_order[min(start + size, len(values)) - 1]
        begin, end = (int(np.searchsorted(in_order, last, side)) for side in ("left", "right"))
        # A common value gets a group of its own.
        end = begin if end - begin >= size and begin - start >= FEWEST_ROWS else end
        end = len(values) if len(values) - end < FEWEST_ROWS else end
        groups.append(order[start:end])
        start = end
    return groups
