"""An option is declared once."""

import inspect
import re
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import audit
from audit.cli.flags import with_flags
from audit.options.declared import CheckOptions
from audit.options.option import build, option, options_of
from audit.options.settings import load_settings
from audit.options.values import FILE
from tests.support.commands import run

KEYWORDS = {
    audit.check: "folder boosters model walker function raw input tolerance rows served_rows target "
    "sessions folds column domain grids baseline select ignore require strict attest",
    audit.check_folds: "folds sessions select ignore require strict",
    audit.check_encoder: "encoder frame target holdout time groups select ignore require strict unguarded",
    audit.check_data: "train test target holdout time groups select ignore require strict",
    audit.check_script: "script arguments target groups timeout unguarded select ignore require strict",
}


def test_one_field_gives_a_flag_a_keyword_and_a_setting():
    @dataclass(kw_only=True)
    class Wider(CheckOptions):
        model_card: Path | None = option(FILE, "A card.")

    app, built = typer.Typer(), []

    @app.command()
    @with_flags(keywords=Wider)
    def command(keywords):
        built.append(build(Wider, keywords, {"model_card": Path("set.md")}).model_card)

    for arguments in (["--model-card", "given.md"], []):
        CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert built == [Path("given.md"), Path("set.md")]
    assert options_of(Wider)["model_card"].setting == "model-card"


@pytest.mark.parametrize("call", KEYWORDS, ids=lambda call: call.__name__)
def test_each_call_shows_its_keywords(call):
    assert {*inspect.signature(call).parameters} == {*KEYWORDS[call].split()}


def test_a_misspelt_keyword_is_not_overlooked():
    with pytest.raises(TypeError, match="Did you mean served_rows"):
        audit.check(len, serve_rows="rows.csv")


def test_the_command_has_its_flags():
    flags = (
        "booster walker function raw input tolerance rows served-rows target sessions folds grids baseline "
    )
    flags += "column domain model "
    flags += (
        "attest select ignore require strict json html markdown junit sarif github-summary force verbose help"
    )
    assert {*re.findall(r"(?m)^  (?:-v, )?--([\w-]+)", run("audit", "check", "--help").stdout)} == {
        *flags.split()
    }


def test_a_flag_wins_over_its_setting_for_that_model_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pyproject.toml").write_text(
        "[tool.colorpoly.audit]\nrows = {a = 'a.csv', b = 'b.csv'}\nselect = ['schema']\nrequire = ['skew']"
    )
    keywords = {"rows": {"b": "new.csv"}, "select": "parity", "require": "replay"}
    options = build(CheckOptions, keywords, load_settings(None)[0])
    assert options.rows == {"a": tmp_path / "a.csv", "b": Path("new.csv")}
    assert (options.select, options.require) == (["parity"], ["skew", "replay"])


@pytest.mark.parametrize(
    ("file", "text", "is_overlooked"),
    [
        ("app", "[tool.colorpoly.audit]\nmax-bytes = 1", True),
        ("app/dist", "[tool.colorpoly.audit]", True),
        (".", "[tool.colorpoly-audit]\nstrict = true", True),
        (".", "[tools.colorpoly.audit]\nmax_bytes = 1", True),
        (".", "[tool.colourpoly.audit]\nstrict = true", True),
        (".", "[tool.audit]\nrequire = ['leakage']", True),
        (".", "[tool.audit]\nignore = ['CVE-2026-1']", False),
        (".", "[tool.uv.sources]\ncolorpoly = {git = 'somewhere'}", False),
        ("..", "[tool.colorpoly.audit]", False),
    ],
)
def test_settings_that_would_be_overlooked_are_an_error(file, text, is_overlooked, tmp_path, monkeypatch):
    (tmp_path / "repo/app/dist").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "repo")
    (tmp_path / "pyproject.toml").write_text("[tool.colorpoly.audit]")
    Path(file, "pyproject.toml").write_text(text)
    with pytest.raises(audit.UsageError) if is_overlooked else nullcontext():
        assert load_settings(Path("app/dist"))[1] == tmp_path / "pyproject.toml"
