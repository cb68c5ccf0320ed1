"""Small real XGBoost, scikit-learn and CatBoost models of every flavour, and their real converters."""

import copy
import warnings
from functools import cache

import catboost
import m2cgen
import numpy as np
import onnxmltools
import pandas as pd
import skl2onnx
import sklearn
import xgboost
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn import ensemble, tree

import audit
from tests.campaign.converters import Refused, outcome

N_COLUMNS = 6
NAMES = np.array(["Oslo", "Bergen", "Molde", "Hamar", "Narvik", "Alta"])


def draw(count, seed, missing=False):
    """Numbers with two decimals, one column of counts, and in column 0 a category's code."""
    random = np.random.default_rng(seed)
    rows = random.normal(size=(count, N_COLUMNS)).round(2)
    rows[:, 0], rows[:, 1] = random.integers(len(NAMES), size=count), random.integers(-2, 5, count)
    if missing:
        rows[:, 2:5][random.random((count, 3)) < 0.1] = np.nan
    return rows


def targets(rows, seed):
    known = np.nan_to_num(rows, nan=-1.5)
    signal = (
        np.sin(2 * known[:, 0])
        + known[:, 1:5].sum(axis=1) / 2
        + np.random.default_rng(seed).normal(size=len(rows)) / 2
    )
    return {
        "number": 40 + 3 * signal,
        "positive": np.exp(signal / 3),
        "share": 1 / (1 + np.exp(-signal)),
        "binary": (signal > 0.8).astype(int),
        "words": np.array(["no", "yes"])[(signal > 0.8).astype(int)],
        "classes": np.digitize(signal, [-0.3, 1.2]),
        "grades": np.digitize(signal, [-0.3, 1.2]) * 10 + 5,
        "two": np.column_stack([signal, known[:, 5] - signal]),
        "tags": np.column_stack([signal > 0.8, known[:, 5] > 0]).astype(int),
    }


def _xgb(target, kind=None, **options):
    kind = kind or (
        xgboost.XGBClassifier if target in ("binary", "classes", "tags") else xgboost.XGBRegressor
    )
    return lambda seed: kind(
        **{"n_estimators": 12, "max_depth": 3, "random_state": seed, "n_jobs": 1} | options
    ), target


def _sk(family, target, **options):
    is_classifier = target in ("binary", "words", "classes", "grades", "tags")
    kind = getattr(
        tree if "Tree" in family and family != "ExtraTrees" else ensemble,
        family + ("Classifier" if is_classifier else "Regressor"),
    )
    size = {key: 10 for key in ("n_estimators", "max_iter") if key in kind().get_params()}
    return lambda seed: kind(**{"max_depth": 4, "random_state": seed} | size | options), target


