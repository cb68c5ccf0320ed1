"""ONNX files from the real converter, and colorpoly's own."""

import json
import subprocess
from pathlib import Path
from random import Random

import lightgbm
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

import audit
from audit.artifacts.onnx.graph import read_graph
from audit.errors import Unreadable
from audit.report.render import common
from colorpoly.errors import InputError
from colorpoly.export import export_models
from tests.campaign import converters, models
from tests.campaign.kinds import planted
from tests.campaign.lone_artifacts import ONNX_FAULTS, in_onnx, with_base
from tests.campaign.site import Site, train
from tests.support.commands import run
from tests.support.helpers import failures, result, row_of
from tests.support.machine import program, shared


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("sigmoid2", "slope lost"),
        ("linear_tree", "linear terms lost"),
        ("rf", "wrong average"),
        ("zero_as_missing", "zero_as_missing ignored"),
        ("reg", None),
        ("cat", None),
    ],
)
def test_what_onnxmltools_made(name, cause):
    report = audit.check(shared(f"converted/{name}.onnx"), boosters=shared(f"converted/{name}.txt"))
    assert [finding.cause for finding in failures(report)] == ([cause] if cause else [])
    assert "Pass --rows" in result(report, "parity.rounding").lacking[0]


@pytest.mark.parametrize(
    "name", [change.name for change in ONNX_FAULTS if "rows" not in change.name and "Zip" not in change.name]
)
def test_the_proof_alone_finds_it(name):
    with planted(name) as site:
        assert site.audit(select="parity", ignore="parity.rounding").verdict == "fail"


def test_a_counterexample_holds_in_the_real_runtime():
    with planted("ONNX: a threshold moved two float32s", seed=1) as site:
        (finding,) = failures(site.audit(select="parity.equivalence"))
        row = row_of(finding)
        (given,) = onnxruntime.InferenceSession(site.subject).run(None, {"input": row.astype(np.float32)})
        assert (
            site.model.predict(row)[0]
            == finding.counterexample.expected
            != pytest.approx(given[0, 0], abs=1e-5)
        )


def test_rounded_thresholds_warn_or_fail_by_the_rows():
    with planted("ONNX: rows on rounded thresholds", seed=1) as site:
        rows = site.options["rows"]
        (given,) = onnxruntime.InferenceSession(site.subject).run(None, {"input": rows.astype(np.float32)})
        differ = np.abs(given[:, 0] - site.model.predict(rows)) > 1e-5
        assert [finding.rows for finding in failures(site.audit())] == [np.flatnonzero(differ).tolist()] * 2
        report = site.audit(rows=rows[~differ])
    assert (report.verdict, result(report, "parity.rounding").status) == ("pass", "warn")
    assert report.scope.startswith("export verified, up to float32 rounding")


def test_on_small_whole_numbers_no_rows_are_needed(tmp_path):
    rows = np.random.default_rng(0).integers(0, 9, (300, 3)).astype(float)
    booster = lightgbm.train({"verbose": -1, "num_threads": 1}, lightgbm.Dataset(rows, rows.prod(axis=1)), 5)
    report = audit.check(converters.by_onnxmltools(booster, tmp_path), boosters=booster)
    assert (report.verdict, result(report, "parity.rounding").status) == ("pass", "pass")


def test_labels_that_onnxruntime_gets_wrong_where_no_leaf_is_negative(tmp_path):
    rows = np.random.default_rng(0).normal(size=(400, 2))
    labels = np.where((rows[:, 0] > 0) | (rows[:, 1] > -0.3), "yes", "no")
    model = lightgbm.LGBMClassifier(
        n_estimators=1, learning_rate=0.25, num_leaves=3, verbose=-1, n_jobs=1
    ).fit(rows, labels)
    types = [("input", converters.FloatTensorType([None, 2]))]
    onnx.save(converters.onnxmltools.convert_lightgbm(model, initial_types=types), "m.onnx")
    assert [finding.cause for finding in failures(audit.check("m.onnx", boosters=model, rows=rows))] == [
        "wrong label"
    ]


def with_clip(model):
    model.graph.node[-1].op_type = "Clip"


