"""The survey's grids and words, for the HTML report."""

from typing import NamedTuple

from audit.report.results import Grid

CELL, PANEL, LABEL = 10, 86, 11
SURVEY_WORDS = {
    "session": "One person's run through the colour survey.",
    "bucket": "One of 512 regions of colour.",
    "grid": "A number for each bucket, which says how much a group of people leans to it.",
    "totals": "The features that grids give to a session.",
    "pass-one": "The first training, which leaves out a hold-out. The models that ship come from the second.",
}


class Square(NamedTuple):
    x: float
    y: float
    side: float
    colour: str
    value: float


def corner(red: int) -> tuple[int, int]:
    return red % 4 * PANEL, LABEL + red // 4 * (PANEL + LABEL)


def squares(grid: Grid, sign: int) -> list[Square]:
    """The buckets that lean one way, in eight panels by red. A square's area is its lean."""
    largest = max(map(abs, grid.values), default=0)
    found = []
    for bucket, value in enumerate(grid.values[:512]):
        if value * sign > 0:
            red, green, blue = bucket // 64, bucket // 8 % 8, bucket % 8
            side = CELL * (abs(value) / largest) ** 0.5
            x = corner(red)[0] + blue * CELL + (CELL - side) / 2
            y = corner(red)[1] + (7 - green) * CELL + (CELL - side) / 2
            colour = "#" + bytes(16 + 32 * channel for channel in (red, green, blue)).hex()
            found.append(Square(round(x, 1), round(y, 1), round(side, 1), colour, value))
    return sorted(found, key=lambda square: -abs(square.value))
