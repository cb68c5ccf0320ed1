"""A CatBoost model, from .cbm, JSON or a fitted object."""

import codecs
import json
import re
import tempfile
from pathlib import Path
from typing import Any, Self

import numpy as np

from audit.arrays import Floats
from audit.errors import Unsupported
from audit.models.backend import Backend, Description, package_of
from audit.models.catboost.trees import read_trees
from audit.models.predictor import Signature
from audit.models.reference import Task
from audit.trees.contract import Contract
from audit.trees.forest import Forest, Link

# By loss: its link, and what it is trained for. Any other loss has no link.
LOSSES = {
    **dict.fromkeys(("Logloss", "Focal", "MultiClassOneVsAll"), ("sigmoid", "classification")),
    "CrossEntropy": ("sigmoid", "probability"),
    **dict.fromkeys(("MultiLogloss", "MultiCrossEntropy"), ("sigmoid", "other")),
    "MultiClass": ("softmax", "classification"),
    **dict.fromkeys(("Poisson", "Tweedie"), ("exp", "regression")),
    **dict.fromkeys(
        ("RMSE", "MAE", "MAPE", "Quantile", "Huber", "LogCosh", "Lq", "Expectile"), ("identity", "regression")
    ),
}
PREDICTION_TYPES = {
    "identity": "RawFormulaVal",
    "exp": "Exponent",
    "sigmoid": "Probability",
    "softmax": "Probability",
}
# It has a link for only one of its two outputs.
WITH_VARIANCE = "RMSEWithUncertainty"


class CatBoostBackend(Backend):
    library, package = "CatBoost", "catboost"
    needs = ("pandas", "pyarrow")

    def __init__(self, model: Any) -> None:
        self._model = model
        settings = json.loads(dict(model.get_metadata()).get("params", "{}"))
        self._loss = settings.get("loss_function") or {}
        self._link, self._kind = LOSSES.get(self._loss.get("type", ""), ("identity", "other"))
        self._text_columns = tuple(
            sorted([*model.get_cat_feature_indices(), *model.get_text_feature_indices()])
        )

    @classmethod
    def recognises(cls, start: bytes) -> bool:
        return bool(re.match(rb'CBM1|(\xef\xbb\xbf)?\s*\{\s*"(ctr_data|features_info)"', start))

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        import catboost

        if not content.startswith(b"CBM1"):
            json.loads(content)  # CatBoost takes what it can from JSON that was cut short
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "model")).write_bytes(content.removeprefix(codecs.BOM_UTF8))
            return cls(
                catboost.CatBoost().load_model(str(file), "cbm" if content.startswith(b"CBM1") else "json")
            )

    @classmethod
    def from_fitted(cls, fitted: Any) -> Self | None:
        return (
            cls(fitted)
            if cls.package in package_of(fitted) and hasattr(fitted, "is_fitted") and fitted.is_fitted()
            else None
        )

    def outline(self) -> Description:
        import catboost

        names = tuple(self._model.feature_names_)
        is_numbered = names == tuple(map(str, range(len(names))))
        labels = self._model.classes_.tolist() if self._kind == "classification" else None
        row = [[("" if column in self._text_columns else 0) for column in range(len(names))]]
        n_outputs = self._predict(row, "RawFormulaVal").shape[1]
        alpha = (
            self._loss.get("params", {}).get("alpha", 0.5) if self._loss.get("type") == "Quantile" else None
        )
        return Description(
            self.library,
            {self.package: catboost.__version__},
            Signature(
                len(names), n_outputs, Link(self._link), () if is_numbered else names, {}, labels or None
            ),
            Task(self._kind, alpha and float(alpha)),  # type: ignore[arg-type]
            Contract(float32=True),
            conversion_fixes={
                "wrong label": "Leave out the label output, and choose the class from the probabilities."
            },
            text_columns=self._text_columns,
        )

    def read_trees(self) -> Forest:
        if self._text_columns:
            raise Unsupported("has columns of categories or text, which CatBoost hashes")
        if self._loss.get("type") == WITH_VARIANCE:
            raise Unsupported("has a link for only one of its outputs")
        with tempfile.TemporaryDirectory() as folder:
            self._model.save_model(file := str(Path(folder, "model.json")), format="json")
            return read_trees(json.loads(Path(file).read_bytes()), self.outline().signature)

    def scores(self, rows: Any, raw: bool) -> Floats:
        rows = np.asarray(rows, object if self._text_columns else float)
        if self._loss.get("type") == WITH_VARIANCE and not raw:
            return self._predict(rows, WITH_VARIANCE)
        scores = self._predict(rows, "RawFormulaVal" if raw else PREDICTION_TYPES[self._link])
        has_both_classes = not raw and self._link == "sigmoid" and not self._loss["type"].startswith("Multi")
        return scores[:, 1:] if has_both_classes else scores

    def predicted_labels(self, rows: Any) -> list[object] | None:
        import catboost

        if self._kind != "classification":
            return None
        return list(
            np.ravel(
                catboost.CatBoost.predict(self._model, np.asarray(rows), prediction_type="Class")
            ).tolist()
        )

    def _predict(self, rows: Any, kind: str) -> Floats:
        import catboost

        # Its subclasses each take other kinds.
        scores = catboost.CatBoost.predict(self._model, rows, prediction_type=kind)
        return np.asarray(scores, float).reshape(len(rows), -1)
