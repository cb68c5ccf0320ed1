"""Faults and harmless changes in ONNX files, generated JavaScript, Python functions and files of scores."""

import re
from dataclasses import replace

import lightgbm
import numpy as np
import onnx
import pandas as pd

from audit.cli.probes import write_probes
from audit.models.lightgbm.text import read_booster
from audit.options.declared import ProbesOptions
from audit.trees import evaluate
from tests.campaign.change import Change
from tests.campaign.converters import by_colorpoly, by_m2cgen, by_onnxmltools, by_treelite
from tests.campaign.models import draw_rows

SIMPLE = ("lone simple",)


def lone(*flavours):
    return tuple(f"lone {flavour}" for flavour in flavours)


def in_onnx(name, change=None, bases=SIMPLE, convert=by_onnxmltools, **options):
    """`change` gets the site, the graph, and the first ensemble's attributes by name."""

    def plant(site):
        site.subject = convert(site.model, site.root, **options)
        site.options["rows"] = draw_rows(site.flavour, 50, np.random.default_rng([site.seed, 1]))
        if change:
            model = onnx.load(site.subject)
            ensemble = next(node for node in model.graph.node if node.op_type.startswith("Tree"))
            change(site, model.graph, {attribute.name: attribute for attribute in ensemble.attribute})
            onnx.save(model, site.subject)

    return Change(name, bases, plant)


def at_a_node(mode, key, field, change):
    def edit(site, _, attributes):
        node = site.choose(
            [at for at, found in enumerate(attributes["nodes_modes"].strings) if found == mode]
        )
        values = getattr(attributes[key], field)
        values[node] = change(values[node])

    return edit


def two_float32s_up(value):
    return float(np.nextafter(np.nextafter(np.float32(value), np.float32(9)), np.float32(9)))


def move_a_leaf(site, _, attributes):
    weights = next(value for name, value in attributes.items() if name.endswith("_weights")).floats
    at = site.choose(range(len(weights)))
    weights[at] = two_float32s_up(weights[at])


def move_an_exact_threshold(site, _, attributes):
    thresholds = onnx.numpy_helper.to_array(attributes["nodes_splits"].t).copy()
    thresholds[0] = np.nextafter(thresholds[0], 9)
    attributes["nodes_splits"].t.CopyFrom(onnx.numpy_helper.from_array(thresholds))


def swap_class_ids(_, __, attributes):
    attributes["class_ids"].ints[:] = [(1, 0, 2)[number] for number in attributes["class_ids"].ints]


def swap_zipmap_keys(_, graph, __):
    next(node for node in graph.node if node.op_type == "ZipMap").attribute[0].ints.reverse()


def replace_operator(old, new):
    def edit(_, graph, __):
        next(node for node in graph.node if node.op_type == old).op_type = new

    return edit


def add_the_average(site, graph, _):
    graph.initializer.append(onnx.numpy_helper.from_array(np.float32(site.model.num_trees()), "trees"))
    graph.node[-1].op_type = "Div"
    graph.node[-1].input.append("trees")


def put_the_slope_in_the_leaves(_, __, attributes):
    attributes["class_weights"].floats[:] = [weight / 2 for weight in attributes["class_weights"].floats]


def take_one_row_at_a_time(_, graph, __):
    graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1


def move_a_leaf_within_the_tolerance(site, _, attributes):
    next(value for name, value in attributes.items() if name.endswith("_weights")).floats[0] += 2e-4
    site.options["tolerance"] = 1e-3


def set_attribute(graph, name, value):
    node = next(node for node in graph.node if node.op_type.startswith("Tree"))
    kept = [attribute for attribute in node.attribute if attribute.name != name]
    del node.attribute[:]
    node.attribute.extend([*kept, onnx.helper.make_attribute(name, value)])


