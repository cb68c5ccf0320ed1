import lightgbm
import numpy as np
import pytest

import audit
from audit.engines import v8
from benchmarks.campaign import foreign
from benchmarks.campaign.kinds import planted
from benchmarks.campaign.site import Site
from tests.gate.helpers import failures, foreign_folder, result, row_of
from tests.support import shared

TREES = [(0, 0.5, 1.0, (1, 1.5, 2.0, 3.0)), (1, -1.5, 0.25, 0.5)]


def test_a_walker_with_less_than_is_named_and_shown():
    with planted("< for <=") as site:
        report = site.audit(select=["replay"])
        finding = result(report, "replay.leaves").findings[0]
        real = lightgbm.Booster(model_file=site.booster).predict(row_of(finding), raw_score=True)[0]
    assert (finding.file, finding.cause) == ("tree_walker.js", "compares with < where LightGBM has <=")
    assert finding.counterexample.expected == real != finding.counterexample.actual
    assert all(batch.max_delta > 0 for batch in report.replays)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("throw new Error('no');", "throws Error: no"),
        ("for (;;);", "did not finish within"),
        ("for (const kept = []; ; ) kept.push(new Float64Array(1e7).fill(1));", "GiB of memory"),
        ("return '3.5';", "returns string, not a number"),
        ("x[0] = 1e9;", "changes the row"),
    ],
)
def test_a_walker_that_misbehaves_fails_once(tmp_path, monkeypatch, body, said):
    monkeypatch.setattr(v8, "SECONDS", 1 if "for (;;)" in body else 10)
    monkeypatch.setattr(v8, "MEMORY", 2**29)
    options = foreign_folder(tmp_path, TREES)
    (tmp_path / "tree_walker.js").write_text(foreign.WALKER.replace("let sum = 0;", f"{body} let sum = 0;"))
    (finding,) = failures(audit.check(tmp_path, ignore=["replay.leaves"], **options))
    assert said in finding.message
    assert finding.file == "tree_walker.js"


@pytest.mark.parametrize(
    "name",
    [
        "a walker that knows its 40 trees",
        "a walker that loops to n_trees",
        "a walker that caches on the model",
    ],
)
def test_an_honest_walker_is_not_accused(name):
    with planted(name) as site:
        assert site.audit(select=["replay"]).verdict == "pass"


def test_a_walker_given_by_flag_cannot_stand_in_for_the_one_that_ships(tmp_path):
    (tmp_path / "good.js").write_text(foreign.WALKER)
    with planted("< for <=") as site:
        (finding,) = failures(site.audit(walker=tmp_path / "good.js", select=["replay.whole"]))
    assert finding.file == "tree_walker.js"


def test_a_plain_walker_on_our_trees_only_warns_about_nan(tmp_path):
    (tmp_path / "plain.js").write_text(foreign.WALKER)
    with Site("ours binary") as site:
        report = site.audit(walker=tmp_path / "plain.js")
    assert (report.verdict, result(report, "replay.whole").status) == ("pass", "warn")


def test_what_a_walker_throws_about_a_users_row_is_not_reported(tmp_path):
    options = foreign_folder(tmp_path, TREES)
    (tmp_path / "tree_walker.js").write_text("TreeWalker = { score(model, x) { throw new Error(x); } }")
    (tmp_path / "rows.csv").write_text("f1,id,f0\n8675309,anna,1\n")
    report = audit.check(tmp_path, rows={"m": tmp_path / "rows.csv"}, select=["replay.rows"], **options)
    assert failures(report)[0].rows == [0]
    assert "8675309" not in repr(report)


def test_the_live_export_is_proved_and_its_skew_measured(tmp_path):
    live = shared("live-export")
    (tmp_path / "plain.js").write_text(foreign.WALKER)
    report = audit.check(
        live / "models-js",
        boosters={"gender": live / "gender_model.txt"},
        walker=tmp_path / "plain.js",
        rows={"gender": live / "gender_rows_trained.npy"},
        served_rows={"gender": live / "gender_rows_served.npy"},
        grids=live / "bucket_scores.npz",
    )
    (skew,) = failures(report)
    assert "58 of 300 rows" in skew.message
    assert "0.0599" in skew.message
    assert len(skew.rows) == 58
    assert report.scope == "skew failed; export and bucket arithmetic verified; leakage not examined"
    assert [batch.max_delta for batch in report.replays] == [0, 0, 0]
    assert (report.replays[1].leaves_reached, report.replays[1].leaves_reachable) == (50_400, 50_400)


def test_skew_names_the_column_that_flips_a_branch(tmp_path):
    options = foreign_folder(tmp_path, TREES)
    np.save(tmp_path / "a.npy", [[1.0, 1.5], [0.0, 0.0], [1.0, 1.0]])
    np.save(tmp_path / "b.npy", [[1.1, 1.6], [0.1, 0.1], [1.0, 1.0]])
    files = {"rows": {"m": tmp_path / "a.npy"}, "served_rows": {"m": tmp_path / "b.npy"}}
    (finding,) = failures(audit.check(tmp_path, select=["skew"], **files, **options))
    assert finding.rows == [0]
    assert "by up to 1 " in finding.message
    assert "flip at f1 (1 row)." in finding.message


FETCH = "(await fetch(url)).json()"
PACKED = "({ trees: (await (await fetch(URL_)).json()).trees.map((t) => Float32Array.from(t)) })"


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        (
            FETCH,
            PACKED.replace("URL_", "new URL(`m/${url}.json?${performance.now()}`, location.href)"),
            "fail",
        ),
        (FETCH, "(await fetch(url)).jsno()", "warn"),
        ("sigmoid:", "predict(m, x) { return this.sigmoid(-this.score(m, x)); }, sigmoid:", "fail"),
        ("sigmoid:", "predict(m, x) { return +(this.score(m, x) > 0); }, sigmoid:", "warn"),
        ("let sum", "if (!x.every(Number.isFinite)) throw new Error(); let sum", "pass"),
    ],
    ids=["wrong load", "broken load", "wrong predict", "labels", "finite only"],
)
def test_a_foreign_walkers_other_functions_are_checked_or_said_not_to_be(old, new, status):
    with Site("foreign binary") as site:
        site.edit_walker(old, new)
        report = site.audit(select=["replay.whole", "replay.interface"])
    assert [result(report, rule).status for rule in ("replay.whole", "replay.interface")] == ["pass", status]
