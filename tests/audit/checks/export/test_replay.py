import re

import lightgbm
import numpy as np
import pytest

import audit
from audit.artifacts.javascript import realm
from audit.report.render.json import render_json
from colorpoly.release.walker import walker_files
from tests.campaign import foreign
from tests.campaign.foreign import FETCH
from tests.campaign.harmless import HARMLESS
from tests.campaign.kinds import planted
from tests.campaign.site import Site
from tests.campaign.walker_faults import BROKEN_PROMISES, STATE_FAULTS
from tests.support.helpers import failures, foreign_folder, result, row_of
from tests.support.machine import shared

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
    monkeypatch.setattr(realm, "SECONDS", 1 if "for (;;)" in body else 10)
    monkeypatch.setattr(realm, "MEMORY", 2**29)
    options = foreign_folder(tmp_path, TREES)
    (tmp_path / "tree_walker.js").write_text(foreign.WALKER.replace("let sum = 0;", f"{body} let sum = 0;"))
    (finding,) = failures(audit.check(tmp_path, select=["replay.whole", "budget.speed"], **options))
    assert said in finding.message
    assert finding.file == "tree_walker.js"


@pytest.mark.sweep
@pytest.mark.parametrize(
    "name", [change.name for change in HARMLESS if re.search("walker|load|module|page", change.name)]
)
def test_an_honest_walker_is_not_accused(name):
    with planted(name) as site:
        assert site.audit(select=["replay"]).verdict == "pass"


@pytest.mark.sweep
@pytest.mark.parametrize("name", [change.name for change in STATE_FAULTS])
def test_what_only_a_page_would_meet_fails(name):
    with planted(name) as site:
        assert site.audit(select=["replay", "parity.edges"]).verdict == "fail"


@pytest.mark.sweep
@pytest.mark.parametrize("name", [change.name for change in BROKEN_PROMISES])
def test_a_broken_promise_of_our_walker_fails(name):
    with planted(name) as site:
        (blamed,) = {finding.file for finding in failures(site.audit(select=["replay"]))}
        assert (site.folder / blamed).read_bytes() != walker_files()[blamed]


def test_state_between_calls_is_named_as_the_cause():
    with planted("the last result kept by the row's identity") as site:
        (finding,) = failures(site.audit(select=["replay.leaves"]))
    assert "keeps state between calls" in finding.cause


def test_a_walker_given_by_flag_cannot_stand_in_for_the_one_that_ships(tmp_path):
    (tmp_path / "good.js").write_text(foreign.WALKER)
    with planted("< for <=") as site:
        (finding,) = failures(site.audit(walker=tmp_path / "good.js", select=["replay.whole"]))
    assert finding.file == "tree_walker.js"


def test_what_a_walker_throws_about_a_users_row_is_not_reported(tmp_path):
    options = foreign_folder(tmp_path, TREES)
    (tmp_path / "tree_walker.js").write_text("TreeWalker = { score(model, x) { throw new Error(x); } }")
    (tmp_path / "rows.csv").write_text("f1,id,f0\n8675309,anna,1\n")
    report = audit.check(tmp_path, rows={"m": tmp_path / "rows.csv"}, select=["replay.rows"], **options)
    assert failures(report)[0].rows == [0]
    assert "8675309" not in render_json(report)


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
    assert len(skew.table.rows) == 36
    assert len(skew.rows) == 58
    assert report.scope == (
        "skew failed; export verified, except at NaN and -1e-35; grid format verified; leakage not examined"
    )
    assert [batch.max_delta for batch in report.replays] == [0, 0, 0, 0]
    assert report.replays[1].rows < 600
    assert (report.replays[1].leaves_reached, report.replays[1].leaves_reachable) == (50_400, 50_400)


def test_skew_names_the_column_that_flips_a_branch(tmp_path):
    options = foreign_folder(tmp_path, TREES)
    np.save(tmp_path / "a.npy", [[1.0, 1.5], [0.0, 0.0], [1.0, 1.0]])
    np.save(tmp_path / "b.npy", [[1.1, 1.6], [0.1, 0.1], [1.0, 1.0]])
    files = {"rows": {"m": tmp_path / "a.npy"}, "served_rows": {"m": tmp_path / "b.npy"}}
    (finding,) = failures(audit.check(tmp_path, select=["skew"], **files, **options))
    assert finding.rows == [0]
    assert "by up to 1." in finding.message
    assert finding.table.rows == [["f1", "1", "1"]]


def with_predict(body):
    return "sigmoid:", f"predict(m, x) {{ return {body}; }}, sigmoid:"


@pytest.mark.parametrize(
    ("edit", "status", "said"),
    [
        (with_predict("this.sigmoid(-this.score(m, x))"), "fail", "cause='wrong predict'"),
        (with_predict("this.score(m, x)"), "fail", "cause='link lost'"),
        (with_predict("undefined"), "fail", "returns undefined"),
        (with_predict("+(this.score(m, x) > 0)"), "warn", "cause='predict gives the class'"),
        (with_predict("{ probability: 0.5 }"), "not_run", "returns object"),
        (("let sum", "if (!x.every(Number.isFinite)) throw new Error(); let sum"), "pass", "sigmoid"),
    ],
)
def test_a_foreign_walkers_other_functions_are_checked_or_said_not_to_be(edit, status, said):
    with Site("foreign binary") as site:
        site.edit_walker(*edit)
        report = site.audit(select=["replay.whole", "replay.interface"])
    assert [result(report, rule).status for rule in ("replay.whole", "replay.interface")] == ["pass", status]
    assert said in repr(result(report, "replay.interface"))


