"""The survey stays in its folder, and a run imports only what it needs."""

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
SLOW_TO_IMPORT = {"pandas", "pyarrow", "sklearn", "lightgbm", "onnx", "onnxruntime"}


@pytest.mark.parametrize(("base", "needs_the_survey"), [("ours binary", False), ("trained", True)])
def test_a_run_imports_only_what_its_folder_needs(base, needs_the_survey):
    with Site(base) as site:
        command = [sys.executable, "-c", AUDIT_AND_LIST_MODULES, site.folder]
        verdict, *modules = subprocess.check_output(command, text=True).split()
    assert verdict == "pass"
    assert any(name.startswith(("colorpoly", "audit.checks.survey")) for name in modules) == needs_the_survey
    assert SLOW_TO_IMPORT.isdisjoint(modules)


def test_nothing_else_knows_the_surveys_words():
    others = [
        path for path in (ROOT / "audit").rglob("*.*") if "survey" not in path.parts and path.suffix != ".pyc"
    ]
    # The names of the grid files tell the gate when the survey is needed.
    knowing = [
        path.name for path in others if re.search(r"gender|bucket(?!_scores)|\b512\b", path.read_text())
    ]
    assert len(others) > 50
    assert knowing == []
