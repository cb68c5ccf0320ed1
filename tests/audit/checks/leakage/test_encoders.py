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
from sklearn.model_selection import ShuffleSplit, StratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler, TargetEncoder

import audit
from colorpoly.heads import HEADS
from colorpoly.training import Settings, load_training_data
from colorpoly.training.encode import encode
from colorpoly.training.plan import plan_release
from tests.campaign import encoders
from tests.campaign.encoder_faults import TWINS, by_day, column, fitted_on, standardised
from tests.campaign.encoders import ENCODERS, FIVE_FOLDS, earlier_rows, group_mean, out_of_fold, sales
from tests.support.commands import run
from tests.support.helpers import causes, code_blocks, failures, result
from tests.support.machine import FIXTURES, ROOT

MANUAL = ROOT / "docs/find-leakage/feature-code.md"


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
    assert (row in MANUAL.read_text()) == (f"| {title} |" in MANUAL.read_text()) != row.endswith("| pass |")
    assert ("**fail**" in row) == ENCODERS[title][2]


@pytest.mark.sweep
@pytest.mark.parametrize(
    "twins", [one for one in TWINS if one.name not in ENCODERS], ids=lambda one: one.name
)
def test_each_leak_is_found_and_its_twin_passes_with_no_warning(twins):
    frame = sales(1, twins.rows, twins.rows // 15, twins.targets[0])
    leak, twin = (check(code, frame, **twins.options) for code in (twins.leak, twins.twin))
    assert (leak.verdict, twins.cause in causes(leak)) == ("pass" if twins.only_warns else "fail", True)
    assert (twin.verdict, causes(twin)) == ("pass", [])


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
    assert check(lambda frame: earlier_rows(frame)[["rate"]]).scope == (
        "leakage not found, looking at own labels, but not at the table itself, a hold-out, time and groups"
    )
    assert check(earlier_rows).scope.endswith("provided that the output's sold is dropped before fitting")
    assert "though no feature moved with any label" in check(lambda frame: frame).scope
    assert check(earlier_rows, require="encoder.time").verdict == "incomplete"


def test_code_that_does_not_repeat_itself_is_incomplete():
    report = check(lambda frame: frame.assign(noise=np.random.default_rng().random(len(frame))))
    assert (report.verdict, "Seed whatever" in result(report, "encoder.own-label").lacking[0]) == (
        "incomplete",
        True,
    )


def with_its_own_split(frame):
    _, test = train_test_split(frame, test_size=0.2, stratify=frame["sold"])
    frame["is_test"] = frame.index.isin(test.index)
    return fitted_on(lambda rows: ~rows["is_test"])(frame)


@pytest.mark.parametrize("code", [make_column_transformer((TargetEncoder(), ["town"])), with_its_own_split])
def test_splitters_are_pinned_even_with_no_seed_and_then_put_back(code):
    usual = StratifiedKFold.split, vars(ShuffleSplit).get("split")
    report = check(code)
    assert (report.verdict, causes(report)) == ("pass", [])
    assert (StratifiedKFold.split, vars(ShuffleSplit).get("split")) == usual


def test_a_lag_may_read_earlier_held_out_labels_and_the_verdict_says_so():
    lag = column(lambda frame, labels: frame["day"].map(by_day(frame, labels).shift()))
    report = check(lag, holdout="is_test", time="day", strict=True)
    assert (report.verdict, "earlier hold-out labels known to extra" in report.scope) == ("pass", True)
    assert causes(check(lag, holdout="is_test")) == ["hold-out label"]


def test_the_columns_of_holdout_time_and_groups_are_never_changed():
    frame, seen = sales(rows=120, towns=8), []
    check(lambda rows: seen.append(rows) or rows, frame, holdout="is_test", time="day", groups="customer")
    fixed = ["is_test", "day", "customer"]
    assert all(rows[fixed].equals(frame[fixed][: len(rows)]) for rows in seen)
    assert not all(rows["price"].equals(frame["price"]) for rows in seen)


def test_with_a_time_the_fix_is_to_shift():
    assert "shift" in failures(check(group_mean, time="day"))[0].fix
    assert "shift" not in failures(check(group_mean))[0].fix


def test_a_fitted_transformer_is_said_to_be_so():
    frame, scaler = sales(rows=120), make_column_transformer((StandardScaler(), ["price"]))
    assert "fitted already" not in check(scaler, frame).scope
    assert "fitted already" in check(scaler.fit(frame), frame).scope


def test_means_that_were_worked_out_beforehand_fail():
    frame = sales(rows=120, towns=8)
    rates = frame.groupby("town")["sold"].mean()
    assert causes(check(lambda rows: rows.assign(rate=rows["town"].map(rates)), frame)) == ["own label"]


def test_gaps_filled_with_the_median_of_the_class():
    frame = sales()
    frame["rooms"] = (3 + 2 * frame["sold"] * (frame.index % 3 > 0)).mask(frame.index % 20 == 0)
    leak = column(
        lambda rows, labels: rows["rooms"].fillna(rows["rooms"].groupby(labels).transform("median"))
    )
    assert causes(check(leak, frame)) == ["own label"]
    assert causes(check(column(lambda rows, _: rows["rooms"].fillna(rows["rooms"].median())), frame)) == []


def test_a_standardised_mean_over_few_uneven_categories():
    frame = sales(rows=1500, towns=5)
    assert causes(check(column(lambda rows, _: standardised(group_mean(rows)["rate"])), frame)) == [
        "own label"
    ]


def test_columns_chosen_by_their_correlation_on_all_rows():
    frame = sales()
    noise = np.random.default_rng(0).normal(size=(600, 20))
    frame = frame.join(pd.DataFrame(noise + np.outer(frame["sold"], np.linspace(0, 2, 20))).add_prefix("x"))

    def choosing(on_all):
        def encode(rows):
            known = rows if on_all else rows[~rows["is_test"]]
            return rows[
                ["price", *(name for name in rows.filter(like="x") if known[name].corr(known["sold"]) > 0.3)]
            ]

        return encode

    assert [check(choosing(on_all), frame, holdout="is_test").verdict for on_all in (True, False)] == [
        "fail",
        "pass",
    ]


def panel():
    """Twelve shops on ten days, sorted by shop. No two have the same visitors."""
    frame = sales(rows=120, target="numeric").assign(town=[f"shop {at // 10:02}" for at in range(120)])
    visitors = np.random.default_rng(0).choice(100_000, 120, replace=False)
    return frame.assign(day=np.arange(120) % 10, visitors=visitors).drop(columns=["customer", "is_test"])


def lagged(frame):
    return frame.assign(lag=frame.groupby("town")["sold"].shift())


@pytest.mark.parametrize(
    "code",
    [
        lambda frame: lagged(frame.sort_values(["town", "day"]).reset_index(drop=True)),
        lambda frame: lagged(frame).set_index(["town", "day"]),
        lambda frame: frame.groupby("town").apply(lambda rows: rows.assign(lag=rows["sold"].shift())),
        lambda frame: frame.assign(code=pd.factorize(frame["town"])[0]),
    ],
    ids=["sorted and renumbered", "indexed by its keys", "applied to groups", "numbered"],
)
def test_everyday_ways_to_handle_a_panel_pass(code):
    report = check(code, panel(), time="day")
    assert (report.verdict, causes(report)) == ("pass", [])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda rows, _: rows.groupby("town")["visitors"].shift(-1), "later value"),
        (lambda rows, _: rows.groupby("town")["day"].diff(-1), "later value"),
        (
            lambda rows, labels: (
                rows["day"].map(labels[70:80].set_axis(range(10))).mask(rows["town"] == "shop 07")
            ),
            "same moment's label",
        ),
    ],
    ids=["whole numbers that all differ", "the days to the next row", "one shop's label of today"],
)
def test_a_panels_leaks_fail(make, cause):
    assert cause in causes(check(column(make), panel(), time="day", groups="town"))


