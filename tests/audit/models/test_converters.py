"""The real converters of XGBoost, scikit-learn and CatBoost: each verdict is true, and each fix works."""

import json
import re
from pathlib import Path

import m2cgen
import numpy as np
import onnx
import onnxruntime
import pytest

import audit
from audit.trees.contract import Contract
from tests.campaign import libraries
from tests.campaign.lone_artifacts import set_attribute
from tests.support.helpers import assert_listed_if_it_fails, failures, plain_model, result


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def converted(library, title):
    model = libraries.fitted(library, title)
    return model, libraries.to_onnx(model, Path())


def edit(file, change):
    """`change` gets the graph, and its ensemble's attributes."""
    model = onnx.load(file)
    node = next(node for node in model.graph.node if node.op_type.startswith("Tree"))
    change(model.graph, {one.name: onnx.helper.get_attribute_value(one) for one in node.attribute})
    if all(one.domain for one in model.opset_import):
        model.opset_import.append(onnx.helper.make_opsetid("", 13))
    onnx.save(model, file)


def share_that_differs(model, file, rows):
    given = onnxruntime.InferenceSession(file)
    output = given.run(None, {given.get_inputs()[0].name: rows.astype(np.float32)})[-1]
    actual = np.array([[*row.values()] for row in output]) if isinstance(output, list) else output
    expected = libraries.predictor(model)(rows).reshape(len(rows), -1)
    return 1 - np.isclose(actual, expected, 1e-5, 1e-5).all(axis=1).mean()


@pytest.mark.sweep
@pytest.mark.parametrize(("library", "title"), libraries.EVERY_MODEL)
def test_the_manuals_table_is_what_the_converters_give(library, title):
    row = libraries.table_row(library, title, Path())
    assert_listed_if_it_fails(row, library)
    if "names" not in title and not re.search(r"^\|[^|]*\| (refuses it|\S+ damaged file)", row):
        rows = libraries.draw(20_000, 5, "NaN" in title)
        assert (share_that_differs(*converted(library, title), rows) > 0) == ("fail" in row.split("|")[2])


@pytest.mark.parametrize(
    ("library", "title", "cause"),
    [
        ("XGBoost", "`reg:logistic`", "link lost"),
        ("XGBoost", "`survival:cox`", "link lost"),
        ("XGBoost", "`multi:softmax`", "link lost"),
        ("scikit-learn", "Histogram, Poisson", "link lost"),
        ("CatBoost", "Poisson", "link lost"),
        ("CatBoost", "One against all", "wrong link"),
    ],
)
def test_the_change_to_the_graph_that_it_names_restores_the_link(library, title, cause):
    model, file = converted(library, title)
    (finding,) = result(audit.check(file, model=model), "parity.objective").findings

    def as_it_says(graph, _):
        if operator := re.search(r"add a node, (\w+),", finding.fix):
            graph.node.append(onnx.helper.make_node(operator[1], [graph.output[0].name], ["linked"]))
            graph.output[0].name = "linked"
        if transform := re.search(r"post_transform on the tree node to (\w+)", finding.fix):
            set_attribute(graph, "post_transform", transform[1])
        if base := re.search(r"base_values on the tree node to (\[.*\])", finding.fix):
            set_attribute(graph, "base_values", np.array(json.loads(base[1]), float).tolist())

    edit(file, as_it_says)
    assert finding.cause == cause
    assert not failures(audit.check(file, model=model))


def test_a_link_that_onnx_has_no_node_for_is_left_to_the_caller():
    model, file = converted("XGBoost", "`binary:hinge`")
    assert "--raw" in failures(audit.check(file, model=model))[0].fix
    assert audit.check(file, model=model, raw=True).verdict == "pass"


def fixed(model, file, cause, words, change):
    finding = failures(audit.check(file, model=model, rows=libraries.draw(200, 99).astype(np.float32)))[0]
    assert (finding.cause, words in finding.fix) == (cause, True)
    edit(file, change)
    return audit.check(file, model=model, strict=True).verdict == "pass"


@pytest.mark.parametrize("title", ["Several outputs", "Several classes, `num_parallel_tree`"])
def test_trees_go_to_their_outputs_by_tree_info(title):
    model, file = converted("XGBoost", title)
    outputs = json.loads(model.get_booster().save_raw("json"))["learner"]["gradient_booster"]["model"][
        "tree_info"
    ]
    leaf = "class" if "classes" in title else "target"

    def change(graph, attributes):
        set_attribute(graph, f"{leaf}_ids", [outputs[tree] for tree in attributes[f"{leaf}_treeids"]])

    assert fixed(model, file, "trees in the wrong outputs", "tree_info", change)


def test_nan_gets_its_direction_from_the_trees():
    model, file = converted("scikit-learn", "Forest, with NaN")

    def change(graph, attributes):
        nodes = zip(attributes["nodes_treeids"], attributes["nodes_nodeids"], strict=True)
        tracks = [int(model.estimators_[tree].tree_.missing_go_to_left[node]) for tree, node in nodes]
        set_attribute(graph, "nodes_missing_value_tracks_true", tracks)

    assert fixed(model, file, "NaN direction lost", "missing_go_to_left", change)


def test_thresholds_that_are_rounded_down_are_right_for_every_float32():
    model, file = converted("scikit-learn", "Histogram, regression")

    def change(graph, attributes):
        nodes = zip(attributes["nodes_treeids"], attributes["nodes_nodeids"], strict=True)
        exact = np.array([model._predictors[tree][0].nodes["num_threshold"][node] for tree, node in nodes])
        set_attribute(graph, "nodes_values", Contract(float32=True).at_or_below(exact).tolist())

    assert fixed(model, file, "float32 rounding", "num_threshold", change)


