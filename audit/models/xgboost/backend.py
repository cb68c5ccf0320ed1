"""An XGBoost model, from JSON, UBJSON or a fitted object."""

import codecs
import copy
import re
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import msgspec
import numpy as np

from audit.arrays import Floats
from audit.errors import Unsupported
from audit.io.rows import Names
from audit.models.backend import Backend, Description, package_of, shares
from audit.models.predictor import Signature
from audit.models.reference import Habits, Task
from audit.models.xgboost.trees import read_trees, trees_in
from audit.trees.contract import Contract
from audit.trees.forest import Forest, Link, Summation

OBJECTIVES = {
    **dict.fromkeys(
        (
            "reg:squarederror",
            "reg:linear",
            "reg:squaredlogerror",
            "reg:pseudohubererror",
            "reg:absoluteerror",
        ),
        ("identity", "regression"),
    ),
    "reg:quantileerror": ("identity", "regression"),
    "reg:logistic": ("sigmoid", "probability"),
    "binary:logistic": ("sigmoid", "classification"),
    "binary:logitraw": ("identity", "other"),
    "binary:hinge": ("step", "other"),
    **dict.fromkeys(("multi:softprob", "multi:softmax"), ("softmax", "classification")),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie"), ("exp", "regression")),
    **dict.fromkeys(("survival:cox", "survival:aft"), ("exp", "other")),
    **dict.fromkeys(("rank:pairwise", "rank:ndcg", "rank:map"), ("identity", "ranking")),
}
# For onnxmltools' faults.
CONVERSION_FIXES = {
    "trees in the wrong outputs": "Set class_ids or target_ids from tree_info in the model's JSON.",
    "trees missing": "Convert booster[: booster.best_iteration + 1], or all of the booster.",
    **dict.fromkeys(
        ("columns reordered", "columns shifted"), "Set booster.feature_names = None before you convert it."
    ),
}


