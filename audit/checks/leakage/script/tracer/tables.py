"""The script's tables, each with the ids of its rows and the tables that it was made from."""

import weakref
import zlib
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from audit.arrays import Ints
from audit.checks.leakage.script.records import (
    ROWS_IN_A_SOURCE,
    UNKNOWN,
    Key,
    Place,
    Plan,
    Source,
    Trace,
    Version,
)
from audit.checks.leakage.script.tracer.cells import Cells
from audit.checks.leakage.script.tracer.edits import apply_edit
from audit.checks.leakage.script.tracer.lineage import Known, follow

RECENT = 12
MOST_BYTES = 1 << 30


@dataclass(frozen=True)
class Origin:
    """Where a table is being made, from which versions, and with which masks or positions at hand."""

    place: Place
    parents: Sequence[int] = ()
    selectors: Sequence[Any] = ()


class Tables:
    def __init__(self, trace: Trace, plan: Plan) -> None:
        self._trace, self._edits = trace, {edit.table: edit for edit in plan.edits}
        self._counts: Counter[Place] = Counter()
        self._to_take_up, self._taken_up = (
            plan.taken_up,
            dict[int, Ints | None](),
        )  # their ids, by their number
        # By version. Old ones are forgotten when memory runs short.
        self.cells: dict[int, Cells] = {}
        self._n_bytes = 0
        # By the id of an object: a way to get that object, and what is known of it.
        self._latest: dict[int, tuple[Any, int]] = {}
        self._put_off: dict[int, tuple[Any, Origin]] = {}
        self._lists: deque[Any] = deque(maxlen=RECENT)

    def last_seen(self, table: Any) -> int | None:
        reference, version = self._latest.get(id(table), (None, None))
        return version if reference and reference() is table else None

    def as_parents(self, table: Any, catch_up: bool) -> Sequence[int]:
        if origin := self._origin_put_off(table):
            return [self.see(table, origin)] if catch_up else origin.parents
        return [] if (version := self.last_seen(table)) is None else [version]

    def put_off(self, table: Any, origin: Origin) -> None:
        """Notes that a loop has changed it. It is looked at when something else needs it."""
        self._put_off[id(table)] = self._reference(table), origin

    def see(self, table: Any, origin: Origin, is_needed: bool = False) -> int:
        """Its version, a new one if it has changed. If it `is_needed`, any recent table may explain it."""
        origin = self._origin_put_off(table) or origin
        self._put_off.pop(id(table), None)
        cells, last = Cells(table), self.last_seen(table)
        is_unchanged = last in self.cells and self.cells[last].equals(cells)
        if (
            last is not None
            and is_unchanged
            and (self._trace.versions[last].rows is not None or not is_needed)
        ):
            self.cells[last].index = cells.index
            return last
        if (origin.place, zlib.crc32(cells.hashes.data)) in self._to_take_up:
            version = self.add_source(table, origin.place, "The table")
            self._taken_up[cells.n_rows] = self._trace.versions[version].rows
            return version
        parents = list(dict.fromkeys([*([] if last is None else [last]), *origin.parents]))
        rows = follow(cells, self._known(parents), origin.selectors)
        if rows is None and is_needed:
            recent = [at for at in list(self.cells)[::-1] if self._may_explain(at, cells)][:RECENT]
            # What comes from a table that was lost stays lost, unless its values show otherwise.
            is_lost = any(self._trace.versions[at].rows is None for at in parents)
            rows = follow(cells, self._known(recent), origin.selectors, may_assume=not is_lost)
            parents += recent
            if rows is None and cells.width == 1 and cells.n_rows in self._taken_up:
                rows, parents = self._taken_up[cells.n_rows], []  # its labels, which were made apart from it
        version = self._add(table, cells, origin.place, rows, parents)
        self._trace.versions[version].was_passed = is_needed
        return version

    def add(
        self, table: Any, place: Place, rows: Ints | None, parents: Sequence[int], step: Key | None = None
    ) -> int:
        """Adds a table whose rows are known from the call that made it."""
        self._put_off.pop(id(table), None)
        return self._add(table, Cells(table), place, rows, parents, step)

    def add_source(self, table: Any, place: Place, name: str, path: str | None = None) -> int:
        """A file may be read twice, and in two ways."""
        sources, frame = self._trace.sources, pd.DataFrame(table).copy()
        for number, one in enumerate(sources):
            if frame.equals(one.frame) or (path and one.path == path and len(frame) == len(one.frame)):
                return self.add(table, place, number * ROWS_IN_A_SOURCE + np.arange(len(frame)), [])
        sources.append(Source(name, len(self._trace.versions), frame, path=path))
        return self.add(table, place, (len(sources) - 1) * ROWS_IN_A_SOURCE + np.arange(len(frame)), [])

    def made_up_rows(self, name: str, n_rows: int, made_from: Ints) -> Ints:
        self._trace.sources.append(Source(name, len(self._trace.versions), made_from=made_from))
        return (len(self._trace.sources) - 1) * ROWS_IN_A_SOURCE + np.arange(n_rows)

    def _add(
        self,
        table: Any,
        cells: Cells,
        place: Place,
        rows: Ints | None,
        parents: Sequence[int],
        step: Key | None = None,
    ) -> int:
        self._counts[place] += 1
        key, version = Key("table", place, self._counts[place]), len(self._trace.versions)
        if rows is not None and (edit := self._edits.get(key)):
            apply_edit(table, rows, edit)
            cells = Cells(table)
        rows = None if rows is None or (rows == UNKNOWN).all() else self._shared(rows, parents)
        self._trace.versions.append(
            Version(key, rows, cells.hashes, cells.names, cells.width, [*parents], step)
        )
        self.cells[version], self._latest[id(table)] = cells, (self._reference(table), version)
        self._n_bytes += cells.matrix.nbytes
        while self._n_bytes > MOST_BYTES and len(self.cells) > 2 * RECENT:
            self._n_bytes -= self.cells.pop(
                next(at for at in self.cells if self._trace.versions[at].parents)
            ).matrix.nbytes
        return version

    def _shared(self, rows: Ints, parents: Sequence[int]) -> Ints:
        """The same array as a parent's, where possible, so that a long script does not keep many."""
        others = (self._trace.versions[at].rows for at in parents)
        return next((one for one in others if one is not None and np.array_equal(one, rows)), rows)

    def _known(self, versions: Sequence[int]) -> list[Known]:
        found = ((self.cells.get(at), self._trace.versions[at].rows) for at in versions)
        return [Known(cells, rows) for cells, rows in found if cells and rows is not None]

    def _may_explain(self, version: int, cells: Cells) -> bool:
        return self._trace.versions[version].rows is not None and self.cells[version].n_rows >= cells.n_rows

    def _origin_put_off(self, table: Any) -> Origin | None:
        reference, origin = self._put_off.get(id(table), (None, None))
        return origin if reference and reference() is table else None

    def _reference(self, table: Any) -> Any:
        with suppress(TypeError):
            return weakref.ref(table)
        # A list allows no weak reference, so only the last few are remembered.
        self._lists.append(table)
        identity = id(table)
        return lambda: next((one for one in self._lists if id(one) == identity), None)
