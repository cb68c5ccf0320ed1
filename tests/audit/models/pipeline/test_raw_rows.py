"""A pipeline at the terminal: its pickle, its rows as people save them, its probes and its reports."""

import json

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import audit
from audit.errors import UsageError
from tests.campaign import preprocessing_faults as planted
from tests.campaign.preprocessing import (
    LAST_STEPS,
    converted,
    features,
    predictions,
    saved,
    table,
)
from tests.support.commands import run
from tests.support.helpers import failures, result

TABLE, PENGUINS = table("penguins")[0], features("penguins")
CHECK = ["check", "pipeline.onnx", "--model", "pipeline.joblib", "--rows", "test.csv"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    joblib.dump(planted.fitted("XGBoost"), "pipeline.joblib")
    saved(planted.graph_of(planted.fitted("XGBoost")), tmp_path)
    TABLE.to_csv("test.csv")
    return tmp_path


def checked(rows, pipeline=None, **options):
    pipeline = pipeline or planted.fitted("XGBoost")
    return audit.check(pipeline.predict_proba, model=pipeline, rows=rows, **options)


def test_the_target_is_scored_on_raw_rows_and_every_report_is_written(folder):
    formats = [
        part for name in ("json", "html", "markdown", "junit", "sarif") for part in (f"--{name}", f"r.{name}")
    ]
    done = run("audit", *CHECK, "--target", "y", *formats)
    assert done.returncode == 0, done.stdout + done.stderr
    auc = next(one for one in json.loads((folder / "r.json").read_text())["scores"] if one["metric"] == "auc")
    assert auc["value"] == pytest.approx(
        roc_auc_score(TABLE["y"], predictions(planted.fitted("XGBoost"), PENGUINS))
    )
    assert all("checked at every split" in (folder / name).read_text() for name in ("r.html", "r.markdown"))
    assert run("audit", "report", "r.json").returncode == 0


@pytest.mark.parametrize("step", [None, "PCA"])
def test_served_rows_name_the_raw_column_that_is_skewed(step, tmp_path):
    pipeline = planted.fitted("LightGBM", step)
    file = saved(planted.graph_of(pipeline), tmp_path)
    assert audit.check(file, model=pipeline, rows=PENGUINS, served_rows=PENGUINS.iloc[:, ::-1])
    served = PENGUINS.assign(sex=PENGUINS["sex"].str[0])
    (finding,) = failures(audit.check(file, model=pipeline, rows=PENGUINS, served_rows=served))
    assert finding.cause == "skew"
    assert "sex" in finding.message and "species" not in finding.message


def test_probes_are_raw_rows_whose_scores_are_then_checked(folder):
    done = run("audit", "probes", "pipeline.joblib", "--rows", "test.csv", "--out", "raw.csv")
    assert done.returncode == 0, done.stderr
    raw, pipeline = pd.read_csv("raw.csv"), planted.fitted("XGBoost")
    assert {*PENGUINS["island"]} < {*raw["island"]} and raw["sex"].hasnans
    for rows, verdict in ((raw, "pass"), (raw.fillna({"bill_length_mm": 0}), "fail")):
        np.savetxt("scores.csv", predictions(pipeline, rows), "%.17g")
        report = audit.check("scores.csv", model=pipeline, rows="raw.csv")
        assert report.verdict == verdict, report
    np.savetxt("scores.csv", predictions(pipeline, PENGUINS), "%.17g")
    assert audit.check("scores.csv", model=pipeline, rows="test.csv").verdict == "incomplete"
    assert run("audit", "probes", "pipeline.joblib").returncode == 2


@pytest.mark.sweep
def test_a_category_that_a_spreadsheet_would_run_is_written_only_as_parquet(folder):
    rows = PENGUINS.replace({"island": {"Dream": "=1+1"}})
    joblib.dump(pipeline := clone(planted.fitted("XGBoost")).fit(rows, TABLE["y"]), "pipeline.joblib")
    rows.to_csv("test.csv")
    probes = ["probes", "pipeline.joblib", "--rows", "test.csv", "--out"]
    assert [run("audit", *probes, name).returncode for name in ("raw.csv", "raw.parquet")] == [2, 0]
    assert not (folder / "raw.csv").exists()
    np.savetxt("scores.csv", predictions(pipeline, pd.read_parquet("raw.parquet")), "%.17g")
    assert audit.check("scores.csv", model=pipeline, rows="raw.parquet")


def test_no_value_that_is_only_in_the_rows_enters_a_report(folder):
    named = PENGUINS.assign(name=[f"secret {row}" for row in range(len(PENGUINS))])
    pipeline = clone(planted.fitted("XGBoost")).fit(named, TABLE["y"])
    graph = converted(pipeline, named)
    planted.stale_fill(graph)
    joblib.dump(pipeline, "pipeline.joblib"), saved(graph, folder)
    named.replace({"island": {"Dream": "secret isle"}}).assign(**{"bill depth": 17.654321}).to_csv("test.csv")
    done = run("audit", *CHECK, "--json", "r.json", "--html", "r.html", "-v")
    assert done.returncode == 1
    for text in (done.stdout, done.stderr, (folder / "r.json").read_text(), (folder / "r.html").read_text()):
        assert "secret" not in text and "654321" not in text


@pytest.mark.sweep
@pytest.mark.parametrize(
    "save",
    [
        lambda path: TABLE.to_csv(path, sep=";", decimal=",", encoding="utf-8-sig", index=False),
        lambda path: TABLE.iloc[:, ::-1].to_csv(path, na_rep="NA", quoting=2, lineterminator="\r\n"),
        TABLE.to_parquet,
    ],
)
def test_rows_as_people_save_them_give_the_same_scores(save, tmp_path):
    save(tmp_path / "rows")
    assert checked(tmp_path / "rows", target="y").scores == checked(TABLE, target="y").scores


def test_text_that_looks_like_a_number_or_a_gap_is_read_as_the_pipeline_knows_it(tmp_path):
    frame = TABLE.assign(
        zip=TABLE["y"].map({0: "01", 1: "02"}),
        pool=TABLE["sex"].map({"male": "None", "female": "big"}).fillna("small"),
    )
    frame = frame.assign(size=TABLE["year"] - 2006)[["zip", "pool", "size", "y"]].astype({"zip": str})
    encoders = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["zip", "pool", "size"]))
    pipeline = make_pipeline(encoders, LAST_STEPS["random forest"]()).fit(
        frame.drop(columns="y"), frame["y"] ^ (frame["pool"] == "None")
    )
    frame.to_csv(tmp_path / "rows.csv", index=False)
    assert (
        checked(tmp_path / "rows.csv", pipeline, target="y").scores
        == checked(frame, pipeline, target="y").scores
        != []
    )


