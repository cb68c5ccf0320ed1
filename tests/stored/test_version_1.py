"""v1/ is what colorpoly 0.1.0 wrote: a release with its attestation, its personal data and a report.

Never make it again. It stands for the files that users have stored.
"""

import json
import shutil
from pathlib import Path
from urllib.request import urlopen

import audit
from benchmarks.serve import service
from colorpoly.survey import dump_sessions
from tests.commands import run

STORED = Path(__file__).parent / "v1"


def test_the_release_passes_with_its_sessions_and_folds():
    report = audit.check(STORED / "models-js")
    assert report.verdict == "pass"
    assert report.scope == "export, bucket arithmetic, leakage and provenance verified"


def test_the_attestation_stands_in_for_them(tmp_path):
    report = audit.check(shutil.copytree(STORED / "models-js", tmp_path / "models-js"))
    assert report.verdict == "pass"
    assert report.scope == "export and bucket arithmetic verified; leakage and provenance attested"


def test_the_folds_file_passes_alone():
    (folds,) = STORED.glob("folds-*.json")
    assert audit.check_folds(folds, STORED / "sessions.json").verdict == "pass"


def test_the_report_opens_whole(tmp_path):
    flags = [f"--{name}={tmp_path / name}" for name in ("json", "html", "markdown", "junit", "sarif")]
    assert run("audit", "report", STORED / "report.json", *flags).returncode == 0
    assert json.loads((tmp_path / "json").read_text()) == json.loads((STORED / "report.json").read_text())


def test_the_survey_database_opens_whole_and_is_served_with_its_release(tmp_path):
    database, surveys = shutil.copy(STORED / "survey.db", tmp_path), (STORED / "survey-dump.json").read_text()
    with service(STORED / "models-js", database) as (_, url):
        shown = json.load(urlopen(f"{url}survey/{json.loads(surveys)[0]['id']}", timeout=60))
    assert (shown["confirmed_age"], shown["correct_count"]) == (22, 3)
    dump_sessions(database, tmp_path / "dump.json")
    assert (tmp_path / "dump.json").read_text() == surveys
