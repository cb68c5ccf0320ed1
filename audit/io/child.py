"""An engine in a process that the gate can kill. Damaged models and walkers crash, hang and eat memory.

Requests and replies cross its standard input and output. Each is a line of JSON, then the runs of bytes whose
`sizes` that line gives. Numbers go as bytes, because JSON is slow and loses -0, NaN and Infinity.
"""

import json
import math
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import IO, Any

import psutil

from audit.cores import cores
from audit.errors import UsageError

Message = tuple[dict[str, Any], list[bytes]]

SECONDS_TO_START = 120
CRASH_SIGNALS = (signal.SIGSEGV, signal.SIGABRT, signal.SIGFPE, signal.SIGILL)
FIRST_WINDOWS_CRASH_CODE = 0xC0000000
POLL_SECONDS = 0.02
# Idle threads would keep busy the cores that the other engines need.
NO_SPINNING = {"OMP_WAIT_POLICY": "passive", "KMP_BLOCKTIME": "0", "OPENBLAS_NUM_THREADS": "1"}
# Or onnxruntime would keep records of the run, and send them to its maker.
NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1"}
# Limits count processor time, so that a busy machine cannot fail a release. The clock only ends a wait.
CLOCK_PER_PROCESSOR_SECOND = 30
# A child in an endless loop cannot notice that the gate was killed, so this one waits to kill it.
# A shell does that in a tenth of Python's time and memory.
REAPER = (
    ["/bin/sh", "-c", 'read nothing; kill "$0"']
    if Path("/bin/sh").exists()
    else [sys.executable, "-I", "-S", "-c", "import os, sys; sys.stdin.read(); os.kill(int(sys.argv[1]), 15)"]
)


class OverLimit(Exception):
    """What the child was running took too much time or memory. The message continues "It ..."."""


class Died(UsageError):
    """The child ended by itself or was killed from outside, which in general is no fault of the release."""

    def __init__(self, engine: str, exit_code: int) -> None:
        how = f"signal {-exit_code}" if exit_code < 0 else f"exit code {exit_code}"
        super().__init__(f"{engine} was stopped ({how}), so there is no verdict. Was memory short?")
        self.is_crash = -exit_code in CRASH_SIGNALS or exit_code >= FIRST_WINDOWS_CRASH_CODE


def send(stream: IO[bytes], fields: Mapping[str, Any], blobs: Sequence[bytes] = ()) -> None:
    stream.write(json.dumps({**fields, "sizes": [len(blob) for blob in blobs]}).encode() + b"\n")
    stream.writelines(blobs)
    stream.flush()


def receive(stream: IO[bytes]) -> Message:
    line = stream.readline()
    if not line.endswith(b"\n"):
        raise EOFError
    fields = json.loads(line)
    blobs = [stream.read(size) for size in fields["sizes"]]
    if [len(blob) for blob in blobs] != fields["sizes"]:
        raise EOFError
    return fields, blobs


def serve(host: object) -> None:
    """Answers requests in a Python child. Each command is a method of the host."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Libraries log to standard output.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while True:
        fields, blobs = receive(sys.stdin.buffer)
        del fields["sizes"]
        command = fields.pop("command")
        send(replies, *(({}, []) if command == "ready" else getattr(host, command)(*blobs, **fields)))


def python_child(engine: str, module: str, *arguments: str) -> "Child":
    # -P keeps the working directory, which may be the audited folder, off the import path.
    environment = {"OMP_NUM_THREADS": str(cores()), **os.environ, **NO_SPINNING, **NO_TELEMETRY}
    return Child(engine, [sys.executable, "-P", "-m", module, *arguments], environment)


@dataclass(frozen=True)
class _Limits:
    seconds: float
    memory: float
    processor_deadline: float
    clock_deadline: float


class Child:
    """A process that answers one request at a time. Once stopped, it raises the same reason again."""

    def __init__(
        self, engine: str, command: Sequence[str], environment: Mapping[str, str], folder: Path | None = None
    ) -> None:
        self._engine = engine
        try:
            self._process = psutil.Popen(
                command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment, cwd=folder
            )
            reaper = [*REAPER, str(self._process.pid)]
            self._reaper = subprocess.Popen(reaper, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL)
        except OSError as error:
            raise UsageError(f"{engine} cannot start, so there is no verdict: {error}") from None
        self._turn = threading.Lock()
        self._has_answered, self._seconds = False, 0.0
        self._limits: _Limits | None = None
        self._stopped: Exception | None = None
        threading.Thread(target=self._watch, daemon=True).start()

    def ask(
        self, fields: Mapping[str, Any], *blobs: bytes, seconds: float, memory: float = math.inf
    ) -> Message:
        with self._turn:
            if not self._has_answered:
                self._greet()
            return self._exchange(fields, blobs, seconds, memory)

    def close(self) -> None:
        self._stop(UsageError("the run has ended"))
        with self._turn, suppress(OSError), self._reaper, self._process:
            pass  # leaving the block closes their pipes, and waits for them

    def _greet(self) -> None:
        try:
            self._exchange({"command": "ready"}, (), SECONDS_TO_START, math.inf)
        except (Died, OverLimit):
            raise UsageError(
                f"{self._engine} cannot start, so there is no verdict. "
                "Check that it is installed whole, with libgomp or on macOS libomp if it uses OpenMP, "
                "and that no limit such as `ulimit -v` holds it back"
            ) from None
        self._has_answered = True

    def _exchange(
        self, fields: Mapping[str, Any], blobs: Sequence[bytes], seconds: float, memory: float
    ) -> Message:
        try:
            if self._stopped is None:
                clock_deadline = time.monotonic() + seconds * CLOCK_PER_PROCESSOR_SECOND
                self._limits = _Limits(seconds, memory, self.seconds_used() + seconds, clock_deadline)
                send(self._process.stdin, fields, blobs)
                return receive(self._process.stdout)
        except (EOFError, OSError):
            self._stop(Died(self._engine, self._process.wait() or 0))
        finally:
            self._limits = None
        assert self._stopped
        raise self._stopped

    def _watch(self) -> None:
        with suppress(psutil.Error):
            while self._stopped is None:
                time.sleep(POLL_SECONDS)
                if (limits := self._limits) is None:
                    continue
                if self._process.memory_info().rss > limits.memory:
                    self._stop(OverLimit(f"took more than {limits.memory / 2**30:.1f} GiB of memory"))
                elif self.seconds_used() > limits.processor_deadline:
                    self._stop(OverLimit(f"did not finish within {limits.seconds:.0f} s"))
                elif time.monotonic() > limits.clock_deadline:
                    self._stop(UsageError(f"{self._engine} stood still, so there is no verdict"))

    def seconds_used(self) -> float:
        """Its processor time, which unlike the clock stands still while other programs have their turn."""
        with suppress(psutil.Error):
            times = self._process.cpu_times()
            self._seconds = times.user + times.system
        return self._seconds

    def _stop(self, reason: Exception) -> None:
        self._stopped = self._stopped or reason
        self._reaper.kill()
        with suppress(psutil.Error):
            self._process.kill()
