"""Limits, baselines, settings and waivers."""

import shutil

import pytest

import audit
from audit import UsageError
from audit.report.render.terminal import render_terminal
from tests.campaign.site import Site
from tests.support.helpers import code_blocks, failures, faults, result
from tests.support.machine import ROOT


@pytest.fixture
def site(monkeypatch):
    with Site("trained") as site:
        monkeypatch.chdir(site.root)
        shutil.copytree(site.folder, "old")
        yield site


def configure(folder, text):
    (folder / "pyproject.toml").write_text(f"[tool.colorpoly.audit]\n{text}\n")


def test_no_limit_applies_until_it_is_set(site):
    report = site.audit(select=["budget.size", "budget.scores"])
    assert {result.status for result in report.results} == {"not_applicable", "deselected"}
    assert report.verdict == "incomplete"


@pytest.mark.parametrize(("slack", "verdict"), [(0, "pass"), (-1, "fail")])
def test_size_is_held_to_the_byte(site, slack, verdict):
    largest = max(path.stat().st_size for path in site.folder.glob("*_trees.json"))
    configure(site.root, f"max-bytes = {largest + slack}")
    assert site.audit(select=["budget.size"]).verdict == verdict


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        ("max-gzip-bytes = 5000", "fail"),
        ("max-gzip-bytes = 20000", "pass"),
        ("min-scores.gender.auc = 0.99", "fail"),
        ("min-scores.gender.auc = 0.5", "pass"),
        ("max-scores.age.mae = 1", "fail"),
        ("max-scores.age.mae = 30", "pass"),
    ],
)
def test_limits(site, line, verdict):
    configure(site.root, line)
    report = site.audit(select=["budget.size", "budget.scores"])
    assert (report.verdict, report.run.settings_file) == (verdict, "pyproject.toml")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("max-byts = 1", "Did you mean max-bytes?"),
        ("max_bytes = 1", "Did you mean max-bytes?"),
        ("max-bytes = 'big'", "max-bytes"),
        ("min-scores.gendr.auc = 0.5", "Did you mean gender?"),
        ("min-scores.age.mae = 5", "only refuse better models"),
        ("min-scores.gender.auc = 80", "cannot be above 1"),
        ("baseline = 'old/../models-js'", "its own baseline"),
        ("rows.age = 'sessions.json'\nserved-rows.age = 'sessions.json'", "no skew could show"),
        ("ignore = ['leekage']", "Did you mean leakage?"),
        ("waivers = [{rule = 'budget.size', reason = ' '}]", "needs a reason"),
        ("waivers = [{rule = 'budget.size', reason = 'x', files = 'y'}]", "Did you mean file?"),
        ("waivers = [{rule = 'budget', reason = 'x'}]", "whole rule's name"),
        ("[oops", "cannot be read"),
    ],
)
def test_wrong_settings_give_no_verdict(site, line, said):
    configure(site.root, line)
    with pytest.raises(UsageError, match=said):
        site.audit(select=["budget.scores", "schema.strict"])


def test_settings_never_come_from_the_audited_folder_and_flags_win(site, monkeypatch):
    configure(site.root, "max-bytes = 1\nselect = ['budget.size']")
    monkeypatch.chdir(site.folder / "evidence")
    assert audit.check("..").verdict == "fail"
    assert audit.check("..", select=["schema"]).verdict == "pass"
    configure(site.folder, "select = ['schema']")
    with pytest.raises(audit.UsageError, match="inside the audited folder"):
        audit.check("..")


def test_a_waiver_covers_only_its_file_and_shows_in_the_scope(site):
    waivers = [
        f"{{rule = 'budget.size', file = '{head}_trees.json', reason = 'agreed'}}"
        for head in ("age", "mood", "gender")
    ]
    configure(site.root, f"max-bytes = 10000\nwaivers = [{', '.join(waivers[:2])}]")
    assert [finding.file for finding in failures(site.audit(select=["budget.size"]))] == ["gender_trees.json"]
    configure(site.root, f"max-bytes = 10000\nwaivers = [{', '.join(waivers)}]")
    report = site.audit(select=["budget.size"])
    assert (report.verdict, result(report, "budget.size").status) == ("pass", "waived")
    assert "budget examined, with waivers" in report.scope


def test_waiving_a_damaged_file_does_not_pass_what_went_unchecked(site):
    configure(site.root, "waivers = [{rule = 'schema.strict', reason = 'x'}]")
    (site.folder / "age_trees.json").write_text("{")
    assert site.audit(select=["schema"]).verdict == "incomplete"


def test_the_manuals_settings_are_valid(site):
    (site.root / "pyproject.toml").write_text(code_blocks(ROOT / "docs/gate-in-ci.md", "toml")[1])
    assert site.audit(select=["budget.size", "leakage"]).ledger.required == ["leakage"]


def record(site, folder, head, metric, value, half_width):
    score = {"value": value, "low": value - half_width, "high": value + half_width}
    own, site.folder = site.folder, site.root / folder
    site.edit("manifest.json", lambda m: m["training"]["heads"][head]["scores"].update({metric: score}))
    site.folder = own


