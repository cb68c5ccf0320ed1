"""What a report tells someone who has not read the manual."""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt

import audit
from audit.checks.survey.feature_words import in_words
from audit.report import summary
from audit.report.render import common
from audit.report.render.html import render_html
from audit.report.render.markdown import render_markdown
from colorpoly.export import export_models
from tests.campaign import converters
from tests.campaign.kinds import planted
from tests.campaign.site import train
from tests.support.commands import run
from tests.support.helpers import failures, foreign_folder, row_of
from tests.support.machine import FIXTURES
from tests.support.penguins import fit, penguins

TREES = [(0, 0.5, 1.0, 2.0)]
WAIVER = '[[tool.colorpoly.audit.waivers]]\nrule = "{}"\nreason = "Agreed."\n'


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def sound():
    return audit.check(FIXTURES / "models-js")


def heading(report):
    """It is the same in HTML and Markdown."""
    label, sentence = re.search(r"<h1><strong>(.*)\.</strong> (.*)</h1>", render_html(report)).groups()
    markdown = MarkdownIt().render(render_markdown(report))
    assert label in markdown and sentence in markdown
    return f"{label}. {sentence}"


def evidence_for_scores(report):
    return {row[-1] for row in common.score_rows(report, on_your_rows=False)}


def test_only_a_plain_pass_says_that_it_may_ship(sound):
    assert heading(sound) == "PASS. It may ship: every check that applies held."
    assert evidence_for_scores(sound) == {"verified"}


def test_a_leak_fails_and_no_waiver_or_flag_makes_it_a_plain_pass():
    with planted("in-fold encoding") as site:
        failed, ignored = site.audit(), site.audit(ignore="leakage")
        rules = [result.rule for result in failed.results if result.status == "fail"]
        Path("pyproject.toml").write_text("".join(map(WAIVER.format, rules)))
        waived = site.audit()
    assert heading(failed).startswith("FAIL. Do not ship")
    assert re.match(
        r"PASS with waivers\. The gate found \d+ faults? that someone has excused", heading(waived)
    )
    assert heading(ignored).startswith("PASS in part. Some checks were left out")
    assert ("target leakage in training", "left out of this run") in summary.not_checked(ignored)
    assert evidence_for_scores(failed) == evidence_for_scores(waived) == {"a leak may inflate it"}
    assert evidence_for_scores(ignored) == {"leakage not checked"}


def test_a_tampered_release_under_one_rule_passes_only_in_part():
    with planted("one threshold off by one double") as site:
        report = site.audit(select="schema.strict")
    assert heading(report).startswith("PASS in part.")
    assert "the trees against the model's, split by split" in dict(summary.not_checked(report))


def test_a_warning_is_in_the_headline(tmp_path):
    report = audit.check(tmp_path, **foreign_folder(tmp_path, TREES))
    assert heading(report).startswith("PASS with warnings. Read the warning")


def test_a_float32_onnx_file_is_not_called_right_because_it_agrees_with_itself(tmp_path):
    file = converters.by_onnxmltools(train("regression", 0), tmp_path)
    report = audit.check(file, boosters=train("regression", 1), rows=np.zeros((3, 12)), select="replay")
    assert (report.verdict, summary.checked(report)) == ("incomplete", [])
    with planted("ONNX: rows on rounded thresholds") as site:
        (finding,) = failures(site.audit(select="replay.rows"))
    assert finding.cause == "float32 rounding"


def test_labels_that_could_not_be_checked_are_not_called_verified():
    for classes, headline in ((["no", "yes"], "PASS."), (["yes", "no"], "PASS with warnings.")):
        export_models({"m": train("binary", 0)}, classes=classes)
        report = audit.check("models-js")
        assert heading(report).startswith(headline)
        assert "without checking the labels' names" in report.scope


def test_scores_with_no_limit_are_not_called_within_limits():
    frame = penguins()
    export_models({"m": fit(frame)})
    report = audit.check("models-js", rows=frame, target="species")
    assert dict(summary.checked(report))["accuracy"] == "partial"
    assert "min-scores" in dict(summary.not_checked(report))["limits on accuracy"]


def test_a_subject_that_was_checked_in_part_is_marked_so_in_markdown_too(tmp_path):
    report = audit.check(
        tmp_path, select="parity.columns,schema,structure", **foreign_folder(tmp_path, TREES)
    )
    assert "- **pass**: the files' format\n- **in part**: the trees" in render_markdown(report)
    nothing = audit.check(tmp_path, select="skew")
    assert "none of the selected rules applies" in str(nothing)


