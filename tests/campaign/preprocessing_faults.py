"""Faults and harmless changes in the preprocessing of what ships for a pipeline.

The gate is given a few complete rows, so that it must find most faults without one that shows them.
"""

import math
from functools import cache

from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from tests.campaign import preprocessing
from tests.campaign.change import Change

BASES = ("other",)
LAST_STEPS = ("XGBoost", "LightGBM", "random forest", "CatBoost")
STEPS = {"scaler": StandardScaler, "PCA": lambda: PCA(2)}


@cache
def fitted(last, step=None, **options):
    last = LogisticRegression() if last == "linear" else last
    imputer = SimpleImputer(add_indicator=True) if options.pop("indicator", False) else None
    return preprocessing.pipeline_for(
        "penguins", last, *([STEPS[step]()] if step else []), imputer=imputer, **options
    )


def few_rows(seed=0, count=5):
    """Rows with no gap, and no Gentoo penguin."""
    return (
        preprocessing.features("penguins")
        .dropna()
        .query("species != 'Gentoo'")
        .sample(count, random_state=seed)
    )


def attribute(graph, operator, name, holding=None):
    nodes = (node for node in graph.graph.node if node.op_type.startswith(operator))
    found = (one for node in nodes for one in node.attribute if one.name == name)
    return next(one for one in found if holding is None or holding in one.strings)


def stale_fill(graph):
    attribute(graph, "Imputer", "imputed_value_floats").floats[0] += 6


def rename_a_category(graph):
    names = attribute(graph, "OneHotEncoder", "cats_strings", b"Gentoo").strings
    names[:] = [name.replace(b"Gentoo", b"gentoo") for name in names]


def exchange_two_categories(graph):
    names = attribute(graph, "OneHotEncoder", "cats_strings", b"female").strings
    names[:2] = names[1], names[0]


def exchange_two_columns(graph):
    other = {"bill_length_mm": "bill_depth", "bill_depth": "bill_length_mm"}
    for node in graph.graph.node:
        node.input[:] = [other.get(name, name) for name in node.input]


def stale_mean(graph):
    attribute(graph, "Scaler", "offset").floats[0] += 0.002


def move_a_threshold(graph):
    columns, modes = (attribute(graph, "Tree", f"nodes_{name}") for name in ("featureids", "modes"))
    at = next(at for at, mode in enumerate(modes.strings) if mode != b"LEAF" and columns.ints[at] < 3)
    attribute(graph, "Tree", "nodes_values").floats[at] += 0.002


def rename_an_input(graph):
    graph.graph.input[0].name = "kind"
    for node in graph.graph.node:
        node.input[:] = ["kind" if name == "species" else name for name in node.input]


def graph_of(pipeline, change=None):
    graph = preprocessing.converted(pipeline, preprocessing.features("penguins"))
    if change:
        change(graph)
    return graph


def in_onnx(name, change=None, lasts=LAST_STEPS, n_rows=5, **options):
    def plant(site):
        pipeline = fitted(lasts[site.seed % len(lasts)], **options)
        site.subject = preprocessing.saved(graph_of(pipeline, change), site.root)
        site.options |= {"model": pipeline, "rows": few_rows(site.seed, n_rows)}

    return Change(f"pipeline: {name}", BASES, plant)


def in_function(name, change, **options):
    def plant(site):
        pipeline = fitted(LAST_STEPS[site.seed % len(LAST_STEPS)], "scaler")
        site.subject = lambda frame: preprocessing.predictions(pipeline, change(frame))
        site.options |= {"model": pipeline, "rows": few_rows(site.seed), **options}

    return Change(f"pipeline: a function that {name}", BASES, plant)


def _runs_the_graph(site):
    pipeline = fitted(LAST_STEPS[site.seed % len(LAST_STEPS)])
    site.subject = preprocessing.service(graph_of(pipeline))
    site.options |= {"model": pipeline, "rows": few_rows(site.seed)}


def _numbers_moved(frame, by):
    return frame.assign(**{name: frame[name] * by for name in preprocessing.table("penguins")[1]})


PIPELINE_FAULTS = [
    in_onnx("a stale fill value", stale_fill),
    in_onnx("a category renamed", rename_a_category),
    in_onnx("two categories exchanged", exchange_two_categories),
    in_onnx("two columns exchanged", exchange_two_columns),
    in_onnx("a stale mean in the scaler", stale_mean, step="scaler"),
    in_onnx("a threshold moved by 0.002", move_a_threshold),
    in_onnx("an input renamed", rename_an_input),
    in_onnx("a sparse matrix into XGBoost", lasts=["XGBoost", "XGBoost, regression"], sparse_threshold=1),
    in_onnx("add_indicator", indicator=True, lasts=["XGBoost", "random forest"]),
    in_onnx("a scaler before XGBoost", lasts=["XGBoost", "XGBoost, regression"], n_rows=150, step="scaler"),
    in_onnx("a stale fill value before PCA", stale_fill, step="PCA"),
    in_onnx("a category renamed before a linear model", rename_a_category, ["linear"], step="scaler"),
    in_function("fills gaps with zero", lambda frame: frame.fillna({"bill_length_mm": 0})),
    in_function("misspells a category", lambda frame: frame.replace({"species": {"Gentoo": "gentoo"}})),
    in_function("trims a name", lambda frame: frame.assign(species=frame["species"].str.strip())),
    in_function("takes -999 for a gap", lambda frame: frame.replace({"bill_length_mm": {-999: math.nan}})),
    in_function("rounds a column", lambda frame: frame.round({"bill depth": 0})),
    in_function(
        "moves the cuts by a few doubles, with --strict",
        lambda frame: _numbers_moved(frame, 1 + 1e-12),
        strict=True,
    ),
]
HARMLESS_IN_PIPELINES = [
    in_onnx("skl2onnx's file"),
    in_onnx("a sparse matrix into other trees", lasts=["LightGBM", "random forest"], sparse_threshold=1),
    in_onnx("a scaler that rounds none of the rows", lasts=["LightGBM", "CatBoost"], step="scaler"),
    in_onnx("a linear model", lasts=["linear"], step="scaler"),
    in_onnx("PCA", lasts=["LightGBM", "random forest"], step="PCA"),
    in_function("calls the pipeline", lambda frame: frame),
    Change("pipeline: a function that runs skl2onnx's file", BASES, _runs_the_graph),
]
