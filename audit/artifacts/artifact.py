"""What ships, as the replay rules see it. Every kind of artifact gives them this much."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from audit.arrays import Floats
from audit.errors import Unreadable, UsageError
from audit.files.rows import Rows, read_rows
from audit.files.source import Source
from audit.files.text import read_bytes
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


class Artifact(ABC):
    """`source` is the file that holds the model, and `code` the one that runs it."""

    name: str
    model: Model
    source: Source
    code: Source
    row_files: dict[str, Path]  # by flag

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

    @once
    def user_rows(self, flag: str) -> Rows:
        booster, names, path = self.model.booster(), self.category_names(), self.row_files[flag]
        unplaced = booster.pandas_categories and not names
        try:
            return read_rows(read_bytes(path), booster.forest.feature_names, None if unplaced else names)
        except Unreadable as error:
            # The user's rows are not part of the release, so this is no verdict on it.
            raise UsageError(f"{flag}: {path} {error}") from None

    @once
    def user_scores(self, flag: str) -> Answers:
        return self.raw_scores_as_typed(self.user_rows(flag))
