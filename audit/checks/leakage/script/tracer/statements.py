"""Around each of the user's statements: the tables that it makes are traced to those that it read."""

import sys
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from types import FrameType, ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from audit.checks.leakage.script.records import Choice
from audit.checks.leakage.script.tracer.by_hand import note_comparison, note_if_predicted
from audit.checks.leakage.script.tracer.cells import is_table, is_table_or_list
from audit.checks.leakage.script.tracer.instrument import Statement
from audit.checks.leakage.script.tracer.tables import RECENT, Origin

if TYPE_CHECKING:
    from audit.checks.leakage.script.tracer.run import Run

# After so many turns of a loop, a table that is changed in place, or a new one, waits until it is needed.
TURNS_IN_PLACE, TURNS_IN_FULL = 4, 200
MOST_HELD = 30
DRAWING = ("matplotlib", "seaborn", "plotly", "missingno")
PANDAS_DRAWING = {"plot", "hist", "boxplot", "scatter_matrix"}
FITTED_BY = "_audit_fit"


class Unwatched(nullcontext[None]):
    is_wanted = True


class Watcher:
    """The context manager around one statement."""

    def __init__(self, run: "Run", statement: Statement, index: int) -> None:
        self._run, self.statement, self._index = run, statement, index
        self._turns, self._has_met_tables, self._n_events_before = 0, False, 0

    @property
    def is_wanted(self) -> bool:
        """Only the first run draws, unless the statement did more, such as to work out a score."""
        run = self._run
        if run.plan.is_first or not self._draws(sys._getframe(1)):
            return True
        return not run.recording.restore_random(run.key("drawing", self.statement.place))

    def __enter__(self) -> None:
        run = self._run
        if run.is_elsewhere():
            return
        self._turns, self._n_events_before = self._turns + 1, len(run.trace.events)
        values = [] if run.is_busy else list(_values(sys._getframe(1), self.statement.reads))
        with run.busy(), suppress(Exception):
            # An argument such as rows[:n] was made in the caller's statement, and never had a name there.
            for one in values if run.under_way and self._turns <= TURNS_IN_PLACE else ():
                if is_table(one) and not run.tables.as_parents(one, False) and run.under_way[-1][0].parents:
                    run.tables.see(one, run.under_way[-1][0])
            parents = [
                at for one in values for at in run.tables.as_parents(one, self._turns <= TURNS_IN_PLACE)
            ]
            self._has_met_tables |= bool(parents)
            run.under_way.append(
                (Origin(self.statement.place, parents, _selectors(values)), len(run.trace.versions))
            )
            return
        run.under_way.append((Origin(self.statement.place), len(run.trace.versions)))

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        run, frame = self._run, sys._getframe(1)
        if run.is_elsewhere():
            return False
        origin = run.origin()
        run.under_way.pop()
        if error:
            return self._carries_on(error)
        if not run.is_busy:
            with run.busy(), suppress(Exception):
                self._note_results(frame, origin)
            run.stop_if_done()
        if self._turns > TURNS_IN_FULL and not self._has_met_tables:
            run.watchers[self._index] = Unwatched()
        return False

    def _note_results(self, frame: FrameType, origin: Origin) -> None:
        run, statement = self._run, self.statement
        if self._turns <= TURNS_IN_FULL:
            note_comparison(run, statement.place, origin.parents)
        if run.plan.is_first and self._draws(frame):
            drawing = run.key("drawing", statement.place)
            if len(run.trace.events) == self._n_events_before:
                run.recording.keep_random(drawing)
        for value in _values(frame, statement.writes):
            if fit := getattr(value, "__dict__", {}).get(FITTED_BY):
                run.record(Choice(run.key("choice", statement.place), fit))
            elif is_table(value) and (origin.parents or self._may_be_the_data(value)):
                self._has_met_tables = True
                if self._turns <= (TURNS_IN_FULL if run.tables.last_seen(value) is None else TURNS_IN_PLACE):
                    note_if_predicted(run, run.tables.see(value, origin))
                else:
                    run.tables.put_off(
                        value,
                        Origin(origin.place, [*dict.fromkeys(origin.parents)][:RECENT], origin.selectors),
                    )
            elif isinstance(value, list) and is_table_or_list(value) and origin.parents:
                run.tables.put_off(value, origin)

    def _may_be_the_data(self, table: Any) -> bool:
        """In a script that makes up its data, or reads it in a way that the gate does not know."""
        run = self._run
        return isinstance(table, pd.DataFrame) and bool(run.plan.taken_up or not run.trace.sources)

    def _carries_on(self, error: BaseException) -> bool:
        """Past a refused write; and with made-up data, past a statement that only shows things."""
        if not (self.statement.is_expression and isinstance(error, Exception)):
            return False
        if isinstance(error, PermissionError) or (self.statement.saves and self._run.is_guarded):
            self._run.trace.refused.append(self.statement.place)
            return True
        return not self._run.plan.is_first

    def _draws(self, frame: FrameType) -> bool:
        calls = self.statement.calls
        if not calls or self.statement.writes:
            return False
        root = _variable(frame, calls[0])
        home = root.__name__ if isinstance(root, ModuleType) else type(root).__module__
        is_pandas = home.startswith("pandas") and not PANDAS_DRAWING.isdisjoint(calls)
        has_a_model = any(
            FITTED_BY in getattr(one, "__dict__", ()) for one in _values(frame, self.statement.reads)
        )
        return (home.startswith(DRAWING) or is_pandas) and not has_a_model


def _variable(frame: FrameType, name: str) -> Any:
    variables = frame.f_locals
    return variables[name] if name in variables else frame.f_globals.get(name)


def _values(frame: FrameType, names: tuple[str, ...]) -> Iterator[Any]:
    """The variables' values, and the tables that a small container or one of the user's objects holds."""
    for name in names:
        yield (value := _variable(frame, name))
        held = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
        if not held and not type(value).__module__.startswith(
            ("builtins", "pandas", "numpy", "sklearn", "scipy")
        ):
            held = getattr(value, "__dict__", {}).values()
        if len(held) <= MOST_HELD:
            yield from filter(is_table, held)


def _selectors(values: list[Any]) -> list[Any]:
    arrays = (np.asarray(one) for one in values if isinstance(one, np.ndarray | pd.Series) and one.ndim == 1)
    return [
        one
        for one in arrays
        if one.dtype.kind == "b" or (one.dtype.kind in "iu" and len(one) and one.max() >= len(one) - 1)
    ]
