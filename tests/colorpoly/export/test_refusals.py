"""What is not a LightGBM model is named, with a next step that works when pasted."""

import re
import shlex
from pathlib import Path

import joblib
import lightgbm
import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import audit
from colorpoly.errors import InputError
from colorpoly.export import export_models, name_heads
from tests.campaign.booster_text import booster_text
from tests.support.commands import run

X = np.random.default_rng(0).normal(size=(100, 2))
y = X[:, 0] > 0
QUIET = {"n_estimators": 2, "verbose": -1, "n_jobs": 1}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def next_step(model, what):
    with pytest.raises(InputError, match=what) as refusal:
        export_models({"m": model})
    assert not Path("models-js").exists()
    return refusal.value.args[-1].strip()


def cross_validated():
    parameters = {"objective": "binary", "verbose": -1, "num_threads": 1}
    return lightgbm.cv(parameters, lightgbm.Dataset(X, y), 2, nfold=2, return_cvbooster=True)["cvbooster"]


@pytest.mark.parametrize(
    ("make", "what"),
    [
        (lambda: make_pipeline(StandardScaler(), lightgbm.LGBMClassifier(**QUIET)).fit(X, y), "Pipeline"),
        (cross_validated, "CVBooster"),
        (lambda: lightgbm.LGBMClassifier(**QUIET, pred_early_stop=True).fit(X, y), "pred_early_stop"),
    ],
)
def test_an_object(make, what):
    model = make()
    assert export_models({"m": eval(next_step(model, what))})[0].n_trees == 2


def test_a_cv_boosters_file():
    cross_validated().save_model("cv.json")
    exec(next_step("cv.json", "CVBooster"))
    assert export_models({"m": "fold_model.txt"})[0].n_trees == 2


@pytest.mark.parametrize(
    "start", [b'{"learner":{"attributes":{}}}', b"{L\0\0\0\0\0\0\0\7learner{", b"binf\0\0\0?"]
)
def test_an_xgboost_file(start):
    Path("xgb.model").write_bytes(start)
    exec(next_step("xgb.model", "XGBoost"))
    assert export_models({"m": "model.txt"})


def test_an_mlflow_folder():
    model = lightgbm.LGBMClassifier(**QUIET).fit(X, y)
    Path("my run").mkdir()
    Path("my run/MLmodel").write_text("flavors:\n  lightgbm: {}\n")
    joblib.dump(model, "my run/model.pkl")
    exec(next_step("my run", "MLflow"), {})
    Path("model_model.txt").rename("my run/model.lgb")
    assert run(*shlex.split(next_step("my run", "MLflow"))).returncode == 0
    assert Path("models-js/model_trees.json").exists()


def test_a_name_may_be_given_and_a_file_may_have_an_equals_sign():
    Path("lr=0.1.txt").touch()
    assert name_heads(["price=runs/best.txt", "lr=0.1.txt"]) == {
        "price": Path("runs/best.txt"),
        "lr=0.1": Path("lr=0.1.txt"),
    }


SOUND = booster_text([(0, 0.5, 1.0, 2.0), 0.25], 1)


@pytest.mark.parametrize(
    "text",
    [
        SOUND.replace("version=v4\n", "").replace("end of trees", "\nfeature importances:\nf0=1"),
        SOUND.replace("leaf_count=1\n", "leaf_count=1\nshrinkage=nan\n"),
        SOUND.replace("leaf_count=1 1\n", "leaf_count=1 1\nsplit_gain=inf\ninternal_value=-nan\n"),
    ],
    ids=["no version", "nan shrinkage", "infinite gain"],
)
def test_an_odd_model_that_lightgbm_can_score_is_exported(text):
    assert text != SOUND
    Path("m.txt").write_text(text)
    export_models({"m": "m.txt"})
    assert audit.check("models-js")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("0.25", "-nan", "tree 1 has nan in its leaf_value"),
        ("2.0", "inf", "tree 0 has inf in its leaf_value"),
        ("0.5", "nan", "tree 0 has nan in its threshold"),
    ],
)
def test_a_number_that_is_none_is_named_by_tree_and_field(old, new, said):
    Path("m.txt").write_text(SOUND.replace(old, new))
    with pytest.raises(InputError, match=re.escape(said)):
        export_models({"m": "m.txt"})
