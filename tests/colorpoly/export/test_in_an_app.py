"""The manual's own snippets, in a Vite and TypeScript app, a script tag and Node."""

import json
import subprocess
from contextlib import chdir

import pytest

from colorpoly.export import export_models
from tests.support.helpers import code_blocks
from tests.support.machine import ROOT, program, served
from tests.support.penguins import fit, penguins

MANUAL = ROOT / "docs/check-an-export/browser.md"
STRICT = {
    "strict": True,
    "noEmit": True,
    "target": "es2022",
    "module": "esnext",
    "moduleResolution": "bundler",
}


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("app"), penguins()
    with chdir(folder):
        export_models({"species": fit(frame)}, "models-js", example=frame)
    (folder / "package.json").write_text('{"type": "module"}')
    return folder


def type_errors(app, source):
    (app / "main.ts").write_text(source)
    (app / "tsconfig.json").write_text(json.dumps({"compilerOptions": STRICT, "files": ["main.ts"]}))
    return subprocess.run([program("tsc")], cwd=app, capture_output=True, text=True).stdout


def first_logged(browser, folder):
    with (
        served(folder) as url,
        browser.new_page() as page,
        page.expect_console_message(lambda m: m.type == "log") as logged,
    ):
        page.goto(url)
        return logged.value.text, page.evaluate("typeof TreeWalker.score")


@pytest.mark.sweep
def test_a_vite_app_in_typescript(app, browser):
    assert type_errors(app, code_blocks(MANUAL, "ts")[0]) == ""
    (app / "index.html").write_text('<script type="module" src="./main.ts"></script>')
    subprocess.run([program("vite"), "build"], cwd=app, check=True, capture_output=True)
    assert first_logged(browser, app / "dist") == ("Chinstrap", "undefined")


def test_a_script_tag(app, browser):
    (app / "index.html").write_text(code_blocks(MANUAL, "html")[1])
    assert first_logged(browser, app) == ("Chinstrap", "function")


def test_a_node_module(app):
    (app / "main.mjs").write_text(code_blocks(MANUAL, "js")[0])
    assert subprocess.check_output([program("node"), "main.mjs"], cwd=app) == b"Chinstrap\n"


def test_the_classic_scripts_types_promise_no_exports(app):
    assert "no exported member 'score'" in type_errors(
        app, 'import { score } from "./models-js/tree_walker.js";'
    )
    as_its_comment_says = """
        import type { Walker } from "./models-js/tree_walker.js";
        const walker = TreeWalker as unknown as Walker;
        const chances: number[] = walker.predict<number[]>(await walker.load("a"), [1, null, "b"]);"""
    assert type_errors(app, as_its_comment_says) == ""
