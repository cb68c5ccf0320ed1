"""Every kind of model exports, passes the gate, and scores in Node as in LightGBM."""

import json
import math
import os
import subprocess

import lightgbm
import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import audit
from audit.models.lightgbm.text import read_booster
from audit.probes.random_rows import random_rows
from audit.trees.contract import COLORPOLY
from colorpoly.errors import InputError
from colorpoly.export import export_models, name_heads
from colorpoly.export.categories import category_fields
from tests.campaign import foreign
from tests.campaign.booster_text import booster_text
from tests.campaign.models import TOWNS, draw_rows
from tests.campaign.site import Site, train
from tests.support.machine import program, shared
from tests.support.small_trees import BELOW_TINY, TINY

QUIET = {"verbose": -1, "num_threads": 1, "min_data_in_leaf": 5}
OBJECTIVES = [
    *("regression", "regression_l1", "huber", "fair", "quantile", "mape", "poisson", "gamma", "tweedie"),
    *("binary", "multiclass", "multiclassova", "cross_entropy", "cross_entropy_lambda"),
    *("lambdarank", "rank_xendcg", "custom"),
]


def in_node(folder, head, expression, data=None):
    script = f"""
        const TreeWalker = require("./tree_walker.js"), model = require({json.dumps(f"./{head}_trees.json")});
        const data = eval(require("fs").readFileSync(0, "utf8"));
        console.log(JSON.stringify({expression}));"""
    done = subprocess.run(
        [program("node"), "-e", script], cwd=folder, input=json.dumps(data), text=True, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def assert_node_agrees(folder, head):
    text = (folder / f"evidence/{head}_model.txt").read_text()
    rows = random_rows(read_booster(text).forest, COLORPOLY)[:380]
    scores = in_node(folder, head, "data.map((row) => TreeWalker.score(model, row))", rows.tolist())
    assert np.array_equal(
        scores, lightgbm.Booster(model_str=text).predict(rows, raw_score=True, num_threads=1)
    )


@pytest.mark.sweep
def test_the_published_models(tmp_path):
    heads = name_heads(sorted(shared("published-models").glob("*.txt")))
    with pytest.raises(InputError, match="200 trees, but its tree_sizes line lists 1,000"):
        export_models({"broken": heads.pop("lleaves_mtpl2_small")}, tmp_path)
    plain = [head.name for head in export_models(heads, tmp_path) if head.layout == "plain"]
    assert plain == ["leaves_dart_breast_cancer", "lleaves_leaf_scan", "lleaves_nyc_taxi"]
    assert audit.check(tmp_path).verdict == "pass"
    for head in heads:
        assert_node_agrees(tmp_path, head)


def train_small(objective, options, seed):
    random = np.random.default_rng(seed)
    rows = draw_rows("categorical", 300, random)[:, :6]
    rows[:, 0] *= options.pop("category_stride")
    signal = np.sin(rows[:, 0]) + rows[:, 1:].sum(axis=1)
    gaps = random.random(rows.shape) < options.pop("missing_share")
    rows[gaps], signal = np.nan, signal + 3 * gaps[:, 3]
    if options.pop("infinities") and not options["linear_tree"]:
        rows[signal < -1, 4], rows[signal > 5, 5] = -np.inf, np.inf
    classes = np.digitize(signal, [0, 2])
    labels = classes if "multi" in objective or "rank" in objective else np.abs(signal) + 0.1
    labels = classes > 1 if objective == "binary" or "entropy" in objective else labels
    parameters = QUIET | options | {"objective": objective, "seed": seed, "min_data_per_group": 5}
    parameters |= {"num_class": 3} if "multi" in objective else {}
    parameters |= {"bagging_fraction": 0.7, "bagging_freq": 1} if options["boosting"] == "rf" else {}
    parameters["linear_tree"] &= objective not in ("regression_l1", "quantile", "mape")
    parameters["zero_as_missing"] &= not parameters["linear_tree"]
    if objective == "custom":
        parameters |= {"objective": lambda raw, _: (raw - labels, np.ones(300)), "boosting": "gbdt"}
    group = [30] * 10 if "rank" in objective else None
    categorical = [0] if parameters.pop("categorical") else "auto"
    return lightgbm.train(
        parameters, lightgbm.Dataset(rows, labels, group=group, categorical_feature=categorical), 4
    )


OPTIONS = st.fixed_dictionaries(
    {
        "boosting": st.sampled_from(["gbdt", "dart", "rf"]),
        "num_leaves": st.integers(2, 20),
        "min_gain_to_split": st.sampled_from([0, 0, 0, 1e9]),
        "sigmoid": st.sampled_from([1, 0.3, 1 / 3]),
        "missing_share": st.sampled_from([0, 0.2]),
        "category_stride": st.sampled_from([1, 37]),
        "max_bin": st.sampled_from([255, 7]),
    }
    | dict.fromkeys(
        ["linear_tree", "zero_as_missing", "reg_sqrt", "categorical", "infinities"], st.booleans()
    )
)


@pytest.mark.sweep
@settings(
    max_examples=int(os.environ.get("MODEL_ROUNDS", "3")),
    deadline=None,
    derandomize=True,
    database=None,
    phases=[Phase.generate],
)
@given(st.lists(OPTIONS, min_size=len(OBJECTIVES), max_size=len(OBJECTIVES)), st.integers(0, 1000))
def test_export_walker_and_gate_agree_over_lightgbms_parameters(tmp_path_factory, all_options, seed):
    folder = tmp_path_factory.mktemp("release")
    boosters = {
        name: train_small(name, dict(options), seed)
        for name, options in zip(OBJECTIVES, all_options, strict=True)
    }
    export_models(boosters, folder)
    report = audit.check(folder)
    assert [result for result in report.results if result.status not in ("pass", "not_applicable")] == []
    assert_node_agrees(folder, OBJECTIVES[seed % len(OBJECTIVES)])


def test_thresholds_at_the_edges(tmp_path):
    edges = [-TINY, TINY, 0.0, 5e-324, -1.7976931348623157e308, 1e301]
    plain = [(0, threshold, 1.0, 2.0**-index) for index, threshold in enumerate(edges, 1)]
    (tmp_path / "plain.txt").write_text(booster_text([*plain, 0.125], 1))
    (tmp_path / "infinite.txt").write_text(booster_text([(0, math.inf, (0, -math.inf, 1.0, 2.0), 4.0, 8)], 1))
    heads = export_models(name_heads(sorted(tmp_path.glob("*.txt"))), tmp_path / "out")
    assert [tree[1] for tree in json.loads(heads[1].tree_json)["trees"][:6]] == [
        BELOW_TINY,
        *[TINY] * 3,
        *edges[4:],
    ]
    scores = in_node(
        tmp_path / "out",
        "infinite",
        "[-Infinity, 0, Infinity, NaN, null].map((x) => TreeWalker.score(model, [x]))",
    )
    assert scores == [1, 2, 2, 4, 4]
    assert audit.check(tmp_path / "out").verdict == "pass"


def test_a_very_deep_tree(tmp_path):
    tree = 0.0
    for depth in range(1500):
        tree = (depth % 3, float(depth), tree, depth / 7)
    (tmp_path / "deep.txt").write_text(booster_text([tree], 3))
    export_models({"deep": tmp_path / "deep.txt"}, tmp_path / "out")
    report = audit.check(tmp_path / "out")
    assert (report.verdict, report.heads[0].depth) == ("pass", 1500)


def test_fitted_estimators_odd_names_and_best_iteration(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(300, 4)), columns=["a=b", "back\\slash", "på tur", "__proto__"])
    labels = (frame.sum(axis=1) + random.normal(0, 3, 300) > 0).astype(int)
    split = [lightgbm.Dataset(frame[part], labels[part]) for part in (slice(200), slice(200, None))]
    stopping = {"valid_sets": split[1:], "callbacks": [lightgbm.early_stopping(5, verbose=False)]}
    models = {
        "stopped": lightgbm.train(QUIET, split[0], 200, keep_training_booster=True, **stopping),
        "classifier": lightgbm.LGBMClassifier(n_estimators=3, verbose=-1, n_jobs=1).fit(frame, labels),
        "ranker": lightgbm.LGBMRanker(n_estimators=3, verbose=-1, n_jobs=1).fit(frame, labels, group=[300]),
    }
    assert (
        export_models(models, tmp_path)[0].n_trees
        == models["stopped"].best_iteration
        < models["stopped"].num_trees()
    )
    keyed = "data.map((row) => TreeWalker.predict(model, Object.fromEntries(row)))"
    by_name = in_node(
        tmp_path, "classifier", keyed, [list(row.items()) for row in frame[:5].to_dict("records")]
    )
    assert by_name == pytest.approx(models["classifier"].predict_proba(frame[:5])[:, 1], rel=1e-14)
    assert audit.check(tmp_path).verdict == "pass"
    with pytest.raises(InputError, match="not a fitted LightGBM model"):
        export_models({"unfitted": lightgbm.LGBMRegressor()}, tmp_path)


