"""Each subject stays in its place, and a run imports only what it needs."""

import re
import subprocess
import sys

import pytest

from tests.campaign.site import Site
from tests.support.machine import ROOT

AUDIT_AND_LIST_MODULES = """
import sys, audit
from audit.report.render import html, sarif
report = audit.check(sys.argv[1])
html.render_html(report), sarif.render_sarif(report)
print(report.verdict, *sys.modules)
"""
SLOW_TO_IMPORT = {"pandas", "pyarrow", "sklearn", "lightgbm", "onnx", "onnxruntime", "hypothesis"}


def files_that_say(pattern, folder):
    paths = [path for path in (ROOT / folder).rglob("*.*") if path.suffix in (".py", ".js", ".html", ".css")]
    assert len(paths) > 20
    return {path.relative_to(ROOT).as_posix() for path in paths if re.search(pattern, path.read_text())}


@pytest.mark.parametrize(("base", "has_sessions"), [("ours binary", False), ("trained", True)])
def test_a_run_imports_only_what_its_folder_needs(base, has_sessions):
    with Site(base) as site:
        command = [sys.executable, "-c", AUDIT_AND_LIST_MODULES, site.folder]
        verdict, *modules = subprocess.check_output(command, text=True).split()
    assert verdict == "pass"
    assert ("scipy" in modules) == has_sessions
    assert SLOW_TO_IMPORT.isdisjoint(modules)


def test_only_the_survey_and_its_pictures_know_its_words():
    knowing = files_that_say(r"gender|bucket(?!_scores| arithmetic)|\b512\b", "audit")
    assert {name for name in knowing if not re.search(r"/survey/|/grids\.", name)} == set()


def test_only_its_adapter_and_the_survey_know_lightgbm():
    knowing = files_that_say(r"(?i)lightgbm|lgbm", "audit")
    others = {name for name in knowing if not re.search(r"/survey/|/lightgbm/", name)}
    in_help = {"audit/checks/export/parity.py", "audit/checks/export/replay.py"}
    others.remove("audit/checks/leakage/script/tracer/adapters.py")
    assert others == {f"audit/models/{name}.py" for name in ("libraries", "pickles", "session")} | in_help


def test_the_tests_import_nothing_from_the_benchmarks():
    assert files_that_say(r"(?m)^\s*(from|import) benchmarks", "tests") == set()
