"""The rows and labels that the user gave for one model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from audit.errors import RowsError, Unreadable, UsageError
from audit.io.rows import Columns, Rows, read_rows
from audit.once import once
from audit.options.values import UNNAMED
from audit.wording import count, suggestion

ROWS, SERVED_ROWS = "--rows", "--served-rows"
ByModel = dict[str, Any]


@dataclass(frozen=True, eq=False, repr=False)
class UserData:
    """Rows by flag, each a path, a DataFrame or an array. The target is a column of --rows, or its labels."""

    rows: dict[str, Any]
    target: Any = None
    is_one_of_several: bool = False

    def __post_init__(self) -> None:
        trained, served = self.rows.get(ROWS), self.rows.get(SERVED_ROWS)
        if served is not None and trained is None:
            raise UsageError("--served-rows needs --rows for the same model: the same cases, as trained on")
        is_one_file = isinstance(served, Path) and isinstance(trained, Path) and served.samefile(trained)
        if is_one_file or (served is not None and served is trained):
            raise UsageError("--rows and --served-rows are one and the same, so no skew could show")
        if self.target is not None and trained is None:
            raise UsageError("--target needs --rows, the rows that it labels")
        self.refuse_another_order(self.target, "target")

    def refuse_another_order(self, by_row: Any, name: str) -> None:
        if _is_reordered(by_row, self.rows.get(ROWS)):
            raise UsageError(f"{name} has the index of rows in another order; pass it as .loc[rows.index]")

    def usage(self, flag: str) -> str:
        """How to give this model its rows."""
        return f"{flag} NAME=FILE" if self.is_one_of_several else flag

    @once
    def read(self, flag: str, columns: Columns) -> Rows:
        given, target = self.rows[flag], self.target if flag == ROWS else None
        try:
            rows = read_rows(given, columns, target if isinstance(target, str) else None)
            if target is None or isinstance(target, str):
                return rows
            if len(target) != len(rows.numbers):
                raise Unreadable(f"has {len(rows.numbers):,} rows, and the target {len(target):,} labels")
        except Unreadable as error:
            # The user's rows are not part of the release, so this is no verdict on it.
            what = given if isinstance(given, Path) else f"the {type(given).__name__}"
            raise RowsError(f"{flag}: {what} {error}") from None
        return replace(rows, target=[label.item() if hasattr(label, "item") else label for label in target])


def user_data(name: str, names: Sequence[str], rows: dict[str, ByModel], target: ByModel) -> UserData:
    """One model's share of the options. `rows` are by flag, and `names` are those of all the models."""
    by_flag = {flag: by_model(given, names) for flag, given in rows.items()}
    own = {flag: given[name] for flag, given in by_flag.items() if name in given}
    # A column's name, given for no model, is for each that has rows.
    if isinstance(column := target.get(UNNAMED), str):
        labels = column if own or not rows[ROWS] else None
    else:
        labels = by_model(target, names).get(name)
    return UserData(own, labels, is_one_of_several=len(names) > 1)


def by_model(given: ByModel, names: Sequence[str]) -> ByModel:
    if UNNAMED in given and len(names) > 1:
        raise UsageError(
            f"the folder holds {count(len(names), 'model')}, so say which each file is for, as NAME=FILE"
        )
    for name in given.keys() - {UNNAMED, *names}:
        raise UsageError(f"there is no model named {name}. {suggestion(name, names)}")
    return {name or names[0]: value for name, value in given.items()}


def _is_reordered(labels: Any, frame: Any) -> bool:
    """Whether labels have the rows' index in another order. They go by position, as in scikit-learn."""
    if not (hasattr(labels, "iloc") and hasattr(frame, "iloc")) or labels.index.equals(frame.index):
        return False
    return len(labels) == len(frame) and bool(labels.index.isin(frame.index).all())
