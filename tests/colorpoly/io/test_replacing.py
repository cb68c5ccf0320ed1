"""An output is written whole, and replaces only what is provably ours and unedited."""

import os
import resource
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import onnx
import psutil
import pytest

from tests.campaign.site import train
from tests.support.commands import run
from tests.support.machine import BIN, FIXTURES

CHECK = ("audit", "check", FIXTURES / "models-js", "--select", "schema")
FORMATS = ("json", "html", "markdown", "junit", "sarif")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def files_here():
    return [path.name for path in Path().iterdir()]


@pytest.mark.sweep
@pytest.mark.parametrize(
    "command",
    [
        *((*CHECK, f"--{name}", "out") for name in FORMATS),
        ("colorpoly", "features", FIXTURES / "sessions.json", "--out", "out.csv"),
        ("colorpoly", "score", FIXTURES / "models-js", FIXTURES / "sessions.json", "--out", "out.csv"),
        ("colorpoly", "simulate", "--count", "20", "out.json"),
    ],
    ids=lambda command: f"{command[1]} {command[-2]}",
)
def test_one_edited_digit_protects_an_output(command):
    assert [run(*command).returncode for _ in range(2)] == [0, 0]
    out = Path(command[-1])
    start, _, end = out.read_bytes().partition(b"1")
    out.write_bytes(edited := start + b"2" + end)
    assert (run(*command).returncode, out.read_bytes()) == (2, edited)
    assert run(*command, "--force").returncode == 0


def test_a_sealed_file_is_known_anywhere_until_it_is_edited():
    train("binary", 0).save_model("model.txt")
    run("colorpoly", "export", "model.txt", "--out", "first.onnx")
    export = ("colorpoly", "export", "model.txt", "--out", shutil.copy("first.onnx", "copy.onnx"))
    assert run(*export).returncode == 0
    model = onnx.load("copy.onnx")
    model.graph.doc_string = "Reviewed."
    onnx.save(model, "copy.onnx")
    assert run(*export).returncode == 2


@pytest.mark.parametrize("mistake", [["--rows", "absent.csv"], ["--no-such-flag"], ["--select", "nothing"]])
def test_a_run_with_no_verdict_leaves_no_earlier_report(mistake):
    flags = [f"--{name}=report.{name}" for name in FORMATS]
    assert (run(*CHECK, *flags).returncode, len(files_here())) == (0, len(FORMATS))
    assert (run(*CHECK, *flags, *mistake).returncode, files_here()) == (2, [])


@pytest.mark.parametrize("command", [("report", "r.json"), ("check", "--help")])
def test_a_report_is_kept_where_no_run_would_replace_it(command):
    run(*CHECK, "--json", "r.json")
    run("audit", *command, "--json", "./r.json")
    assert files_here() == ["r.json"]


def test_a_full_disk_leaves_no_part_of_a_report():
    done = subprocess.run(
        [BIN / "audit", *CHECK[1:], "--markdown", "report.md"],
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300)),
    )
    assert (done.returncode, b"report.md" in done.stderr, files_here()) == (2, True, [])


@pytest.mark.parametrize(
    ("command", "is_under_way"),
    [
        (
            ["audit", "check", "loop.js", "--booster", "model.txt"],
            lambda one: "main.js" in str(one.cmdline()),
        ),
        (["audit", "check", "loop.py:score", "--booster", "model.txt"], lambda _: Path("called").exists()),
        (["colorpoly", "export", "model.txt"], lambda one: "export.child" in str(one.cmdline())),
    ],
)
def test_sigterm_leaves_no_child_and_no_temporary_folder(command, is_under_way):
    train("binary", 0).save_model("model.txt")
    Path("loop.js").write_text("function score(row) { for (;;); }")
    Path("loop.py").write_text("def score(rows):\n    while True:\n        open('called', 'w').close()")
    Path("tmp").mkdir()
    process = psutil.Popen(
        [BIN / command[0], *command[1:]], env=os.environ | {"TMPDIR": str(Path("tmp").resolve())}
    )
    children = []
    while not children:
        assert process.poll() is None
        time.sleep(0.01)
        with suppress(psutil.Error):
            children = process.children() if any(map(is_under_way, process.children())) else []
    process.terminate()
    assert process.wait(60) == -signal.SIGTERM
    assert [child for child in children if child.is_running()] == []
    assert sorted(path.name for path in Path().rglob("*") if path.is_dir()) == ["tmp"]
