"""Leakage in feature code, on the real encoders of scikit-learn, category_encoders and feature-engine."""

import json
import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import TargetEncoder

import audit
from colorpoly.heads import HEADS
from colorpoly.training import Settings, load_training_data
from colorpoly.training.encode import encode
from colorpoly.training.plan import plan_release
from tests.campaign import encoders
from tests.campaign.encoder_faults import ENCODER_FAULTS, HONEST_ENCODERS
from tests.campaign.encoders import ENCODERS, FIVE_FOLDS, earlier_rows, group_mean, out_of_fold, sales
from tests.campaign.kinds import planted
from tests.support.commands import run
from tests.support.helpers import code_blocks, failures, result
from tests.support.machine import FIXTURES, ROOT

MANUAL = ROOT / "docs/encoders.md"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def check(encoder, frame=None, **options):
    return audit.check_encoder(
        encoder, sales(rows=120, towns=8) if frame is None else frame, target="sold", **options
    )


@pytest.mark.sweep
@pytest.mark.parametrize("title", ENCODERS)
def test_the_manuals_table_is_what_the_encoders_give(title):
    row = encoders.table_row(title)
    assert row in MANUAL.read_text()
    assert ("**fail**" in row) == ENCODERS[title][2]


@pytest.mark.sweep
@pytest.mark.parametrize(
    "change", [c for c in (*ENCODER_FAULTS, *HONEST_ENCODERS) if c.name not in ENCODERS], ids=lambda c: c.name
)
def test_other_recipes(change):
    with planted(change.name, seed=1) as site:
        assert site.audit().verdict == ("fail" if change in ENCODER_FAULTS else "pass")


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("title", "seed"),
    [
        ("pandas: the same, with ten folds and no shuffle", 158),
        ("pandas: the same, with ten folds and no shuffle", 172),
        ("scikit-learn: the same, then `StandardScaler`", 70),
    ],
)
def test_a_shifted_fold_or_a_scaler_is_not_taken_for_a_leak(title, seed):
    assert encoders.verdict(title, seed) == "pass"


@pytest.mark.sweep
@pytest.mark.parametrize("seed", range(int(os.environ.get("ENCODER_SEEDS", "5"))))
def test_stratified_folds_are_not_accused(seed):
    assert encoders.verdict("scikit-learn: `TargetEncoder`, `fit_transform()`", seed) == "pass"


def test_the_proof_holds_and_shows_no_real_label():
    frame = sales(rows=120, towns=8)
    (finding,) = failures(check(group_mean, frame))
    row, before, after = re.search(
        r"row (\d+) changed from 0 to 1, its value goes from (\S+) to (\S+)\. ", finding.message
    ).groups()
    assert float(after) - float(before) == pytest.approx(1 / (frame["town"] == frame["town"][int(row)]).sum())
    assert finding.column == "rate"
    assert failures(check(group_mean, frame.assign(sold=frame["sold"].to_numpy()[::-1]))) == [finding]


@pytest.mark.sweep
@pytest.mark.parametrize(
    "form", [np.asarray, sparse.csr_matrix, lambda table: table["rate"], lambda table: table[::-1]]
)
@pytest.mark.parametrize("index", [np.arange(120)[::-1] * 3, np.random.default_rng(0).permutation(120)])
def test_any_index_and_any_form_of_output(form, index):
    frame = sales(rows=120, towns=8).set_axis(index)
    verdicts = [
        check(lambda f, e=code: form(e(f)[["price", "rate"]]), frame).verdict
        for code in (group_mean, out_of_fold(FIVE_FOLDS))
    ]
    assert verdicts == ["fail", "pass"]


def test_missing_values_text_labels_and_a_repeated_index():
    frame = sales(rows=120, towns=8, target="classes").set_axis([0, 1] * 60)
    frame.iloc[::9, 0], frame.iloc[100:, -1] = None, None
    frame["sold"] = frame["sold"].astype("category")

    def renumbered(rows):
        return group_mean(rows.reset_index(drop=True))

    assert check(renumbered, frame).verdict == "fail"
    assert check(make_column_transformer((TargetEncoder(cv=FIVE_FOLDS), ["town"])), frame).verdict == "pass"


@pytest.mark.parametrize("columns", [["rate"], ["town", "price", "rate"]])
def test_rows_that_come_back_sorted_and_renumbered_are_not_passed(columns):
    report = check(lambda frame: group_mean(frame).sort_values("town").reset_index(drop=True)[columns])
    assert (report.verdict, "reorder" in result(report, "encoder.own-label").lacking[0]) == (
        "incomplete",
        True,
    )


def test_the_frame_is_never_changed_and_the_calls_are_few():
    frame, calls = sales(target="classes"), []
    before = frame.copy()

    def spoil(rows):
        calls.append(1)
        rows["rate"] = earlier_rows(rows)["rate"]
        rows.iloc[:, 1] = 0.0
        return rows

    check(spoil, frame, time="day", holdout=range(500, 600), groups="customer")
    assert frame.equals(before)
    assert len(calls) <= 110


def test_the_verdict_says_what_was_not_checked():
    assert check(earlier_rows).scope.endswith(
        "leakage verified, without checking a hold-out, time and groups"
    )
    assert "though no feature moved with any label" in check(lambda frame: frame).scope
    assert check(earlier_rows, require="encoder.time").verdict == "incomplete"


