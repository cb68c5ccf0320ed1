"""The survey stays in its folder, and a run imports only what it needs."""

import re
import subprocess
import sys

from benchmarks.campaign.site import Site
from tests.support import ROOT

AUDIT_AND_LIST_MODULES = """
import sys, audit
from audit.report.render import html, sarif
report = audit.check(sys.argv[1])
html.render_html(report), sarif.render_sarif(report)
print(report.verdict, any(name.startswith(("colorpoly", "audit.survey")) for name in sys.modules))
"""


def test_the_survey_is_imported_only_for_a_folder_that_needs_it():
    for base, expected in (("ours binary", "pass False\n"), ("trained", "pass True\n")):
        with Site(base) as site:
            command = [sys.executable, "-c", AUDIT_AND_LIST_MODULES, site.folder]
            assert subprocess.check_output(command, text=True) == expected


def test_slow_libraries_are_not_imported_for_a_folder_without_rows():
    slow = {"pandas", "pyarrow", "sklearn", "lightgbm", "onnx", "onnxruntime"}
    script = "import sys, audit; assert audit.check(sys.argv[1]); print(*sys.modules)"
    for base in ("ours binary", "trained"):
        with Site(base) as site:
            imported = subprocess.check_output([sys.executable, "-c", script, site.folder], text=True)
        assert slow.isdisjoint(imported.split())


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