class XGBoostBackend(Backend):
    library, package = "XGBoost", "xgboost"

    def __init__(self, booster: Any, is_file: bool = False, wrapper: Any = None) -> None:
        """A scikit-learn `wrapper` stops at the best iteration, and a bare booster does not."""
        self._whole, self._is_file = booster, is_file
        self._missing = np.nan if getattr(wrapper, "missing", None) is None else float(wrapper.missing)
        self._labels = wrapper.classes_.tolist() if hasattr(wrapper, "classes_") else None
        self._all = booster.num_boosted_rounds()
        self._best = min(self._all, 1 + int(booster.attr("best_iteration") or self._all))
        self._used = self._best if is_file or wrapper is not None else self._all

    @classmethod
    def recognises(cls, start: bytes) -> bool:
        return bool(re.match(rb'(\xef\xbb\xbf)?\s*\{(.{0,60}"learner"|L.{8}learner)|binf', start, re.DOTALL))

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        import xgboost

        content = content.removeprefix(codecs.BOM_UTF8).lstrip()
        if not content.startswith((b"{L", b"binf")):
            # XGBoost takes JSON that was indented for UBJSON.
            content = b"{" + content[1:].lstrip()
        return cls(xgboost.Booster(model_file=bytearray(content)), is_file=True)

    @classmethod
    def from_fitted(cls, fitted: Any) -> Self | None:
        if cls.package not in package_of(fitted):
            return None
        if hasattr(fitted, "get_booster"):
            return cls(fitted.get_booster(), wrapper=fitted)
        return cls(fitted) if hasattr(fitted, "save_raw") else None

    def with_rounds(self, count: int) -> Self:
        other = copy.copy(self)
        other._used = count
        for name in ("_booster", "_learner"):
            vars(other).pop(name, None)
        return other

    @cached_property
    def _learner(self) -> dict[str, Any]:
        """The model as XGBoost writes it today, whatever wrote the file."""
        text = re.sub(rb"(?<=[\[,:])(-?Infinity|NaN)(?=[\],}])", rb'"\1"', self._booster.save_raw("json"))
        return dict(msgspec.json.decode(text)["learner"])

    @cached_property
    def _booster(self) -> Any:
        # A copy, so that nothing here changes the caller's own.
        booster = self._whole[: self._used] if self._used < self._all else self._whole.copy()
        booster.set_param({"device": "cpu", "nthread": 0, "verbosity": 0})
        if b'"multi:softmax"' in booster.save_config().encode():
            booster.set_param({"objective": "multi:softprob"})
        return booster

    def outline(self) -> Description:
        import xgboost

        learner, objective = self._learner, self._learner["objective"]
        link, kind = OBJECTIVES.get(objective["name"], ("identity", "other"))
        sizes = learner["learner_model_param"]
        n_features, n_targets = int(sizes["num_feature"]), int(sizes.get("num_target", 1))
        alpha = re.fullmatch(
            r"\[?([0-9.]+)\]?", objective.get("quantile_loss_param", {}).get("quantile_alpha", "")
        )
        coded, names = self._coded_columns(), self._category_names()
        return Description(
            self.library,
            {self.package: xgboost.__version__},
            Signature(
                n_features,
                max(int(sizes["num_class"]), n_targets),
                Link(link),
                tuple(self._whole.feature_names or ()),
                names,
                self._labels if n_targets == 1 else None,
            ),
            Task("other") if n_targets > 1 else Task(kind, float(alpha[1]) if alpha else None),  # type: ignore[arg-type]
            Contract(float32=True, takes_infinity=False),
            habits=self._habits(),
            splits_at_data=True,
            conversion_fixes=CONVERSION_FIXES,
            importance=self._importance(n_features),
            coded_columns=tuple(column for column in coded if column not in names),
            rounds=(self._best, self._all, None if self._is_file else self._used)
            if self._best < self._all
            else None,
        )

    def read_trees(self) -> Forest:
        outline = self.outline()
        if self._missing != 0 and not np.isnan(self._missing):
            raise Unsupported(f"reads {self._missing:g} as missing")
        forest = read_trees(self._learner["gradient_booster"], outline.signature, self._missing == 0)
        return replace(forest, summation=Summation(self._margins(), float32=True))

    def misreadings(self, forest: Forest) -> dict[str, Forest]:
        if not (booster := self._learner["gradient_booster"]).get("weight_drop"):
            return {}
        unweighted = read_trees(booster | {"weight_drop": None}, self.outline().signature, self._missing == 0)
        return {"has lost the weights of DART's trees": replace(unweighted, summation=forest.summation)}

    def scores(self, rows: Any, raw: bool) -> Floats:
        return self._predict(self._booster, np.asarray(rows, float), raw)

    def _predict(self, booster: Any, rows: Floats, raw: bool) -> Floats:
        import xgboost

        matrix = xgboost.DMatrix(rows, missing=self._missing)
        scores = booster.predict(matrix, output_margin=raw, validate_features=False)
        return np.asarray(scores, float).reshape(len(rows), -1)

    def _margins(self) -> tuple[float, ...]:
        """What each sum starts from. Only XGBoost's own logarithm gives that to the bit, so it is asked."""
        import xgboost

        document = msgspec.json.decode(re.sub(rb"-?Infinity|NaN", b"0.0", self._booster[:1].save_raw("json")))
        for tree in trees_in(document["learner"]["gradient_booster"])["trees"]:
            for key in tree.keys() & {"split_conditions", "base_weights", "leaf_weights"}:
                tree[key] = [0.0] * len(tree[key])
        empty = xgboost.Booster(model_file=bytearray(msgspec.json.encode(document)))
        return tuple(self._predict(empty, np.ones((1, empty.num_features())), True)[0].tolist())

    def _habits(self) -> Habits:
        lists = trees_in(self._learner["gradient_booster"]).get("cats", {}).get("enc", [])
        is_unreadable = sum(bool(one["values"]) for one in lists) > sum(
            map(bool, self._category_names().values())
        )
        config = self._whole.save_config()
        outputs = {'"multi:softmax"': "class numbers", '"multi:softprob"': "probabilities"}
        return Habits(
            refuses_new_names=True,
            plain_output=next((output for name, output in outputs.items() if name in config), None),
            unreadable_names=msgspec.json.encode(lists) if is_unreadable else b"",
        )

    def _coded_columns(self) -> list[int]:
        return [column for column, kind in enumerate(self._whole.feature_types or ()) if kind == "c"]

    def _category_names(self) -> dict[int, Names]:
        lists = trees_in(self._learner["gradient_booster"]).get("cats", {}).get("enc", [])
        names: dict[int, Names] = {}
        for column, listed in enumerate(lists):
            values, ends = listed["values"], listed.get("offsets")
            if ends is None:
                names[column] = values
            # XGBoost cuts names that are not ASCII in the wrong places.
            elif values and min(values) >= 0 and max(values) < 128:
                names[column] = [bytes(values[start:end]).decode() for start, end in pairwise(ends)]
        return names

    def _importance(self, n_features: int) -> dict[int, float]:
        gains = np.zeros(n_features)
        for tree in trees_in(self._learner["gradient_booster"]).get("trees", ()):
            is_split = np.array(tree["left_children"]) >= 0
            columns = np.array(tree["split_indices"])[is_split].clip(0, n_features - 1)
            np.add.at(gains, columns, np.array(tree["loss_changes"], float)[: len(is_split)][is_split])
        return shares(gains)