def test_one_column_for_each_category_converts():
    model, file = converted("scikit-learn", "Histogram, categories, with NaN")
    assert "one column for each category" in failures(audit.check(file, model=model))[0].fix
    rows = libraries.draw(600, 0)
    columns = (rows[:, :1] == np.arange(libraries.N_COLUMNS)).astype(np.float32)
    model = type(model)(max_iter=10).fit(columns, libraries.targets(rows, 0)["number"])
    assert audit.check(libraries.to_onnx(model, Path()), model=model, rows=columns).verdict == "pass"


def test_a_booster_without_names_converts_by_position():
    model, file = converted("XGBoost", "Columns named 5, 4, 3")
    assert "feature_names = None" in failures(audit.check(file, model=model))[0].fix
    (booster := model.get_booster().copy()).feature_names = None
    assert audit.check(libraries.to_onnx(booster, Path()), model=model).verdict == "pass"


def test_a_slice_keeps_all_of_its_parallel_trees():
    model, file = converted("XGBoost", "Early stopping, `num_parallel_tree`")
    assert "best_iteration + 1]" in failures(audit.check(file, model=model))[0].fix
    booster = model.get_booster()
    assert (
        audit.check(libraries.to_onnx(booster[: booster.best_iteration + 1], Path()), model=model).verdict
        == "pass"
    )


@pytest.mark.parametrize("as_onnx", [True, False])
@pytest.mark.parametrize(
    ("given", "at_best", "with_all"),
    [("wrapper", "pass", "fail"), ("booster", "fail", "pass"), ("file", "pass", "warn")],
)
def test_early_stopping(as_onnx, given, at_best, with_all):
    wrapper = libraries.fitted("XGBoost", "Early stopping")
    wrapper.save_model("m.json")
    booster = wrapper.get_booster()
    model = {"wrapper": wrapper, "booster": booster, "file": "m.json"}[given]
    for rounds, status in ((booster.best_iteration + 1, at_best), (booster.num_boosted_rounds(), with_all)):
        part = booster[:rounds]
        report = audit.check(
            libraries.to_onnx(part, Path()) if as_onnx else part.inplace_predict, model=model
        )
        assert (result(report, "parity.rounds").status, report.verdict) == (
            status,
            status.replace("warn", "pass"),
        )


def test_nan_that_training_never_met_warns_unless_the_rows_hold_it():
    model, file = converted("scikit-learn", "Forest, binary")
    assert "except at NaN" in audit.check(file, model=model, rows=libraries.draw(200, 1)).scope
    rows = libraries.draw(200, 1, missing=True)
    (finding,) = result(audit.check(file, model=model, rows=rows), "replay.rows").findings
    assert finding.cause == "special inputs"
    assert finding.message.startswith(f"{round(200 * share_that_differs(model, file, rows))} of")


@pytest.mark.parametrize(
    ("library", "title", "holds_for"),
    [
        ("XGBoost", "Regression", "inputs of up to six digits"),
        ("scikit-learn", "Tree, regression", "float32 inputs"),
    ],
)
def test_code_that_compares_doubles_warns_unless_the_rows_show_it(library, title, holds_for):
    model = libraries.fitted(library, title)
    script = libraries.to_script(model, Path())
    report = audit.check(script, model=model)
    assert (report.verdict, f"for {holds_for}" in report.scope) == ("pass", True)
    assert audit.check(script, model=model, input="float64").verdict == "fail"
    rows = np.array([result(report, "replay.doubles").findings[0].counterexample.features], dtype=float)
    (finding,) = failures(audit.check(script, model=model, rows=rows))
    assert (finding.cause, "Math.fround" in finding.fix) == ("input not rounded to float32", True)
    source = re.sub(r"input\[\d+\]", r"Math.fround(\g<0>)", script.read_text())
    script.write_text(re.sub(r"(?<= < )[^)]+", r"Math.fround(\g<0>)", source))
    report = audit.check(script, model=model, rows=rows)
    assert (report.verdict, result(report, "replay.doubles").status) == ("pass", "pass")


def test_m2cgens_code_for_a_default_xgboost_model_throws():
    Path("m.js").write_text(m2cgen.export_to_javascript(model := libraries.fitted("XGBoost", "Regression")))
    assert [finding.cause for finding in failures(audit.check("m.js", model=model))] == ["cannot predict"]


def test_tree_json_is_only_for_lightgbm():
    Path("trees.json").write_text(json.dumps(plain_model([(0, 0.5, 1.0, 2.0)], libraries.N_COLUMNS)))
    report = audit.check("trees.json", model=libraries.fitted("XGBoost", "Binary"))
    assert (report.verdict, "cannot hold" in result(report, "parity.equivalence").lacking[0]) == (
        "incomplete",
        True,
    )


@pytest.mark.parametrize("labels", [(0, 1), (3, 7)])
def test_labels_that_are_not_catboosts_own_fail_and_can_be_left_out(labels):
    rows = libraries.draw(600, 0)
    model = libraries.fitted("CatBoost", "Binary").copy()
    model.fit(rows, np.array(labels)[libraries.targets(rows, 0)["binary"]])
    if labels == (0, 1):
        assert audit.check(libraries.to_onnx(model, Path()), model=model).verdict == "pass"
        model.set_probability_threshold(0.7)
    file = libraries.to_onnx(model, Path())
    (finding,) = failures(audit.check(file, model=model))
    assert (finding.cause, "Leave out the label" in finding.fix) == ("wrong label", True)
    edit(file, lambda graph, _: graph.output.pop(0))
    assert audit.check(file, model=model).verdict == "pass"