def _cat(target, loss, **options):
    kind = (
        catboost.CatBoostClassifier
        if target in ("binary", "words", "classes", "grades")
        else catboost.CatBoostRegressor
    )
    fixed = {"iterations": 12, "depth": 3, "verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return lambda seed: kind(**fixed | {"loss_function": loss, "random_seed": seed} | options), target


CATEGORIES = {
    "enable_categorical": True,
    "feature_types": ["c", *"q" * (N_COLUMNS - 1)],
    "max_cat_to_onehot": 1,
}
STOPS = {"n_estimators": 40, "learning_rate": 1, "early_stopping_rounds": 4}
# A title that says "NaN" is trained with missing values, and one that says "names" on a DataFrame.
XGBOOST = {
    "Regression": _xgb("number"),
    "Binary": _xgb("binary"),
    "Several classes": _xgb("classes"),
    "With NaN": _xgb("binary"),
    "Categories, with NaN": _xgb("number", **CATEGORIES),
    "Categories by their names": _xgb("number", enable_categorical=True),
    "DART": _xgb("number", booster="dart", rate_drop=0.3),
    "Pruned": _xgb("number", tree_method="exact", gamma=30, max_depth=5),
    "`missing=0`": _xgb("number", missing=0.0),
    "Early stopping": _xgb("number", **STOPS),
    "Early stopping, `num_parallel_tree`": _xgb("number", num_parallel_tree=2, subsample=0.7, **STOPS),
    "Several classes, `num_parallel_tree`": _xgb("classes", num_parallel_tree=2, subsample=0.7),
    "Several outputs": _xgb("two"),
    "Several outputs in one tree": _xgb("two", multi_strategy="multi_output_tree"),
    "Several labels": _xgb("tags"),
    "Columns named 5, 4, 3": _xgb("number"),
    "`multi:softmax`": _xgb("classes", objective="multi:softmax"),
    "`reg:logistic`": _xgb("share", objective="reg:logistic"),
    **{
        f"`{name}`": _xgb("binary", xgboost.XGBRegressor, objective=name)
        for name in ("binary:logitraw", "binary:hinge")
    },
    **{
        f"`{name}`": _xgb("positive", objective=name)
        for name in (
            "count:poisson",
            "reg:gamma",
            "reg:tweedie",
            "survival:cox",
            "reg:absoluteerror",
            "reg:pseudohubererror",
            "reg:squaredlogerror",
        )
    },
    "`reg:quantileerror`": _xgb("number", objective="reg:quantileerror", quantile_alpha=0.8),
    "`rank:pairwise`": _xgb("classes", xgboost.XGBRanker, objective="rank:pairwise"),
}
HISTOGRAM = "HistGradientBoosting"
SKLEARN = {
    "Tree, regression": _sk("DecisionTree", "number"),
    "Tree, binary": _sk("DecisionTree", "words"),
    "Tree, with NaN": _sk("DecisionTree", "classes", max_depth=6),
    "Forest, regression": _sk("RandomForest", "number"),
    "Forest, binary": _sk("RandomForest", "words", n_jobs=2),
    "Forest, several classes": _sk("RandomForest", "grades"),
    "Forest, several outputs": _sk("RandomForest", "two"),
    "Forest, with NaN": _sk("RandomForest", "number"),
    "Extra trees, with NaN": _sk("ExtraTrees", "binary"),
    "Boosting, regression": _sk("GradientBoosting", "number"),
    "Boosting, binary": _sk("GradientBoosting", "words"),
    "Boosting, several classes": _sk("GradientBoosting", "classes"),
    "Boosting, exponential loss": _sk("GradientBoosting", "binary", loss="exponential"),
    "Histogram, regression": _sk(HISTOGRAM, "number"),
    "Histogram, binary, with NaN": _sk(HISTOGRAM, "words"),
    "Histogram, several classes": _sk(HISTOGRAM, "grades"),
    "Histogram, Poisson": _sk(HISTOGRAM, "positive", loss="poisson"),
    "Histogram, gamma": _sk(HISTOGRAM, "positive", loss="gamma"),
    "Histogram, categories, with NaN": _sk(HISTOGRAM, "number", categorical_features=[0]),
    "Histogram, categories by their names": _sk(HISTOGRAM, "binary"),
}
CATBOOST = {
    "Regression": _cat("number", "RMSE"),
    "Binary": _cat("words", "Logloss"),
    "Several classes": _cat("classes", "MultiClass"),
    "With NaN": _cat("binary", "Logloss"),
    "With NaN as the largest": _cat("number", "RMSE", nan_mode="Max"),
    "Poisson": _cat("positive", "Poisson"),
    "One against all": _cat("classes", "MultiClassOneVsAll"),
    "Several outputs": _cat("two", "MultiRMSE"),
    "`Lossguide`": _cat("classes", "MultiClass", grow_policy="Lossguide"),
    "Scaled": _cat("number", "RMSE"),
}
LIBRARIES = {"XGBoost": XGBOOST, "scikit-learn": SKLEARN, "CatBoost": CATBOOST}
EVERY_MODEL = [(library, title) for library, titles in LIBRARIES.items() for title in titles]


def rows_for(title, count=200, seed=99):
    rows = draw(count, seed, "NaN" in title)
    if "names" in title:
        # The category is last, where scikit-learn has to move it.
        frame = pd.DataFrame(rows[:, 1:], columns=list("abcde"))
        return frame.assign(town=pd.Categorical(NAMES[rows[:, 0].astype(int)], sorted(NAMES)))
    return pd.DataFrame(rows, columns=list("543210")) if "named" in title else rows


@cache
def fitted(library, title, seed=0):
    make, target = LIBRARIES[library][title]
    model, options = make(seed), {}
    labels = targets(draw(600, seed, "NaN" in title), seed)[target]
    if "stopping" in title:
        options = {"eval_set": [(draw(200, 7), targets(draw(200, 7), 7)[target])], "verbose": False}
    if "rank" in title:
        options = {"qid": np.arange(600) // 20}
    with warnings.catch_warnings(action="ignore"):
        model.fit(rows_for(title, 600, seed), labels, **options)
    if title == "Scaled":
        model.set_scale_and_bias(0.37, 2.5)
    return model


def predictor(model):
    """The library's own prediction, as a function of an array in which a category is its code."""

    def predict(rows):
        if "town" in getattr(model, "feature_names_in_", ()):
            codes = np.where((rows[:, -1] >= 0) & (rows[:, -1] < len(NAMES)), rows[:, -1], -1).astype(int)
            rows = pd.DataFrame(rows[:, :-1], columns=list("abcde")).assign(
                town=pd.Categorical.from_codes(codes, sorted(NAMES))
            )
        return getattr(model, "predict_proba", model.predict)(rows)

    return predict


def to_onnx(model, folder, width=N_COLUMNS):
    file, types = folder / "model.onnx", [("input", FloatTensorType([None, width]))]
    try:
        with warnings.catch_warnings(action="ignore"):
            if isinstance(model, catboost.CatBoost):
                model.save_model(str(file), format="onnx")
            elif isinstance(model, xgboost.XGBModel | xgboost.Booster):
                file.write_bytes(onnxmltools.convert_xgboost(model, initial_types=types).SerializeToString())
            else:
                file.write_bytes(
                    skl2onnx.to_onnx(model, np.zeros((1, width), np.float32)).SerializeToString()
                )
    except Exception as error:
        raise Refused from error
    return file


def to_script(model, folder):
    if isinstance(model, xgboost.XGBModel) and len(model.intercept_) == 1:
        # m2cgen reads the parameter and not the fitted value, so by default its code throws.
        model = copy.copy(model)
        model.base_score = float(model.intercept_[0])
    try:
        (folder / "model.js").write_text(m2cgen.export_to_javascript(model))
    except Exception as error:
        raise Refused from error
    return folder / "model.js"


def audited(convert, library, title, folder):
    """None if the converter refuses the model."""
    model = fitted(library, title)
    try:
        converted = convert(model, folder)
    except Refused:
        return None
    return audit.check(converted, model=model, rows=rows_for(title))


CONVERTERS = {
    "XGBoost": {"onnxmltools": to_onnx, "m2cgen": to_script},
    "scikit-learn": {"skl2onnx": to_onnx, "m2cgen": to_script},
    "CatBoost": {"catboost": to_onnx},
}
VERSIONS = {
    "XGBoost": xgboost.__version__,
    "scikit-learn": sklearn.__version__,
    "CatBoost": catboost.__version__,
}


def table_row(library, title, folder):
    cells = [outcome(audited(convert, library, title, folder)) for convert in CONVERTERS[library].values()]
    return f"| {title} | {' | '.join(cells)} |"
