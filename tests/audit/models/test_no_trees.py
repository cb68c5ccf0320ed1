"""A model whose trees cannot be read is compared on the user's rows, and on variations of them."""

import re

import catboost
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import calibration, ensemble, linear_model, neural_network, svm
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier

import audit
from tests.campaign import libraries
from tests.support.helpers import failures, result

TRAIN, ROWS = libraries.draw(400, 0), libraries.draw(60, 1)
LABELS = libraries.targets(TRAIN, 0)
ESTIMATORS = {
    "linear": (linear_model.Ridge(), "number"),
    "several outputs": (linear_model.Ridge(), "two"),
    "logistic": (linear_model.LogisticRegression(), "words"),
    "several classes": (linear_model.LogisticRegression(), "classes"),
    "no probabilities": (svm.LinearSVC(), "binary"),
    "network": (
        neural_network.MLPRegressor(hidden_layer_sizes=(8,), max_iter=2000, random_state=0),
        "positive",
    ),
    "calibrated": (calibration.CalibratedClassifierCV(linear_model.LogisticRegression(), cv=2), "binary"),
    "bagging": (ensemble.BaggingRegressor(n_estimators=3, random_state=0), "number"),
}


def fit(name, sign=1):
    estimator, target = ESTIMATORS[name]
    return clone(estimator).fit(TRAIN * [1, 1, sign, 1, 1, 1], LABELS[target])


@pytest.mark.parametrize("name", ESTIMATORS)
def test_its_own_onnx_passes_and_another_models_fails(name, tmp_path):
    model = fit(name)
    report = audit.check(libraries.to_onnx(model, tmp_path), model=model, rows=ROWS)
    assert report.verdict == "pass", report
    assert re.match(r"export compared on 780 rows\b", report.scope)
    assert audit.check(libraries.to_onnx(fit(name, 1.01), tmp_path), model=model, rows=ROWS).verdict == "fail"


@pytest.mark.parametrize("select", [None, "replay"])
def test_without_rows_it_is_incomplete(select):
    model = fit("linear")
    assert audit.check(model.predict, model=model, select=select).verdict == "incomplete"


def test_a_fault_that_only_a_variation_meets_is_found_without_showing_a_row():
    model, rows = fit("linear"), ROWS + 0.123456

    def clipped(given):
        return model.predict(given.clip(rows.min(axis=0), rows.max(axis=0)))

    report = audit.check(clipped, model=model, rows=rows)
    (finding,) = failures(report)
    assert (result(report, "replay.variations").status, finding.counterexample) == ("fail", None)
    assert "beyond its range" in finding.message
    assert audit.check(clipped, model=model, rows=rows, domain="rows").verdict == "pass"


def test_scores_skew_and_a_file_of_scores_work(tmp_path):
    model = fit("logistic")
    np.save(tmp_path / "scores.npy", model.predict_proba(ROWS))
    report = audit.check(
        tmp_path / "scores.npy", model=model, rows=ROWS, target=libraries.targets(ROWS, 1)["words"]
    )
    assert (report.verdict, report.scores[0].metric) == ("pass", "auc")
    assert "compared on 60 rows" in report.scope
    (finding,) = failures(audit.check(model.predict_proba, model=model, rows=ROWS, served_rows=ROWS.round(1)))
    assert finding.cause == "skew"


def test_xgboosts_linear_booster():
    model = xgboost.XGBRegressor(booster="gblinear", n_estimators=5).fit(TRAIN, LABELS["number"])
    assert "compared on" in audit.check(model.predict, model=model, rows=ROWS).scope


def test_catboosts_counters(tmp_path):
    def table(rows):
        return pd.DataFrame(rows[:, 1:], columns=list("abcde")).assign(
            town=libraries.NAMES[rows[:, 0].astype(int)]
        )

    model = catboost.CatBoostClassifier(20, cat_features=["town"], verbose=0, allow_writing_files=False)
    model.fit(table(TRAIN), LABELS["words"]).save_model(str(tmp_path / "m.cbm"))
    table(ROWS).to_csv(tmp_path / "rows.csv", index=False)
    options = {"boosters": tmp_path / "m.cbm", "rows": tmp_path / "rows.csv"}
    assert audit.check(model.predict_proba, **options).scope.startswith("export compared on")
    in_capitals = audit.check(
        lambda rows: model.predict_proba(rows.assign(town=rows["town"].str.upper())), **options
    )
    assert in_capitals.verdict == "fail"


def test_rows_that_the_library_refuses_give_no_verdict():
    model = libraries.fitted("scikit-learn", "Boosting, regression")
    with pytest.raises(audit.UsageError, match="missing values"):
        audit.check(
            lambda rows: model.predict(np.nan_to_num(rows)),
            model=model,
            rows=libraries.draw(50, 0, missing=True),
        )


@pytest.mark.parametrize(
    "model",
    [
        linear_model.Ridge(),
        ensemble.RandomForestClassifier(),
        xgboost.XGBRegressor(),
        catboost.CatBoostRegressor(),
        {"m": 3},
    ],
)
def test_a_model_that_is_not_fitted_is_refused(model):
    with pytest.raises(audit.UsageError):
        audit.check(lambda rows: rows[:, 0], model=model, rows=ROWS)


def test_labels_are_held_to_the_models_own_predict(tmp_path):
    inner = fit("logistic")
    model = FixedThresholdClassifier(FrozenEstimator(inner), threshold=0.9).fit(TRAIN, LABELS["words"])
    (finding,) = failures(audit.check(libraries.to_onnx(inner, tmp_path), model=model, rows=ROWS))
    assert finding.cause == "wrong label"
    assert finding.rows == np.flatnonzero(model.predict(ROWS) != inner.predict(ROWS)).tolist()


def test_a_score_with_its_sign_reversed_is_named():
    model = fit("no probabilities")
    (finding,) = failures(audit.check(lambda rows: -model.decision_function(rows), model=model, rows=ROWS))
    assert finding.cause == "sign reversed"


def test_a_classifier_of_several_targets_is_refused():
    model = ensemble.RandomForestClassifier(2).fit(TRAIN, LABELS["tags"])
    with pytest.raises(audit.UsageError, match="several targets"):
        audit.check(model.predict, model=model, rows=ROWS)
