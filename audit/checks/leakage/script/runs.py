"""Running the script under the tracer, in a scratch copy of its folder."""

import os
import pickle
import select
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from audit.checks.leakage.script.records import Place, Plan, Setting, Trace
from audit.errors import UsageError
from audit.io.guard import NO_GUARD, can_restrict
from audit.io.scratch_copy import ScratchCopy

TRACER = "audit.checks.leakage.script.tracer"
ENVIRONMENT = {"MPLBACKEND": "Agg", "PYTHONHASHSEED": "0", "BROWSER": "true"}


class OutOfTime(Exception):
    pass


class Runs:
    """Close it to stop all that the script started, and to remove the scratch folder."""

    def __init__(
        self,
        script: Path,
        arguments: list[str],
        target: str | None,
        seconds: float,
        is_guarded: bool,
        on_run: Callable[[int], None] = lambda _: None,
    ) -> None:
        if not hasattr(os, "fork"):
            raise UsageError("audit leakage needs Linux or macOS")
        if is_guarded and not can_restrict():
            raise UsageError(NO_GUARD)
        self.seconds, self.n_runs, self._on_run = seconds, 0, on_run
        self.taken_up: frozenset[tuple[Place, int]] = frozenset()  # for every plan
        self._scratch = tempfile.TemporaryDirectory(prefix="audit-", ignore_cleanup_errors=True)
        scratch, script = Path(self._scratch.name).resolve(), script.parent.resolve() / script.name
        self._records = scratch / "records"
        for folder in (self._records, scratch / "tmp"):
            folder.mkdir()
        # Jupyter runs a notebook in its own folder.
        self._copy = ScratchCopy(script.parent if script.suffix == ".ipynb" else Path.cwd(), scratch)
        setting = Setting(
            script, arguments, target, self._copy.folder, scratch / "copy", self._records, is_guarded
        )
        (self._records / "setting").write_bytes(pickle.dumps(setting))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-B", "-m", TRACER, scratch, "guarded" if is_guarded else "unguarded"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            env=os.environ | ENVIRONMENT | {"TMPDIR": str(scratch / "tmp")},
            start_new_session=True,
        )

    def start(self, plan: Plan) -> None:
        """Begins a run, so that the gate can do other work meanwhile."""
        assert self._process.stdin
        if self._process.stdin.closed:
            raise OutOfTime
        self._on_run(self.n_runs)
        self.n_runs += 1
        self._copy.restore()
        (self._records / "trace").unlink(missing_ok=True)
        (self._records / "plan").write_bytes(pickle.dumps(replace(plan, taken_up=self.taken_up)))
        with suppress(BrokenPipeError):
            self._process.stdin.write(b".")

    def finish(self) -> Trace:
        assert self._process.stdin and self._process.stdout
        if not select.select([self._process.stdout], [], [], self.seconds)[0]:
            self._process.stdin.close()
            raise OutOfTime
        if not self._process.stdout.read(1):
            raise UsageError("the gate's tracer was stopped, so there is no verdict. Was memory short?")
        try:
            trace: Trace = pickle.loads((self._records / "trace").read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return Trace(error=(None, "its process crashed, or was stopped"))
        return trace

    def run(self, plan: Plan) -> Trace:
        self.start(plan)
        return self.finish()

    def output(self) -> str:
        """What the first run printed."""
        return (self._records / "output").read_text(errors="replace")

    def close(self) -> None:
        with self._process:
            pass  # leaving the block closes its input, and waits for it
        self._scratch.cleanup()


def spelled(place: Place) -> str:
    return f"line {place.line}" if place.cell is None else f"cell {place.cell}, line {place.line}"
