"""Scripts, functions and files of scores, which can only be tested."""

import itertools
import json
import sqlite3
from pathlib import Path

import lightgbm
import numpy as np
import pytest

import audit
from audit.errors import Unreadable
from audit.io.rows import Columns
from audit.io.scores import read_scores
from tests.campaign import converters, foreign, models
from tests.campaign.kinds import planted
from tests.campaign.site import train
from tests.support.commands import run
from tests.support.helpers import assert_listed_if_it_fails, code_blocks, failures, result
from tests.support.machine import ROOT

MANUAL = ROOT / "docs/check-an-export/code.md"


@pytest.fixture(autouse=True)
def booster(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train("binary", 0).save_model("model.txt")
    return train("binary", 0)


@pytest.mark.sweep
@pytest.mark.parametrize("flavour", converters.KINDS)
def test_the_manuals_table_is_what_the_converters_give(flavour, tmp_path):
    cells = [
        converters.outcome(converters.audited(name, flavour, tmp_path)) for name in converters.CONVERTERS
    ]
    assert_listed_if_it_fails(f"| {converters.KINDS[flavour]} | {' | '.join(cells)} |", "LightGBM")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("script: ties go right", "compares with <"),
        ("script: thresholds as float32", "thresholds rounded to float32"),
        ("script: a tree left out of the sum", "lacks number 7 of the 12 trees"),
        ("script: the link left out", "the link, exp, is lost"),
        ("script: the two classes exchanged", "the other class"),
        ("function: float32 inputs", "rounded its input to float32"),
        ("function: float32 outputs", "float32 sums"),
        ("function: raw scores", "gives raw scores"),
        ("function: changes its input", "cannot predict"),
        ("function: classes reshaped in the wrong order", "depends on the other rows"),
        ("function: too few trees", "only the first 11 of the 12"),
        ("function: NaN filled with zero", "reads NaN as zero"),
        ("scores: six digits", "gives only 6 digits"),
        ("scores: sorted", "in another order"),
    ],
)
def test_the_cause_is_named(name, cause):
    with planted(name) as site:
        (finding,) = failures(site.audit(select="replay.leaves"))
    assert cause in finding.cause


@pytest.mark.parametrize("field", ["threshold", "leaf_value"])
def test_one_wrong_number_is_traced_to_its_node(booster, field):
    tree = booster.dump_model()["tree_info"][9]["tree_structure"]
    while field == "leaf_value" and "left_child" in tree:
        tree = tree["left_child"]
    source = converters.by_m2cgen(booster, Path()).read_text()
    before, marker, after = source.partition("var var9;")
    Path("model.js").write_text(
        before + marker + after.replace(repr(tree[field]), repr(tree[field] + 1e-3), 1)
    )
    (finding,) = failures(audit.check("model.js", boosters=booster, select="replay.leaves"))
    assert (finding.tree, repr(tree[field]) in finding.cause) == (9, True)


def test_the_verdict_says_tested_and_repeats_a_weaker_contract(booster):
    assert audit.check(booster.predict, boosters=booster).scope.startswith(
        "export tested at every leaf and split;"
    )
    report = audit.check(
        lambda rows: booster.predict(rows, raw_score=True),
        boosters=booster,
        raw=True,
        input="float32",
        tolerance=1e-6,
    )
    assert "split, for float32 inputs and raw scores, within 1e-06;" in report.scope


def test_the_manuals_example_with_treelite():
    exec(code_blocks(MANUAL, "python")[0], {})


@pytest.mark.parametrize(
    ("function", "said"),
    [
        (lambda rows: 1 / 0, "raises ZeroDivisionError"),
        (lambda rows: 0.5, "returns the shape ()"),
        (lambda rows: rows, "returns the shape (3, 12)"),
        (lambda rows: None, "other than numbers"),
        (lambda rows: ["yes"] * len(rows), "other than numbers"),
    ],
)
def test_a_function_that_cannot_score_gets_one_finding(booster, function, said):
    (finding,) = failures(audit.check(function, boosters=booster))
    assert said in finding.message