def test_code_that_does_not_repeat_itself_is_incomplete():
    report = check(make_column_transformer((TargetEncoder(), ["town"])))
    assert (report.verdict, "Seed it" in result(report, "encoder.own-label").lacking[0]) == (
        "incomplete",
        True,
    )


@pytest.mark.parametrize(
    "holdout",
    [
        range(90, 120),
        np.arange(120) >= 90,
        [0] * 90 + [1] * 30,
        "is_test",
        "part=test",
        pd.RangeIndex(1090, 1120),
    ],
    ids=lambda given: type(given).__name__,
)
def test_every_way_to_name_the_holdout(holdout):
    frame = sales(rows=120).assign(is_test=np.arange(120) >= 90, part=["train"] * 90 + ["test"] * 30)
    report = check(
        earlier_rows,
        frame.set_axis(range(1000, 1120)),
        holdout=holdout,
        groups="town",
        select="encoder.groups",
    )
    shared = frame["is_test"] & frame["town"].isin(frame["town"][:90])
    assert failures(report)[0].rows == np.flatnonzero(shared).tolist()


@pytest.mark.parametrize(
    ("encoder", "options", "said"),
    [
        (
            lambda frame: frame["twon"],
            {},
            r"your code raised KeyError on your frame, at .*test_encoders.py, line \d+: 'twon'",
        ),
        (lambda frame: frame[1:], {}, "119 rows for 120"),
        (lambda frame: (frame, frame), {}, "must return one DataFrame"),
        (lambda frame: frame[["sold"]], {}, "no column besides the target"),
        (TargetEncoder, {}, "not a class"),
        (group_mean, {"holdout": "town"}, "true or false in every row"),
        (group_mean, {"holdout": [500]}, "positions from 0 to 119"),
        (group_mean, {"time": "town"}, "dates written as"),
        (group_mean, {"time": "dya"}, "Did you mean day"),
        (group_mean, {"groups": "town"}, "give holdout too"),
    ],
)
def test_wrong_usage_gives_no_verdict(encoder, options, said):
    with pytest.raises(audit.UsageError, match=said):
        check(encoder, **options)


def test_a_waiver_may_cover_one_column():
    waiver = "{rule = 'encoder.own-label', column = 'rate', reason = 'x'}"
    Path("pyproject.toml").write_text(f"[tool.colorpoly.audit]\nrequire = ['skew']\nwaivers = [{waiver}]")
    assert check(group_mean).verdict == "pass"
    assert [
        finding.column for finding in failures(check(lambda f: group_mean(f).assign(copy=f["sold"])))
    ] == ["copy"]


def test_the_manuals_command_and_call():
    source, call = code_blocks(MANUAL, "python")[:2]
    Path("features.py").write_text(f"print('hello')\n{source}")
    frame = sales().assign(is_test=np.arange(600) >= 500)
    frame.to_csv("train.csv", index=False)
    done = run(
        *code_blocks(MANUAL, "sh")[0].split(),
        "--json",
        "-",
        "--html",
        "report.html",
        "--sarif",
        "report.sarif",
    )
    statuses = {one["rule"]: one["status"] for one in json.loads(done.stdout)["results"]}
    assert (done.returncode, [*statuses.values()]) == (1, ["fail", "pass", "fail", "fail", "pass"])
    assert sorted(path.name for path in Path().iterdir()) == [
        "features.py",
        "report.html",
        "report.sarif",
        "train.csv",
    ]
    with pytest.raises(AssertionError):
        exec(source + call, {"audit": audit, "frame": frame, "test_rows": range(500, 600)})


@pytest.mark.sweep
@pytest.mark.parametrize("head", HEADS, ids=lambda head: head.name)
@pytest.mark.parametrize(("encoding", "verdict"), [("cross-fit", "pass"), ("in-fold", "fail")])
def test_our_own_bucket_totals(head, encoding, verdict):
    data = load_training_data(FIXTURES / "sessions.json")
    fold = next(
        one for one in plan_release(data, Settings(encoding=encoding)) if one.name == f"{head.name}/release"
    )

    def totals(frame):
        relabelled = replace(
            data,
            targets={head.name: frame["label"].to_numpy()},
            discrete=data.discrete[frame["line"]],
            smooth=data.smooth[frame["line"]],
        )
        return encode(relabelled, fold).training_matrix(relabelled)[:, -len(head.totals) :]

    frame = pd.DataFrame({"label": data.targets[head.name], "line": range(len(data.rows))})
    assert audit.check_encoder(totals, frame, target="label").verdict == verdict


def test_no_real_amount_or_name_is_shown():
    frame = sales(rows=120, target="numeric").assign(name=[f"secret {row}" for row in range(120)])
    report = check(lambda f: f.assign(copy=f["sold"] * 1, tag=f["name"] + (f["sold"] > 1).astype(str)), frame)
    assert [finding.column for finding in failures(report)] == ["copy", "tag"]
    assert not any(
        real in repr(report.results) for real in ["secret", *(f"{label:.6f}"[:7] for label in frame["sold"])]
    )