@pytest.mark.parametrize(
    ("old", "new", "verdict", "said"),
    [
        (FETCH, "new XMLHttpRequest()", "incomplete", "needs XMLHttpRequest"),
        ("window.", "document.title = 'ready'; window.", "incomplete", "needs document"),
        ("window.", "if (window.document) window.", "incomplete", "needs document"),
        ("let sum", "document.querySelector('p'); let sum", "incomplete", "needs document"),
        ("window.TreeWalker", "module.exports", "incomplete", "a bundler's module"),
        ("window.", "const debug = process.env.DEBUG; window.", "incomplete", "a bundler's process"),
        ("window.", "import pako from 'pako'; window.", "incomplete", "the import pako"),
        ("window.", "import fs from 'node:fs'; window.", "incomplete", "the import node:fs"),
        ("fetch(url)", "fetch('/api/current-model')", "incomplete", "the file current-model"),
        (FETCH, "({ trees: url.trees.slice() })", "incomplete", "does not seem to take a URL"),
        ("window.", "new SharedArrayBuffer(8).length; window.", "incomplete", "needs SharedArrayBuffer"),
        ("fetch(url)", "fetch(url, { method: 'POST' })", "incomplete", "by POST"),
        ("window.", "import '../lib.js'; window.", "incomplete", "needs lib.js from outside"),
        ("window.", "import './typed.ts'; window.", "incomplete", "the import ./typed.ts"),
        ("window.TreeWalker =", "window.TreeWalker ||=", "fail", "the DOM's"),
        ("let sum", "lett sum", "fail", "(tree_walker.js, line 5)"),
        ("window.", "import './gone.js'; window.", "fail", "Module not found"),
        ("window.TreeWalker =", "export const walk =", "fail", "neither exports score"),
        ("return sum", "typeof document; return sun", "fail", "sun is not defined"),
        ("fetch(url)", "fecth(url)", "fail", "fecth is not defined"),
    ],
)
def test_what_the_gate_lacks_is_told_from_the_walkers_own_error(old, new, verdict, said):
    with Site("foreign binary") as site:
        site.edit_walker(old, new)
        site.write("typed.ts", "export const one: number = 1;")
        report = site.audit(select=["replay.whole"])
    assert report.verdict == verdict
    assert said in repr(result(report, "replay.whole"))


def test_the_real_web_apis_work_in_a_walker():
    load = """{
      const zipped = (await fetch(url)).body.pipeThrough(new CompressionStream("gzip"));
      const bytes = await new Response(zipped.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
      await crypto.subtle.digest("SHA-256", bytes);
      await WebAssembly.instantiateStreaming(fetch("empty.wasm"));
      localStorage.setItem("agent", navigator.userAgent);
      await import("./more.js");
      console.log("{}"), console.error("{}"), Promise.reject(new Error("in the background"));
      return JSON.parse(await new Blob([bytes]).text());
    }"""
    with Site("foreign binary") as site:
        site.edit_walker(FETCH, load)
        site.write("empty.wasm", b"\0asm\1\0\0\0")
        site.write("more.js", "export {};")
        assert site.audit(select=["replay"]).verdict == "pass"


def test_a_folder_with_a_script_and_a_module_has_both_run():
    with Site("foreign binary") as site:
        site.write(
            "tree_walker.mjs",
            foreign.WALKER.replace("window.TreeWalker =", "export default").replace("<=", "<"),
        )
        (finding,) = failures(site.audit(select=["replay.leaves"]))
    assert finding.file == "tree_walker.mjs"


def test_a_given_module_may_import_its_own_scripts(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/walk.js").write_text(foreign.WALKER.replace("window.TreeWalker =", "export default"))
    (tmp_path / "walker.mjs").write_text('export { default } from "./lib/walk.js";')
    with Site("foreign binary") as site:
        outcome = result(site.audit(walker=tmp_path / "walker.mjs", select=["replay.whole"]), "replay.whole")
    assert outcome.status == "pass"
    assert [sentence.rpartition(" as ")[2] for sentence in outcome.established] == [
        "a classic script.",
        "an ES module.",
    ]


def test_a_load_that_refuses_to_overlap_only_warns():
    load = (
        "{ if (busy) throw new Error(); busy = true; try { return await FETCH; } finally { busy = false; } }"
    )
    with Site("foreign binary") as site:
        site.add_model("other")
        site.edit_walker(FETCH, load.replace("FETCH", FETCH), "window.", "let busy; window.")
        report = site.audit(select=["replay"])
    assert (report.verdict, result(report, "replay.interface").status) == ("pass", "warn")


def test_a_misspelt_category_in_the_served_rows_is_skew():
    with planted("the serving extractor misspells categories") as site:
        (finding,) = failures(site.audit(select=["replay.rows", "skew"]))
    assert "In 8 served rows, x0 holds a name that the model does not know" in finding.message


def test_your_rows_reach_our_walker_with_their_names():
    with planted("the serving extractor misspells categories") as site:
        site.edit_walker("=== String(value)", "=== String(value).trim()")
        assert result(site.audit(select=["replay.rows"]), "replay.rows").status == "fail"


def test_rows_with_no_known_category_show_nothing_about_skew():
    with Site("ours categorical") as site:
        header = ",".join(f"x{column}" for column in range(12))
        for name in ("rows.csv", "served.csv"):
            (site.root / name).write_text(f"{header}\nAtlantis{',1' * 11}\n")
        report = site.audit(rows=site.root / "rows.csv", served_rows=site.root / "served.csv", select="skew")
    assert report.verdict == "incomplete"
