import json
import os
import pty
import re
import shutil
import subprocess
import sys
import time

import pytest

from audit.checks.catalogue import all_rules
from audit.cli import progress
from tests.support.commands import run
from tests.support.helpers import foreign_folder
from tests.support.machine import BIN

TREES = [(0, 0.5, 1.0, 2.0)]
BOOSTER = ("--booster", "m.txt")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    foreign_folder(tmp_path, TREES)
    return tmp_path


def test_help_keeps_the_surveys_flags_apart():
    main, survey = run("audit", "check", "--help").stdout.split("Only for the colour survey:")
    assert re.findall(r"^  (--\w+)", survey, re.MULTILINE) == ["--folds", "--grids", "--attest", "--sessions"]
    assert "--rows" in main and "--sessions" not in main


def test_long_work_writes_a_line_now_and_then_to_a_log(monkeypatch, capsys):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0.01)
    with progress.progress("reading") as on_step:
        on_step("running ##[x]\x1b.py", 1, 4)
        while "step 2 of 4" not in (log := capsys.readouterr().err):
            time.sleep(0.01)
    assert "\x1b" not in log and "##[" not in log


def test_a_pass_states_its_scope_and_writes_each_report_once_and_again(folder):
    flags = [f"--{name}=out/first.{name}" for name in ("json", "html", "markdown", "junit", "sarif")]
    (folder / "summary").write_text("earlier step\n")
    done = run(
        "audit",
        "check",
        ".",
        *BOOSTER,
        *flags,
        "--github-summary",
        env=os.environ | {"GITHUB_STEP_SUMMARY": "summary"},
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.endswith("PASS: export verified, except at NaN; leakage not examined\n")
    assert "\x1b" not in done.stdout
    unsealed = (folder / "out/first.markdown").read_text().rpartition("\n<!--")[0]
    assert (folder / "summary").read_text() == f"earlier step\n\n{unsealed}"
    again = run("audit", "report", "out/first.json", *(flag.replace("first", "again") for flag in flags))
    assert (again.returncode, again.stdout) == (0, done.stdout)
    for path in (folder / "out").glob("first.*"):
        assert path.read_bytes() == path.with_stem("again").read_bytes()


def test_a_fault_exits_with_1_and_json_can_go_to_a_pipe(folder):
    foreign_folder(folder, TREES, [(0, 0.6, 1.0, 2.0)])
    done = run("audit", "check", ".", *BOOSTER, "--select", "schema,parity", "--json", "-")
    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (1, "fail")
    assert "FAIL parity.equivalence  m_trees.json, tree 0, node 0" in done.stderr


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--ignore", "replay budget"], "Pass --booster m=FILE."),
        (["--select", "schema", "--require", "leakage"], "leakage required, but not run"),
    ],
)
def test_lacking_evidence_exits_with_3(flags, said):
    done = run("audit", "check", ".", *flags)
    assert done.returncode == 3
    assert said in " ".join(done.stdout.split())


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["check", "nowhere"], "nowhere is not there"),
        (["check", "empty"], "holds no models"),
        (["check", ".", "--booster", "m.txt", "--booster", "m.txt"], "use NAME=FILE"),
        (["check", ".", "--booster", "mm=m.txt"], "Did you mean m?"),
        (["check", ".", "--walker", "gone.js"], "gone.js is not there"),
        (["check", ".", "--walker", "a.js", "--walker=b.js"], "--walker can be given only once"),
        (["check", ".", "--select", "schema", "--ignore", "schema"], "no rule is selected"),
        (["check", ".", *BOOSTER, "--rows", "m=tree_walker.js"], "lacks 2 of the model's columns"),
        (["check", ".", *BOOSTER, "--json", "m.txt", "--force"], "would overwrite m.txt"),
        (["report", "m_trees.json"], "is not a report"),
        (["explain", "parity.equivalenc"], "Did you mean parity.equivalence?"),
    ],
)
def test_wrong_usage_exits_with_2_and_one_line(folder, arguments, said):
    (folder / "empty").mkdir()
    done = run("audit", *arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert said in done.stderr


def test_every_rule_is_listed_and_explained():
    listing = subprocess.run([sys.executable, "-m", "audit", "rules"], capture_output=True, text=True).stdout
    assert all(rule.name in listing and rule.claim.endswith(".") and rule.help for rule in all_rules())
    assert "evidence and not proof" in " ".join(run("audit", "explain", "provenance").stdout.split())


def test_help_imports_nothing_heavy():
    code = "import sys, audit.cli, colorpoly.cli; print({'numpy', 'rich', 'msgspec'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


@pytest.mark.parametrize(("setting", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour_unless_told_not_to(setting, coloured):
    ours, theirs = pty.openpty()
    environment = {"TERM": "xterm"} | setting
    subprocess.run(
        [BIN / "audit", "check", ".", "--select", "schema"], stdout=theirs, env=environment, check=True
    )
    assert (b"\x1b[32m" in os.read(ours, 65536)) == coloured


def test_a_reader_that_leaves_early_does_not_change_the_verdict():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [BIN / "audit", "check", ".", "--select", "schema"], stdout=writing, stderr=subprocess.PIPE
    )
    assert (done.returncode, done.stderr) == (0, b"")


def test_with_standard_output_closed_the_report_goes_to_standard_error():
    done = subprocess.run(f"{BIN / 'audit'} check . --select schema >&-", shell=True, capture_output=True)
    assert done.returncode == 0
    assert b"PASS" in done.stderr


FORMATS = ("json", "html", "markdown", "junit", "sarif")


@pytest.mark.parametrize("name", FORMATS)
def test_a_report_replaces_only_an_earlier_one_of_its_format_or_an_empty_file(folder, name):
    def code(path, *flags):
        return run("audit", "report", "saved.json", f"--{name}", path, *flags).returncode

    flags = [f"--{other}=earlier.{other}" for other in FORMATS]
    run("audit", "check", ".", "--select", "schema", *flags)
    shutil.copy("earlier.json", "saved.json")
    (folder / "empty").touch()
    assert [code(f"earlier.{name}"), code("empty")] == [0, 0]

    another = folder / f"earlier.{FORMATS[FORMATS.index(name) - 1]}"
    for path in (another, folder / "m_trees.json"):
        before = path.read_bytes()
        assert (code(path), path.read_bytes()) == (2, before)
    assert code(another, "--force") == 0


def test_sarif_that_was_merged_with_another_tools_is_kept(folder):
    check = ("audit", "check", ".", "--select", "schema", "--sarif", "all.sarif")
    run(*check)
    merged = json.loads((folder / "all.sarif").read_text())
    merged["runs"].append({"tool": {"driver": {"name": "eslint"}}})
    (folder / "all.sarif").write_text(json.dumps(merged))
    assert run(*check).returncode == 2


def test_a_markdown_report_that_someone_added_to_is_kept(folder):
    run("audit", "check", ".", "--select", "schema", "--markdown", "notes.md")
    with (folder / "notes.md").open("a") as notes:
        notes.write("\nAgreed with the team.\n")
    assert run("audit", "check", ".", "--select", "schema", "--markdown", "notes.md").returncode == 2


@pytest.mark.parametrize(
    "name", ["x\n::error::hello", "x.\nPASS: hello", "x" * 60 + " ::error::hello", "##[error]hello"]
)
def test_a_name_cannot_start_a_line_or_give_an_order_to_a_log(folder, name):
    model = json.loads((folder / "m_trees.json").read_text()) | {"feature_names": [name, "f1"]}
    (folder / "m_trees.json").write_text(json.dumps(model))
    (folder / f"{name}_trees.json").write_text("{")
    done = run("audit", "check", ".", "--booster", "m=m.txt", "--select", "parity.columns", "--markdown", "-")
    log = done.stdout + done.stderr
    assert "hello" in log
    assert not re.search(r"^\s*(::|PASS)|##\[", log, re.MULTILINE)
