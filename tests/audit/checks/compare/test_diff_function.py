"""Is it the same function? Each answer is held to what the two versions themselves predict."""

import json
import re

import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.preprocessing import StandardScaler

import audit
from colorpoly.export import export_models
from tests.campaign import converters, libraries, preprocessing
from tests.campaign import preprocessing_faults as pipelines
from tests.campaign.versions import held_out, trained
from tests.support.helpers import failures, result
from tests.support.penguins import fit, penguins

ROWS = held_out().drop(columns="churned")
FILES = {"LightGBM": "model.txt", "XGBoost": "model.ubj", "CatBoost": "model.cbm"}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def witness(report):
    (finding,) = failures(report)
    assert finding.cause == "another function"
    row = pd.DataFrame([finding.counterexample.raw]).astype(float)
    return row, finding.counterexample.expected, finding.counterexample.actual


@pytest.mark.parametrize("library", FILES)
def test_a_pickle_and_its_saved_file_are_proved_the_same_with_no_rows(library):
    model = trained(library)
    joblib.dump(model, "model.joblib")
    getattr(model, "booster_", model).save_model(FILES[library])
    report = audit.diff("model.joblib", FILES[library], exact=True)
    assert report and "proved for every input" in report.scope


@pytest.mark.sweep
@pytest.mark.parametrize(("library", "title"), libraries.EVERY_MODEL)
def test_every_kind_of_model_equals_itself_and_not_its_retrained_twin(library, title):
    model, other = (libraries.fitted(library, title, seed) for seed in (0, 1))
    joblib.dump(model, "model.joblib")
    rows = libraries.rows_for(title)
    assert audit.diff("model.joblib", model, exact=True, rows=rows)
    assert "another function" in [
        one.cause for one in failures(audit.diff(model, other, exact=True, rows=rows))
    ]


@pytest.mark.parametrize("flavour", ["binary", "multiclass", "poisson"])
def test_our_exports_are_proved_the_same_as_their_booster(flavour, tmp_path):
    from tests.campaign.models import train

    booster = train(flavour, 0)
    export_models({"m": booster})
    for old in ("models-js", "models-js/m_trees.json", converters.by_colorpoly(booster, tmp_path)):
        assert "proved for every input" in audit.diff(old, booster, exact=True).scope


@pytest.mark.parametrize("library", ["LightGBM", "XGBoost", "random forest", "CatBoost"])
def test_the_row_that_shows_a_difference_is_one_that_both_really_score_so(library):
    old, new = trained(), trained(library, seed=1)
    row, before, after = witness(audit.diff(old, new, exact=True))
    row.columns = ROWS.columns
    assert (before, after) == (old.predict_proba(row)[0, 1], new.predict_proba(row)[0, 1])
    assert before != after


def with_one_leaf_edited(booster, by):
    """The leaf that the fewest rows reach."""
    leaves = booster.predict(ROWS, pred_leaf=True)
    sizes = {
        (tree, leaf): size for tree, its in enumerate(leaves.T) for leaf, size in enumerate(np.bincount(its))
    }
    tree, leaf = min(sizes, key=sizes.get)
    edited = lightgbm.Booster(model_str=booster.model_to_string())
    edited.set_leaf_output(tree, leaf, booster.get_leaf_output(tree, leaf) + by)
    return edited, ROWS[leaves[:, tree] != leaf]


def test_one_edited_leaf_that_no_row_reaches_is_found():
    booster = trained().booster_
    edited, others = with_one_leaf_edited(booster, 1e-9)
    for rows in (None, others):
        row, before, after = witness(audit.diff(booster, edited, exact=True, rows=rows))
        assert (before, after) == (booster.predict(row)[0], edited.predict(row)[0])
    row, before, after = witness(audit.diff(booster, lambda rows: edited.predict(rows), exact=True))
    assert before == booster.predict(row)[0] != after


def test_the_worst_row_finds_an_edited_leaf_too():
    booster = trained().booster_
    edited, others = with_one_leaf_edited(booster, 3)
    (worst,) = audit.diff(booster, edited, rows=others).changes.worst_rows
    assert worst.new[0] - worst.old[0] > 0.1


def test_trees_that_differ_where_no_prediction_does_are_not_called_proved():
    booster = trained().booster_
    edited = lightgbm.Booster(model_str=booster.model_to_string())
    edited.set_leaf_output(39, 0, np.nextafter(booster.get_leaf_output(39, 0), 1))
    assert audit.diff(booster, edited, exact=True).verdict == "incomplete"
    assert "proved" not in audit.diff(booster, edited, rows=ROWS).scope