def test_a_function_runs_in_the_callers_thread_and_may_refuse_nan(booster):
    database = sqlite3.connect(":memory:")

    def predict(rows):
        database.execute("select 1")
        return booster.predict(np.asarray_chkfinite(rows))

    report = audit.check(predict, boosters=booster)
    assert (report.verdict, "except at NaN" in report.scope) == ("pass", True)
    rows = np.zeros((9, 12))
    rows[5, 0] = np.nan
    assert result(audit.check(predict, boosters=booster, rows=rows), "replay.rows").findings[0].rows == [5]
    database.close()


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("source", "code", "said"),
    [
        ("", 1, "is empty"),
        ("function score(x) { if (x[0] > 1) {", 1, "SyntaxError"),
        ("function score(x) { return [1, 2, 3]; }", 1, "returns a list of 3"),
        ("const score = (x) => [0.5, 0.7];", 1, "do not add up to 1"),
        ("async function score(x) { return 1; }", 3, "returns a promise"),
        ("function score(a, b) { return 1; }", 3, "takes 2 arguments"),
        ("function score(x) { return 1; } module.exports = (x) => [];", 1, "returns a list of 0"),
        ("if (require.main === module) run(); module.exports = { other() {} };", 2, "It has other"),
        ("var Model = { predict(x) { return 1; } };", 2, "It has Model.predict"),
    ],
)
def test_a_script_that_cannot_score_says_why(source, code, said):
    Path("scorer.js").write_text(source)
    done = run("audit", "check", "scorer.js", "--booster", "model.txt")
    assert (done.returncode, said in " ".join((done.stdout + done.stderr).split())) == (code, True)


def test_a_tree_file_by_any_name_with_a_bundle(booster):
    Path("trees-3f9a.json").write_text(json.dumps(foreign.export(booster)))
    Path("bundle.js").write_text(foreign.WALKER)
    assert audit.check("trees-3f9a.json", boosters="model.txt", walker="bundle.js").scope.startswith(
        "export verified"
    )
    assert audit.check("trees-3f9a.json", boosters="model.txt").verdict == "incomplete"
    assert audit.check("trees-3f9a.json", boosters=train("binary", 2), walker="bundle.js").verdict == "fail"


@pytest.mark.parametrize("name", ["rows.csv", "rows.npy"])
def test_probes_scored_elsewhere_pass_and_fewer_are_incomplete(booster, name):
    done = run("audit", "probes", "model.txt", "--out", name)
    rows = np.load(name) if name.endswith("npy") else np.loadtxt(name, delimiter=",", skiprows=1)
    np.savetxt("scores.csv", booster.predict(rows))
    assert run(*done.stdout.splitlines()[-1].split()).returncode == 0
    np.savetxt("scores.csv", booster.predict(rows[:50]))
    report = audit.check("scores.csv", boosters=booster, rows=rows[:50])
    assert (report.verdict, "the rows reach" in result(report, "replay.leaves").lacking[0]) == (
        "incomplete",
        True,
    )


def test_coverage_is_measured_from_any_rows_and_none_of_them_is_shown(booster):
    rows = models.draw_rows("binary", 300, np.random.default_rng(5))
    np.save("scores.npy", booster.predict(rows, raw_score=True))
    report = audit.check("scores.npy", boosters=booster, rows=rows)
    (finding,) = failures(report)
    assert ("gives raw scores" in finding.cause, finding.counterexample) == (True, None)
    reached = sum(len(set(tree)) for tree in booster.predict(rows, pred_leaf=True).T)
    assert [batch.leaves_reached for batch in report.replays if batch.batch == "leaves"] == [reached]


def test_probes_do_not_replace_the_users_rows():
    Path("rows.csv").write_text("mine")
    assert run("audit", "probes", "model.txt", "--out", "rows.csv").returncode == 2
    assert Path("rows.csv").read_text() == "mine"


