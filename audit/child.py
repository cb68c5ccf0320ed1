"""A child process that the parent can kill. Damaged models and walkers crash, hang and eat memory."""

import math
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.connection import Connection, Pipe
from typing import Any

import psutil

from audit.errors import UsageError

Request = tuple[str, tuple[Any, ...]]

SECONDS_TO_START = 120
POLL_SECONDS = 0.02
# Limits count processor time, so a busy machine cannot fail a release. The clock only catches a sleeper.
CLOCK_PER_PROCESSOR_SECOND = 10


class Stopped(Exception):
    """The child crashed, or passed a limit and was killed. The message continues "It ..."."""


class Worker:
    """Calls the methods of the object that `module` serves, one at a time. Starts again after a stop."""

    def __init__(self, module: str) -> None:
        self._module = module
        self._ready = False
        self._setup: list[tuple[Request, float]] = []
        self._queue = ThreadPoolExecutor(1)
        self._lock = threading.Lock()
        self._child: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._closed = False

    def start(self) -> tuple[subprocess.Popen[bytes], Connection]:
        with self._lock:
            if self._closed:
                raise RuntimeError("the run has ended")
            if self._child is None:
                ours, theirs = Pipe()
                process = subprocess.Popen(
                    # -P keeps the working directory, which may be the audited folder, off the import path.
                    [sys.executable, "-P", "-m", self._module, str(theirs.fileno()), str(os.getpid())],
                    pass_fds=[theirs.fileno()],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
                )
                theirs.close()
                self._child = process, ours
            return self._child

    def submit(self, method: str, *arguments: Any, seconds: float, memory: float = math.inf) -> Future[Any]:
        return self._queue.submit(self._call, (method, arguments), seconds, memory)

    def set_up(self, method: str, *arguments: Any, seconds: float) -> Any:
        """A call that is made again whenever the child has to start again."""
        reply = self.submit(method, *arguments, seconds=seconds).result()
        self._setup.append(((method, arguments), seconds))
        return reply

    def close(self) -> None:
        self._closed = True
        self._queue.shutdown(wait=False, cancel_futures=True)
        self._kill()

    def _call(self, request: Request, seconds: float, memory: float) -> Any:
        if not self._ready:
            try:
                self._exchange(("__repr__", ()), SECONDS_TO_START)
            except Stopped:
                # A broken installation must not be blamed on the release.
                raise UsageError(f"an engine does not start; `python -m {self._module}` shows why") from None
            for earlier, its_seconds in self._setup:
                self._exchange(earlier, its_seconds)
            self._ready = True
        return self._exchange(request, seconds, memory)

    def _exchange(self, request: Request, seconds: float, memory: float = math.inf) -> Any:
        process, connection = self.start()
        try:
            child = psutil.Process(process.pid)
            connection.send(request)
            processor_limit = sum(child.cpu_times()[:2]) + seconds
            clock_limit = time.monotonic() + seconds * CLOCK_PER_PROCESSOR_SECOND
            while not connection.poll(POLL_SECONDS):
                if child.memory_info().rss > memory:
                    raise Stopped(f"took more than {memory / 2**30:.1f} GiB of memory")
                if sum(child.cpu_times()[:2]) > processor_limit or time.monotonic() > clock_limit:
                    raise Stopped(f"did not finish within {seconds:.0f} s")
            succeeded, reply = connection.recv()
        except Stopped:
            self._kill()
            raise
        except (EOFError, OSError, psutil.Error):
            self._kill()
            raise Stopped("crashed the process that ran it") from None
        if not succeeded:
            raise RuntimeError(f"{self._module} failed:\n{reply}")
        return reply

    def _kill(self) -> None:
        with self._lock:
            if self._child:
                self._child[0].kill()
                self._child[0].wait()
            self._child, self._ready = None, False


def serve(host: object) -> None:
    """The child's side."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    connection, parent = Connection(int(sys.argv[1])), int(sys.argv[2])
    threading.Thread(target=_exit_with_parent, args=(parent,), daemon=True).start()
    while True:
        try:
            method, arguments = connection.recv()
        except EOFError:
            os._exit(0)
        try:
            connection.send((True, getattr(host, method)(*arguments)))
        except Exception:
            connection.send((False, traceback.format_exc()))


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
