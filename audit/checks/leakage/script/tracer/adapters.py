"""One short adapter for each library: which of its calls go to which handler."""

import importlib
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from audit.checks.leakage.script.tracer import data_calls, model_calls
from audit.checks.leakage.script.tracer.hooks import hook

# The gate imports these before the script does, so that a name taken from one is the hooked one.
IMPORTED_AHEAD = (
    *("pandas", "numpy", "scipy", "sklearn", "imblearn", "category_encoders", "feature_engine", "joblib"),
    *("lightgbm", "xgboost", "catboost", "matplotlib", "seaborn", "plotly", "statsmodels"),
)
# Libraries whose tables or models the gate would not see.
NOT_FOLLOWED = (
    *("polars", "duckdb", "dask", "modin", "pyspark"),
    *("torch", "tensorflow", "keras", "jax", "h2o", "pycaret", "autogluon", "prophet"),
)
PREDICTING = "predict predict_proba predict_log_proba decision_function score"
CROSS_VALIDATING = (
    "cross_val_score cross_validate cross_val_predict learning_curve validation_curve permutation_test_score"
)
METRICS = ("_score", "_error", "_loss", "_report", "confusion_matrix", "_curve", "corrcoef")


def import_and_adapt(modules: Iterable[str]) -> None:
    for name in modules:
        if name.partition(".")[0] in IMPORTED_AHEAD:
            # The script's own import will say what is wrong.
            with suppress(Exception):
                importlib.import_module(name)
    for name, adapt in ADAPTERS.items():
        if name in sys.modules:
            adapt(sys.modules[name])


def _pandas(pandas: Any) -> None:
    readers = (name for name in dir(pandas) if name.startswith("read_"))
    hook(pandas, " ".join(readers), data_calls.read, from_anywhere=True)
    for kind in (pandas.DataFrame, pandas.core.generic.NDFrame):
        hook(kind, "to_csv to_parquet to_pickle to_excel to_feather to_json", data_calls.saving(0, 1))
        hook(kind, "to_sql", data_calls.save_to_database)
        hook(kind, "sample", data_calls.sample)
    hook(pandas.DataFrame, "duplicated", data_calls.mark_duplicates, from_anywhere=True)


def _numpy(numpy: Any) -> None:
    hook(numpy, "load loadtxt genfromtxt", data_calls.read)
    hook(numpy, "save savetxt", data_calls.saving(1, 0))


def _estimators(root: type) -> None:
    for kind in {base for one in _descendants(root) for base in one.__mro__ if base is not object}:
        hook(kind, "fit fit_transform fit_predict", model_calls.fit)
        hook(kind, "fit_resample", data_calls.resample)
        hook(kind, "transform", model_calls.transform)
        hook(kind, PREDICTING, model_calls.predict, from_anywhere=True)


def _splitters(selection: Any) -> None:
    hook(selection, "train_test_split", data_calls.split_arrays)
    hook(selection, CROSS_VALIDATING, model_calls.cross_validate)
    for kind in {base for one in vars(selection).values() if isinstance(one, type) for base in one.__mro__}:
        hook(kind, "split", data_calls.split_into_folds)


def _datasets(datasets: Any) -> None:
    names = (name for name in datasets.__all__ if name.startswith(("load_", "fetch_", "make_")))
    hook(datasets, " ".join(names), data_calls.load_dataset)


def _joblib(joblib: Any) -> None:
    # The user's own loop runs here, where it can be followed.
    hook(joblib.Parallel, "__call__", lambda run, call: run.as_the_users(call.arguments[1]))


def _boosting(library: Any, containers: str, models: str) -> None:
    hook(library, "train cv", model_calls.train)
    for name in containers.split():
        hook(getattr(library, name), "__init__", model_calls.keep_contents)
    for name in models.split():
        _estimators(getattr(library, name))
        hook(getattr(library, name), "inplace_predict", model_calls.predict)
        for kind in _descendants(getattr(library, name)):
            hook(kind, "save_model", model_calls.save_model)
            hook(kind, "load_model __init__" if name == "Booster" else "load_model", model_calls.load_model)


def _statsmodels(base: Any) -> None:
    for kind in _descendants(base.Results):
        hook(kind, "predict forecast", data_calls.cannot_follow("the models of statsmodels"))


def _plotly(plotly: Any) -> None:
    """Showing a figure would need IPython, or wait for a browser. Every figure's own show calls this one."""
    plotly.io.show = lambda *arguments, **keywords: None
    if offline := sys.modules.get("plotly.offline"):
        hook(offline, "iplot init_notebook_mode", lambda run, call: None)


def _csv(csv: Any) -> None:
    for owner, name in ((csv, "reader"), (csv.DictReader, "__init__")):
        hook(owner, name, data_calls.cannot_follow("rows that are read with the csv module"))


def _descendants(kind: type) -> Iterator[type]:
    yield kind
    children: list[type] = kind.__subclasses__()
    for child in children:
        yield from _descendants(child)


ADAPTERS: dict[str, Callable[[Any], None]] = {
    "pandas": _pandas,
    "numpy": _numpy,
    "csv": _csv,
    "joblib": _joblib,
    "plotly": _plotly,
    "statsmodels.base.model": _statsmodels,
    "sklearn.base": lambda base: _estimators(base.BaseEstimator),
    "sklearn.model_selection": _splitters,
    "sklearn.datasets": _datasets,
    "sklearn.utils": lambda utils: hook(utils, "shuffle resample", data_calls.split_arrays),
    "sklearn.metrics": lambda metrics: hook(
        metrics, " ".join(name for name in metrics.__all__ if name.endswith(METRICS)), model_calls.metric
    ),
    "lightgbm": lambda library: _boosting(library, "Dataset", "Booster"),
    "xgboost": lambda library: _boosting(library, "DMatrix QuantileDMatrix", "Booster XGBModel"),
    "catboost": lambda library: _boosting(library, "Pool", "CatBoost"),
}
