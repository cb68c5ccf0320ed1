"""The ways that users get the product, and the commands that the README gives them."""

import json
import os
import re
import shlex
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path
from urllib.request import urlopen

import deno
import numpy as np
import pandas as pd
import pytest
import yaml

from tests.campaign import converters, foreign, models
from tests.campaign.encoders import sales
from tests.campaign.site import train
from tests.support.commands import run
from tests.support.helpers import code_blocks
from tests.support.machine import BIN, FIXTURES, ROOT, program

HONEST_SCRIPT = """
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

sales = pd.read_csv("train.csv")
X, X_test, y, y_test = train_test_split(sales[["price"]], sales["sold"], random_state=0)
print(LogisticRegression().fit(X, y).score(X_test, y_test))
"""


@pytest.mark.sweep
def test_the_readmes_commands_work_from_a_wheel_built_from_a_git_url(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run(
        [*pip, "wheel", "--no-deps", "--no-build-isolation", f"git+{ROOT.as_uri()}", "-w", tmp_path],
        check=True,
    )
    venv.create(tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    subprocess.run([*pip, "--python", python, "install", "--no-deps", *tmp_path.glob("*.whl")], check=True)
    (python.parent / "deno").symlink_to(deno.find_deno_bin())
    # The dependencies are borrowed. Their folder's own .pth files, and so the checkout, stay out of reach.
    (next((tmp_path / "venv/lib").glob("*/site-packages")) / "borrowed.pth").write_text(
        site.getsitepackages()[0]
    )

    run_the_readmes_commands(python.parent, tmp_path)


@pytest.mark.parametrize("environment", os.environ.get("OTHER_INSTALLS", "").split(), ids=os.path.basename)
def test_the_readmes_commands_and_the_survey_work_with_other_versions(environment, tmp_path):
    """.ci/run makes these installations."""
    scripts = Path(environment) / "bin"
    run_the_readmes_commands(scripts, tmp_path, without="onnx")
    serve = [scripts / "colorpoly", "serve", "survey-models", "--port", "0"]
    with subprocess.Popen(serve, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            with urlopen(server.stdout.readline().split()[-1], timeout=60) as page:
                assert b"<html" in page.read()
        finally:
            server.terminate()
    subprocess.run([scripts / "colorpoly", "dump", "survey.db", "dump.json"], cwd=tmp_path, check=True)


def run_the_readmes_commands(scripts, tmp_path, without=None):
    booster = train("binary", 0)
    booster.save_model(tmp_path / "model.txt")
    (tmp_path / "their-export").mkdir()
    (tmp_path / "their-export/model_trees.json").write_text(json.dumps(foreign.export(booster)))
    (tmp_path / "walker.js").write_text(foreign.WALKER)
    converters.by_onnxmltools(booster, tmp_path)
    converters.by_m2cgen(booster, tmp_path).rename(tmp_path / "scorer.js")
    booster.save_model(tmp_path / "new.txt")
    booster.save_model(tmp_path / "old.txt", num_iteration=booster.current_iteration() - 1)
    rows = models.draw_rows("binary", 200, np.random.default_rng(0))
    table = pd.DataFrame(rows, columns=booster.feature_name())
    table.assign(churned=(booster.predict(rows) > 0.5).astype(int)).to_csv(tmp_path / "test.csv", index=False)
    for year, half in ((2025, "day < 150"), (2026, "day >= 150")):
        sales().query(half)[["town", "price", "sold"]].to_csv(tmp_path / f"{year}.csv", index=False)
    (tmp_path / "train.py").write_text(HONEST_SCRIPT)
    sales().eval("is_test = day >= 150").to_csv(tmp_path / "train.csv", index=False)
    (tmp_path / "features.py").write_text("def build_features(frame):\n    return frame[['price']]\n")
    lines = [line for block in code_blocks(ROOT / "README.md", "sh") for line in block.splitlines()]
    commands = [
        shlex.split(line, comments=True) for line in lines if re.match("(colorpoly|audit) (?!serve)", line)
    ]
    assert len(commands) >= 9
    for name, *arguments in commands:
        if without and without in " ".join(arguments):
            continue
        done = subprocess.run([scripts / name, *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, (arguments, done.stdout, done.stderr)


@pytest.mark.parametrize("page", ["ci.md", "walkthrough.md"])
def test_actionlint_accepts_the_action_in_the_manuals_workflow(page, tmp_path):
    (tmp_path / ".github/workflows").mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    shutil.copy(ROOT / "action.yml", tmp_path)
    workflow = re.sub(r"OWNER/colorpoly@\S+", "./", code_blocks(ROOT / "docs" / page, "yaml")[0])
    (tmp_path / ".github/workflows/audit.yml").write_text(workflow)
    done = subprocess.run([program("actionlint")], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_the_actions_step_gives_the_verdict_and_the_summary(tmp_path):
    (tmp_path / "colorpoly").symlink_to(BIN.parent)
    step = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][-1]
    environment = {
        "PYTHON": sys.executable,
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_OUTPUT": "output",
        "GITHUB_STEP_SUMMARY": "summary",
        "FOLDER": str(FIXTURES / "models-js"),
        "ARGS": "--select schema --require skew --html '$(a b).html'",
    }
    done = subprocess.run(
        ["bash", "-e", "-c", step["run"]], cwd=tmp_path, env=os.environ | environment, capture_output=True
    )
    assert (done.returncode, (tmp_path / "output").read_text()) == (3, "verdict=incomplete\n")
    assert "## INCOMPLETE" in (tmp_path / "summary").read_text()
    assert (tmp_path / "$(a b).html").exists()
    environment |= {"ARGS": "--html 'report.html", "GITHUB_OUTPUT": "second"}
    done = subprocess.run(
        ["bash", "-e", "-c", step["run"]], cwd=tmp_path, env=os.environ | environment, capture_output=True
    )
    assert (done.returncode, (tmp_path / "second").read_text()) == (2, "verdict=none\n")
    assert (b"never closed" in done.stdout, done.stderr) == (True, b"")


def test_pre_commit_accepts_the_hook():
    assert run("pre-commit", "validate-manifest", ROOT / ".pre-commit-hooks.yaml").returncode == 0
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert hook["stages"] == ["pre-commit", "manual"]