@pytest.mark.parametrize(
    ("head", "metric", "was", "now", "status"),
    [
        ("gender", "auc", (0.86, 0.02), (0.85, 0.02), "pass"),
        ("gender", "auc", (0.86, 0.02), (0.83, 0.02), "warn"),
        ("gender", "auc", (0.86, 0.02), (0.82, 0.02), "fail"),
        ("gender", "auc", (0.86, 0.11), (0.67, 0.17), "fail"),
        ("age", "mae", (5.0, 0.2), (5.5, 0.2), "fail"),
        ("age", "mae", (5.0, 0.2), (4.0, 0.2), "pass"),
    ],
)
def test_a_recorded_score_fails_if_it_fell_beyond_chance(site, head, metric, was, now, status):
    record(site, "old", head, metric, *was)
    record(site, "models-js", head, metric, *now)
    report = site.audit(baseline="old", select=["budget.baseline"])
    assert result(report, "budget.baseline").status == status
    assert ["age", "trees", "30", "30", "same"] in report.baseline.rows


def test_columns_that_changed_meaning_fail(site):
    site.edit("age_trees.json", lambda model: model["feature_names"].reverse())
    report = site.audit(baseline="old", select=["budget.baseline"])
    assert faults(report) == [("budget.baseline", "age_trees.json", "columns changed")]


def test_a_damaged_baseline_is_not_this_releases_fault(site):
    (site.root / "old/age_trees.json").write_text("")
    assert site.audit(baseline="old", select=["budget.baseline"]).verdict == "incomplete"


@pytest.mark.parametrize(
    ("old", "new"), [("regression", "multiclass"), ("regression", "poisson"), ("binary", "forest")]
)
def test_a_change_of_outputs_fails(old, new):
    with Site(f"ours {old}") as before, Site(f"ours {new}") as after:
        report = after.audit(baseline=before.folder, select=["budget.baseline"])
    assert faults(report) == [("budget.baseline", "model_trees.json", "outputs changed")]


def test_a_model_that_is_gone_fails():
    with Site("foreign binary") as before, Site("foreign binary") as after:
        before.add_model("other")
        (finding,) = failures(after.audit(baseline=before.folder, select=["budget.baseline"]))
    assert (finding.file, finding.cause) == ("other_trees.json", "model gone")


def test_where_scores_were_not_compared_it_says_so_and_no_more():
    with Site("ours binary") as before, Site("ours binary", seed=1) as after:
        report = after.audit(baseline=before.folder, select=["budget"])
    assert report.verdict == "pass"
    assert report.scope.endswith("budget verified, without comparing scores")
    assert "worse" not in repr(result(report, "budget.baseline"))


def test_the_size_of_a_given_walker_counts(site):
    (site.root / "big.js").write_text("//" * 50_000)
    configure(site.root, "max-bytes = 50_000")
    assert [finding.file for finding in failures(site.audit(walker="big.js", select=["budget.size"]))] == [
        "big.js"
    ]


def test_a_waiver_that_matches_nothing_warns_and_hides_no_failure(site):
    configure(site.root, "max-bytes = 1\nwaivers = [{rule = 'schema.strict', reason = 'x'}]")
    report = site.audit(select=["schema"])
    assert (report.verdict, result(report, "schema.strict").status) == ("pass", "warn")
    assert site.audit(select=["schema", "budget.size"]).verdict == "fail"


def test_strict_makes_warnings_fail_but_not_waived_ones(site):
    (site.folder / "notes.txt").write_text("")
    assert [site.audit(select=["manifest"], strict=strict).verdict for strict in (False, True)] == [
        "pass",
        "fail",
    ]
    configure(site.root, "strict = true")
    assert site.audit(select=["manifest"]).verdict == "fail"
    configure(site.root, "strict = true\nwaivers = [{rule = 'manifest.others', reason = 'x'}]")
    assert site.audit(select=["manifest"]).verdict == "pass"


def test_settings_are_found_past_a_project_that_has_none_of_ours(site, monkeypatch):
    configure(site.root, "max-bytes = 10")
    (site.root / "web").mkdir()
    (site.root / "web/pyproject.toml").write_text("[tool.ruff]\n")
    monkeypatch.chdir("web")
    report = site.audit(select=["budget.size"])
    assert report.verdict == "fail"
    assert "Settings: ../pyproject.toml" in render_terminal(report, 80).plain


def test_require_adds_to_the_settings(site):
    configure(site.root, "require = ['skew']")
    assert site.audit(select=["schema"], require=["schema"]).verdict == "incomplete"


def test_settings_that_are_only_inside_the_audited_folder_are_not_dropped_in_silence(site, monkeypatch):
    configure(site.folder, "max-bytes = 10")
    monkeypatch.chdir(site.folder)
    with pytest.raises(UsageError, match="is inside the audited folder"):
        audit.check(".")


def test_time_in_which_the_walker_has_no_processor_is_not_held_against_it():
    memory = "new WebAssembly.Memory({ shared: true, initial: 1, maximum: 1 })"
    with Site("foreign binary") as site:
        site.edit_walker("window.", f"const cell = new Int32Array({memory}.buffer); window.")
        site.edit_walker("let sum", "Atomics.wait(cell, 0, 0, 30); let sum")
        assert result(site.audit(select="budget.speed", strict=True), "budget.speed").status == "pass"
