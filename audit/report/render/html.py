"""One self-contained page, with no script and no request."""

import json
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from audit.report.render import phrases
from audit.report.results import Grid, Report

HEADLINES = {
    "pass": "Every rule that applies held.",
    "fail": "Do not ship: the gate found a fault.",
    "incomplete": "Not enough was checked to ship.",
}
CELL, PANEL = 10, 86


class Square(NamedTuple):
    x: float
    y: float
    side: float
    colour: str
    value: float


def render_html(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("audit.report.render"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else phrases.printable(value),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"thousands": "{:,}".format, "as_json": json.dumps}
    template = environment.get_template("report.html")
    return template.render(
        report=report, headline=HEADLINES[report.verdict], phrases=phrases, squares=_squares
    )


def _squares(grid: Grid, sign: int) -> list[Square]:
    """The buckets that lean one way, in eight panels by red. A square's area is its lean."""
    largest = max(map(abs, grid.values))
    squares = []
    for bucket, value in enumerate(grid.values):
        if value * sign > 0:
            red, green, blue = bucket // 64, bucket // 8 % 8, bucket % 8
            side = CELL * (abs(value) / largest) ** 0.5
            x = red % 4 * PANEL + blue * CELL + (CELL - side) / 2
            y = red // 4 * PANEL + (7 - green) * CELL + (CELL - side) / 2
            colour = "#" + bytes(16 + 32 * channel for channel in (red, green, blue)).hex()
            squares.append(Square(round(x, 1), round(y, 1), round(side, 1), colour, value))
    return sorted(squares, key=lambda square: -abs(square.value))
