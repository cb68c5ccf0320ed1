"""Running the user's code so that it cannot change their files.

It is a guard against accidents, such as saving a model that was fitted on made-up labels. It is no sandbox,
and does not cover databases or the network.
"""

import contextvars
import os
import queue
import sqlite3
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import chdir, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, TypeVar

from audit.errors import UsageError
from audit.io.scratch_copy import ScratchCopy

T = TypeVar("T")

# Devices such as /dev/null, and shared memory, hold none of the user's files.
HARMLESS = ("/dev",)
TEMPORARY = "TMPDIR"
NO_GUARD = (
    "this system cannot keep your code from changing your files, since it lacks Linux's Landlock. "
    "The gate runs that code many times on made-up data. If it saves nothing that you need, pass --unguarded"
)
REFUSED = "The gate lets it write only within a scratch copy of the working directory, by relative paths"


def can_restrict() -> bool:
    if sys.platform != "linux":
        return False
    import landlock

    try:
        return bool(landlock.landlock_abi_version() >= 1)
    except (OSError, landlock.LandlockError):
        return False


def restrict_writes(*folders: Path) -> None:
    """From now on this thread, and all that it starts, can change files only under those folders."""
    from landlock import FSAccess, Ruleset

    reading = FSAccess.EXECUTE | FSAccess.READ_FILE | FSAccess.READ_DIR | FSAccess.IOCTL_DEV
    ruleset = Ruleset(FSAccess.all() & ~reading)
    try:
        ruleset.allow(*folders, *filter(os.path.isdir, HARMLESS))
        ruleset.apply()
    finally:
        os.close(ruleset._fd)


class Guard:
    """Runs calls in one thread, which can write only in a scratch folder. Close it to remove that.

    Most code writes nothing, and runs in the real working directory. After a call that fails, it runs in a
    scratch copy of it, which is put back after each call. With `is_enforced` false, it runs in the caller's
    thread and in such a copy from the start, and nothing stops a write by another path.
    """

    def __init__(self, is_enforced: bool) -> None:
        if is_enforced and not can_restrict():
            raise UsageError(NO_GUARD)
        self._scratch = tempfile.TemporaryDirectory(prefix="audit-", ignore_cleanup_errors=True)
        self._root = Path(self._scratch.name).resolve()
        (self._root / "tmp").mkdir()
        self._copy = None if is_enforced else self._new_copy()
        self._calls: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] | None = None
        if is_enforced:
            self._calls = queue.SimpleQueue()
            # A daemon, so that code in an endless loop cannot keep the gate from stopping.
            threading.Thread(target=self._serve, daemon=True).start()

    def run(self, call: Callable[[], T], keeps_files: bool = False) -> T:
        """The call raises `UsageError` for the code's errors. With `keeps_files`, its files stay."""
        if self._copy is None:
            with suppress(UsageError):
                return self._attempt(call)
            self._copy = self._new_copy()
        try:
            return self._attempt(call)
        except UsageError as error:
            if isinstance(error.__cause__, PermissionError | sqlite3.OperationalError):
                raise UsageError(f"{error}. {REFUSED}") from error.__cause__
            raise
        finally:
            self._copy.keep() if keeps_files else self._copy.restore()

    def close(self) -> None:
        if self._calls:
            self._calls.put(None)
        self._scratch.cleanup()

    def _new_copy(self) -> ScratchCopy:
        return ScratchCopy(Path.cwd(), self._root)

    def _attempt(self, call: Callable[[], T]) -> T:
        with (
            chdir(self._copy.folder) if self._copy else nullcontext(),
            _temporary_files_in(self._root / "tmp"),
        ):
            if self._calls is None:
                return call()
            future: Future[T] = Future()
            context = contextvars.copy_context()
            self._calls.put((lambda: context.run(call), future))
            return future.result()

    def _serve(self) -> None:
        assert self._calls
        refusal: Exception | None = None
        try:
            restrict_writes(self._root)
        except OSError as error:
            refusal = UsageError(f"{NO_GUARD} ({error.strerror})")
        while request := self._calls.get():
            call, future = request
            try:
                if refusal:
                    raise refusal
                future.set_result(call())
            except BaseException as error:
                future.set_exception(error)


@contextmanager
def _temporary_files_in(folder: Path) -> Iterator[None]:
    usual, variable = tempfile.tempdir, os.environ.get(TEMPORARY)
    tempfile.tempdir = os.environ[TEMPORARY] = str(folder)
    try:
        yield
    finally:
        tempfile.tempdir = usual
        os.environ.pop(TEMPORARY) if variable is None else os.environ.update({TEMPORARY: variable})