def with_outside_data(model):
    tensor = model.graph.initializer.add(name="weights", data_type=onnx.TensorProto.FLOAT, dims=[1])
    tensor.data_location = onnx.TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="weights.bin")


def with_scaled_input(model):
    model.graph.node[0].input[0] = "doubled"
    model.graph.node.insert(0, onnx.helper.make_node("Add", ["input", "input"], ["doubled"]))


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (with_clip, "operator Clip"),
        (with_outside_data, "never opens"),
        (with_scaled_input, "changes its input"),
    ],
)
def test_a_graph_that_the_gate_cannot_follow_is_incomplete(change, said, tmp_path):
    model = onnx.load(converters.by_onnxmltools(train("regression", 0), tmp_path))
    change(model)
    Path("m.onnx").write_bytes(model.SerializeToString())
    report = audit.check("m.onnx", boosters=train("regression", 0))
    assert (report.verdict, said in result(report, "structure.trees").lacking[0]) == ("incomplete", True)


@pytest.mark.parametrize("share", [0, 0.5, 0.9999])
def test_a_cut_file_gets_one_finding(share, tmp_path):
    content = converters.by_onnxmltools(train("binary", 0), tmp_path).read_bytes()
    Path("m.onnx").write_bytes(content[: int(share * len(content))])
    assert len(failures(audit.check("m.onnx", boosters=train("binary", 0)))) == 1


def test_no_damage_crashes_the_reader(tmp_path):
    booster, random, outcomes = models.train("categorical", trees=2, leaves=4), Random(0), set()
    sound = [
        convert(booster, tmp_path).read_bytes()
        for convert in (converters.by_onnxmltools, converters.by_colorpoly)
    ]
    for _ in range(3000):
        content = bytearray(random.choice(sound))
        content[random.randrange(len(content))] = random.choice([0, 1, 2, 7, 127, 255])
        try:
            outcomes.add(read_graph(bytes(content)).forest.n_trees > 0)
        except Unreadable:
            outcomes.add(False)
    assert outcomes == {True, False}


@pytest.mark.sweep
@pytest.mark.parametrize("flavour", [flavour for flavour in models.FLAVOURS if flavour != "linear"])
@pytest.mark.filterwarnings("ignore:m. an ONNX file takes")
def test_our_own_file_is_exact(flavour):
    booster = models.train(flavour, trees=6)
    export_models({"m": booster}, "m.onnx")
    rows = models.draw_rows(flavour, 500, np.random.default_rng(1))
    rows[::7, :4] = np.nan
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    raw, prediction = onnxruntime.InferenceSession("m.onnx", options).run(None, {"input": rows})
    assert np.array_equal(raw.squeeze(), booster.predict(rows, raw_score=True))
    assert np.allclose(prediction.squeeze(), booster.predict(rows), rtol=1e-13)


def test_the_command_writes_it_and_replaces_only_its_own(tmp_path):
    train("binary", 0).save_model("model.txt")
    converters.by_onnxmltools(train("binary", 0), tmp_path)
    assert run("colorpoly", "export", "model.txt", "--out", "model.onnx").returncode == 2
    for flags in (["--force"], []):
        done = run("colorpoly", "export", "model.txt", "--out", "model.onnx", *flags)
    assert run(*done.stdout.split("Next: ")[1].split()).stdout.endswith(
        "PASS: export verified; leakage not examined\n"
    )
    with pytest.raises(InputError, match="linear leaves"):
        export_models({"m": train("linear", 0)}, "model.onnx")


