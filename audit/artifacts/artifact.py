"""What ships, as the replay rules see it. Every kind of artifact gives them this much."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from audit.arrays import Floats
from audit.errors import Unreadable, UsageError
from audit.files.rows import Columns, Rows, read_rows
from audit.files.source import Source
from audit.model.contract import Contract
from audit.model.forest import Forest
from audit.model.model import Model
from audit.once import once


@dataclass(frozen=True)
class Refusal:
    """Why a row got no proper answer. `text` continues "The walker ...". What it threw may quote the row."""

    row: int
    text: str
    threw: bool = False
    line: int | None = None


@dataclass(frozen=True, eq=False)
class Answers:
    scores: Floats  # (rows, classes); NaN from a refusal on
    refusal: Refusal | None = None
    seconds: float = 0


@dataclass(frozen=True, eq=False, repr=False)
class UserData:
    """Rows by flag, each a path, a DataFrame or an array. The target is a column of --rows, or its labels."""

    rows: dict[str, Any]
    target: str | list[object] | None = None

    def read(self, flag: str, columns: Columns) -> Rows:
        given, target = self.rows[flag], self.target if flag == "--rows" else None
        try:
            rows = read_rows(given, columns, target if isinstance(target, str) else None)
            if isinstance(target, list) and len(target) != len(rows.numbers):
                raise Unreadable(f"has {len(rows.numbers):,} rows, and the target {len(target):,} labels")
        except Unreadable as error:
            # The user's rows are not part of the release, so this is no verdict on it.
            what = given if isinstance(given, Path) else f"the {type(given).__name__}"
            raise UsageError(f"{flag}: {what} {error}") from None
        return replace(rows, target=target) if isinstance(target, list) else rows


class Artifact(ABC):
    """`source` is the file that holds the model, and `code` the one that runs it."""

    name: str
    model: Model
    source: Source
    code: Source
    data: UserData

    @abstractmethod
    def contract(self) -> Contract: ...

    @abstractmethod
    def forest(self) -> Forest:
        """What the gate reads in it, for the proof."""

    @abstractmethod
    def raw_scores(self, rows: Floats) -> Answers:
        """What its user would get. Raises `NotRun` if the gate cannot run it as they would."""

    def raw_scores_as_typed(self, rows: Rows) -> Answers:
        """For an artifact that reads category names itself."""
        return self.raw_scores(rows.numbers)

    def predictions(self, rows: Floats) -> Answers | None:
        """The scores after the link, if it has a way to give them."""
        return None

    def how_it_runs(self) -> str:
        return "read by the gate"

    def category_names(self) -> dict[int, list[object]]:
        return {}

    def takes_lists_only(self) -> bool:
        return False

    def labels(self) -> list[object] | None:
        """Of the classes."""
        return self.model.labels

    def columns(self) -> Columns:
        booster = self.model.booster()
        names, lists = booster.forest.feature_names, booster.pandas_categories or []
        return Columns(names, self.category_names(), lists, by_position=not booster.forest.has_real_names)

    @once
    def user_rows(self, flag: str) -> Rows:
        return self.data.read(flag, self.columns())

    @once
    def user_scores(self, flag: str) -> Answers:
        return self.raw_scores_as_typed(self.user_rows(flag))
