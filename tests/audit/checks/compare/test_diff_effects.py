"""Is it better, who is affected, and how bad can it be?"""

import json

import lightgbm
import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from sklearn.metrics import brier_score_loss, roc_auc_score

import audit
from audit.report.render.html import render_html
from audit.report.render.json import render_json
from audit.report.render.markdown import render_markdown
from colorpoly.export import export_models
from tests.campaign.versions import LIBRARIES, customers, flipped_where, held_out, trained
from tests.support.commands import run
from tests.support.helpers import failures, result

TEST = held_out()
ROWS = TEST.drop(columns="churned")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def warnings_of(report):
    return [finding.cause for one in report.results for finding in one.findings if finding.warning]


def scores(model):
    return model.predict_proba(ROWS)[:, 1]


def test_the_scores_are_scikit_learns():
    old, new = trained(trees=3), trained("XGBoost")
    report = audit.diff(old, new, rows=TEST, target="churned")
    row = next(row for row in report.baseline.rows if row[1].startswith("AUC"))
    assert [cell[:5] for cell in row[2:4]] == [
        f"{roc_auc_score(TEST['churned'], scores(one)):.3f}" for one in (old, new)
    ]
    assert report.changes.answers[2].answer.startswith("Yes")


@pytest.mark.sweep
def test_another_seed_seldom_fails_or_names_a_segment():
    reports = [
        audit.diff(
            *(trained(LIBRARIES[table % 4], seed, table=table) for seed in (0, 1)),
            rows=held_out(table),
            target="churned",
        )
        for table in range(50)
    ]
    assert sum(report.verdict != "pass" for report in reports) <= 1
    assert sum(bool(report.changes.segments) for report in reports) <= 5


@pytest.mark.parametrize(("noise", "status"), [(0.05, "pass"), (0.3, "warn"), (0.7, "fail")])
def test_on_many_rows_a_fall_must_be_large_as_well_as_beyond_chance(noise, status):
    random = np.random.default_rng(0)
    signal = random.normal(0, 2, 50_000)
    rows = pd.DataFrame({"x": signal, "y": signal + random.normal(size=len(signal))})
    report = audit.diff(signal, signal + random.normal(0, noise, len(signal)), rows=rows, target="y")
    assert result(report, "diff.scores").status == status


@pytest.mark.parametrize("planted", ["age > 70", "calls > 3 and age <= 40", "income <= 10000"])
def test_a_planted_segment_is_named_with_its_true_figures(planted):
    old, inside = scores(trained()), ROWS.eval(planted).to_numpy()
    new = np.where(inside, 1 - old, scores(trained(seed=1)))
    (segment,) = audit.diff(old, new, rows=TEST, target="churned").changes.segments
    assert segment.is_worse and {*segment.condition.split(" and ")} == {*planted.split(" and ")}
    assert segment.rows == inside.sum()
    assert [segment.old_error, segment.new_error] == pytest.approx(
        [brier_score_loss(TEST["churned"][inside], one[inside]) for one in (old, new)]
    )
    (segment, *_) = audit.diff(old, new, rows=ROWS).changes.segments
    assert not segment.is_worse and ROWS.eval(segment.condition)[~inside].mean() < 0.02


def test_a_category_and_a_gap_can_be_segments_and_a_rare_name_is_never_shown():
    frame = customers().assign(
        region=lambda its: np.random.default_rng(5).choice(["north", "south", "east"], len(its))
    )
    frame.loc[::10, "income"] = np.nan
    frame.loc[:20, "region"] = "Only-Twenty"
    old = np.full(len(frame), 10.0) + frame["age"] / 10
    moved = (
        (frame["region"] == "east") * 5.0
        + frame["income"].isna() * 9.0
        + (frame["region"] == "Only-Twenty") * 30.0
    )

    def new(rows):
        return (
            rows["age"] / 10
            + 10
            + rows["region"].map({"east": 5, "Only-Twenty": 30}).fillna(0)
            + rows["income"].isna() * 9
        )

    for report in (
        audit.diff(old, old + moved, rows=frame),
        audit.diff(lambda rows: rows["age"] / 10 + 10, new, rows=frame),
    ):
        assert {one.condition for one in report.changes.segments} == {'region = "east"', "income is missing"}
        assert "Only-Twenty" not in render_json(report)
    assert report.changes.worst_rows[0].row["region"] == "(as in your rows)"


def test_without_a_target_flipped_labels_fail_a_strict_run():
    old, flipped = trained(), trained(change=flipped_where("age > 0"))
    assert warnings_of(audit.diff(old, flipped, rows=ROWS)) == ["predictions changed"]
    export_models({"m": old}, "old")
    export_models({"m": flipped}, "new")
    assert audit.check("new", baseline="old", rows=ROWS, strict=True).verdict == "fail"


