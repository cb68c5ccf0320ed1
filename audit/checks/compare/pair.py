"""Two versions of one model, fed the same rows."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from audit.artifacts.black_box import CANNOT_PREDICT
from audit.artifacts.user_data import ROWS, UserData
from audit.checks.compare.cells import Cells, cells_of, rows_from
from audit.checks.compare.outcomes import Outcomes, outcomes_of
from audit.checks.compare.versions.version import CannotScore, Interface, Predicted, Version
from audit.checks.export.user_names import refuse_misspelt_names
from audit.errors import RowsError, UsageError
from audit.io.rows import Columns, Rows, opened
from audit.once import once
from audit.report.findings import Finding
from audit.report.observations import Failed, NotApplicable, NotRun
from audit.trees.forest import Forest
from audit.wording import count, some


class Pair:
    """`rule` is the one that fails if the new version is damaged, where no other rule guards its files."""

    def __init__(self, old: Version, new: Version, data: UserData, rule: str | None = None) -> None:
        self.old, self.new, self.data, self._rule = old.with_data(data), new.with_data(data), data, rule
        self.name, self.sides = new.name, (self.old, self.new)
        self.title = f"the new version of {new.name}" if data.is_one_of_several else "the new version"
        self.takes_any_row = old.takes_any_row and new.takes_any_row

    def other(self, version: Version) -> Version:
        return self.new if version is self.old else self.old

    def interface(self, version: Version) -> Interface:
        with self._using(version):
            return version.interface()

    def forest(self, version: Version) -> Forest | None:
        with self._using(version):
            return version.forest()

    def spell(self, name: str) -> str:
        """A column's name in a form that both versions' spellings of it share."""
        return self.interface(self.new).spell(self.interface(self.old).spell(name))

    @once
    def columns(self, version: Version) -> Columns:
        """One that does not name its columns takes the other's, or else the table's, in their order."""
        if own := self._own_columns(version):
            return own
        width, lent = self.interface(version).n_features, self._own_columns(self.other(version))
        if lent and width in (None, len(lent.names)):
            return version.adopt(lent)
        return version.adopt(self._columns_of_table(width or self.interface(self.other(version)).n_features))

    def is_fed_by_position(self, version: Version) -> bool:
        return not self._own_columns(version)

    @once
    def keys(self, version: Version) -> list[str]:
        """Its columns, by the names under which `cells` has them."""
        own, other = self.columns(version), self.columns(self.other(version))
        own = other if own.by_position and len(own.names) == len(other.names) else own
        names = [f"column {name}" for name in own.names] if own.by_position else own.names
        spellings = {self.spell(name): name for name in self.columns(self.new).names}
        return [spellings.get(self.spell(name), name) for name in names]

    @once
    def rows(self, version: Version) -> Rows:
        """The user's rows, as it takes them."""
        if not self.data.rows:
            raise NotApplicable("No rows were given.", needs=self.data.usage(ROWS))
        columns = self.columns(version)
        self._require_known_codes(version)
        if version is self.old and _read_alike(columns, self.columns(self.new)):
            return self.rows(self.new)
        with self._using(version):
            return version.read(self.data, columns)

    @once
    def cells(self) -> Cells:
        """The user's rows, in every column that either version takes."""
        new, old = (cells_of(self.rows(one), self.columns(one), self.keys(one)) for one in self.sides[::-1])
        return new | {key: cells for key, cells in old.items() if key not in new}

    @once
    def outcomes(self) -> Outcomes:
        """What both predict for the user's rows."""
        predicted = {}
        for version in self.sides[::-1]:
            rows = self.rows(version)
            refuse_misspelt_names(rows, self.columns(version), version.source.name, ROWS)
            try:
                self._refuse_new_names(version, rows)
                predicted[version] = self._predict(version, rows)
            except CannotScore as error:
                raise self._cannot_score(version, f"Given your rows, it {error}.") from None
        return self._outcomes(predicted[self.old], predicted[self.new])

    def outcomes_for(self, cells: Cells) -> Outcomes | None:
        """The same for rows that the gate made up, or None if either version refuses them."""
        old = self.predicted_for(self.old, cells)
        new = old and self.predicted_for(self.new, cells)
        return self._outcomes(old, new) if old and new else None

    def predicted_for(self, version: Version, cells: Cells) -> Predicted | None:
        try:
            rows = rows_from([cells[key] for key in self.keys(version)], self.columns(version))
        except (ValueError, TypeError):  # it takes numbers where the other takes names
            return None
        try:
            return self._predict(version, rows)
        except (CannotScore, UsageError, NotRun):
            return None

    def _outcomes(self, old: Predicted, new: Predicted) -> Outcomes:
        was, now = map(self.interface, self.sides)
        return outcomes_of(
            old, new, was, now, are_saved=(not self.old.takes_any_row, not self.new.takes_any_row)
        )

    def _predict(self, version: Version, rows: Rows) -> Predicted:
        columns, other = self.columns(version), self.interface(self.other(version))
        with self._using(version):
            return version.predict(rows, columns, other)

    @once
    def _own_columns(self, version: Version) -> Columns | None:
        with self._using(version):
            return version.own_columns()

    @once
    def _columns_of_table(self, width: int | None) -> Columns:
        numbered = Columns([*map(str, range(width or 0))], by_position=True)
        if not self.data.rows:
            return numbered
        rows = self.data.read(ROWS, Columns((), read=_whole_table))
        if isinstance(rows.typed, np.ndarray):
            return replace(numbered, names=[*map(str, range(width or rows.typed.shape[-1]))])
        names = [*rows.typed.columns]
        if width and {*numbered.names} <= {*names}:
            return numbered
        if width not in (None, len(names)):
            raise NotRun(
                f"A version takes {count(width, 'column')} and does not name them, and your rows have "
                f"{len(names):,} besides any target: {some(names)}. Pass just its columns, in its order."
            )
        return Columns(
            names, text=[at for at, kind in enumerate(rows.typed.dtypes) if kind.kind not in "fiub"]
        )

    def require_readable_names(self) -> None:
        was, now = (self.interface(version).habits.unreadable_names for version in self.sides)
        if was != now and self.takes_any_row:
            raise NotRun(
                "A version has category names that are not ASCII, which its library does not store whole, "
                "so the "
                "gate cannot match them with the other's. Compare their saved predictions instead."
            )

    def _refuse_new_names(self, version: Version, rows: Rows) -> None:
        """The gate passes an unknown name as missing, where the version's own predict raises an error."""
        for at in self.interface(version).codes if self.interface(version).habits.refuses_new_names else ():
            if at in rows.labels and len(unseen := np.flatnonzero(rows.unseen(at))):
                raise CannotScore(
                    f"refuses {len(unseen):,} of them, the first {rows.place(int(unseen[0]))}, "
                    "for a name under "
                    f"{self.keys(version)[at]} that it does not know"
                )

    def _require_known_codes(self, version: Version) -> None:
        """A table has a category's name, which a version that knows only codes would take for its code."""
        self.require_readable_names()
        other = self.other(version)
        named = {self.keys(other)[at] for at in self.interface(other).codes}
        if unknown := [
            self.keys(version)[at] for at in self.interface(version).coded if self.keys(version)[at] in named
        ]:
            raise NotRun(
                f"{version.source.name} takes codes under {some(unknown)}, and does not have their names. "
                "Give the model that it was made from instead, or its saved predictions."
            )

    def _cannot_score(self, version: Version, message: str) -> NotRun:
        if version is self.old or not self._rule:
            return NotRun(f"{version.source.name} cannot be compared. {message}")
        fix = "Make it take those rows, or leave out any that it is not meant for."
        return Failed(self._rule, Finding(message, version.source.name, cause=CANNOT_PREDICT, fix=fix))

    def _old_takes_the_rows(self) -> bool:
        with suppress(UsageError, NotRun, CannotScore):
            if columns := self.old.own_columns():
                return bool(self.old.predict(self.old.read(self.data, columns), columns, Interface()))
        return False

    @contextmanager
    def _using(self, version: Version) -> Iterator[None]:
        """A fault in the old version is not the new one's."""
        try:
            yield
        except Failed as damage:
            if version is self.old:
                raise unusable(damage) from None
            raise Failed(self._rule or damage.rule, damage.finding) from None
        except UsageError as error:
            if (
                version is self.new
                and self._rule
                and isinstance(error, RowsError)
                and self._old_takes_the_rows()
            ):
                raise self._cannot_score(
                    version, f"The old version takes your rows, and it does not. {error}."
                ) from None
            if version is self.new or not version.takes_any_row:
                raise
            raise NotRun(f"The old version, {version.source.name}, cannot be compared: {error}.") from None


def unusable(damage: Failed) -> NotRun:
    return NotRun(f"The old version's {damage.finding.file} cannot be used. {damage.finding.message}")


def _read_alike(first: Columns, second: Columns) -> bool:
    def reading(columns: Columns) -> list[Any]:
        lists = (columns.names, columns.category_lists, columns.text, columns.coded)
        return [*map(list, lists), columns.categories, columns.read]

    return reading(first) == reading(second)


def _whole_table(given: Any, target: str | None) -> Rows:
    if isinstance(given := opened(given), np.ndarray):
        return Rows(np.empty((len(given), 0)), given)
    from audit.io.raw_table import read_raw_table

    return read_raw_table(given, Columns(()), target, ())[0]
