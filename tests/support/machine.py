"""What every test may need: the installed commands, outside programs and the shared data."""

import json
import os
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import deno
import pytest

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "fixtures"
BIN = Path(sys.executable).parent


def walker_scores(walker, trees, rows):
    """A walker's raw scores, by a script that shares nothing with the gate."""
    scores = f"{json.dumps(rows)}.map((row) => TreeWalker.score(model, row))"
    script = f"{walker}; const model = {trees}; console.log(JSON.stringify({scores}))"
    command = [deno.find_deno_bin(), "run", "--no-code-cache", "--ext=js", "-"]
    return json.loads(subprocess.check_output(command, input=script.encode(), timeout=60))


def program(name):
    """The path of an outside program. CI installs them all, so there a missing one is a failure."""
    path = shutil.which(name)
    if path is None:
        stop = pytest.fail if os.environ.get("REQUIRE_PROGRAMS") else pytest.skip
        stop(f"{name} is not installed")
    return path


@contextmanager
def served(folder):
    """Its URL on this machine."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def shared(name):
    """A file of the data set that may not be copied into the project."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"{name} is not beside the checkout")
    return path
