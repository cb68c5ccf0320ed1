"""The ways that users get the product, and the commands that the README gives them."""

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

from tests.campaign import models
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
    serve = [scripts / "colorpoly", "serve", "survey/models-js", "--port", "0"]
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
    if not without:
        subprocess.run(
            [sys.executable, ROOT / "examples/convert_pipeline.py", "--no-scaler"], cwd=tmp_path, check=True
        )
        penguins = pd.read_csv(tmp_path / "test.csv").sample(
            200, replace=True, random_state=0, ignore_index=True
        )
    booster.save_model(tmp_path / "new.txt")
    booster.save_model(tmp_path / "old.txt", num_iteration=booster.current_iteration() - 1)
    rows = models.draw_rows("binary", 200, np.random.default_rng(0))
    table = pd.DataFrame(rows, columns=booster.feature_name())
    table = table if without else table.join(penguins)
    table.assign(churned=(booster.predict(rows) > 0.5).astype(int)).to_csv(tmp_path / "test.csv", index=False)
    for year, half in ((2025, "day < 150"), (2026, "day >= 150")):
        sales().query(half)[["town", "price", "sold"]].to_csv(tmp_path / f"{year}.csv", index=False)
    (tmp_path / "train.py").write_text(HONEST_SCRIPT)
    sales().eval("is_test = day >= 150").to_csv(tmp_path / "train.csv", index=False)
    (tmp_path / "features.py").write_text("def build_features(frame):\n    return frame[['price']]\n")
    (tmp_path / "survey").mkdir()
    pages = {ROOT / "README.md": tmp_path, ROOT / "docs/survey/README.md": tmp_path / "survey"}
    commands = [
        (folder, *shlex.split(line, comments=True))
        for page, folder in pages.items()
        for line in "".join(code_blocks(page, "sh")).splitlines()
        if re.match("(colorpoly|audit) ", line)
    ]
    assert len(commands) >= 11
    commands.append((tmp_path / "survey", "audit", "check", "models-js"))
    report = ("--rows", "test.csv", "--target", "churned", "--html", "report.html")
    commands.append((tmp_path, "audit", "check", "models-js", *report))
    for folder, name, *arguments in commands:
        if without and without in " ".join(arguments):
            continue
        done = subprocess.run([scripts / name, *arguments], cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, (arguments, done.stdout, done.stderr)
    assert 'class="plot"' in (tmp_path / "report.html").read_text()


def test_actionlint_accepts_the_action_in_the_manuals_workflow(tmp_path):
    (tmp_path / ".github/workflows").mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    shutil.copy(ROOT / "action.yml", tmp_path)
    workflow = re.sub(r"OWNER/colorpoly@\S+", "./", code_blocks(ROOT / "docs/gate-in-ci.md", "yaml")[0])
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
