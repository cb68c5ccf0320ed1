"""What a report can draw. A picture holds counts and summaries of groups of rows, and never one row."""

from msgspec import Struct


class Captioned(Struct, frozen=True, omit_defaults=True, tag_field="kind", tag=str.lower):
    title: str
    caption: str


class Curve(Captioned, frozen=True):
    """A line beside the diagonal, perhaps within a band from `low` to `high`."""

    x_label: str
    y_label: str
    x: list[float]
    y: list[float]
    low: list[float] = []
    high: list[float] = []


class Histogram(Captioned, frozen=True):
    """For each series, the number of rows between each two edges."""

    x_label: str
    edges: list[float]
    counts: dict[str, list[int]]


class Bars(Captioned, frozen=True):
    """For each series, a bar for each name."""

    value_label: str
    names: list[str]
    values: dict[str, list[float]]


class ConfusionMatrix(Captioned, frozen=True):
    classes: list[str]
    counts: list[list[int]]  # by actual class, then by predicted class


class Intervals(Captioned, frozen=True):
    """By score and then by version: its value, and the two ends of its interval."""

    scores: dict[str, dict[str, tuple[float, float, float]]]


class Listing(Captioned, frozen=True):
    """Lines of code by their numbers, of which one is marked."""

    lines: list[tuple[int, str]]
    marked: int


Picture = Curve | Histogram | Bars | ConfusionMatrix | Intervals | Listing


class Pictures(Struct, frozen=True):
    """Those of one model."""

    model: str
    pictures: list[Picture]
