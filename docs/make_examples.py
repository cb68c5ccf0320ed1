"""Make the generated parts of the manual again: make docs. Needs Chromium."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from itertools import groupby
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright
from sklearn.datasets import load_diabetes

import audit
from audit.checks.catalogue import all_rules
from audit.report.families import FAMILIES
from audit.report.render.html import render_html
from tests.campaign.converters import by_onnxmltools
from tests.campaign.encoders import sales

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"```(\w+)\n(.*?)```", flags=re.DOTALL)
FILE_NAME = re.compile(r"(?:#|<!--) (\w+\.\w+)(?: -->)?\n")


def follow(page, folder):
    """Do in `folder` what the page says, and return the page with the output that it really gave.

    A block whose first line names a file is saved as that file. In a console block, each `$` line is run.
    """

    def step(block):
        language, text = block.groups()
        if name := FILE_NAME.match(text):
            (folder / name[1]).write_text(text)
        if language != "console":
            return block[0]
        commands = re.findall(r"^\$ (.*)", text, flags=re.MULTILINE)
        return "```console\n" + "".join(f"$ {line}\n{output_of(line, folder)}" for line in commands) + "```"

    return BLOCK.sub(step, page.read_text())


def output_of(command, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "COLUMNS": "80"}
    done = subprocess.run(command, shell=True, cwd=folder, env=environment, capture_output=True, text=True)
    return "".join(f"{line.rstrip()}\n" for line in (done.stderr + done.stdout).splitlines())


def prepare_for_the_readme(folder):
    rows, progress = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    forest = {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.7, "num_threads": 1, "verbose": -1}
    booster = lightgbm.train(forest, lightgbm.Dataset(rows, progress), 20)
    booster.save_model(folder / "model.txt")
    by_onnxmltools(booster, folder)
    sales().to_csv(folder / "train.csv", index=False)


def prepare_leaky_tables(folder):
    orders = sales(rows=1000).drop(columns=["day", "customer", "is_test"])
    orders["delivery_day"] = (orders["size"] % 7).where(orders["sold"] == 1)
    orders = pd.concat([orders, orders[:60]]).sample(frac=1, random_state=0)
    orders[:800].to_csv(folder / "train.csv", index=False)
    orders[800:].to_csv(folder / "test.csv", index=False)


def prepare_genes(folder):
    """Labels that are coin flips, and 500 columns of noise."""
    random = np.random.default_rng(0)
    genes = pd.DataFrame(random.normal(size=(150, 500)).round(3)).add_prefix("gene")
    genes.join(pd.Series(random.integers(2, size=150), name="sick")).to_csv(folder / "genes.csv", index=False)


# Each page that has commands to run, with what makes the files that it takes for granted.
PAGES = {
    "README.md": prepare_for_the_readme,
    "docs/scripts.md": prepare_genes,
    "docs/data.md": prepare_leaky_tables,
    **dict.fromkeys(("docs/walkthrough.md", "docs/pipelines.md", "docs/diff.md"), lambda folder: None),
}


def rules_page():
    parts = [
        "# Rules",
        "A rule checks one thing, and belongs to a family. "
        "`--select`, `--ignore` and `--require` take either "
        "name, and a waiver takes a rule's. `audit explain NAME` prints the same text as this page, which "
        "`make docs` writes from the rules themselves.",
    ]
    for family, rules in groupby(all_rules(), lambda rule: rule.family):
        parts.append(f"## {family}: {FAMILIES[family].title}")
        for rule in rules:
            parts += [f"### {rule.name}", f"**{escaped(rule.claim)}**", escaped(rule.help)]
    return "\n\n".join(parts) + "\n"


def escaped(text):
    return text.replace("<", "&lt;").replace("*", "\\*")


def take_picture():
    with chdir(ROOT / "fixtures"):
        html = render_html(audit.check("models-js"))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1000, "height": 620})
        page.set_content(html)
        page.screenshot(path=ROOT / "docs/report.png")


if __name__ == "__main__":
    for name, prepare in PAGES.items():
        with tempfile.TemporaryDirectory() as folder:
            prepare(Path(folder))
            (ROOT / name).write_text(follow(ROOT / name, Path(folder)))
    (ROOT / "docs/rules.md").write_text(rules_page())
    take_picture()
