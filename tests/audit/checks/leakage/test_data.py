"""Leaks in tables."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer

import audit
from tests.campaign.encoders import sales
from tests.campaign.table_faults import TWINS, at_random, oversampled, with_repeats
from tests.support.commands import run
from tests.support.helpers import causes, failures, result


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def orders(target="binary"):
    return sales(0, 1000, target=target).drop(columns=["day", "customer", "is_test"])


def check(tables, **options):
    return audit.check_data(*tables, target="sold", **options)


def split(frame):
    return at_random(frame, np.random.default_rng(0))


def with_copies():
    """The test table's last 20 rows are the training table's first."""
    train, test = split(orders())
    return train, pd.concat([test, train[:20]])


@pytest.mark.parametrize(
    ("twins", "target"),
    [pytest.param(one, target, id=f"{one.name}, {target}") for one in TWINS for target in one.targets],
)
def test_each_leak_is_found_and_its_twin_passes_with_no_warning(twins, target):
    leak, twin = (
        check(make(orders(target), np.random.default_rng(1)), **twins.options)
        for make in (twins.leak, twins.twin)
    )
    assert (leak.verdict, causes(leak)) == ("pass" if twins.only_warns else "fail", [twins.cause])
    assert (twin.verdict, causes(twin)) == ("pass", [])


def test_copies_are_counted_from_the_start_of_each_table():
    (finding,) = failures(check(with_copies()))
    assert finding.rows == list(range(250, 270))
    assert "Test row 250 is a copy of training row 0" in finding.message


def test_one_table_with_a_holdout():
    frame = pd.concat(with_copies()).assign(part=["train"] * 750 + ["test"] * 270)
    (finding,) = failures(check([frame], holdout="part=test"))
    assert finding.rows == list(range(1000, 1020))


def test_a_test_table_without_labels():
    train, test = with_copies()
    assert causes(check([train, test.drop(columns="sold")])) == ["copies"]


@pytest.mark.parametrize(
    "resaved",
    [
        lambda test: test[test.columns[::-1]],
        lambda test: test.astype({"size": float, "town": "category", "sold": bool}),
        lambda test: test.astype({"price": np.float32}),
        lambda test: test.astype({"size": str}),
        lambda test: test.assign(size=test["size"].map("${}".format)),
        lambda test: test.round(6),
        lambda test: test.assign(town=" " + test["town"].str.upper()),
        lambda test: test.assign(sold=test["sold"].map({0: "no", 1: "yes"})),
        lambda test: test.assign(sold=0),
        lambda test: test.assign(part="test"),
        lambda test: test.convert_dtypes(dtype_backend="pyarrow"),
    ],
    ids=[
        "reordered",
        "types",
        "float32",
        "text",
        "currency",
        "rounded",
        "case",
        "labels",
        "no labels",
        "its side",
        "Arrow",
    ],
)
def test_a_copy_is_found_however_the_test_table_was_saved(resaved):
    train, test = with_copies()
    assert (
        len(failures(check([train.assign(part="train"), resaved(test.assign(part="train"))]))[0].rows) == 20
    )


def test_a_column_under_two_names_or_in_two_forms_is_refused():
    train, test = with_copies()
    for resaved in (
        test.rename(columns={"size": "Floor Area"}),
        test.assign(size=test["size"].map("{} m2".format)),
    ):
        with pytest.raises(audit.UsageError, match="size"):
            check([train, resaved])


def test_copies_fail_where_rows_are_nearly_alike_but_never_repeat():
    pairs = pd.concat([orders().assign(eye=eye) for eye in ("left", "right")])
    train, test = split(pairs)
    assert [check([train, one]).verdict for one in (test, pd.concat([test, train[:40]]))] == ["pass", "fail"]


@pytest.mark.parametrize(("n_copies", "status"), [(1, "pass"), (2, "warn"), (3, "fail")])
def test_copies_warn_when_chance_is_unlikely_to_give_them(n_copies, status):
    train, test = split(orders())
    assert result(check([train, pd.concat([test, train[:n_copies]])]), "data.copies").status == status


def test_oversampling_fails_in_a_table_whose_other_class_repeats_by_chance():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(4, size=(4000, 6))).assign(sold=np.arange(4000) % 50 == 0)
    assert [check(split(one)).verdict for one in (frame, oversampled(frame, random))] == ["pass", "fail"]


@pytest.mark.parametrize(
    ("target", "make"),
    [
        ("numeric", lambda labels: labels.map("${:,.4f}".format).mask(labels.index == 5, "?")),
        ("binary", lambda labels: labels + 2 * (labels.index % 40)),
    ],
    ids=["an amount as text", "codes in no order"],
)
def test_a_column_gives_the_target_in_any_form(target, make):
    frame = orders(target)
    assert causes(check([frame.assign(extra=make(frame["sold"]))])) == ["gives the target"]


def test_groups_that_are_spelled_in_two_ways_are_refused():
    train, test = split(orders())
    with pytest.raises(audit.UsageError, match="spelled in another way"):
        check([train, test.assign(town=test["town"].str.upper())], groups="town")


def test_dates_with_and_without_a_zone():
    train, test = split(orders())
    tables = (
        train.assign(day=pd.Timestamp("2026-02-01")),
        test.assign(day=pd.Timestamp("2026-01-01", tz="UTC")),
    )
    assert causes(check(tables, time="day")) == ["test rows are earlier"]


def test_a_waiver_that_matches_nothing_warns():
    waiver = "{rule = 'data.columns', column = 'refund', reason = 'x'}"
    Path("pyproject.toml").write_text(f"[tool.colorpoly.audit]\nwaivers = [{waiver}]")
    assert causes(check([orders()])) == ["unused waiver"]


def test_breast_cancers_strong_columns_do_not_warn():
    features, labels = load_breast_cancer(return_X_y=True, as_frame=True)
    assert causes(check(split(features.assign(sold=labels)))) == []


@pytest.mark.parametrize(("n_columns", "in_common"), [(3, 0), (10, 0), (10, 2), (20, 1), (30, 3)])
def test_a_table_of_few_possible_rows_does_not_fail(n_columns, in_common):
    random = np.random.default_rng(n_columns)
    answers = random.normal(size=(4000, n_columns + 1)) + in_common * random.normal(size=(4000, 1)) > 0
    report = check(split(pd.DataFrame(answers).rename(columns={0: "sold"})))
    assert report.verdict == "pass"
    assert "no more than chance" in result(report, "data.copies").established[0]


def test_a_column_that_looks_like_a_group_is_named_only_if_it_crosses():
    frame = orders().assign(patient_id=np.arange(1000) // 4)
    assert check(split(frame)).scope.endswith("try --groups patient_id")
    assert "patient_id" not in check([frame[:600], frame[600:]]).scope


def test_the_verdict_says_what_was_looked_at():
    assert check([orders()]).scope == (
        "leakage not found, looking at single columns, "
        "but not at copies across a split, groups, time and feature code"
    )
    assert check([orders().assign(again=orders()["sold"])]).scope.startswith("leakage suspected")


def test_no_report_shows_a_value():
    frame = orders().assign(
        town=lambda rows: "secret " + rows["town"],
        sold=lambda rows: rows["sold"].map({0: "secret no", 1: "secret yes"}),
        again=lambda rows: rows["sold"] + "!",
        customer=[f"secret {row // 4}" for row in range(1000)],
        day=np.arange(1000) + 7654000,
    )
    for name, table in zip("ab", split(with_repeats(frame, np.random.default_rng(0))), strict=True):
        table.to_csv(f"{name}.csv", index=False)
    forms = ("json", "html", "markdown", "sarif", "junit")
    done = run(
        *["audit", "data", "a.csv", "b.csv", "--target", "sold", "--groups", "customer", "--time", "day"],
        *(word for form in forms for word in (f"--{form}", f"report.{form}")),
    )
    statuses = [one["status"] for one in json.loads(Path("report.json").read_text())["results"]]
    assert (done.returncode, statuses) == (1, ["fail", "fail", "warn", "warn"])
    shown = done.stdout + done.stderr + "".join(Path(f"report.{form}").read_text() for form in forms)
    assert not any(value in shown for value in ("secret", "7654"))


def test_a_report_never_replaces_a_table():
    orders().to_csv("train.csv", index=False)
    before = Path("train.csv").read_bytes()
    done = run("audit", "data", "train.csv", "--target", "sold", "--json", "train.csv", "--force")
    assert (done.returncode, Path("train.csv").read_bytes()) == (2, before)


@pytest.mark.parametrize(
    ("tables", "options", "said"),
    [
        (lambda frame: (frame, frame), {}, "one and the same"),
        (lambda frame: (frame, frame[:0]), {}, "no rows"),
        (lambda frame: (frame, frame.add_prefix("x")), {}, "lacks the training table's columns"),
        (lambda frame: (frame, frame.to_numpy()), {}, "not ndarray"),
        (split, {"holdout": [1]}, "for one table"),
        (split, {"groups": "twon"}, "Did you mean town"),
        (lambda frame: ("absent.csv",), {}, "absent.csv"),
    ],
)
def test_wrong_usage_gives_no_verdict(tables, options, said):
    with pytest.raises(audit.UsageError, match=said):
        check(tables(orders()), **options)
