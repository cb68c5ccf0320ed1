"""Pictures as inline SVG, by matplotlib. They take their colours from the page's styles."""

import io
import re
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from audit.report.pictures import Bars, ConfusionMatrix, Curve, Histogram, Intervals
from audit.wording import figure, printable, rounded

# Stand-ins, which become the page's variables. So one drawing serves the light, the dark and paper.
INK, FAINT, LINE, *SERIES = (f"#00000{at}" for at in range(1, 8))
VARIABLES = dict(
    zip((INK, FAINT, LINE, *SERIES), ("ink", "faint", "line", "s0", "s1", "s2", "s3"), strict=True)
)
WIDTH, HEIGHT, BAR = 3.5, 2.6, 0.2  # in inches
LONGEST_NAME, LONG_NAME = 52, 18
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "audit",
    "text.parse_math": False,
    "font.size": 9,
    "figure.constrained_layout.use": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": FAINT,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
    **dict.fromkeys(("xtick.color", "ytick.color"), FAINT),
}

Plot = Curve | Histogram | Bars | ConfusionMatrix | Intervals


def svg_of(plot: Plot) -> Markup:
    # The user's own settings are set aside. A glyph that matplotlib's font lacks is drawn by the browser.
    with matplotlib.rc_context(), warnings.catch_warnings(action="ignore"):
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE)  # type: ignore[arg-type]
        drawing, text = Figure((WIDTH, HEIGHT)), io.StringIO()
        DRAW[type(plot)](drawing, plot)
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        drawing.savefig(text, format="svg", transparent=True, metadata=no_metadata)
    # Text is escaped, so these patterns meet only matplotlib's own tags.
    svg = text.getvalue()[text.getvalue().index("<svg") :]
    svg = re.sub(r'<svg [^>]*(viewBox="[^"]*")[^>]*>', r'<svg class="plot" aria-hidden="true" \1>', svg)
    return Markup(re.sub(r"<[^>]+>", lambda tag: _for_the_page(tag[0]), svg))


def _for_the_page(tag: str) -> str:
    tag = re.sub(r'^<g id="[^"]*"', "<g", tag)
    return re.sub(r"#00000[1-7]\b", lambda colour: f"var(--{VARIABLES[colour[0]]})", tag)


def _curve(drawing: Figure, curve: Curve) -> None:
    axes = _axes(drawing, curve.x_label, curve.y_label)
    ends = [min([*curve.x, *curve.y]), max([*curve.x, *curve.y])]
    axes.plot(ends, ends, color=FAINT, linestyle="--", linewidth=0.8)
    if curve.low:
        axes.fill_between(curve.x, curve.low, curve.high, color=SERIES[0], alpha=0.25, linewidth=0)
    axes.plot(curve.x, curve.y, color=SERIES[0], marker="o" if len(curve.x) <= 12 else "", markersize=4)


def _histogram(drawing: Figure, histogram: Histogram) -> None:
    axes = _axes(drawing, histogram.x_label, "rows")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    # The second is an outline, so that the two differ without colour too.
    for at, (counts, colour) in enumerate(zip(histogram.counts.values(), SERIES, strict=False)):
        axes.stairs(
            counts, histogram.edges, color=colour, fill=not at, linewidth=1.8 * at, alpha=1 if at else 0.7
        )