def test_a_column_of_nothing_but_gaps_gets_the_type_that_the_pipeline_takes(folder):
    TABLE.assign(sex=np.nan, bill_length_mm=np.nan).to_csv("test.csv")
    report = audit.check("pipeline.onnx", model=planted.fitted("XGBoost"), rows="test.csv")
    assert report.verdict == "pass", report
    assert report.scope.startswith("export checked at every split")


def test_names_that_the_pipeline_would_know_but_for_a_space_are_no_pass():
    report = checked(PENGUINS.assign(island=" " + PENGUINS["island"]))
    assert report.verdict == "incomplete"
    assert "island" in result(report, "replay.rows").lacking[0]


def with_cell(column, value):
    frame = PENGUINS.dropna().astype({column: object}).reset_index(drop=True)
    frame.loc[7, column] = value
    return frame


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        (PENGUINS.drop(columns="island"), {}, "lacks 1 of the model's columns in its header: island"),
        (with_cell("bill depth", "secret"), {}, "on line 9, under bill depth"),
        (
            with_cell("island", "secret"),
            {"prepare__text__handle_unknown": "error"},
            "on line 9, under island",
        ),
        (
            with_cell("bill depth", np.nan),
            {"prepare__numbers__impute__missing_values": -1},
            "gap on line 9, under bill depth",
        ),
    ],
)
def test_rows_that_the_pipeline_cannot_take_get_their_place_and_no_quote(rows, options, words, tmp_path):
    rows.to_csv(tmp_path / "rows.csv", index=False)
    pipeline = (
        clone(planted.fitted("random forest"))
        .set_params(**options)
        .fit(PENGUINS.dropna(), TABLE.dropna()["y"])
    )
    with pytest.raises(UsageError, match=words) as raised:
        checked(tmp_path / "rows.csv", pipeline)
    assert "secret" not in str(raised.value)


def test_a_pipeline_that_changes_its_input_leaves_the_callers_rows_alone():
    def fill(frame):
        frame["bill_length_mm"] = frame["bill_length_mm"].fillna(0) * 2
        return frame[["bill_length_mm"]]

    pipeline, rows = (
        make_pipeline(FunctionTransformer(fill), LAST_STEPS["boosting"]()).fit(PENGUINS.copy(), TABLE["y"]),
        PENGUINS.copy(),
    )
    assert audit.check(pipeline.predict, model=pipeline, rows=rows)
    assert rows.equals(PENGUINS)