@pytest.mark.parametrize(
    "content",
    [
        b"0.5\n\n2\n",
        b"y\n0,5\n\n2\n",
        b"\xef\xbb\xbfscore\r\n0.5\r\nNaN\r\n2\r\n\r\n",
        b",0\n0,0.5\n1,\n2,2\n",
        b"id,score\n0,0.5\n  \n1,\n,\n2,2\n",
        b"sep=,\nScored on Monday,\n\nid,y\n7,0.5\n8,NA\n9,2\n",
        b"id,y,\n0.0,0.5,\n1.0,,\n2.0,2,\n",
        b"id;x;prediction\na;1;0,5\nb;1;\nc;1;2",
    ],
)
def test_scores_as_programs_write_them(content):
    assert np.array_equal(
        read_scores(content, 3, [1], Columns(["x"])), [[0.5], [np.nan], [2]], equal_nan=True
    )


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "empty"),
        (b"expected_score,sql\n1,.5\n1,.5\n1,.5\n", "--column"),
        (b"expected_score,port\n.5,0\n.5,0\n.5,0\n", "--column"),
        (b"score,port\n.5,null\n.5,null\n.5,null\n", "--column"),
        (b"score,port\n.5,[0.1]\n.5,[0.2]\n.5,[0.3]\n", "--column"),
        (b"id,y\n0,#DIV/0!\n1,2\n2,2\n", "line 2, under y"),
        (b"id,y\n0,1\n1,2\n2,2\nTotal,5\n", "total on line 5"),
        (b"1\n2\n", "scores for 2 rows"),
        (b"5,1\n5,2\n5,3\n", "decimal commas"),
        (b"1\nx\n3\n", "line 2"),
    ],
)
def test_scores_that_do_not_fit_are_refused(content, said):
    with pytest.raises(Unreadable, match=said):
        read_scores(content, 3, [1], Columns(["x"]))


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["model.txt"], "pass this as its --booster"),
        (["scorer.js"], "pass --booster FILE"),
        (["scorer.go", "--booster", "model.txt"], "audit probes"),
        (["scores.csv", "--booster", "model.txt"], "needs --rows"),
        ([".", "--tolerance", "1"], "not for a folder"),
        (["scorer.js", "--booster", "model.txt", "--input", "float"], "takes float32"),
    ],
)
def test_wrong_usage_gives_no_verdict(arguments, said):
    for name in ("scorer.js", "scorer.go", "scores.csv"):
        Path(name).write_text("1")
    done = run("audit", "check", *arguments)
    assert (done.returncode, said in done.stderr) == (2, True)


def test_one_wrong_score_is_not_taken_for_another_order(booster):
    run("audit", "probes", "model.txt", "--out", "rows.npy")
    scores = booster.predict(np.load("rows.npy"))
    scores[2] += 0.25
    np.save("scores.npy", scores)
    (finding,) = failures(audit.check("scores.npy", boosters=booster, rows="rows.npy"))
    assert finding.counterexample.actual == scores[2]


def test_two_columns_are_a_binary_models_classes_only_if_they_are_headed_so():
    def read(header, *chosen):
        return read_scores(f"{header}\n.25,.75\n".encode(), 1, [1, 2], Columns(["x"]), chosen).tolist()

    assert [read("p_0,p_1"), read("no,yes", "no,yes"), read("port,python", "port")] == [
        [[0.25, 0.75]]
    ] * 2 + [[[0.25]]]
    for chosen, said in (((), "--column"), (("prot",), "Did you mean port")):
        with pytest.raises(Unreadable, match=said):
            read("port,python", *chosen)


def test_a_function_that_remembers_is_told_from_one_that_mixes_rows(booster):
    calls = itertools.count()
    report = audit.check(
        lambda rows: booster.predict(rows) + next(calls), boosters=booster, select="replay.whole"
    )
    assert "keeps state" in failures(report)[0].cause


def test_a_tolerance_that_a_constant_would_meet_is_an_error(booster):
    with pytest.raises(audit.UsageError, match="a constant would pass"):
        audit.check(booster.predict, boosters=booster, tolerance=0.4)
    assert audit.check(booster.predict, boosters=booster, tolerance=0.01)


def test_every_known_category_is_brought_to_every_split():
    random = np.random.default_rng(0)
    towns = random.integers(40, size=3000)
    data = lightgbm.Dataset(
        towns[:, None].astype(float), random.normal(size=40)[towns], categorical_feature=[0]
    )
    booster, seen = lightgbm.train({"verbose": -1, "num_leaves": 2}, data, 1), set()
    assert audit.check(
        lambda rows: seen.update(rows.ravel()) or booster.predict(rows),
        boosters=booster,
        select="replay.leaves",
    )
    assert seen >= {*range(40)}
