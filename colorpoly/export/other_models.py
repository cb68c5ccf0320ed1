"""What people hand over in place of a LightGBM model, and the step that gets them one."""

import re
import shlex
from pathlib import Path
from typing import Any

from colorpoly.errors import InputError

PICKLE_SUFFIXES = {".pkl", ".pickle", ".joblib", ".jbl"}
PICKLE_START = re.compile(rb"\x80[\x02-\x05]")
# As JSON, as UBJSON, and in the old binary format.
XGBOOST_START = re.compile(rb'\s*\{\s*"learner"|\{L.{8}learner|binf', re.DOTALL)
CV_BOOSTER_START = re.compile(rb'\s*\{\s*"boosters"')
MLFLOW_TEXT = "model.lgb"
ONLY_LIGHTGBM = (
    "and colorpoly exports only LightGBM. Train an LGBMClassifier or LGBMRegressor on your X and y:"
)
RETRAIN = "  import lightgbm; lightgbm.LGBMClassifier().fit(X, y).booster_.save_model('model.txt')"


def refuse_folder(path: Path) -> None:
    if not (path / "MLmodel").is_file():
        raise InputError("it is a folder; name the model's file")
    if (path / MLFLOW_TEXT).is_file():
        command = f"colorpoly export {shlex.quote(f'model={path / MLFLOW_TEXT}')}"
        raise InputError("it is an MLflow model's folder. Export the LightGBM file in it:", f"  {command}")
    if (path / "model.pkl").is_file():
        raise _pickle(path / "model.pkl", "it is an MLflow model's folder with a pickle in it")
    raise InputError(
        "it is an MLflow model's folder. If the model is LightGBM's, convert it in Python:",
        f"  import mlflow; m = mlflow.lightgbm.load_model({str(path)!r}); "
        "getattr(m, 'booster_', m).save_model('model.txt')",
    )


def refuse_other_file(path: Path, content: bytes) -> None:
    if PICKLE_START.match(content) or (PICKLE_SUFFIXES & {*path.suffixes} and b"tree" not in content[:8]):
        raise _pickle(path, "it is a pickle")
    if XGBOOST_START.match(content):
        raise InputError(f"it is an XGBoost model, {ONLY_LIGHTGBM}", RETRAIN)
    if CV_BOOSTER_START.match(content):
        raise InputError(
            "it is a CVBooster, with one model for each fold. Train one on all rows, or take a fold's:",
            f"  import lightgbm; lightgbm.CVBooster({str(path)!r}).boosters[0].save_model('fold_model.txt')",
        )


def refuse_other_object(model: Any) -> None:
    kind = type(model)
    if kind.__module__.startswith("xgboost"):
        raise InputError(f"it is an XGBoost model, {ONLY_LIGHTGBM}", RETRAIN)
    if kind.__name__ == "CVBooster":
        raise InputError(
            "it is a CVBooster, with one model for each fold. Train one on all rows, or pass a fold's:",
            "  model.boosters[0]",
        )
    if hasattr(model, "steps"):
        raise InputError(
            "it is a scikit-learn Pipeline, and only its last step can be exported. Your page must then do "
            "what the earlier steps do. Pass that step:",
            "  model[-1]",
        )
    if hasattr(model, "get_params") and model.get_params().get("pred_early_stop"):
        raise InputError(
            "it has pred_early_stop, so its predict leaves out trees that a page would use. Turn that off:",
            "  model.set_params(pred_early_stop=False)",
        )


def _pickle(path: Path, what: str) -> InputError:
    return InputError(
        f"{what}, and loading one runs its code. If you trust it, convert it in Python:",
        f"  import joblib; m = joblib.load({str(path)!r}); "
        f"getattr(m, 'booster_', m).save_model({path.stem + '_model.txt'!r})",
    )
