"""Makes each input in a folder of its own, unless it is there from an earlier run."""

import json
import shutil
import sys
from functools import partial

import joblib
import lightgbm
import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

from benchmarks.footprint import AUDIT, COLORPOLY, footprint
from benchmarks.speed.tables import measurements, orders, tumours
from colorpoly.export import export_models
from colorpoly.sessions import write_simulated
from colorpoly.sessions.simulate import FULL_SIZE
from tests.campaign import converters, foreign, libraries, preprocessing
from tests.campaign.encoders import sales

TRAINING_ROWS = 20_000
SCORER = """import lightgbm

booster = lightgbm.Booster(model_file="model.txt")


def predict(rows):
    return booster.predict(rows)
"""
FEATURES = """from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder


def encode(frame):
    return TargetEncoder(cv=KFold(5, shuffle=True, random_state=0)).fit_transform(frame[["town"]],
    frame["sold"])
"""


def _model(folder, table, objective, n_trees, in_every_form=False):
    """A model with its rows and its export. A table that is long enough keeps its training rows back."""
    frame = table()
    training, rows = frame[:TRAINING_ROWS], frame[TRAINING_ROWS:] if len(frame) > TRAINING_ROWS else frame
    n_classes = frame["y"].nunique() if objective == "multiclass" else 1
    parameters = {"objective": objective, "num_class": n_classes, "verbose": -1}
    dataset = lightgbm.Dataset(training.drop(columns="y"), training["y"])
    booster = lightgbm.train(parameters, dataset, n_trees // n_classes)
    booster.save_model(folder / "model.txt")
    rows.to_csv(folder / "rows.csv", index=False)
    export_models({"model": booster}, folder / "models-js", example=training.drop(columns="y"))
    converters.by_onnxmltools(booster, folder, zipmap=False)
    if in_every_form:
        _other_forms(folder, booster)


def _two_models(folder, table, objective, n_trees):
    """Two that differ in their seed. A table that is long enough keeps its training rows back."""
    frame = table()
    training, rows = frame[:TRAINING_ROWS], frame[TRAINING_ROWS:] if len(frame) > TRAINING_ROWS else frame
    n_classes = frame["y"].nunique() if objective == "multiclass" else 1
    parameters = {"objective": objective, "num_class": n_classes, "feature_fraction": 0.8, "verbose": -1}
    for seed, file in enumerate(("old.txt", "model.txt")):
        dataset = lightgbm.Dataset(training.drop(columns="y"), training["y"])
        lightgbm.train(parameters | {"seed": seed}, dataset, n_trees // n_classes).save_model(folder / file)
    rows.to_csv(folder / "rows.csv", index=False)


def _other_forms(folder, booster):
    shutil.copy(folder / "rows.csv", folder / "served.csv")
    shutil.copytree(folder / "models-js", folder / "last-release")
    converters.by_colorpoly(booster, folder)
    (folder / "scorer.py").write_text(SCORER)
    footprint(*AUDIT, "probes", "model.txt", "--out", "probes.npy", cwd=folder)
    np.savetxt(folder / "scores.csv", booster.predict(np.load(folder / "probes.npy")), "%.17g")


def _script(folder, table, n_trees):
    _model(folder, table, "binary", n_trees)
    sys.setrecursionlimit(20 * n_trees + 1_000)  # m2cgen nests the sum of the trees
    converters.by_m2cgen(lightgbm.Booster(model_file=folder / "model.txt"), folder)


def _plain_trees(folder, table, n_trees):
    """A model from another exporter, with that exporter's walker."""
    _model(folder, table, "binary", n_trees)
    trees = foreign.export(lightgbm.Booster(model_file=folder / "model.txt"))
    (folder / "model_trees.json").write_text(json.dumps(trees))
    (folder / "walker.js").write_text(foreign.WALKER)


def _other_library(folder, model, file, n_training=TRAINING_ROWS):
    # onnxmltools takes only names of this form.
    frame = measurements(n_training + 10_000).rename(columns=lambda name: name.replace("x", "f"))
    model.fit(frame[:n_training].drop(columns="y"), frame["y"][:n_training])
    frame[n_training:].to_csv(folder / "rows.csv", index=False)
    model.save_model(str(folder / file)) if hasattr(model, "save_model") else joblib.dump(
        model, folder / file
    )
    libraries.to_onnx(model, folder, frame.shape[1] - 1)


def _pipeline(folder, model, n_rows, n_numbers=22, n_texts=8, scales=False):
    """Numbers with gaps, and columns of text with 5 to 40 names."""
    frame = measurements(TRAINING_ROWS + n_rows, 2, n_numbers + n_texts)
    labels, random = frame.pop("y"), np.random.default_rng(0)
    numbers, texts = [*frame][:n_numbers], [*frame][n_numbers:]
    frame[numbers] = frame[numbers].astype(float).mask(random.random((len(frame), n_numbers)) < 0.03)
    for at, name in enumerate(texts):
        frame[name] = "kind " + (frame[name].rank(pct=True) * (5 + 5 * (at % 8))).astype(int).astype(str)
    steps = make_pipeline(SimpleImputer(), *[StandardScaler()] * scales)
    prepare = make_column_transformer(
        (steps, numbers), (OneHotEncoder(handle_unknown="ignore"), texts), sparse_threshold=0
    )
    pipeline = make_pipeline(prepare, model).fit(frame[:TRAINING_ROWS], labels[:TRAINING_ROWS])
    frame.assign(y=labels)[TRAINING_ROWS:].to_csv(folder / "rows.csv", index=False)
    joblib.dump(pipeline, folder / "model.joblib")
    preprocessing.saved(preprocessing.converted(pipeline, frame), folder).rename(folder / "model.onnx")


def _feature_code(folder, n_rows):
    sales(rows=n_rows, towns=n_rows // 50).to_csv(folder / "train.csv", index=False)
    (folder / "features.py").write_text(FEATURES)


def _split_tables(folder, n_rows):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(n_rows, 20)).round(4)).add_prefix("amount")
    for at in range(5):
        frame[f"count{at}"] = random.poisson(3**at, n_rows)
        frame[f"kind{at}"] = pd.Series(random.integers(3 ** (at + 1), size=n_rows)).map("kind {}".format)
    frame["y"] = (frame["amount0"] + random.normal(size=n_rows) > 0).astype(int)
    frame[: n_rows * 4 // 5].to_csv(folder / "train.csv", index=False)
    frame[n_rows * 4 // 5 :].to_csv(folder / "test.csv", index=False)


def _survey(folder, n_sessions, *flags):
    write_simulated(folder / "sessions.json", n_sessions)
    footprint(*COLORPOLY, "train", "sessions.json", *flags, cwd=folder)
    (folds,) = folder.glob("folds-*.json")
    shutil.copy(folds, folder / "folds.json")


def _measured(n_rows, *shape):
    return partial(measurements, TRAINING_ROWS + n_rows, *shape)


INPUTS = {
    "100 trees, 1,000 rows": (_model, _measured(1_000), "binary", 100),
    "500 trees, 10,000 rows": (_model, _measured(10_000), "binary", 500),
    "500 trees, 100,000 rows": (_model, _measured(100_000), "binary", 500),
    "4,000 trees": (_model, _measured(1_000), "binary", 4_000),
    "5 classes, 120 columns, 50,000 rows": (_model, _measured(50_000, 5, 120), "multiclass", 1_000),
    "tumours": (_model, tumours, "binary", 60, True),
    "orders": (_model, partial(orders, TRAINING_ROWS + 30_000), "regression", 500, True),
    "60 plain trees": (_plain_trees, tumours, 60),
    "2,000 plain trees": (_plain_trees, _measured(10_000), 2_000),
    "60 trees as code": (_script, tumours, 60),
    "1,000 trees as code": (_script, _measured(1_000), 1_000),
    "XGBoost, 500 trees": (_other_library, XGBClassifier(n_estimators=500), "model.json"),
    "CatBoost, 500 trees": (
        _other_library,
        CatBoostClassifier(500, verbose=0, allow_writing_files=False),
        "model.cbm",
    ),
    "scikit-learn, 500 trees": (
        _other_library,
        HistGradientBoostingClassifier(max_iter=500, early_stopping=False),
        "model.joblib",
    ),
    "scikit-learn, a million nodes": (
        _other_library,
        RandomForestClassifier(n_jobs=-1, random_state=0),
        "model.joblib",
        50_000,
    ),
    "XGBoost, 300 trees, 30 columns, 10,000 rows": (_pipeline, XGBClassifier(n_estimators=300), 10_000),
    "LightGBM and a scaler, the same": (
        _pipeline,
        lightgbm.LGBMClassifier(n_estimators=300, verbose=-1),
        10_000,
        22,
        8,
        True,
    ),
    "a forest, 50 trees, 14 columns, 500 rows": (
        _pipeline,
        RandomForestClassifier(50, max_depth=8, random_state=0),
        500,
        11,
        3,
    ),
    "XGBoost, 500 trees, 80 columns, 100,000 rows": (
        _pipeline,
        XGBClassifier(n_estimators=500),
        100_000,
        60,
        20,
    ),
    "two of 500 trees, 100,000 rows": (_two_models, _measured(100_000), "binary", 500),
    "two on tumours": (_two_models, tumours, "binary", 60),
    "two on orders": (_two_models, partial(orders, TRAINING_ROWS + 30_000), "regression", 500),
    "two with 5 classes, 120 columns, 50,000 rows": (
        _two_models,
        _measured(50_000, 5, 120),
        "multiclass",
        1_000,
    ),
    "1,000 sales": (_feature_code, 1_000),
    "100,000 sales": (_feature_code, 100_000),
    **{f"{rows:,} rows of 30 columns": (_split_tables, rows) for rows in (10_000, 100_000, 1_000_000)},
    "small survey": (_survey, 600, "--trees", 20),
    "full survey": (_survey, FULL_SIZE),
}


def input_folder(root, name):
    folder = root / name.replace(",", "").replace(" ", "-")
    if not (folder / "done").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        make, *arguments = INPUTS[name]
        make(folder, *arguments)
        (folder / "done").touch()
    return folder