def test_another_link_with_the_same_trees_differs():
    booster = trained().booster_
    steeper = lightgbm.Booster(model_str=re.sub("sigmoid:1", "sigmoid:2", booster.model_to_string()))
    assert witness(audit.diff(booster, steeper, exact=True))


def test_float32_onnx_equals_its_copy_and_not_its_booster(tmp_path):
    booster = trained().booster_
    file = converters.by_onnxmltools(booster, tmp_path)
    (tmp_path / "copy.onnx").write_bytes(file.read_bytes())
    assert "proved for every input" in audit.diff(file, "copy.onnx", exact=True).scope
    assert witness(audit.diff(booster, file, exact=True))
    report = audit.diff(booster, file, rows=ROWS, strict=True)
    assert report and not report.changes.segments and not report.changes.weights


def test_categories_go_by_name_when_their_codes_differ():
    frame = penguins()
    recoded = frame.assign(island=frame["island"].cat.reorder_categories(["Dream", "Biscoe", "Torgersen"]))
    old, new, rows = fit(frame), fit(recoded), penguins(300, 1).drop(columns="species")
    rows.to_csv("rows.csv")
    report = audit.diff(old, new, rows="rows.csv")
    changed = (~np.isclose(old.predict_proba(rows), new.predict_proba(rows), 1e-14, 0)).any(axis=1).sum()
    assert [one.cause for one in failures(report)] == ["categories changed"]
    assert ["new", "predictions changed", "", f"{changed} of 300", ""] in report.baseline.rows


def test_saved_predictions_compare_across_versions_of_a_library():
    model = trained("XGBoost")
    saved = model.predict_proba(ROWS)
    pd.DataFrame(saved).to_csv("both.csv")
    pd.DataFrame({"score": saved[:, 1]}).to_csv("one.csv", index=False)
    np.save("saved.npy", saved)
    for old in ("both.csv", "one.csv", "saved.npy", saved, saved[:, 1].tolist()):
        assert "the same on 3,000 rows" in audit.diff(old, model, rows=ROWS, exact=True).scope
    saved[7] = saved[7, 0] - 1e-6, saved[7, 1] + 1e-6
    (finding,) = failures(audit.diff(saved, model, rows=ROWS, exact=True))
    assert finding.rows == [7]


def test_a_reloaded_pipeline_is_checked_at_every_split():
    pipeline = pipelines.fitted("XGBoost", "scaler")
    joblib.dump(pipeline, "pipeline.joblib")
    assert (
        "checked at every split"
        in audit.diff("pipeline.joblib", pipeline, rows=pipelines.few_rows(), exact=True).scope
    )
    report = audit.diff("pipeline.joblib", pipeline, exact=True)
    assert report.verdict == "incomplete" and "--rows" in str(report)


@pytest.mark.parametrize("last", ["LightGBM", LogisticRegression()], ids=str)
def test_a_pipelines_other_fill_value_is_found_with_no_row_that_has_a_gap(last):
    old = preprocessing.pipeline_for("penguins", last, StandardScaler(), imputer=SimpleImputer())
    joblib.dump(old, "old.joblib")
    new = joblib.load("old.joblib")
    new[0].transformers_[0][1][0].statistics_[0] += 6
    (finding,) = failures(audit.diff(old, new, rows=pipelines.few_rows(count=40), exact=True))
    assert finding.counterexample.raw["bill_length_mm"] is None
    assert "None of your rows shows it" in finding.message


def test_another_threshold_changes_classes_though_no_probability_moves():
    frame = held_out()
    old, new = (
        FixedThresholdClassifier(LogisticRegression(max_iter=500), threshold=threshold).fit(
            ROWS, frame["churned"]
        )
        for threshold in (0.5, 0.95)
    )
    moved = int((old.predict(ROWS) != new.predict(ROWS)).sum())
    report = audit.diff(old, new, rows=frame, target="churned")
    assert ["new", "classes changed", "", f"{moved:,} of 3,000", ""] in report.baseline.rows
    assert result(report, "diff.scores").status == "fail"


def test_with_nothing_to_compare_on_it_says_what_to_pass(tmp_path):
    script = converters.by_m2cgen(trained().booster_, tmp_path)
    for old, new, exact in [
        (trained(), trained(seed=1), False),
        (script, np.sum, True),
        ([0.5], trained(), True),
    ]:
        report = audit.diff(old, new, exact=exact)
        assert report.verdict == "incomplete"
        assert "Pass --rows FILE" in json.dumps([one.lacking for one in report.results])