def test_without_a_target_a_lost_rare_class_and_a_shifted_regressor_warn():
    rare = scores(trained()) ** 8
    assert 20 < (rare > 0.5).sum() < len(rare) / 10
    for old, new in ((rare, rare / 3), (ROWS["income"], ROWS["income"] * 1.5)):
        assert warnings_of(audit.diff(old, new, rows=ROWS)) == ["predictions changed"]


def test_a_column_that_lost_its_weight_is_named():
    lost = trained(change=lambda frame: frame.assign(calls=0))
    weight = audit.diff(trained(), lost, rows=ROWS).changes.weights[0]
    assert (weight.column, weight.old > 0.1, weight.new) == ("calls", True, 0)


@pytest.mark.parametrize("library", LIBRARIES)
def test_the_worst_row_is_made_up_within_the_range_and_both_really_score_it_so(library):
    old, new, rows = trained(library), trained(library, seed=1), ROWS[:300]
    (worst,) = audit.diff(old, new, rows=rows).changes.worst_rows
    row = pd.DataFrame([worst.row.values()], columns=rows.columns)
    assert [worst.old, worst.new] == [[one.predict_proba(row)[0, 1]] for one in (old, new)]
    assert abs(worst.new[0] - worst.old[0]) >= np.abs(scores(new) - scores(old))[:300].max()
    assert ((rows.min() <= row.iloc[0]) & (row.iloc[0] <= rows.max())).all()
    assert not (rows == row.iloc[0]).all(axis=1).any()
    assert not (row[["age", "calls"]] % 1).any(axis=None)


def linear_models():
    options = {"objective": "regression", "verbose": -1, "num_threads": 1}
    data = lightgbm.Dataset(ROWS, ROWS["age"] * 3.0), lightgbm.Dataset(ROWS, ROWS["age"] * 3.0)
    return lightgbm.train(options, data[0], 40), lightgbm.train(options | {"linear_tree": True}, data[1], 40)


def test_a_score_that_is_not_finite_never_passes():
    old, linear = linear_models()
    rows, target = ROWS.astype(float), ROWS["age"] * 3.0
    rows.iloc[5] = np.inf
    (finding,) = failures(audit.diff(old, linear, rows=rows, target=target))
    assert (finding.cause, finding.rows) == ("predictions not finite", [5])
    for pair in ((linear, old), (linear, lambda rows: linear.predict(rows))):
        assert result(audit.diff(*pair, rows=rows, target=target), "diff.scores").status == "not_run"
    vast = np.where(np.arange(len(rows)) == 5, 1e200, target)
    assert result(audit.diff(old, vast, rows=ROWS, target=target), "diff.scores").status == "fail"
    export_models({"m": linear})
    assert result(audit.check("models-js", rows=rows, target=target), "budget.scores").status == "not_run"


def test_a_target_in_words_is_sorted_only_if_the_old_version_confirms_it():
    old, new = (trained(seed=seed).booster_ for seed in (0, 1))
    assert audit.diff(old, new, rows=ROWS, target=TEST["churned"].map({0: "no", 1: "yes"}))
    with pytest.raises(audit.UsageError, match="must be one of 0, 1"):
        audit.diff(old, new, rows=ROWS, target=TEST["churned"].map({0: "stayed", 1: "left"}))


def test_every_report_is_written_and_the_saved_one_renders_again(tmp_path):
    trained().booster_.save_model("old.txt")
    trained("XGBoost", change=flipped_where("age > 70")).save_model("new.json")
    TEST.to_csv("test.csv")
    flags = [
        part for name in ("json", "html", "markdown", "junit", "sarif") for part in (f"--{name}", f"r.{name}")
    ]
    done = run("audit", "diff", "old.txt", "new.json", "--rows", "test.csv", "--target", "churned", *flags)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "FAIL: new version failed")
    assert all("age" in (tmp_path / name).read_text() for name in flags[1::2])
    assert run("audit", "report", "r.json").stdout == done.stdout
    assert json.loads((tmp_path / "r.json").read_text())["changes"]["segments"][0]["condition"] == "age > 70"
    comment = (tmp_path / "r.markdown").read_text().partition("<details>")[0]
    assert comment.index("Is it better?") < comment.index("### FAIL") and "Checked" not in comment


def test_a_columns_name_stays_text():
    name = "<img src=x>@team #12 [a](b) www.example.com *b* |"
    rows, old = ROWS.rename(columns={"age": name}), trained().booster_
    report = audit.diff(old.predict(ROWS), np.where(ROWS["age"] > 70, 0.99, old.predict(ROWS)), rows=rows)
    assert report.changes.segments[0].condition == f"{name} > 70"
    tokens = MarkdownIt("commonmark").enable("table").parse(render_markdown(report))
    inline = [child for token in tokens for child in token.children or ()]
    assert not {"html_inline", "link_open", "em_open"} & {one.type for one in inline}
    assert not any(mark in one.content for one in inline if one.type == "text" for mark in ("@", "#", "www."))
    assert "<img src=x>" not in render_html(report)