def _bars(drawing: Figure, bars: Bars) -> None:
    """A long name stands above its bars, and a short one beside them."""
    axes, n_series = _axes(drawing, bars.value_label, ""), len(bars.values)
    are_long = max(map(len, bars.names)) > LONG_NAME
    step = n_series + (1.3 if are_long else 0.3)
    places = step * np.arange(len(bars.names))
    drawing.set_figheight(0.7 + BAR * step * len(bars.names) / (1 if n_series < 3 else 2))
    for at, (values, colour) in enumerate(zip(bars.values.values(), SERIES, strict=False)):
        drawn = axes.barh(places + at, values, 0.9, color=colour)
        axes.bar_label(
            drawn, [rounded(value) for value in values] if n_series < 3 else [], padding=3, fontsize=8
        )
    for name, place in zip(_cut(bars.names, LONGEST_NAME) if are_long else (), places, strict=False):
        axes.annotate(
            name,
            (0, place - 0.7),
            xycoords=("axes fraction", "data"),
            xytext=(3, 0),
            textcoords="offset points",
            fontsize=8,
        )
    beside = [] if are_long else _cut(bars.names, LONG_NAME)
    axes.set_yticks(places[: len(beside)] + (n_series - 1) / 2, beside)
    axes.set_ylim(places[-1] + n_series - 0.3, -1.7 if are_long else -0.7)
    axes.margins(x=0.2)


def _confusion_matrix(drawing: Figure, matrix: ConfusionMatrix) -> None:
    axes, counts = _axes(drawing, "predicted", "actual"), np.array(matrix.counts)
    shares, size = counts / counts.sum(axis=1, keepdims=True).clip(1), len(counts)
    for (row, column), n_rows in np.ndenumerate(counts):
        colour, depth = SERIES[row != column], 0.04 + 0.5 * shares[row, column]
        axes.bar(column, 0.96, 0.96, row - 0.48, color=colour, alpha=depth, linewidth=0)
        axes.text(column, row, f"{n_rows:,}", ha="center", va="center", fontsize=10 if size < 5 else 6)
    names = _cut(matrix.classes, 12)
    is_crowded = size * max(map(len, names)) > 28
    axes.set_xticks(range(size), names, rotation=45 * is_crowded, ha="right" if is_crowded else "center")
    axes.set_yticks(range(size), names)
    axes.set(xlim=(-0.5, size - 0.5), ylim=(size - 0.5, -0.5))
    axes.spines[:].set_visible(False)


def _intervals(drawing: Figure, intervals: Intervals) -> None:
    """Each score has a scale of its own."""
    drawing.set_figheight(0.75 * len(intervals.scores))
    panels = drawing.subplots(len(intervals.scores), squeeze=False)[:, 0]
    for axes, (name, versions) in zip(panels, intervals.scores.items(), strict=True):
        for at, ((value, low, high), colour) in enumerate(zip(versions.values(), SERIES, strict=False)):
            axes.plot([low, high], [at, at], color=colour, linewidth=2)
            axes.plot(value, at, "os"[at], color=colour, markersize=5)
        axes.set_yticks(
            range(len(versions)), [f"{one} {figure(score[0])}" for one, score in versions.items()]
        )
        axes.set_ylim(len(versions) - 0.4, -0.6)
        axes.set_title(name, loc="left", fontsize=9, pad=2)
        _plain_numbers(axes)


def _axes(drawing: Figure, x_label: str, y_label: str) -> Axes:
    axes = drawing.subplots()
    axes.set(xlabel=_cut([x_label], 40)[0], ylabel=y_label)
    axes.yaxis.set_major_formatter(FuncFormatter(_tick))
    _plain_numbers(axes)
    return axes


def _plain_numbers(axes: Axes) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    axes.xaxis.set_major_formatter(FuncFormatter(_tick))


def _tick(value: float, _: object) -> str:
    """Long numbers would run into each other."""
    for size, letter in ((1e9, "bn"), (1e6, "M"), (1e3, "k")):
        if max(size, 1e4) <= abs(value) < 1e15:
            return rounded(value / size, 6) + letter
    return rounded(value, 6)


def _cut(names: Iterable[str], most: int) -> list[str]:
    return [name if len(name) <= most else f"{name[: most - 1]}…" for name in map(printable, names)]


DRAW: dict[type, Callable[[Figure, Any], None]] = {
    Curve: _curve,
    Histogram: _histogram,
    Bars: _bars,
    ConfusionMatrix: _confusion_matrix,
    Intervals: _intervals,
}
