"""One traced run of the script."""

import ast
import builtins
import itertools
import os
import random
import re
import sqlite3
import sys
import threading
import time
import traceback
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any

import numpy as np

from audit.checks.leakage.script.program import Part, read_program
from audit.checks.leakage.script.records import Event, Key, Place, Plan, Prediction, Setting, Trace
from audit.checks.leakage.script.tracer import adapters, hooks
from audit.checks.leakage.script.tracer.imports import imported_by, is_users_file
from audit.checks.leakage.script.tracer.instrument import WATCHERS, Statement, instrumented
from audit.checks.leakage.script.tracer.recording import Recording
from audit.checks.leakage.script.tracer.statements import Watcher
from audit.checks.leakage.script.tracer.tables import RECENT, Origin, Tables
from audit.checks.leakage.script.tracer.writes import StandIn

LONGEST_ERROR = 500
REFUSAL = re.compile(r"Permission denied|Can't create .* dir")


class Done(BaseException):
    """The run has shown all that it was meant to."""


class Run:
    def __init__(self, setting: Setting, plan: Plan, stand_in: StandIn) -> None:
        self.stand_in, self._started = stand_in, time.time()
        self.plan, self.target, self.is_guarded = plan, setting.target, setting.is_guarded
        self.trace, self.recording = Trace(), Recording(setting.records, plan.is_first)
        self.tables, self.is_busy = Tables(self.trace, plan), False
        self.watchers: list[Any] = []
        self.under_way: list[tuple[Origin, int]] = []  # each statement's, with the versions there were before
        self.predictions: list[Prediction] = []
        self.predicted: dict[int, Prediction] = {}  # by the version of its result
        self.saved_models: dict[str | None, Key | None] = {}
        self.saved: dict[str, int | None] = {}  # by path, the version written; None if that was refused
        self.made_up: set[int] = set()  # the saved versions that count as data when they are read
        self.has_written_sql = False
        self._setting, self._counts = setting, Counter[tuple[str, Place]]()
        self._places: dict[str, Place] = {}  # by the file name that the user's code was compiled with
        self._imported: set[str] = set()
        self._home = os.getpid(), threading.get_ident()

    def execute(self) -> None:
        script = self._setting.script
        self._prepare(main := ModuleType("__main__"))
        try:
            for part in read_program(script):
                exec(self._compiled(part, str(script)), vars(main))
        except Done:
            pass
        except SystemExit as error:
            self.trace.error = (
                (self._place_of(error), f"it exited with {error.code!r}") if error.code else None
            )
        except EOFError as error:
            self.trace.gaps.append((self._place_of(error), "It waits for input, so the rest was not run."))
        except BaseException as error:
            what = f"{type(error).__name__}: {' '.join(str(error).split())[:LONGEST_ERROR]}"
            if self.plan.is_first and self._is_the_guards(error):
                self.trace.gaps.append(
                    (self._place_of(error), f"It stops at a write that the gate refused ({what}).")
                )
            else:
                has_magics = script.suffix == ".ipynb" and isinstance(
                    error, NameError | ImportError | OSError
                )
                self.trace.error = (
                    self._place_of(error),
                    what + ". The gate leaves out ! lines and most magics" * has_magics,
                )
        self.is_busy = True
        for name in sorted(self._imported & {*adapters.NOT_FOLLOWED}):
            self.trace.gaps.append((None, f"It uses {name}, which the gate cannot follow."))
        if (elsewhere := self._setting.records / "elsewhere").exists():
            self.trace.gaps.append((None, f"It calls {elsewhere.read_text()} in another thread or process."))
        self.recording.save()

    def key(self, kind: str, place: Place | None = None) -> Key:
        place = place or self.origin().place
        self._counts[kind, place] += 1
        return Key(kind, place, self._counts[kind, place])

    def origin(self) -> Origin:
        """Of a table that is made now: the tables that the statement names, and those made since it began."""
        frame: FrameType | None = sys._getframe(1)
        while frame and not self.is_users(frame):
            frame = frame.f_back
        place = self._places[frame.f_code.co_filename]._replace(line=frame.f_lineno) if frame else None
        n_versions = len(self.trace.versions)
        if not self.under_way:  # in the head of a loop, for example
            return Origin(place or Place(str(self._setting.script), 1))
        origin, n_before = self.under_way[-1]
        since = range(n_versions - 1, max(n_before, n_versions - RECENT) - 1, -1)
        is_here = (
            place
            and place.file == origin.place.file
            and origin.place.line <= place.line < origin.place.line + 30
        )
        return Origin(
            origin.place if is_here or not place else place, [*since, *origin.parents], origin.selectors
        )

    def see(self, table: Any) -> int:
        return self.tables.see(table, self.origin(), is_needed=True)

    def record(self, event: Event) -> Key:
        self.trace.events[event.key] = event
        if isinstance(event, Prediction):
            self.predictions.append(event)
        return event.key

    def keep_cells(self, version: int, is_wanted: bool) -> None:
        if is_wanted and self.tables.cells[version].is_whole:
            self.trace.versions[version].cells = self.tables.cells[version].matrix

    def stop_if_done(self) -> None:
        if self.plan.stop_after in self.trace.events:
            raise Done

    def note_gap(self, sentence: str) -> None:
        self.trace.gaps.append((self.origin().place, sentence))

    def note_work_elsewhere(self, name: str) -> None:
        if name in ("fit", "fit_transform", "train", "cross_val_score", "cross_validate", "train_test_split"):
            (self._setting.records / "elsewhere").write_text(name)

    def is_new(self, path: str) -> bool:
        """Whether it was written during this run, when there were rows that could have gone into it."""
        has_had_rows = bool(self.trace.versions) or "subprocess" in self._imported
        return has_had_rows and Path(path).is_file() and Path(path).stat().st_mtime > self._started

    def is_elsewhere(self) -> bool:
        return (os.getpid(), threading.get_ident()) != self._home

    def is_users(self, frame: FrameType) -> bool:
        return frame.f_code.co_filename in self._places

    @contextmanager
    def busy(self, is_busy: bool = True) -> Iterator[None]:
        """Within a library's call or the tracer's own work, nothing is traced."""
        was_busy, self.is_busy = self.is_busy, is_busy
        try:
            yield
        finally:
            self.is_busy = was_busy

    def as_the_users(self, jobs: Iterable[tuple[Any, Any, Any]]) -> list[Any]:
        with self.busy(False):
            return [function(*arguments, **keywords) for function, arguments, keywords in jobs]

    def _prepare(self, main: ModuleType) -> None:
        setting = self._setting
        in_copy = setting.copy / setting.script.relative_to(setting.script.anchor)
        script = in_copy if in_copy.exists() else setting.script
        os.chdir(setting.folder)
        sys.argv, sys.modules["__main__"] = [str(script), *setting.arguments], main
        sys.path.insert(0, str(script.parent))
        vars(main)["__file__"] = str(script)
        if script.suffix == ".ipynb":
            vars(main).update(display=print, get_ipython=_Shell)
        vars(builtins)[WATCHERS] = self.watchers
        hooks.RUNS.append(self)
        _seed_everything()
        usual = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            if not is_users_file(path := str(loader.get_filename(name))):
                return usual(loader, name)
            return self._compiled(
                Part(None, loader.get_source(name) or ""), path.removeprefix(str(setting.copy))
            )

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]

    def _compiled(self, part: Part, file: str) -> CodeType:
        name = file if part.cell is None else f"{file}, cell {part.cell}"
        self._places[name] = Place(file, 1, part.cell)
        self.trace.files += [] if file in self.trace.files else [file]
        tree: ast.Module = part.parse(name)
        self._imported |= {module.partition(".")[0] for module in imported_by(tree)}
        if part.cell and part.runs_other_code():
            self.trace.gaps.append((self._places[name], "The gate cannot follow %run."))
        with self.busy():
            adapters.import_and_adapt(imported_by(tree))
        return compile(instrumented(tree, self._places[name], self._watch), name, "exec", dont_inherit=True)

    def _watch(self, statement: Statement) -> int:
        self.watchers.append(Watcher(self, statement, len(self.watchers)))
        return len(self.watchers) - 1

    def _is_the_guards(self, error: BaseException) -> bool:
        """A library that writes from C tells of that only in its error's text."""
        is_refusal = (
            isinstance(error, PermissionError)
            or getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_READONLY
        )
        return self.is_guarded and (
            is_refusal or bool(self.trace.refused) or bool(REFUSAL.search(str(error)))
        )

    def _place_of(self, error: BaseException) -> Place | None:
        lines = [(one.filename, one.lineno) for one in traceback.extract_tb(error.__traceback__)]
        lines += [(error.filename or "", error.lineno)] if isinstance(error, SyntaxError) else []
        own = [self._places[file]._replace(line=line or 1) for file, line in lines if file in self._places]
        return own[-1] if own else None


class _Shell:
    """Stands in for IPython."""

    def __getattr__(self, name: str) -> Any:
        return lambda *arguments, **keywords: None


def _seed_everything() -> None:
    """What the script leaves to chance must come out the same in every run."""
    random.seed(0)
    np.random.seed(0)
    usual, seeds = np.random.default_rng, itertools.count()
    np.random.default_rng = lambda seed=None: usual(next(seeds) if seed is None else seed)
