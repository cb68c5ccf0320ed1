"""The libraries whose models the gate reads through the library itself."""

from typing import Any

from audit.models.backend import Backend, predicts_in_its_own_way
from audit.models.catboost.backend import CatBoostBackend
from audit.models.sklearn.estimator import EstimatorBackend
from audit.models.sklearn.trees import BoostingBackend, ForestBackend, HistogramBackend
from audit.models.xgboost.backend import XGBoostBackend

# The last takes anything that can predict.
BACKENDS: list[type[Backend]] = [
    XGBoostBackend,
    CatBoostBackend,
    ForestBackend,
    BoostingBackend,
    HistogramBackend,
    EstimatorBackend,
]


def backend_of_file(start: bytes) -> type[Backend] | None:
    return next((backend for backend in BACKENDS if backend.recognises(start)), None)


def backend_of_object(fitted: Any) -> Backend | None:
    backends = [EstimatorBackend] if predicts_in_its_own_way(fitted) else BACKENDS
    return next(filter(None, (backend.from_fitted(fitted) for backend in backends)), None)


def how_to_install(module: str) -> str:
    """Continues "It ..."."""
    package = module.partition(".")[0]
    if package in {backend.package for backend in BACKENDS} - {"sklearn"}:
        return f"needs {package}: `pip install {package}`"
    return f"needs the module {module}: install it, or run the gate from the folder that has it"
