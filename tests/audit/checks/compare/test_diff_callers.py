"""Changes that leave the trees alike, and still change what a caller gets."""

import joblib
import lightgbm
import numpy as np
import onnx
import pandas as pd
import pytest
import xgboost
from catboost import CatBoostClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.preprocessing import OneHotEncoder

import audit
from colorpoly.export import export_models
from tests.campaign import converters, preprocessing
from tests.campaign import preprocessing_faults as pipelines
from tests.campaign.versions import held_out, trained
from tests.support.helpers import failures, result

TEST = held_out()
ROWS = TEST.drop(columns="churned").rename(columns={"months on plan": "months"})
PLANS = ROWS.assign(plan=pd.Categorical(np.array(["basic", "gold", "plus"])[ROWS["calls"] % 3]))


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def causes(report):
    return sorted(finding.cause for finding in failures(report))


def test_one_unchanged_model_does_not_make_a_folder_the_same():
    export_models({"a": trained(), "b": trained()}, "old")
    export_models({"a": trained(seed=1), "b": trained()}, "new")
    scope = audit.diff("old", "new", rows={"a": TEST}).scope
    assert scope.startswith("new version compared on your rows") and "with no change found in b" in scope


@pytest.mark.parametrize("kind", [lightgbm.LGBMRegressor, xgboost.XGBRegressor])
def test_a_subclass_is_scored_by_its_own_predict(kind):
    class Clipped(kind):
        def predict(self, rows):
            return super().predict(rows).clip(max=60)

    plain, clipped = (one(n_estimators=20, verbosity=0).fit(ROWS, ROWS["age"]) for one in (kind, Clipped))
    (finding,) = failures(audit.diff(plain, clipped, rows=ROWS, exact=True))
    assert finding.rows_in_all == (plain.predict(ROWS) > 60).sum()
    assert audit.check(clipped.predict, model=clipped, rows=ROWS)
    assert audit.check(plain.predict, model=clipped, rows=ROWS).verdict == "fail"


def with_categories(rows, **options):
    return xgboost.XGBClassifier(n_estimators=10, enable_categorical=True, **options).fit(
        rows, TEST["churned"]
    )


def test_names_that_xgboost_does_not_store_whole_are_never_taken_for_the_same():
    old, new = (
        with_categories(PLANS.assign(plan=PLANS["plan"].cat.rename_categories(names)))
        for names in (["Köln", "Rome", "Wien"], ["Köln", "Wien", "Rome"])
    )
    assert audit.diff(old, new, exact=True).verdict == "incomplete"
    joblib.dump(old, "old.joblib")
    assert audit.diff("old.joblib", old, exact=True)


def test_a_new_name_that_the_new_version_would_refuse_warns_and_fails_if_a_row_has_one():
    old = lightgbm.LGBMClassifier(n_estimators=10, verbose=-1).fit(PLANS, TEST["churned"])
    new, rows = with_categories(PLANS), PLANS.assign(plan=PLANS["plan"].cat.add_categories("team"))
    assert [one.cause for one in result(audit.diff(old, new, rows=PLANS), "diff.interface").findings] == [
        "inputs refused"
    ]
    rows.loc[5, "plan"] = "team"
    with pytest.raises(xgboost.core.XGBoostError):
        new.predict(rows)
    assert causes(audit.diff(old, new, rows=rows)) == ["cannot predict"]


@pytest.mark.parametrize("as_onnx", [False, True])
def test_an_encoder_that_now_refuses_new_names_is_not_the_same(as_onnx, tmp_path):
    frame = preprocessing.features("penguins")
    old, new = (
        preprocessing.pipeline_for("penguins", "XGBoost", encoder=one) for one in (None, OneHotEncoder())
    )
    if as_onnx:
        old = preprocessing.saved(pipelines.graph_of(old), tmp_path).rename("old.onnx")
        new = preprocessing.saved(pipelines.graph_of(new), tmp_path)
    assert causes(audit.diff(old, new, rows=frame, exact=True)) == ["inputs refused"]
    frame = frame.assign(island=frame["island"].mask(frame.index == 3, "Anvers"))
    assert causes(audit.diff(old, new, rows=frame)) == ["cannot predict"]