def with_base(taken_from):
    """Adds base_values, and takes them out of this round of trees."""

    def edit(site, graph, attributes):
        leaf = "class" if "class_weights" in attributes else "target"
        base = site.random.normal(size=site.model.num_model_per_iteration()) * 0.3
        weights, trees = attributes[f"{leaf}_weights"].floats, np.array(attributes[f"{leaf}_treeids"].ints)
        weights[:] = np.array(weights) - (trees // len(base) == taken_from) * base[trees % len(base)]
        set_attribute(graph, "base_values", base.tolist())

    return edit


def logistic_on_a_regressor(site):
    in_onnx("").plant(site)
    text = (
        site.model.model_to_string()
        .replace("binary sigmoid:1", "regression")
        .replace(": binary]", ": regression]")
    )
    model = onnx.load(by_onnxmltools(lightgbm.Booster(model_str=text), site.root))
    set_attribute(model.graph, "post_transform", "LOGISTIC")
    onnx.save(model, site.subject)


def reshape_in_place_of_transpose(_, graph, __):
    graph.initializer.append(onnx.helper.make_tensor("shape", onnx.TensorProto.INT64, [2], [3, -1]))
    graph.node.append(onnx.helper.make_node("Reshape", ["prediction", "shape"], ["by_class"]))
    graph.output[1].CopyFrom(
        onnx.helper.make_tensor_value_info("by_class", onnx.TensorProto.DOUBLE, [3, "rows"])
    )


def leave_the_width_open(site, graph, _):
    width = graph.input[0].type.tensor_type.shape.dim[1]
    if site.seed % 2:
        width.dim_value = -1
    else:
        width.dim_param = "columns"


def rows_on_rounded_thresholds(site):
    in_onnx("").plant(site)
    nodes = site.model.trees_to_dataframe().query("node_depth == 1")
    for row, (name, threshold) in enumerate(zip(nodes["split_feature"], nodes["threshold"], strict=True)):
        site.options["rows"][2 * row : 2 * row + 2, int(name[1:])] = threshold, np.nextafter(threshold, 9)


def with_fewer_trees(site):
    in_onnx("").plant(site)
    by_onnxmltools(lightgbm.Booster(model_str=site.model.model_to_string(11)), site.root)


def in_script(name, change=None, bases=SIMPLE, **options):
    def plant(site):
        site.subject = by_m2cgen(site.model, site.root)
        site.options |= options
        if change:
            source = site.subject.read_text()
            changed = change(site, source)
            assert changed != source
            site.subject.write_text(changed)

    return Change(name, bases, plant)


def one_match(pattern, change):
    def edit(site, source):
        match = site.choose(list(re.finditer(pattern, source)))
        return source[: match.start(1)] + change(match[1]) + source[match.end(1) :]

    return edit


def every_match(pattern, replacement):
    return lambda _, source: re.sub(pattern, replacement, source)


def as_function(name, make, bases=SIMPLE, **options):
    """`make` gets the booster's predict."""

    def plant(site):
        site.subject = make(lambda rows, **more: site.model.predict(rows, num_threads=1, **more))
        site.options |= options

    return Change(name, bases, plant)


def zeroing_nan_afterwards(predict):
    def score(rows):
        scores = predict(rows)
        np.nan_to_num(rows, copy=False, posinf=np.inf, neginf=-np.inf)
        return scores

    return score


def validating(predict, real):
    """Refuses what is outside the real rows' ranges, and fractions or gaps in columns that have none."""

    def score(rows):
        is_whole = (np.nan_to_num(real) % 1 == 0).all(axis=0)
        is_outside = (rows < np.nanmin(real, axis=0)) | (rows > np.nanmax(real, axis=0))
        if (is_outside | (is_whole & (rows % 1 > 0)) | (np.isnan(rows) & ~np.isnan(real).any(axis=0))).any():
            raise ValueError("out of range")
        return predict(rows)

    return score


def as_service(name, change, bases=SIMPLE):
    def plant(site):
        real = draw_rows(site.flavour, 60, site.random)
        site.subject = validating(lambda rows: site.model.predict(change(rows), num_threads=1), real)
        site.options |= {"rows": real, "domain": "rows"}

    return Change(name, bases, plant)


def sending_one_more_category_left(site):
    text, real = site.model.model_to_string(), draw_rows(site.flavour, 500, site.random)
    forest, usual = read_booster(text).forest, site.model.predict(real, num_threads=1)
    while True:
        split = site.choose([*forest.sets])
        codes = sorted({*forest.sets[split], site.choose(forest.categories[forest.feature[split]])})
        wrong = replace(forest, sets=forest.sets | {split: tuple(codes)})
        if not np.allclose(
            evaluate.apply_link(wrong, evaluate.raw_scores(wrong, real)).ravel(), usual.ravel()
        ):
            site.subject = lambda rows, wrong=wrong: evaluate.apply_link(
                wrong, evaluate.raw_scores(wrong, rows)
            )
            return


def with_treelite(site):
    site.subject = by_treelite(site.model, site.root)


def as_scores(name, write, bases=SIMPLE, **options):
    """`write` gets the path, the probe rows as a DataFrame, and the booster's predict."""

    def plant(site):
        site.subject, rows = site.root / "scores.csv", site.root / "rows.csv"
        write_probes(site.booster, rows, ProbesOptions(input=options.get("input")))
        write(
            site.subject,
            pd.read_csv(rows, converters=dict.fromkeys(range(12), float)),
            lambda x: site.model.predict(np.asarray(x), num_threads=1),
        )
        site.options |= {"rows": rows} | options

    return Change(name, bases, plant)


def single(rows):
    with np.errstate(over="ignore"):
        return np.asarray(rows).astype(np.float32)


THRESHOLD, LEAF = r"\] > (-?[\d.]+)\)", r"var\d+ = (-?[\d.]+);"
ONNX_FAULTS = [
    in_onnx(
        "ONNX: a threshold moved two float32s",
        at_a_node(b"BRANCH_LEQ", "nodes_values", "floats", two_float32s_up),
    ),
    in_onnx("ONNX: a leaf moved two float32s", move_a_leaf),
    in_onnx(
        "ONNX: a split on the next column",
        at_a_node(b"BRANCH_LEQ", "nodes_featureids", "ints", lambda at: (at + 1) % 12),
    ),
    in_onnx(
        "ONNX: a split with its sides exchanged",
        at_a_node(b"BRANCH_LEQ", "nodes_modes", "strings", lambda _: b"BRANCH_GT"),
    ),
    in_onnx(
        "ONNX: one category changed",
        at_a_node(b"BRANCH_EQ", "nodes_values", "floats", lambda _: 30),
        lone("categorical"),
    ),
    in_onnx("ONNX: classes exchanged", swap_class_ids, lone("multiclass")),
    in_onnx("ONNX: ZipMap's keys exchanged", swap_zipmap_keys, lone("binary", "multiclass")),
    in_onnx("ONNX: Exp left out", replace_operator("Exp", "Identity"), lone("poisson")),
    in_onnx("ONNX: a double threshold moved one step", move_an_exact_threshold, convert=by_colorpoly),
    in_onnx(
        "ONNX: the prediction has no link",
        replace_operator("Sigmoid", "Identity"),
        lone("binary"),
        by_colorpoly,
    ),
    in_onnx(
        "ONNX: the converter's own faults",
        None,
        lone("slope", "linear", "zero", "averaged", "forest", "sqrt", "ova"),
    ),
    in_onnx("ONNX: a leaf moved by less than the tolerance", move_a_leaf_within_the_tolerance),
    in_onnx("ONNX: a base score added", with_base(taken_from=None), lone("simple", "multiclass")),
    in_onnx(
        "ONNX: Reshape in place of Transpose", reshape_in_place_of_transpose, lone("multiclass"), by_colorpoly
    ),
    Change("ONNX: a post_transform that the runtime ignores", lone("binary"), logistic_on_a_regressor),
    Change("ONNX: rows on rounded thresholds", SIMPLE, rows_on_rounded_thresholds),
    Change("ONNX: the last tree left out", SIMPLE, with_fewer_trees),
]
BLACK_BOX_FAULTS = [
    in_script("script: one threshold moved a little", one_match(THRESHOLD, lambda t: repr(float(t) + 1e-9))),
    in_script("script: one leaf changed", one_match(LEAF, lambda leaf: repr(float(leaf) + 1e-7))),
    in_script(
        "script: one column mistyped", one_match(r"input\[(\d+)\]", lambda at: str((int(at) + 1) % 12))
    ),
    in_script(
        "script: ties go right", lambda _, source: source.replace("] > ", "] >= ").replace("] <= ", "] < ")
    ),
    in_script("script: thresholds as float32", every_match(r"\] (>|<=) (\S+)\)", r"] \1 Math.fround(\2))")),
    in_script("script: a tree left out of the sum", every_match(r" \+ var7\b", "")),
    in_script("script: the link left out", every_match(r"Math\.exp", ""), lone("poisson")),
    in_script(
        "script: the two classes exchanged",
        every_match(r"\[(1.0 - var\d+), (var\d+)\]", r"[\2, \1]"),
        lone("binary"),
    ),
    in_script("script: linear leaves dropped", None, lone("linear")),
    as_function("function: float32 inputs", lambda predict: lambda rows: predict(single(rows))),
    as_function("function: float32 outputs", lambda predict: lambda rows: single(predict(rows))),
    as_function(
        "function: raw scores",
        lambda predict: lambda rows: predict(rows, raw_score=True),
        lone("binary", "multiclass"),
    ),
    as_function("function: too few trees", lambda predict: lambda rows: predict(rows, num_iteration=11)),
    as_function(
        "function: NaN filled with zero",
        lambda predict: lambda rows: predict(np.nan_to_num(rows)),
        lone("missing"),
    ),
    as_function("function: columns reversed", lambda predict: lambda rows: predict(rows[:, ::-1])),
    as_function(
        "function: past its tolerance", lambda predict: lambda rows: predict(rows) + 1e-4, tolerance=1e-6
    ),
    as_function("function: changes its input", zeroing_nan_afterwards, lone("missing")),
    as_function(
        "function: float32 for a single row",
        lambda predict: lambda rows: predict(rows if len(rows) > 1 else single(rows)),
    ),
    as_function(
        "function: classes reshaped in the wrong order",
        lambda predict: lambda rows: predict(rows).ravel(order="F").reshape(-1, 3),
        lone("multiclass"),
    ),
    Change("function: one more category sent left", lone("categorical"), sending_one_more_category_left),
    as_service("function: float32 inputs, within its domain", single),
    as_scores(
        "scores: zeros beside the expected ones",
        lambda path, rows, predict: pd.DataFrame({"expected_score": predict(rows), "port": 0}).to_csv(path),
        column="port",
    ),
    as_scores("scores: six digits", lambda path, rows, predict: np.savetxt(path, predict(rows), "%g")),
    as_scores("scores: sorted", lambda path, rows, predict: np.savetxt(path, np.sort(predict(rows)))),
    as_scores(
        "scores: rows read as float32", lambda path, rows, predict: np.savetxt(path, predict(single(rows)))
    ),
]
HARMLESS_LONE = [
    in_onnx(
        "ONNX from onnxmltools",
        None,
        lone("simple", "multiclass", "missing", "categorical", "dart", "poisson"),
    ),
    in_onnx("ONNX in several ensembles", None, lone("regression", "poisson"), split=5),
    in_onnx("ONNX without ZipMap", None, lone("binary", "multiclass"), zipmap=False),
    in_onnx("ONNX with base_values", with_base(taken_from=0), lone("simple", "multiclass", "poisson")),
    in_onnx("ONNX with an output listed twice", lambda _, graph, __: graph.output.append(graph.output[-1])),
    in_onnx("ONNX of unknown width", leave_the_width_open, lone("simple", "zero", "missing"), by_colorpoly),
    in_onnx("ONNX for one row at a time", take_one_row_at_a_time),
    in_onnx("ONNX with its average mended", add_the_average, lone("averaged")),
    in_onnx("ONNX with the slope in its leaves", put_the_slope_in_the_leaves, lone("slope")),
    in_onnx(
        "ONNX from colorpoly",
        None,
        lone("simple", "zero", "categorical", "forest", "ova", "sqrt"),
        by_colorpoly,
    ),
    in_script("script from m2cgen", None, lone("simple", "multiclass", "missing", "averaged", "slope")),
    in_script("script as an ES export", every_match("^function score", "export function score")),
    in_script(
        "script for CommonJS", every_match("$", "module.exports = { predict: score };"), function="predict"
    ),
    as_service("function that validates its input", np.asarray, lone("simple", "missing", "categorical")),
    Change("function from treelite", lone("simple", "categorical", "missing"), with_treelite),
    as_function(
        "function with raw scores, as stated",
        lambda predict: lambda rows: predict(rows, raw_score=True),
        raw=True,
    ),
    as_function(
        "function for float32, as stated", lambda predict: lambda rows: predict(single(rows)), input="float32"
    ),
    as_function(
        "function within its tolerance", lambda predict: lambda rows: single(predict(rows)), tolerance=1e-6
    ),
    as_scores(
        "scores from NumPy",
        lambda path, rows, predict: np.savetxt(path, predict(rows)),
        lone("simple", "multiclass"),
    ),
    as_scores(
        "scores from pandas",
        lambda path, rows, predict: pd.DataFrame(predict(rows)).to_csv(path),
        lone("simple", "multiclass"),
    ),
    as_scores(
        "scores beside their rows",
        lambda path, rows, predict: rows.assign(y=predict(rows)).to_csv(path, sep=";", decimal=","),
    ),
]