@pytest.mark.parametrize(
    ("place", "table", "said"),
    [("app", "tool.colorpoly.audit", "would be overlooked"), (".", "tool.audit", "the table's name is")],
)
def test_settings_are_not_overlooked(place, table, said):
    export_models({"m": train("binary", 0)}, "app/models-js")
    Path(place, "pyproject.toml").write_text(f"[{table}]\nmax-bytes = 1\n")
    with pytest.raises(audit.UsageError, match=said):
        audit.check("app/models-js")


def test_a_report_explains_the_words_that_it_uses(sound, tmp_path):
    plain = audit.check(tmp_path, **foreign_folder(tmp_path, TREES))
    assert [
        ("<dt>grid</dt>" in page, "<dt>booster</dt>" in page) for page in map(render_html, (sound, plain))
    ] == [(True, True), (False, True)]


def test_an_incomplete_report_names_its_files_and_its_command_works_when_pasted():
    home = Path("where's the data")
    shutil.copytree(FIXTURES, home)
    (home / "sessions.json").rename("sessions.json")
    report = audit.check(home / "models-js")
    assert heading(report).startswith("INCOMPLETE. Do not ship yet")
    assert "The gate needs sessions.json" in str(report)
    assert evidence_for_scores(report) == {"only claimed"}

    Path("sessions.json").rename(home / "sessions.json")
    done = paste(report)
    assert done.returncode == 0
    assert "evidence/attestation.json" in done.stdout.replace("\n", "")
    (home / "sessions.json").unlink()
    assert evidence_for_scores(audit.check(home / "models-js")) == {"only attested"}


def paste(report):
    """Runs the one command that it shows."""
    (command,) = set(re.findall(r"^    ((?:audit|colorpoly) .*)", str(report), re.MULTILINE))
    return run(*shlex.split(command))


def test_the_fix_for_a_converters_fault_works_when_pasted(tmp_path):
    booster = train("sqrt", 0)
    booster.save_model("my model.txt")
    report = audit.check(converters.by_onnxmltools(booster, tmp_path), boosters="my model.txt")
    assert (report.verdict, paste(report).returncode) == ("fail", 0)
    assert audit.check("model-exact.onnx", boosters="my model.txt")


def test_the_terminal_has_a_line_for_a_family_or_with_verbose_for_each_rule():
    brief, verbose = (
        run("audit", "check", FIXTURES / "models-js", "--select", "schema", *flags).stdout
        for flags in ([], ["--verbose"])
    )
    assert re.findall(r"^pass +(\S+)", brief, re.MULTILINE) == ["schema"]
    assert re.findall(r"^pass +(\S+)", verbose, re.MULTILINE) == ["schema.strict", "schema.valid"]


def test_a_counterexample_names_the_values_that_decide_it(tmp_path):
    trees = [(3, 0.5, (7, 2.0, 1.0, 2.0), 4.0)]
    options = foreign_folder(tmp_path, trees, [(3, 0.5, (7, 2.5, 1.0, 2.0), 4.0)], n_features=30)
    report = audit.check(tmp_path, select="parity.equivalence", **options)
    (finding,) = failures(report)
    assert finding.counterexample.deciding == {"f3": row_of(finding)[0, 3], "f7": row_of(finding)[0, 7]}
    assert "What decides it: f" in str(report)


def test_skew_ranks_every_column_and_says_how_much_of_a_list_is_shown(tmp_path):
    trees = [(column, 0.5, 0.0, column + 1.0) for column in range(12)]
    options = foreign_folder(tmp_path, trees, n_features=12)
    rows = {"rows": np.zeros((510, 12)), "served_rows": np.ones((510, 12))}
    report = audit.check(tmp_path, select="skew", **rows, **options)
    (finding,) = failures(report)
    ranked = re.findall(r"f(\d+) \(by (\d+), in 510 rows\)", finding.message)
    assert ranked == [(str(column), str(column + 1)) for column in reversed(range(12))]
    assert "The prediction changes by up to 78." in finding.message
    assert "The first 200 of 510 rows" in render_html(report)


def test_a_score_has_its_unit_its_direction_and_the_averages_score(sound):
    rows = {(row[0], row[1]): row[3] for row in common.score_rows(sound, on_your_rows=False)}
    assert rows["gender", "AUC; higher is better"].startswith("0.5")
    assert any(model == "age" and name.endswith("in years; lower is better") for model, name in rows)


def test_each_of_the_surveys_columns_has_words():
    models = json.loads((FIXTURES / "models-js/manifest.json").read_text())["heads"].values()
    assert [name for model in models for name in model["feature_names"] if not in_words(name)] == []
    assert in_words("q03_pos") == "which position was picked in question 4"
