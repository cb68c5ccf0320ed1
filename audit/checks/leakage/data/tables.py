"""A training table and perhaps a test table, as one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from audit.arrays import Ints
from audit.checks.leakage.data.cells import comparable, joined, plain
from audit.checks.leakage.labels import MOST_CLASSES
from audit.checks.leakage.table import Table, read_table
from audit.errors import UsageError
from audit.once import once
from audit.options.declared import TableOptions
from audit.wording import some

NEARLY_ALL = 0.99
WORDS_OF_TEXT = 5  # more than in a name


@dataclass(frozen=True, eq=False, repr=False)
class Tables:
    """`first_test` is where the test table begins, or 0 if there is one table. Findings count from there."""

    table: Table
    first_test: int
    training_only: list[Any]  # the columns that the test table lacks

    def features(self) -> list[Any]:
        """The columns but the target and the hold-out."""
        return [
            name
            for name in self.table.frame
            if name not in (self.table.target, self.table.roles.get("holdout"))
        ]

    @once
    def codes(self, name: Any) -> Ints:
        """A number for each distinct value of a column, however it was saved. A gap is a value too."""
        cells = comparable(self.table.frame[name], self.first_test)
        return np.asarray(pd.factorize(cells, use_na_sentinel=False)[0], np.int32)  # half the memory

    @once
    def is_unique(self, name: Any) -> bool:
        """Whether nearly all rows differ in it, and it is no measurement. Each table may count from 1."""
        cells, codes = self.table.frame[name], self.codes(name)
        if cells.dtype.kind == "f" and (cells.dropna() % 1 != 0).any():
            return False
        sides = (codes[: self.first_test], codes[self.first_test :])
        return all(np.count_nonzero(np.bincount(side)) >= NEARLY_ALL * len(side) for side in sides)

    @once
    def is_free_text(self, name: Any) -> bool:
        """Whether most rows differ in it, and its cells are mostly of several words."""
        cells = self.table.frame[name]
        if cells.dtype.kind != "O" or self.codes(name).max() < len(cells) / 2:
            return False
        return bool(
            np.median([len(str(cell).split()) for cell in cells[:: len(cells) // 500 + 1]]) >= WORDS_OF_TEXT
        )

    def tells_the_sides_apart(self, name: Any) -> bool:
        """Whether it is no measurement and the sides share no value, as when it names the split."""
        table, codes = self.table, self.codes(name)
        cells = table.frame[name]
        if cells.dtype.kind in "fiu" and codes.max() >= MOST_CLASSES:
            return False
        is_known = cells.notna().to_numpy()
        return not np.isin(codes[table.holdout & is_known], codes[table.training], kind="table").any()


def read_tables(train: Any, test: Any, options: TableOptions) -> Tables:
    if test is None:
        frame = _plain_frame(train) if isinstance(train, pd.DataFrame) and train.columns.is_unique else train
        return Tables(read_table(frame, options.target, options.holdout, options.time, options.groups), 0, [])
    if options.holdout is not None:
        raise UsageError("holdout is for one table, and there are two")
    for frame in (train, test):
        if not isinstance(frame, pd.DataFrame):
            raise UsageError(f"a table is a DataFrame or a path, not {type(frame).__name__}")
        if not frame.columns.is_unique:
            raise UsageError("a table has two columns of one name")
    if not len(test):
        raise UsageError("the test table has no rows")
    named = [one for one in (options.time, options.groups) if isinstance(one, str)]
    train, test = (
        frame.reset_index([one for one in named if one in frame.index.names]) for frame in (train, test)
    )
    absent = [name for name in train if name not in test and name != options.target]
    if len(absent) >= train.shape[1] - 1 or {*absent} & {*named}:
        raise UsageError(f"the test table lacks the training table's columns {some(absent)}")
    _refuse_two_names(train, test, options.target)
    columns = {name: joined(cells, test.get(name), len(test)) for name, cells in train.items()}
    for name in (name for name in columns if name != options.target and name not in named):
        _refuse_two_types(name, columns[name], len(train))
    frame, is_test = pd.DataFrame(columns, copy=False), np.arange(len(train) + len(test)) >= len(train)
    table = read_table(frame, options.target, is_test, options.time, options.groups)
    if "groups" in table.roles:
        _refuse_two_spellings(frame[table.roles["groups"]], len(train))
    return Tables(table, len(train), absent)


def _plain_frame(frame: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({name: plain(cells) for name, cells in frame.items()}, frame.index, copy=False)


def _refuse_two_names(train: pd.DataFrame, test: pd.DataFrame, target: Any) -> None:
    """Such a column would be left out, and the copies that it shows with it."""
    features = ([name for name in frame if name != target] for frame in (train, test))
    for ours, theirs in zip(*features, strict=False):
        if ours not in test and theirs not in train:
            raise UsageError(
                f"the training table has {ours} where the test table has {theirs}. "
                "If they are one column, give it one name; if not, drop the test table's"
            )


def _refuse_two_types(name: Any, cells: "pd.Series[Any]", first_test: int) -> None:
    if cells.dtype == object:
        kinds = {pd.api.types.infer_dtype(side) for side in (cells[:first_test], cells[first_test:])}
        if "string" in kinds and kinds & {"integer", "floating", "mixed-integer-float"}:
            raise UsageError(
                f"{name} has numbers in one table, and text in the other. Write it alike in both"
            )


def _refuse_two_spellings(groups: "pd.Series[Any]", first_test: int) -> None:
    if groups.dtype.kind != "O":
        return
    exact, loose = (
        one[first_test:].isin(one[:first_test].dropna()) for one in (groups, comparable(groups, 0))
    )
    if loose.any() and not exact.any():
        raise UsageError(
            f"groups: test row {int(loose.to_numpy().argmax())} has a training row's group, but spelled in "
            "another way. Spell the groups alike in both tables"
        )
