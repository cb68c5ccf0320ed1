"""Imports the script's libraries once, and then forks a child for each run that the gate asks for.

A request is a line on standard input, and the plan and the trace are files. When that input ends, so does
everything that the script started.
"""

import ctypes
import os
import pickle
import select
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import psutil

from audit.io.guard import restrict_writes

assert sys.platform != "win32"  # the gate refuses to start it there, for want of fork

PR_SET_CHILD_SUBREAPER = 36


def main(scratch: Path, is_guarded: bool) -> None:
    if is_guarded:
        # Before any library starts a thread, which would not be bound.
        restrict_writes(scratch)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # so that orphans can be found
    requests, replies = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    from audit.checks.leakage.script.tracer import adapters, imports, writes

    (stand_in := writes.StandIn(scratch)).take_over()
    setting = pickle.loads((scratch / "records/setting").read_bytes())
    adapters.import_and_adapt(imports.all_imported_by(setting.script))
    while os.read(requests, 1):
        shutil.rmtree(stand_in.folder, ignore_errors=True)
        has_ended, is_running = os.pipe()
        if not (child := os.fork()):
            os.close(requests)
            os.close(replies)
            _trace(setting, stand_in, is_running)
        os.close(is_running)
        # The script's own children may keep that pipe open.
        while (
            not select.select([requests, has_ended], [], [], 0.1)[0] and not os.waitpid(child, os.WNOHANG)[0]
        ):
            pass
        os.close(has_ended)
        _stop_all_children()
        os.write(replies, b".")


def _trace(setting: Any, stand_in: Any, is_running: int) -> NoReturn:
    from audit.checks.leakage.script.tracer.run import Run

    try:
        plan, own = pickle.loads((setting.records / "plan").read_bytes()), os.getpid()
        os.dup2(
            os.open(setting.records / "output" if plan.is_first else os.devnull, os.O_WRONLY | os.O_CREAT), 1
        )
        (run := Run(setting, plan, stand_in)).execute()
        with suppress(Exception):
            sys.stdout.flush()
        if os.getpid() == own:
            (setting.records / "trace").write_bytes(pickle.dumps(run.trace, pickle.HIGHEST_PROTOCOL))
            os.write(is_running, b".")
    finally:
        os._exit(0)


def _stop_all_children() -> None:
    while children := psutil.Process().children(recursive=True):
        for child in children:
            with suppress(psutil.Error):
                child.kill()
        with suppress(ChildProcessError):
            os.wait()


if __name__ == "__main__":
    with suppress(BrokenPipeError):
        main(Path(sys.argv[1]), sys.argv[2] == "guarded")
    os._exit(0)
