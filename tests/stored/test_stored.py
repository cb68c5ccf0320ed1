"""Each folder here holds what the release at that commit wrote, from simulated sessions and made-up rows.

Never make them again. They stand for the files that users have stored.
"""

import json
import shutil
from pathlib import Path
from unittest.mock import ANY
from urllib.request import urlopen

import pytest

import audit
from audit.io.saved_report import load_report
from audit.report import summary
from colorpoly.survey import dump_sessions
from tests.support.commands import run
from tests.support.service import service

FIRST, SECOND = Path(__file__).parent / "4e76fad", Path(__file__).parent / "7b5c0cc"
FORMATS = {"json": "json", "html": "html", "markdown": "md", "junit": "xml", "sarif": "sarif"}


@pytest.fixture(params=[FIRST, SECOND], ids=lambda path: path.name)
def stored(request):
    return request.param


def test_the_release_passes_with_its_sessions_and_folds(stored):
    report = audit.check(stored / "models-js")
    assert report.verdict == "pass"
    assert report.scope.startswith("export, bucket arithmetic and provenance verified; leakage not found")


def test_the_attestation_stands_in_for_them(stored, tmp_path):
    report = audit.check(shutil.copytree(stored / "models-js", tmp_path / "models-js"))
    assert report.verdict == "pass"
    assert report.scope == "export and bucket arithmetic verified; leakage and provenance attested"


def test_the_folds_file_passes_alone(stored):
    (folds,) = stored.glob("folds-*.json")
    assert audit.check_folds(folds, stored / "sessions.json").verdict == "pass"


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("export", {"rows": SECOND / "test.csv", "target": "species"}),
        ("lists-only", {}),
        ("exact.onnx", {"boosters": SECOND / "model.txt"}),
        ("scores.csv", {"boosters": SECOND / "model.txt", "rows": SECOND / "probes.csv"}),
        ("scores.csv", {"boosters": SECOND / "model.txt", "rows": SECOND / "probes.npy"}),
    ],
)
def test_exports_and_scored_probes_pass(name, options):
    assert audit.check(SECOND / name, strict=True, **options).verdict == "pass"


@pytest.mark.parametrize(
    ("saved", "exit_code"),
    [
        (FIRST / "report.json", 0),
        (SECOND / "reports/pass.json", 0),
        (SECOND / "reports/waived.json", 0),
        (SECOND / "reports/fail.json", 1),
        (SECOND / "reports/incomplete.json", 3),
    ],
)
def test_a_report_opens_whole(saved, exit_code, tmp_path):
    flags = [f"--{name}={tmp_path / name}" for name in FORMATS]
    assert run("audit", "report", saved, *flags).returncode == exit_code
    assert json.loads((tmp_path / "json").read_text()) == json.loads(saved.read_text()) | {"seal": ANY}


def test_a_report_without_a_ledger_still_says_what_was_not_checked():
    report = load_report(SECOND / "reports/fail.json")
    assert list(dict(summary.not_checked(report))) == [
        "part of the code that runs the model",
        "target leakage in training",
        "serving skew",
        "size limits",
        "limits on accuracy",
    ]
    assert dict(summary.checked(report))["the files' hashes, and what else is in the folder"] == "waived"
    assert "replay.interface" in str(report).partition("\nNOT RUN ")[2]


def test_an_earlier_report_of_each_format_has_no_seal_and_so_needs_force(tmp_path):
    flags = [
        f"--{name}={shutil.copy(SECOND / f'reports/fail.{suffix}', tmp_path)}"
        for name, suffix in FORMATS.items()
    ]
    forces = ([], ["--force"], [])
    codes = [
        run("audit", "report", SECOND / "reports/pass.json", *flags, *more).returncode for more in forces
    ]
    assert codes == [2, 0, 0]


def test_the_survey_database_opens_whole_and_is_served_with_its_release(stored, tmp_path):
    database, dump = shutil.copy(stored / "survey.db", tmp_path), (stored / "survey-dump.json").read_text()
    survey = json.loads(dump)[0]
    with service(stored / "models-js", database) as (_, url):
        shown = json.load(urlopen(f"{url}survey/{survey['id']}", timeout=60))
    answers = (22, 3) if stored == FIRST else (None, None)
    assert (shown["confirmed_age"], shown["correct_count"]) == answers
    dump_sessions(database, tmp_path / "dump.json")
    assert (tmp_path / "dump.json").read_text() == dump