def test_a_graph_that_lost_a_category_fails(tmp_path):
    pipeline = pipelines.fitted("XGBoost")
    old = preprocessing.saved(pipelines.graph_of(pipeline), tmp_path).rename("old.onnx")
    new = preprocessing.saved(pipelines.graph_of(pipeline, pipelines.rename_a_category), tmp_path)
    for was in (old, pipeline):
        assert causes(audit.diff(was, new, rows=pipelines.few_rows())) == ["categories changed"]


def test_a_pipeline_that_goes_by_name_may_list_its_columns_in_another_order():
    frame = preprocessing.table("penguins")[0]
    new = preprocessing.pipeline_for("penguins", "XGBoost").fit(
        frame.drop(columns="y").iloc[:, ::-1], frame["y"]
    )
    assert audit.diff(pipelines.fitted("XGBoost"), new, rows=frame, exact=True)


def test_another_quantile_or_kind_of_output_fails():
    def quantile(alpha):
        return lightgbm.LGBMRegressor(objective="quantile", alpha=alpha, n_estimators=10, verbose=-1).fit(
            ROWS, ROWS["age"]
        )

    report = audit.diff(quantile(0.9), quantile(0.5), rows=ROWS, target=ROWS["age"])
    assert causes(report) == ["outputs changed"] and report.changes.answers[2].answer.startswith("Not known")
    old, new = (
        xgboost.train(
            {"objective": f"multi:{name}", "num_class": 3}, xgboost.DMatrix(ROWS, ROWS["calls"] % 3), 3
        )
        for name in ("softprob", "softmax")
    )
    assert causes(audit.diff(old, new)) == ["outputs changed"]


@pytest.mark.parametrize("cause", ["columns changed", "outputs changed"])
def test_a_graphs_batch_size_and_order_of_outputs_count(cause, tmp_path):
    graph = onnx.load(old := converters.by_onnxmltools(trained().booster_, tmp_path, zipmap=False))
    if cause == "columns changed":
        graph.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
    else:
        graph.graph.output.reverse()
    onnx.save(graph, "new.onnx")
    assert causes(audit.diff(old, "new.onnx", exact=True)) == [cause]


def test_catboosts_own_categories_are_compared_on_rows():
    rows = PLANS.astype({"plan": str})
    old, new = (
        CatBoostClassifier(
            10, cat_features=["plan"], verbose=0, allow_writing_files=False, random_seed=seed
        ).fit(rows, TEST["churned"])
        for seed in (0, 1)
    )
    old.save_model("old.cbm")
    assert audit.diff("old.cbm", old, rows=rows, exact=True)
    report = audit.diff(old, new, rows=rows, target=TEST["churned"])
    assert [
        "new",
        "classes changed",
        "",
        f"{(old.predict(rows) != new.predict(rows)).sum()} of 3,000",
        "",
    ] in report.baseline.rows


def test_categories_that_are_integers_are_no_change_between_libraries():
    rows = PLANS.assign(plan=PLANS["plan"].cat.rename_categories([10, 20, 30]))
    old = lightgbm.LGBMClassifier(n_estimators=10, verbose=-1).fit(rows, TEST["churned"])
    assert audit.diff(old, HistGradientBoostingClassifier(max_iter=10).fit(rows, TEST["churned"]), rows=rows)


def test_saved_probabilities_go_by_their_headings_and_keep_their_precision():
    names = np.array(["a", "b", "c"])[ROWS["calls"] % 3]
    model = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1).fit(ROWS, names)
    saved = pd.DataFrame(model.predict_proba(ROWS), columns=model.classes_)[["c", "a", "b"]]
    saved.to_csv("saved.csv")
    assert audit.diff("saved.csv", model, rows=ROWS, exact=True) and audit.diff(
        saved, model, rows=ROWS, exact=True
    )
    assert causes(audit.diff(saved.astype("float32"), model, rows=ROWS, exact=True)) == ["another function"]


def test_a_row_that_is_shown_has_the_value_that_decides_it():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 20))).add_prefix("x").assign(plan="gold")
    rows.loc[150:, "plan"] = "basic"
    report = audit.diff(lambda its: its["x0"], lambda its: its["x0"] + 5 * (its["plan"] == "gold"), rows=rows)
    assert report.changes.worst_rows[0].deciding[0] == "plan"


def test_scores_on_a_handful_of_rows_are_not_compared():
    assert audit.diff(trained(), trained(seed=1), rows=TEST[:3], target="churned").verdict == "incomplete"
