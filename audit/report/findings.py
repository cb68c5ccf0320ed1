"""One fault or warning, and the row that shows it."""

import math
from collections.abc import Iterable, Mapping
from typing import Literal

from msgspec import Struct

from audit.report.pictures import Picture

Number = float | Literal["Infinity", "-Infinity"] | None


def json_number(value: float) -> Number:
    if math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return None if math.isnan(value) else float(value)


class Counterexample(Struct, frozen=True, omit_defaults=True):
    """A generated row in column order, with null for NaN; the model's score, and the artifact's.

    `deciding` has, by name, the few values that bring the fault about, where the gate knows them. For a
    pipeline, a category is a number in those two, and `raw` has the same row as the pipeline takes it.
    """

    features: list[Number]
    expected: Number | list[Number]
    actual: Number | list[Number]
    deciding: dict[str, Number] = {}
    raw: dict[str, float | int | bool | str | None] = {}

    def __repr__(self) -> str:
        return (
            f"<Counterexample of {len(self.features)} features: {self.expected} expected, not {self.actual}>"
        )

    @classmethod
    def of(
        cls,
        row: Iterable[float],
        expected: Iterable[float],
        actual: Iterable[float],
        deciding: Mapping[str, float] | None = None,
    ) -> "Counterexample":
        def scores(per_class: Iterable[float]) -> Number | list[Number]:
            numbers = [json_number(score) for score in per_class]
            return numbers[0] if len(numbers) == 1 else numbers

        named = {name: json_number(value) for name, value in (deciding or {}).items()}
        return cls([json_number(value) for value in row], scores(expected), scores(actual), named)


class Table(Struct, frozen=True):
    title: str
    columns: list[str]
    rows: list[list[str]]


class Finding(Struct, frozen=True, omit_defaults=True):
    """One fault or warning. Trees, nodes and rows count from zero, and lines from one.

    `cause` names its kind. It is absent where scores differ, and the gate cannot say why. `gist` says what
    is wrong, if the message's first sentence does not, and `effect` says who or how many it affects.
    """

    message: str
    file: str | None = None
    tree: int | None = None
    node: int | None = None
    counterexample: Counterexample | None = None
    rows: list[int] | None = None
    cause: str | None = None
    fix: str | None = None
    warning: bool = False
    waived_because: str | None = None
    line: int | None = None
    column: str | None = None
    rows_in_all: int | None = None  # if `rows` was cut
    cell: int | None = None  # of a notebook; `line` then counts within it
    line_in_file: int | None = None  # where the notebook's file has that line
    gist: str | None = None
    effect: str | None = None
    table: Table | None = None
    pictures: list[Picture] = []