def test_a_page_can_pass_a_categorys_name():
    frame = pd.DataFrame(draw_rows("binary", 10, np.random.default_rng(0))).add_prefix("x")
    frame["x0"] = pd.Categorical([*sorted(TOWNS), "Atlantis", None])
    rows = json.loads(frame.to_json(orient="records", double_precision=15))
    with Site("ours categorical") as site:
        scores = in_node(
            site.folder,
            "model",
            "data.flatMap((r) => [r, Object.values(r)].map((x) => TreeWalker.score(model, x)))",
            rows,
        )
    assert scores == np.repeat(train("categorical", 0).predict(frame), 2).tolist()


def test_category_names_are_left_out_when_their_columns_are_in_doubt(tmp_path):
    random = np.random.default_rng(0)
    codes = random.integers(0, 3, (2, 300))
    frame = pd.DataFrame(
        {
            "size": pd.Categorical.from_codes(codes[0], ["s", "m", "l"], ordered=True),
            "town": pd.Categorical.from_codes(codes[1], TOWNS[:3]),
        }
    )
    model = lightgbm.train(QUIET, lightgbm.Dataset(frame, codes.sum(axis=0)), 2)
    with pytest.warns(UserWarning, match="must pass category codes"):
        (head,) = export_models({"m": model}, tmp_path)
    assert "category_names" not in json.loads(head.tree_json)
    assert "must pass category codes" in head.notes[0]


