"""What a report tells someone who has not read the manual."""

import html
import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from markdown_it import MarkdownIt

import audit
from audit.checks.survey.feature_words import in_words
from audit.report import summary
from audit.report.render import common
from audit.report.render.html import render_html
from audit.report.render.markdown import render_markdown
from audit.wording import rounded
from colorpoly.export import export_models
from tests.campaign import converters
from tests.campaign.encoders import sales
from tests.campaign.kinds import planted
from tests.campaign.site import train
from tests.support.commands import run
from tests.support.helpers import failures, foreign_folder, row_of
from tests.support.machine import FIXTURES, ROOT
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
    shown = re.sub("<.*?>", "", re.search("<h1>(.*)</h1>", render_html(report))[1])
    label, _, sentences = html.unescape(shown).partition(". ")
    markdown = html.unescape(re.sub("<.*?>", "", MarkdownIt().render(render_markdown(report))))
    assert label in markdown and sentences in markdown
    return f"{label}. {sentences}"


def score_rows(report):
    return [row for rows in common.score_tables(report).values() for row in rows]


def evidence_for_scores(report):
    return {row[-1] for row in score_rows(report)}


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
    assert "- **pass**: the columns and labels" in render_markdown(report)
    report = audit.check(tmp_path, select="replay.whole", **foreign_folder(tmp_path, TREES))
    assert "- **in part**: the code that runs" in render_markdown(report)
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
    assert finding.table.rows == [[f"f{column}", "510", str(column + 1)] for column in reversed(range(12))]
    assert "The prediction changes by up to 78." in finding.message
    assert "the first 200 of 510 rows" in render_html(report)
    assert ["f7" in text and "f6" not in text for text in (str(report), render_markdown(report))] == [
        True
    ] * 2
    assert "f6" in render_html(report)


@pytest.mark.parametrize(
    ("fault", "found", "affected", "topic"),
    [
        (
            "thresholds as float32",
            r"trees in model_trees.json .*rounded to float32",
            r"\d+ of 400",
            "the trees",
        ),
        ("labels in the wrong order for the target", "the wrong way round", "", "the columns and labels"),
        ("pipeline: a stale fill value", "fills a gap under bill_length_mm", "None of your 5", "the trees"),
        ("versions: labels flipped for the old", "worse than the old: AUC", "where age > 70", "accuracy"),
        ("tables: the class under another name", "The column extra alone explains", "", "columns that hold"),
    ],
)
def test_the_headline_has_the_worst_finding_and_the_first_topic_is_its_own(fault, found, affected, topic):
    with planted(fault) as site:
        report = site.audit()
    assert re.search(found, heading(report)) and re.search(affected, summary.headline(report).effect)
    assert summary.checked(report)[0][0].startswith(topic)
    line = re.search(r"^FAIL +\S+ +(.*?)\n(?=\S)", str(report), re.MULTILINE | re.DOTALL)[1]
    assert re.search(found, " ".join(line.split()))


def test_the_headline_has_an_excused_fault_before_a_warning():
    Path("pyproject.toml").write_text(WAIVER.format("diff.scores") + 'cause = "scores fell"\n')
    with planted("versions: labels flipped for the old") as site:
        headline = summary.headline(site.audit())
    assert (headline.label, "AUC" in headline.finding) == ("PASS with waivers and with warnings", True)
    assert headline.effect.endswith("Agreed.")


def test_the_terminal_gives_each_reason_for_not_running_once(tmp_path):
    foreign_folder(tmp_path, TREES)
    report = audit.check(tmp_path)
    assert sum(one.status == "not_run" for one in report.results) > len(common.gaps(report)) > 0
    assert (str(report).count("NOT RUN"), "Settings" in str(report)) == (len(common.gaps(report)), False)


def test_the_encoders_report_names_its_function_and_data():
    sales().to_csv("sales.csv", index=False)
    shutil.copy(ROOT / "examples/features.py", ".")
    report = audit.check_encoder("features.py:build_features", "sales.csv", target="sold")
    assert report.subject == "build_features in features.py, on 600 rows of sales.csv"
    assert "20 of the 20 rows" in summary.headline(report).effect
    assert "1 row" not in render_html(report)


def test_accuracy_does_not_pass_for_a_model_that_only_luck_puts_above_the_average():
    random = np.random.default_rng(0)
    rows, labels = random.normal(size=(600, 3)), random.integers(2, size=600)
    export_models({"m": LGBMClassifier(n_estimators=5, verbose=-1).fit(rows[:300], labels[:300])})
    Path("pyproject.toml").write_text("[tool.colorpoly.audit]\nmin-scores.m.auc = 0.1\n")
    reports = [
        audit.check("models-js", rows=rows[300:], target=one) for one in (labels[300:], 1 - labels[300:])
    ]
    assert max(score.value for report in reports for score in report.scores if score.metric == "auc") > 0.5
    assert [dict(summary.checked(report))["accuracy"] for report in reports] == ["warn", "warn"]


def test_each_models_scores_stand_under_its_own_number_of_rows():
    export_models({"a": fit(penguins()), "b": fit(penguins())})
    report = audit.check("models-js", rows={"a": penguins(100), "b": penguins(250)}, target="species")
    models = {title: {row[0] for row in rows} for title, rows in common.score_tables(report).items()}
    assert models == {"What ships, on your 100 rows": {"a"}, "What ships, on your 250 rows": {"b"}}


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (24_712.5, "24,700"),
        (999.9, "1,000"),
        (-0.000024712, "-0.0000247"),
        (0, "0"),
        (1e-12, "1e-12"),
        (1e300, "1e+300"),
    ],
)
def test_an_ordinary_number_has_no_exponent(value, shown):
    assert rounded(value) == shown


def test_a_score_has_its_unit_its_direction_and_the_averages_score(sound):
    rows = {(row[0], row[1]): row[3] for row in score_rows(sound)}
    assert rows["gender", "AUC; higher is better"].startswith("0.5")
    assert any(model == "age" and name.endswith("in years; lower is better") for model, name in rows)


def test_each_of_the_surveys_columns_has_words():
    models = json.loads((FIXTURES / "models-js/manifest.json").read_text())["heads"].values()
    assert [name for model in models for name in model["feature_names"] if not in_words(name)] == []
    assert in_words("q03_pos") == "which position was picked in question 4"
