"""The interface through which the rules see what ships, whatever its kind."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from audit.arrays import Bools, Floats
from audit.diagnosis.trees import EXPORT_AGAIN, NEEDS_MORE, Cause, explain
from audit.diagnosis.witness import Shown, find_counterexample
from audit.errors import Unreadable, UsageError
from audit.io.rows import Columns, Rows, read_rows
from audit.io.source import Source
from audit.models.reference import Model
from audit.once import once
from audit.probes.coverage import Coverage
from audit.report.rule import Caveat, NotApplicable, Observations
from audit.trees import evaluate
from audit.trees.alignment import Alignment, align
from audit.trees.contract import Contract
from audit.trees.forest import Forest
from audit.wording import count


@dataclass(frozen=True)
class Refusal:
    """Why a row got no proper answer. `text` continues "It ...". What it threw may quote the row."""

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
    # How findings speak of the code, and their usual fix.
    noun = "the walker"
    mend = "Mend the walker, or ship the one that colorpoly exports."
    # False if it has only the answers that it was given.
    takes_any_row = True
    needs_callers_thread = False

    @abstractmethod
    def contract(self) -> Contract: ...

    @abstractmethod
    def scores(self, rows: Floats) -> Answers:
        """What its user would get: raw scores or predictions, as its contract says.

        Raises `NotRun` if the gate cannot run it as they would.
        """

    def scores_as_typed(self, rows: Rows) -> Answers:
        """Scores for rows that hold category names, where the artifact can read names."""
        return self.scores(rows.numbers)

    def expected(self, rows: Floats, lightgbms: Floats) -> Floats:
        """The scores that this artifact must give, worked out from LightGBM's."""
        return lightgbms

    def wrong(self, expected: Floats, actual: Floats) -> Bools:
        return self.contract().wrong(self.model.forest().link, expected, actual)

    def limits(self) -> Iterator[Caveat]:
        """The caveats that its contract adds to the verdict."""
        if self.contract().whole_categories and self.model.forest().sets:
            has_names = self.model.booster().pandas_categories
            yield Caveat("for", "categories given as their codes" if has_names else "whole category codes")

    def probe_rows(self) -> Floats:
        return self.model.probes(self.contract()).rows

    def lightgbms_probe_scores(self) -> Floats:
        return self.model.probe_scores(self.contract())

    def coverage(self) -> Coverage:
        return self.model.coverage(self.contract())

    def rounded_astray(self, rows: Floats) -> Bools:
        """Which rows take another branch than in LightGBM, through rounding that `expected` allows for."""
        return np.zeros(len(rows), dtype=bool)

    def own_rows(self, flag: str) -> Bools:
        """Which of the given rows are the user's, and not the gate's."""
        return np.ones(len(self.user_rows(flag).numbers), dtype=bool)

    def predictions(self, rows: Floats) -> Answers | None:
        """The scores after the link, if it has a way to give them."""
        return None

    def other_outputs(self) -> Observations:
        raise NotApplicable("It has only one output.")

    def how_it_runs(self) -> str:
        return "read by the gate"

    def category_names(self) -> dict[int, list[object]]:
        """By column. Unless it says itself, they are where the booster shows that they must be."""
        booster = self.model.booster()
        lists, columns = booster.pandas_categories or [], booster.categorical_columns
        return dict(zip(columns, lists, strict=True)) if len(lists) == len(columns) else {}

    def takes_lists_only(self) -> bool:
        return False

    def labels(self) -> list[object] | None:
        """The names of the classes, if they are known."""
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
        return self.scores_as_typed(self.user_rows(flag))


class Readable(Artifact):
    """An artifact whose trees the gate can read, and so can prove."""

    @abstractmethod
    def forest(self) -> Forest: ...

    def reference(self) -> Forest:
        """The booster, as nearly as this kind of file can hold it."""
        return self.model.forest()

    @once
    def difference(self) -> tuple[Alignment, Shown] | None:
        """How its trees differ from `reference`, with a row that shows it. None if they are equal."""
        alignment = align(self.forest(), self.reference(), self.contract())
        shown = find_counterexample(alignment, self.model.raw_scores)
        return (alignment, shown) if shown else None

    def explain(self, alignment: Alignment) -> Cause:
        return explain(alignment)

    def rounding(self) -> str:
        """A description of the precision that `reference` has lost."""
        return ""

    def wrong_link(self) -> Cause | None:
        export, booster = self.forest(), self.model.forest()
        if (export.link, export.n_classes) == (booster.link, booster.n_classes):
            return None
        sentence = (
            f"It has {count(export.n_classes, 'output')} with the link {export.link}, and the booster "
            f"{count(booster.n_classes, 'output')} with the link {booster.link}."
        )
        return Cause(None, sentence, NEEDS_MORE if self.contract().excused else EXPORT_AGAIN)

    def apply_link(self, raw: Floats) -> Floats:
        return evaluate.apply_link(self.forest(), raw)

    def own_labels(self) -> list[object] | None:
        """The names of the classes, as the file itself has them."""
        return None

    def labels(self) -> list[object] | None:
        return self.own_labels() or self.model.labels