def test_a_column_that_takes_no_other_values_is_named():
    def checked(rows):
        assert rows["size"].equals(frame["size"])
        return rows.assign(centred=rows["price"] - rows["price"].mean())

    frame = sales(rows=120)
    report = check(checked, frame, holdout="is_test")
    assert (causes(report), report.scope.endswith("no other values tried in size")) == (
        ["fitted on all rows"],
        True,
    )


def test_whole_numbers_scaled_by_their_largest_on_all_rows():
    scaled = column(lambda rows, _: rows["size"] / rows["size"].max())
    assert causes(check(scaled, sales(), holdout="is_test")) == ["fitted on all rows"]


def test_a_scaler_between_steps_brings_no_finding():
    encoder = make_column_transformer((TargetEncoder(), ["town"]), ("passthrough", ["price", "size"]))
    assert causes(check(make_pipeline(encoder, StandardScaler(), PolynomialFeatures()), sales())) == []


def test_what_the_code_fits_is_left_as_the_real_rows_make_it():
    frame, kept = sales(rows=120), {}
    check(lambda rows: kept.update(labels=rows["sold"]) or rows, frame)
    assert kept["labels"].equals(frame["sold"])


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
    source, call = (ROOT / "examples/features.py").read_text(), code_blocks(MANUAL, "python")[0]
    Path("features.py").write_text(f"print('hello')\n{source}")
    frame = sales().assign(is_test=np.arange(600) >= 500)
    frame.to_csv("train.csv", index=False)
    done = run(
        *["audit", "encoder", "features.py:build_features", "train.csv", "--target", "sold"],
        *["--holdout", "is_test", "--time", "day", "--groups", "customer"],
        "--json",
        "-",
        "--html",
        "report.html",
        "--sarif",
        "report.sarif",
    )
    statuses = {one["rule"]: one["status"] for one in json.loads(done.stdout)["results"]}
    assert (done.returncode, [*statuses.values()]) == (
        1,
        ["fail", "pass", "fail", "warn", "fail", "fail", "pass"],
    )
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
