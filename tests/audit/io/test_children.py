"""The machine's faults are not the release's, and audited code reaches nothing but what is audited."""

import resource
import signal
import socket
import subprocess
import time
from contextlib import closing
from functools import partial

import psutil
import pytest

import audit
from audit.io.child import Child, python_child
from audit.io.workspace import Workspace
from tests.campaign import foreign
from tests.support.helpers import foreign_folder, result
from tests.support.machine import BIN

pytestmark = pytest.mark.fresh_lightgbm

TREES = [(0, 0.5, 1.0, 2.0)]
COMMAND = [BIN / "audit", "check", ".", "--booster", "m=m.txt"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    folder = tmp_path / "a, b & c"
    folder.mkdir()
    monkeypatch.chdir(folder)
    foreign_folder(folder, TREES)
    return folder


def gate_in_an_endless_loop(folder):
    (folder / "tree_walker.js").write_text("for (;;);")
    # A shell's background job starts with Ctrl-C ignored.
    hear_interrupts = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    gate = psutil.Popen(COMMAND, stdout=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=hear_interrupts)
    while not (walker := [child for child in gate.children() if is_busy_walker(child)]):
        assert gate.poll() is None
        time.sleep(0.05)
    return gate, walker[0]


def is_busy_walker(process):
    try:
        return "main.js" in str(process.cmdline()) and process.cpu_times().user > 0.5
    except psutil.Error:
        return False


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def assert_no_verdict(code, output, errors, said):
    assert (code, output, errors.count(b"\n")) == (2, b"", 1)
    assert said in errors


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_stopping_the_gate_ends_its_children(folder, stop):
    gate, _ = gate_in_an_endless_loop(folder)
    children = gate.children()
    gate.send_signal(stop)
    assert b"Traceback" not in gate.communicate(timeout=60)[1]
    assert gate.returncode not in (0, 1, 3)
    for _ in range(600):
        if not (children := [child for child in children if is_alive(child)]):
            break
        time.sleep(0.05)
    assert children == []


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_deno_killed_from_outside_gives_no_verdict(folder, stop):
    gate, walker = gate_in_an_endless_loop(folder)
    walker.send_signal(stop)
    output, errors = gate.communicate(timeout=60)
    assert_no_verdict(gate.returncode, output, errors, b"Deno was stopped")


def test_lightgbm_killed_from_outside_is_not_a_damaged_booster(monkeypatch):
    ask = Child.ask

    def killed_while_loading(child, fields, *blobs, **limits):
        ask(child, {"command": "ready"}, seconds=60)
        child._process.kill()
        return ask(child, fields, *blobs, **limits)

    monkeypatch.setattr(Child, "ask", killed_while_loading)
    with pytest.raises(audit.UsageError, match="LightGBM was stopped"):
        audit.check(".", boosters={"m": "m.txt"}, select=["structure"])


def test_an_engine_that_cannot_start_gives_no_verdict():
    def limit_address_space():
        resource.setrlimit(resource.RLIMIT_AS, (8 * 10**9, 8 * 10**9))

    done = subprocess.run(COMMAND, capture_output=True, preexec_fn=limit_address_space)
    assert_no_verdict(done.returncode, done.stdout, done.stderr, b"Deno cannot start")


def replay_after(folder, code):
    (folder / "tree_walker.js").write_text(f"{code}\n{foreign.WALKER}")
    return result(audit.check(".", boosters={"m": "m.txt"}, select=["replay.whole"]), "replay.whole")


@pytest.mark.parametrize(
    "code",
    [
        "import secret from '../secret.json' with { type: 'json' }; throw secret.word;",
        "throw (await import('../secret.json', { with: { type: 'json' } })).default.word;",
        "throw (await (await fetch(new URL('../secret.json', import.meta.url))).json()).word;",
        "import fs from 'node:fs'; throw fs.readFileSync('../secret.json', 'utf8');",
    ],
)
def test_a_walker_cannot_read_a_file_outside_the_folder(folder, code):
    (folder.parent / "secret.json").write_text('{"word": "swordfish"}')
    outcome = replay_after(folder, code)
    assert outcome.status == "not_run"
    assert "swordfish" not in repr(outcome)


def test_a_walker_can_read_a_file_inside_it(folder):
    (folder / "beside.json").write_text('{"word": "swordfish"}')
    assert "swordfish" in repr(
        replay_after(folder, "import it from './beside.json' with { type: 'json' }; throw it.word;")
    )


@pytest.mark.parametrize(
    "code", ["await fetch('URL_');", "await import('URL_');", "new WebSocket('URL_'.replace('http', 'ws'));"]
)
def test_a_walker_has_no_network(folder, code):
    with socket.create_server(("127.0.0.1", 0)) as server:
        replay_after(folder, code.replace("URL_", f"http://127.0.0.1:{server.getsockname()[1]}/x.js"))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_child_that_starts_after_the_run_has_ended_is_stopped():
    before = {*psutil.Process().children()}
    with Workspace() as workspace:
        pass
    workspace.enter_context(closing(python_child("LightGBM", "audit.models.lightgbm.host")))
    assert {*psutil.Process().children()} == before
