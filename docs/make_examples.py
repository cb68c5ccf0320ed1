"""Make the generated parts of the manual again: make docs. Needs Chromium."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from itertools import groupby
from pathlib import Path

from playwright.sync_api import sync_playwright

from audit.checks.catalogue import all_rules
from audit.report.families import FAMILIES
from audit.report.render.words import WORDS

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"```(\w+)\n(.*?)```", flags=re.DOTALL)
FILE_NAME = re.compile(r"(?:#|<!--) (\w+\.\w+)(?: -->)?\n")
PAGES = [page for page in sorted(ROOT.glob("docs/**/*.md")) if "```console" in page.read_text()]


def follow(page, folder):
    """Do in `folder` what the page says, and return the page with the output that it really gave.

    A block whose first line names a file is saved as that file. In a console block, each `$` line is run.
    Shell blocks before the first of those are run too.
    """
    shutil.copytree(ROOT / "examples", folder / "examples")
    first_console = page.read_text().index("```console")

    def step(block):
        language, text = block.groups()
        if name := FILE_NAME.match(text):
            (folder / name[1]).write_text(text)
        if language == "sh" and block.start() < first_console:
            output_of(text, folder, check=True)
        if language != "console":
            return block[0]
        commands = re.findall(r"^\$ (.*)", text, flags=re.MULTILINE)
        return "```console\n" + "".join(f"$ {line}\n{output_of(line, folder)}" for line in commands) + "```"

    return BLOCK.sub(step, page.read_text())


def output_of(commands, folder, check=False):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "COLUMNS": "100"}
    shell = ["sh", "-e", "-c", commands]
    done = subprocess.run(shell, cwd=folder, env=environment, capture_output=True, text=True, check=check)
    errors = done.stderr if done.returncode not in (0, 1) or not done.stdout else ""
    return "".join(f"{line.rstrip()}\n" for line in (errors + done.stdout).splitlines())


def rules_page():
    parts = [
        "# Rules",
        "`audit explain NAME` gives the method and the limits of a rule or a family. `--select`, "
        "`--ignore` and "
        "`--require` take either name. Main rules are in bold.",
    ]
    for family, rules in groupby(all_rules(), lambda rule: rule.family):
        lines = (f"- {'**' * one.is_main}`{one.name}`{'**' * one.is_main}: {one.title}" for one in rules)
        parts += [f"## {family}: {FAMILIES[family].title}", "\n".join(lines)]
    return "\n\n".join(parts) + "\n"


def glossary_page():
    parts = ["# Glossary"]
    for topic, words in WORDS.items():
        parts += [f"## {topic}", "\n".join(f"- **{word}**: {meaning}" for word, meaning in words.items())]
    return "\n\n".join(parts) + "\n"


GENERATED = {ROOT / "docs/reference/rules.md": rules_page, ROOT / "docs/reference/glossary.md": glossary_page}


def take_picture(folder):
    check = "audit check pipeline.onnx --model pipeline.joblib --rows test.csv --html report.html"
    output_of(f"python {ROOT / 'examples/convert_pipeline.py'}; {check}", folder)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1000, "height": 780})
        page.goto((folder / "report.html").as_uri())
        page.screenshot(path=ROOT / "docs/report.png")


if __name__ == "__main__":
    for page in PAGES:
        with tempfile.TemporaryDirectory() as folder:
            page.write_text(follow(page, Path(folder)))
    for page, make in GENERATED.items():
        page.write_text(make())
    with tempfile.TemporaryDirectory() as folder:
        take_picture(Path(folder))
