"""The verdict accounts for every model, and --require holds for each."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

import audit
from audit.checks.catalogue import all_rules
from audit.report import summary, verdict
from audit.report.families import FAMILIES
from audit.report.render.html import render_html
from audit.report.render.junit import render_junit
from audit.report.render.markdown import render_markdown
from audit.report.render.sarif import render_sarif
from audit.report.requirements import unmet
from colorpoly.export import export_models
from tests.campaign.kinds import planted
from tests.campaign.site import Site
from tests.support.helpers import cells, foreign_folder, result
from tests.support.penguins import fit, penguins

TEST = penguins(200, seed=1)
ONLY_GOOD = {"rows": {"good": TEST}, "target": "species"}
TREES = [(0, 0.5, 1.0, 2.0)]


@pytest.fixture(autouse=True)
def two_models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    export_models(dict.fromkeys(("good", "other"), fit(penguins(), n_estimators=3)))


def configure(text):
    Path("pyproject.toml").write_text(f"[tool.colorpoly.audit]\n{text}\n")


def test_every_rule_has_a_cell_for_each_subject_and_all_else_follows_from_them():
    report = audit.check("models-js", **ONLY_GOOD)
    assert [(cell.model, cell.file, cell.status) for cell in cells(report, "replay.rows")] == [
        (model, walker, status)
        for walker in ("tree_walker.js", "tree_walker.mjs")
        for model, status in (("good", "pass"), ("other", "not_applicable"))
    ]
    assert cells(report, "budget.scores")[1].skips[0].needs == "--rows NAME=FILE and --target"
    assert {cell.rule for cell in report.ledger.cells} == {one.rule for one in report.results}
    derived = (derive(report.ledger) for derive in (verdict.verdict, verdict.scope, verdict.results))
    assert tuple(derived) == (report.verdict, report.scope, report.results)


def test_a_model_without_rows_is_named_in_the_verdict_and_in_every_format():
    report = audit.check("models-js", **ONLY_GOOD)
    assert report.verdict == "pass"
    assert "without checking predictions on your own rows for other; " in report.scope
    assert "budget verified, but not for other, " in report.scope
    assert dict(summary.checked(report))["predictions on your own rows"] == "partial"
    for render in (str, render_html, render_markdown, render_sarif):
        assert "accuracy for other" in " ".join(render(report).split())
    junit = ElementTree.fromstring(render_junit(report))
    assert junit.find(".//testcase[@name='budget.scores for other']/skipped") is not None
    assert result(report, "budget.scores").lacking[-1].startswith("other: ")


@pytest.mark.parametrize(
    ("required", "options"),
    [
        ("replay.rows", ONLY_GOOD),
        ("budget.scores", ONLY_GOOD),
        ("budget", ONLY_GOOD),
        ("skew", {"rows": {"good": TEST, "other": TEST}, "served_rows": {"good": TEST.copy()}}),
    ],
)
def test_what_is_required_must_run_for_every_model(required, options):
    report = audit.check("models-js", select=required, require=required, **options)
    (sentence,) = unmet(report.ledger)[required]
    assert (report.verdict, "for other." in sentence, "NAME=FILE" in sentence) == ("incomplete", True, True)
    for_both = {
        key: {"good": value["good"], "other": value["good"]}
        for key, value in options.items()
        if key != "target"
    }
    assert audit.check("models-js", select=required, require=required, **options | for_both).verdict == "pass"


def test_a_limit_on_size_does_not_make_up_for_a_model_without_scores():
    configure("max-bytes = 1_000_000\nselect = ['budget']\nrequire = ['budget']")
    assert [audit.check("models-js", **options).verdict for options in ({}, ONLY_GOOD)] == [
        "pass",
        "incomplete",
    ]


def test_a_model_that_the_baseline_lacks_is_named_but_blocks_no_release():
    export_models({"good": fit(penguins(), n_estimators=3)}, "old")
    report = audit.check("models-js", baseline="old", select="budget.baseline", require="budget.baseline")
    assert (report.verdict, "the new model other" in report.scope) == ("pass", True)


def test_a_part_of_a_required_rule_that_ran_for_one_model_must_run_for_all():
    export_models(dict.fromkeys(("good", "other"), fit(penguins(), n_estimators=2)), "old")
    options = {"baseline": "old", "select": "budget.baseline", "require": "budget.baseline"}
    report = audit.check("models-js", **options, **ONLY_GOOD)
    (sentence,) = unmet(report.ledger)["budget.baseline"]
    assert (report.verdict, "for other." in sentence) == ("incomplete", True)
    assert "without comparing scores for other;" in report.scope
    assert audit.check("models-js", **options).verdict == "pass"


def test_the_verdict_names_the_model_that_has_no_limit():
    configure("min-scores.good.accuracy = 0.1")
    report = audit.check("models-js", rows={"good": TEST, "other": TEST}, target="species", select="budget")
    assert report.scope.endswith("budget verified, with no limit set for other")


def with_a_compressed_copy():
    site = Site("foreign binary")
    site.compress("model_trees.json")
    return site


@pytest.mark.parametrize(
    ("family", "side_rule", "make"),
    [
        ("budget", "budget.speed", lambda: Site("ours binary")),
        ("parity", "parity.edges", lambda: planted("script from m2cgen")),
        ("structure", "structure.booster", lambda: planted("script from m2cgen")),
        ("manifest", "manifest.copies", with_a_compressed_copy),
    ],
)
def test_a_family_is_not_met_by_a_side_rule(family, side_rule, make):
    with make() as site:
        report = site.audit(select=family, require=family)
        assert site.audit(select=side_rule, require=side_rule).verdict == "pass"
    assert result(report, side_rule).status in ("pass", "warn")
    assert (report.verdict, list(unmet(report.ledger))) == ("incomplete", [family])


def test_every_family_has_a_main_rule():
    assert {rule.family for rule in all_rules() if rule.is_main} == {*FAMILIES}


def test_the_size_of_a_file_of_scores_meets_no_budget():
    configure("max-bytes = 1_000_000")
    with planted("scores from NumPy") as site:
        assert site.audit(require="budget").verdict == "incomplete"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"require": "skew"}, "--served-rows"),
        ({"require": "budget.baseline"}, "--baseline"),
        ({"require": "leakage"}, "--folds"),
        ({"require": "replay", "ignore": "replay.whole"}, "leaves out replay.whole"),
        ({"require": "encoder"}, "no such rules"),
    ],
)
def test_an_unmet_requirement_says_what_to_supply_in_every_format(options, said):
    report = audit.check("models-js", **{"select": "replay"} | options)
    (sentence,) = unmet(report.ledger)[options["require"]]
    assert (report.verdict, said in sentence) == ("incomplete", True)
    for render in (str, render_html, render_markdown, render_junit):
        assert sentence in " ".join(render(report).split())
    assert json.loads(render_sarif(report))["runs"][0]["properties"]["required"] == unmet(report.ledger)


def test_a_walker_that_does_not_exist_is_not_listed_as_checked(tmp_path):
    options = foreign_folder(tmp_path, TREES)
    (tmp_path / "tree_walker.js").unlink()
    report = audit.check("m_trees.json", **options)
    topic = next(rule.topic for rule in all_rules() if rule.name == "replay.leaves")
    assert (topic in dict(summary.checked(report)), topic in dict(summary.not_checked(report))) == (
        False,
        True,
    )
    assert [skip.needs for cell in cells(report, "replay.leaves") for skip in cell.skips] == ["--walker"]


@pytest.mark.parametrize(
    ("ignored", "label"),
    [
        ("leakage", "PASS"),
        ("skew, provenance, property, parity.rounding", "PASS"),
        ("replay.whole", "PASS in part"),
    ],
)
def test_leaving_out_a_rule_changes_nothing_where_it_does_not_apply(ignored, label):
    export_models({"m": fit(penguins(), n_estimators=2)}, "one")
    report = audit.check("one", ignore=ignored)
    assert summary.headline(report).label == label
    assert (report.scope == audit.check("one").scope) == (label == "PASS")
