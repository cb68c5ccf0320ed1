"""scikit-learn's trees, forests and gradient boosting."""

import copy
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, Self

import numpy as np

from audit.arrays import Floats
from audit.cores import cores
from audit.errors import Unsupported
from audit.models.backend import Description, shares
from audit.models.sklearn.estimator import EstimatorBackend
from audit.trees.assembly import Tree, assemble, with_sides_swapped
from audit.trees.contract import Contract, cuts_for_float32
from audit.trees.forest import CATEGORY_LIMIT, Forest, Link, Summation

LINKS = {
    "IdentityLink": Link("identity"),
    "LogLink": Link("exp"),
    "LogitLink": Link("sigmoid"),
    "HalfLogitLink": Link("sigmoid", 2.0),
    "MultinomialLogit": Link("softmax"),
}
# For skl2onnx's faults.
CONVERSION_FIXES = {
    "NaN direction lost": "Set nodes_missing_value_tracks_true from each tree_.missing_go_to_left.",
    "categories read as numbers": "Train without categorical_features, on one column for each category.",
    "float32 rounding": "Predict on float32 rows, and round each of nodes_values down from num_threshold.",
}
ROWS_FOR_A_THREAD = 2_000


class _WithTrees(EstimatorBackend):
    library = "scikit-learn"
    kinds: tuple[str, ...]

    @classmethod
    def from_fitted(cls, fitted: Any) -> Self | None:
        # A subclass may predict in its own way.
        kind = type(fitted)
        is_one = (
            kind.__module__.startswith("sklearn.")
            and kind.__name__.removesuffix("Classifier").removesuffix("Regressor") in cls.kinds
        )
        return cls(fitted) if is_one and hasattr(fitted, "n_features_in_") else None

    def _outline(self, link: Link, inputs: Contract, gains: Any) -> Description:
        outline, fitted = super().outline(), self.fitted
        quantile = getattr(fitted, "quantile", getattr(fitted, "alpha", None))
        task = replace(outline.task, quantile=quantile if getattr(fitted, "loss", "") == "quantile" else None)
        return replace(
            outline,
            signature=replace(outline.signature, link=link),
            task=task,
            conversion_fixes=CONVERSION_FIXES,
            inputs=inputs,
            importance=shares(gains),
        )

    def _forest(self, trees: list[Tree], sizes: list[Any], **more: Any) -> Forest:
        """`sizes` has, for each tree, how many training rows came to each node."""
        outline = self.outline()
        signature, learnt = outline.signature, np.zeros(outline.signature.n_features, bool)
        # With no NaN to learn from, a split sends it to its larger side.
        for tree, size in zip(trees, sizes, strict=True):
            larger = size[tree.left].astype(np.int64) - size[tree.right]
            is_learnt = np.where(tree.nan_left, larger < 0, larger > 0) | np.isinf(tree.cut)
            learnt[tree.feature[is_learnt & (tree.feature >= 0)]] = True
        return assemble(
            trees,
            signature.n_features,
            signature.n_outputs,
            link=signature.link,
            feature_names=self.names,
            complete_columns=tuple(np.flatnonzero(~learnt).tolist()),
            float32_input=outline.inputs.float32,
            **more,
        )