@pytest.mark.filterwarnings("ignore:m. an ONNX file takes")
def test_large_category_sets_are_right_in_onnxruntime_web(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"town": pd.Categorical(random.integers(0, 150, 6000)), "x": random.normal(size=6000)}
    )
    settings = {"objective": "binary", "verbose": -1, "num_threads": 1, "min_data_per_group": 5}
    booster = lightgbm.train(settings, lightgbm.Dataset(frame, frame["town"].cat.codes % 7 == 0), 5)
    export_models({"m": booster}, "m.onnx")
    rows = np.c_[[*range(-1, 160), np.nan], random.normal(size=162)]
    script = f"""
        const ort = require({json.dumps(str(Path(program("vite")).parent.parent / "onnxruntime-web"))});
        ort.env.wasm.numThreads = 1;
        const input = new ort.Tensor("float64", {json.dumps(rows.ravel().tolist())}, [162, 2]);
        ort.InferenceSession.create(require("fs").readFileSync("m.onnx"))
          .then((session) => session.run({{ input }}))
          .then((out) => console.log(JSON.stringify([[...out.raw_score.data], [...out.prediction.data]])));"""
    raw, prediction = json.loads(subprocess.check_output([program("node"), "-e", script]))
    assert raw == booster.predict(rows, raw_score=True).tolist()
    assert prediction == pytest.approx(booster.predict(rows), rel=1e-13)


def edited(path, change):
    model = onnx.load(path)
    change(model.graph, {attribute.name: attribute for attribute in model.graph.node[0].attribute})
    onnx.save(model, path)
    return path


def test_labels_that_a_text_model_cannot_confirm_are_named_in_the_verdict(tmp_path):
    def rename(_, attributes):
        attributes["classlabels_int64s"].ints[:] = [7, 3]

    path = edited(converters.by_onnxmltools(train("binary", 0), tmp_path, zipmap=False), rename)
    report = audit.check(path, boosters=train("binary", 0), rows=np.zeros((1, 12)))
    assert "without checking the labels' names" in report.scope
    assert result(report, "parity.columns").status == "warn"


def test_a_binary_classifiers_raw_scores_pass_only_as_such(tmp_path):
    def drop_the_link(graph, attributes):
        attributes["post_transform"].s = b"NONE"
        del graph.output[0]

    path = edited(converters.by_onnxmltools(train("binary", 0), tmp_path, zipmap=False), drop_the_link)
    given = {"boosters": train("binary", 0), "rows": np.zeros((1, 12))}
    assert [audit.check(path, raw=raw, **given).verdict for raw in (False, True)] == ["fail", "pass"]


def test_our_file_may_get_a_float32_input_but_not_exchanged_names(tmp_path):
    def cast_first(graph, _):
        graph.input[0].name, graph.input[0].type.tensor_type.elem_type = "floats", onnx.TensorProto.FLOAT
        graph.node.insert(0, onnx.helper.make_node("Cast", ["floats"], ["input"], to=onnx.TensorProto.DOUBLE))

    def exchange_names(graph, _):
        graph.node[0].output[0] = graph.node[1].input[0] = "prediction"
        graph.node[-1].output[0] = "raw_score"

    for change, verdict in ((cast_first, "pass"), (exchange_names, "fail")):
        path = edited(converters.by_colorpoly(train("binary", 0), tmp_path), change)
        assert audit.check(path, boosters=train("binary", 0)).verdict == verdict


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("ONNX: a leaf moved two float32s", "pass"),
        ("ONNX: a leaf moved by less than the tolerance", "fail"),
        ("ONNX: a threshold moved two float32s", "fail"),
        ("ONNX: Exp left out", "fail"),
        ("ONNX: classes exchanged", "fail"),
        ("ONNX: ZipMap's keys exchanged", "fail"),
    ],
)
def test_a_tolerance_excuses_lost_digits_but_no_wrong_tree_link_or_class(name, verdict):
    with planted(name) as site:
        report = site.audit(tolerance=1e-3)
    assert (report.verdict, "within 0.001" in report.scope) == (verdict, verdict == "pass")


def test_a_base_score_that_the_gate_cannot_follow_is_not_called_wrong():
    with Site("lone regression") as site:
        in_onnx("", with_base(taken_from=3)).plant(site)
        assert site.audit().verdict == "incomplete"


def test_the_users_rows_have_a_max_delta_of_their_own():
    with planted("ONNX from onnxmltools", seed=1) as site:
        report = site.audit()
    probes, yours = common.replay_rows(report)
    assert (report.verdict, float(probes[-1]) > 1e-3 > float(yours[-1])) == ("pass", True)
    assert common.ON_THRESHOLDS in " ".join(str(report).split())
