"""What a script or a Python file imports is part of the artifact."""

import json
from pathlib import Path

import pytest

import audit
from tests.campaign import converters
from tests.campaign.site import train
from tests.support.commands import run
from tests.support.helpers import faults


@pytest.fixture(autouse=True)
def booster(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train("regression", 0).save_model("model.txt")
    return train("regression", 0)


def split_in_two(booster, name, spelled=None):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(f"export {converters.by_m2cgen(booster, Path()).read_text()}")
    Path("scorer.mjs").write_text(f'export {{ score }} from "./{spelled or name}";')


@pytest.mark.parametrize(
    ("name", "spelled"),
    [
        ("my model, v2@1.js", None),
        ("a,b/mod\u00e8le's.mjs", None),
        ("\u00e8.js", "\\u00e8.js"),
        ("a#b.js", "a%23b.js?v=2"),
    ],
)
def test_an_import_under_any_name_is_run_and_hashed(booster, name, spelled):
    split_in_two(booster, name, spelled)
    report = audit.check("scorer.mjs", boosters="model.txt", select="replay.whole")
    assert (report.verdict, {file.name for file in report.files}) == (
        "pass",
        {"scorer.mjs", "model.txt", name},
    )


def test_imports_count_toward_size(booster):
    split_in_two(booster, "trees.js")
    Path("pyproject.toml").write_text(
        f"[tool.colorpoly.audit]\nmax-bytes = {Path('trees.js').stat().st_size}"
    )
    report = audit.check("scorer.mjs", boosters="model.txt", select="budget.size")
    assert faults(report) == [("budget.size", "scorer.mjs", "too large")]


def python_scorer():
    Path("loading.py").write_text("import lightgbm\nMODEL = lightgbm.Booster(model_file='model.txt')")
    Path("scorer.py").write_text(
        "from loading import MODEL\ndef score(rows):\n    print('hi')\n    return MODEL.predict(rows)"
    )


@pytest.mark.parametrize(
    ("subject", "read"),
    [("scorer.mjs", "trees.js"), ("scorer.py:score", "loading.py"), ("scorer.mjs", "pyproject.toml")],
)
def test_not_even_force_overwrites_what_the_audit_reads(booster, subject, read):
    split_in_two(booster, "trees.js")
    python_scorer()
    Path("pyproject.toml").write_text("[tool.colorpoly.audit]")
    before = Path(read).read_bytes()
    done = run("audit", "check", subject, "--booster", "model.txt", "--json", read, "--force")
    assert (done.returncode, Path(read).read_bytes()) == (2, before)


@pytest.mark.parametrize("subject", ["scorer.py:score", "scorer:score", "scorer.py:MODEL.predict"])
def test_a_python_function_is_checked_from_the_command_line(subject):
    python_scorer()
    report = json.loads(run("audit", "check", subject, "--booster", "model.txt", "--json", "-").stdout)
    assert report["verdict"] == "pass"
    assert {file["name"] for file in report["files"]} == {"scorer.py", "loading.py", "model.txt"}


@pytest.mark.parametrize(
    ("subject", "said"),
    [
        ("scorer.py", "scorer.py:predict"),
        ("scorer.py:other", "nothing named"),
        ("scorer.py:MODEL", "not Booster"),
    ],
)
def test_what_is_no_function_gives_no_verdict(subject, said):
    python_scorer()
    done = run("audit", "check", subject, "--booster", "model.txt")
    assert (done.returncode, said in done.stderr) == (2, True)