def test_a_numeric_category_without_its_name_is_never_read_as_a_code(tmp_path):
    row = np.arange(600)
    frame = pd.DataFrame({"day": row % 2, "grade": pd.Categorical(row % 3 + 1)})
    data = lightgbm.Dataset(frame, row % 3 * 10.0 + row % 2, categorical_feature=["day", "grade"])
    model = lightgbm.train(QUIET, data, 2)
    with pytest.warns(UserWarning, match="^m: .* the page must pass"):
        export_models({"m": model}, tmp_path)
    with pytest.raises(AssertionError, match="pass a list with their codes"):
        in_node(tmp_path, "m", "TreeWalker.score(model, {day: 0, grade: 1})")
    assert in_node(tmp_path, "m", "TreeWalker.score(model, [0, 0])") == model.predict(frame[:1])[0]
    assert audit.check(tmp_path).verdict == "pass"

    walker = tmp_path / "tree_walker.js"
    walker.write_text(walker.read_text().replace("model.lists_only", "false"))
    assert audit.check(tmp_path, select="replay.interface").verdict == "fail"


@pytest.mark.parametrize("row", ["Array(11).fill(0)", "Array(12)", "Array(12).fill('1')", "({x0: 1})"])
def test_the_walker_throws_rather_than_guess(row):
    with Site("ours binary") as site:
        attempt = f"TreeWalker.score(model, {row})"
        with pytest.raises(AssertionError, match=r"expected 12 features|must be a number or null"):
            in_node(site.folder, "model", attempt)


def test_a_plain_walker_throws_on_the_extended_layout():
    with Site("ours missing") as site:
        site.write("tree_walker.js", foreign.WALKER.replace("window.TreeWalker", "module.exports"))
        with pytest.raises(AssertionError, match="TypeError"):
            in_node(site.folder, "model", "TreeWalker.score(model, Array(12).fill(0))")


@pytest.mark.parametrize("package_type", ["commonjs", "module"])
def test_the_walker_can_be_imported(package_type):
    with Site("ours binary") as site:
        (site.folder / "package.json").write_text(json.dumps({"type": package_type}))
        script = "import './tree_walker.js'; console.log(TreeWalker.sigmoid(0))"
        done = subprocess.run(
            [program("node"), "--input-type=module", "-e", script], cwd=site.folder, capture_output=True
        )
    assert done.stdout == b"0.5\n"


@pytest.mark.parametrize("names", [[2**60, 2**60 + 1, 2**60 + 2], ["x", 3, 0]])
def test_category_names_that_javascript_would_confuse_are_left_out(names):
    header = {"feature_infos": "-1:0:1:2", "feature_names": "a"}
    assert category_fields("", header, [["a", "b", "c"]]) == ({"category_names": {"0": ["a", "b", "c"]}}, [])
    assert category_fields("", header, [names])[0] == {"lists_only": True}
