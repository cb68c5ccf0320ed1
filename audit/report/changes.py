"""What a report holds of the changes between two versions."""

from msgspec import Struct

from audit.report.findings import Number
from audit.report.pictures import Pictures

WHO_IS_AFFECTED = "Who is affected?"


class Answer(Struct, frozen=True):
    model: str
    question: str
    answer: str


class Segment(Struct, frozen=True, omit_defaults=True):
    """Rows that change most, or get worse. `change` is how far their predictions move, on average.

    With a target, `error` names the measure that `old_error` and `new_error` give for those rows.
    """

    model: str
    condition: str
    rows: int
    change: float
    change_elsewhere: float
    is_worse: bool
    error: str | None = None
    old_error: float | None = None
    new_error: float | None = None


class Weight(Struct, frozen=True):
    """A column's share of how far shuffling each column moves the predictions."""

    model: str
    column: str
    old: float
    new: float


class WorstRow(Struct, frozen=True):
    """A made-up row by column, the columns that matter most in it, and each version's predictions for it."""

    model: str
    row: dict[str, float | int | bool | str | None]
    deciding: list[str]
    old: list[Number]
    new: list[Number]


class Changes(Struct, frozen=True):
    old: str
    new: str
    answers: list[Answer]
    segments: list[Segment]
    weights: list[Weight]
    worst_rows: list[WorstRow]
    pictures: list[Pictures] = []