class ForestBackend(_WithTrees):
    kinds = ("DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees")

    def __init__(self, fitted: Any) -> None:
        super().__init__(copy.copy(fitted))
        self._members = getattr(fitted, "estimators_", [fitted])
        # On more threads the trees are added in no fixed order.
        self.fitted.n_jobs, self.fitted.verbose = 1, 0

    def outline(self) -> Description:
        link = Link("identity", average=len(self._members) > 1, of_shares=self.gives_probabilities)
        inputs = Contract(float32=True, takes_nan=self._takes_nan(), takes_infinity=False)
        return self._outline(link, inputs, self.fitted.feature_importances_)

    def read_trees(self) -> Forest:
        trees = [member.tree_ for member in self._members]
        first = 1 if len(self.labels) == 2 else 0
        read = [_tree(tree, tree.value.reshape(tree.node_count, -1)[:, first:]) for tree in trees]
        return self._forest(read, [tree.n_node_samples for tree in trees])

    def scores(self, rows: Any, raw: bool) -> Floats:
        if raw and len(self._members) > 1:
            parts = (EstimatorBackend(member).scores(np.asarray(rows), False) for member in self._members)
            return np.asarray(sum(parts))
        blocks = np.array_split(np.asarray(rows), min(cores(), 1 + len(rows) // ROWS_FOR_A_THREAD))
        with ThreadPoolExecutor(len(blocks)) as pool:
            return np.vstack(list(pool.map(self._quietly, blocks)))

    def _quietly(self, rows: Any) -> Floats:
        # scikit-learn adds up its input to look for infinity, and extreme probes overflow that sum.
        with np.errstate(all="ignore"):
            return super().scores(rows, False)

    def _takes_nan(self) -> bool:
        try:
            self.scores(np.full((1, self.fitted.n_features_in_), np.nan), False)
        except ValueError:
            return False
        return True


class BoostingBackend(_WithTrees):
    kinds = ("GradientBoosting",)

    def outline(self) -> Description:
        inputs = Contract(float32=True, takes_nan=False, takes_infinity=False)
        return self._outline(_link(self.fitted), inputs, self.fitted.feature_importances_)

    def read_trees(self) -> Forest:
        fitted = self.fitted
        if fitted.init not in (None, "zero"):
            raise Unsupported("starts from another estimator's predictions")
        trees = [
            replace(_tree(member.tree_, fitted.learning_rate * member.tree_.value[:, 0]), output=output)
            for members in fitted.estimators_
            for output, member in enumerate(members)
        ]
        base = fitted._raw_predict_init(np.zeros((1, fitted.n_features_in_), np.float32))[0]
        sizes = [member.tree_.n_node_samples for member in fitted.estimators_.flat]
        return self._forest(trees, sizes, summation=Summation(tuple(base.tolist())))

    def scores(self, rows: Any, raw: bool) -> Floats:
        return _raw(self, rows) if raw else super().scores(rows, raw)


class HistogramBackend(_WithTrees):
    kinds = ("HistGradientBoosting",)

    def __init__(self, fitted: Any) -> None:
        super().__init__(fitted)
        is_category = (
            fitted.is_categorical_
            if fitted.is_categorical_ is not None
            else np.zeros(fitted.n_features_in_, bool)
        )
        # It moves the columns of categories to the front, and numbers each one's values.
        self._columns, self._values = np.argsort(~is_category, kind="stable"), {}
        if is_category.any():
            lists = fitted._preprocessor.named_transformers_["encoder"].categories_
            known = (
                [value for value in values.tolist() if value == value and value is not None]
                for values in lists
            )
            self._values = dict(zip(self._columns.tolist(), known, strict=False))
        # A whole number stands for itself. Any other value is a name, and stands for its place in the list.
        self._named = {
            column: values for column, values in self._values.items() if not all(map(_is_code, values))
        }

    def outline(self) -> Description:
        nodes = np.concatenate([tree.nodes for trees in self.fitted._predictors for tree in trees])
        splits = nodes[nodes["is_leaf"] == 0]
        gains = np.bincount(self._columns[splits["feature_idx"]], splits["gain"], len(self._columns))
        outline = self._outline(_link(self.fitted), Contract(takes_infinity=not self._values), gains)
        return replace(outline, signature=replace(outline.signature, categories=self._named))

    def read_trees(self) -> Forest:
        predictors = [
            (tree, output) for trees in self.fitted._predictors for output, tree in enumerate(trees)
        ]
        return self._forest(
            [self._tree(*each) for each in predictors],
            [tree.nodes["count"] for tree, _ in predictors],
            summation=Summation(tuple(np.ravel(self.fitted._baseline_prediction).tolist())),
            categories={column: tuple(self._codes(column)) for column in self._values},
        )

    def scores(self, rows: Any, raw: bool) -> Floats:
        return _raw(self, rows) if raw else super().scores(rows, raw)

    def as_given(self, rows: Any) -> Any:
        if not self._named:
            return super().as_given(rows)
        import pandas as pd

        frame = pd.DataFrame(np.asarray(rows))
        for column, names in self._named.items():
            frame[column] = frame[column].map(dict(enumerate(names))).astype(object)
        return super().as_given(frame)

    def _codes(self, column: int) -> list[int]:
        return (
            list(range(len(self._values[column])))
            if column in self._named
            else list(map(int, self._values[column]))
        )

    def _tree(self, predictor: Any, output: int) -> Tree:
        nodes, sets = predictor.nodes, {}
        is_split, nan_left = nodes["is_leaf"] == 0, nodes["missing_go_to_left"] == 1
        feature = np.where(is_split, self._columns[nodes["feature_idx"]], -1)
        for node in np.flatnonzero(is_split & (nodes["is_categorical"] == 1)).tolist():
            words = predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]].astype("<u4")
            goes_left = np.unpackbits(words.view(np.uint8), bitorder="little").astype(bool)
            # An unknown category goes with NaN, so the set is the other side.
            codes = self._codes(int(feature[node]))
            sets[node] = tuple(
                code for code, left in zip(codes, goes_left, strict=False) if left != nan_left[node]
            )
        left, right = (nodes[side].astype(np.int64) for side in ("left", "right"))
        tree = Tree(
            feature, nodes["num_threshold"], left, right, nan_left, nodes["value"][:, None], output, sets
        )
        return with_sides_swapped(tree, [node for node in sets if nan_left[node]]) if sets else tree


def _tree(tree: Any, leaves: Floats) -> Tree:
    feature = np.where(tree.children_left < 0, -1, tree.feature)
    nan_left = tree.missing_go_to_left.astype(bool)
    return Tree(
        feature, cuts_for_float32(tree.threshold), tree.children_left, tree.children_right, nan_left, leaves
    )


def _link(fitted: Any) -> Link:
    return LINKS.get(type(fitted._loss.link).__name__, Link("identity"))


def _raw(backend: EstimatorBackend, rows: Any) -> Floats:
    fitted = backend.fitted
    is_classifier = bool(backend.labels)
    predict = (
        fitted.decision_function
        if is_classifier
        else fitted.predict
        if _link(fitted).is_identity
        else fitted._raw_predict
    )
    return np.asarray(predict(backend.as_given(rows)), float).reshape(len(rows), -1)


def _is_code(value: Any) -> bool:
    return isinstance(value, int | float) and 0 <= value < min(CATEGORY_LIMIT, 2**24) and value == int(value)
