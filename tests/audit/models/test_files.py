"""Saved models: data formats through --booster, and pickles only through --model."""

import json
import os
import pickle
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
import sklearn.base

import audit
from tests.campaign import converters, libraries
from tests.campaign.site import Site, train
from tests.support.commands import run
from tests.support.helpers import failures, result
from tests.support.machine import shared

XGBOOST, FOREST, CATBOOST = (
    ("XGBoost", "With NaN"),
    ("scikit-learn", "Boosting, binary"),
    ("CatBoost", "With NaN"),
)
SAVERS = {
    "m.json": (XGBOOST, lambda model, file: model.save_model(file)),
    "m.ubj": (XGBOOST, lambda model, file: model.save_model(file)),
    "m.cbm": (CATBOOST, lambda model, file: model.save_model(file)),
    "c.json": (CATBOOST, lambda model, file: model.save_model(file, format="json")),
    "x.joblib": (XGBOOST, joblib.dump),
    "c.pkl": (CATBOOST, lambda model, file: Path(file).write_bytes(pickle.dumps(model))),
    "s.joblib": (FOREST, lambda model, file: joblib.dump(model, file, compress=3)),
    "s.bin": (FOREST, lambda model, file: Path(file).write_bytes(pickle.dumps(model))),
}
DATA = [name for name in SAVERS if name.endswith(("json", "ubj", "cbm"))]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name):
    which, save = SAVERS[name]
    save(model := libraries.fitted(*which), name)
    return libraries.to_onnx(model, Path())


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


@pytest.mark.parametrize("name", SAVERS)
def test_each_format_is_proved(name):
    report = audit.check(saved(name), **{"boosters" if name in DATA else "model": name})
    assert (report.verdict, result(report, "parity.equivalence").status) == ("pass", "pass")
    assert SAVERS[name][0][0].lower() in report.run.versions
    assert name in [file.name for file in report.files]


def test_json_may_be_indented_and_have_a_byte_order_mark():
    file = saved("m.json")
    Path("m.json").write_text(
        json.dumps(json.loads(Path("m.json").read_bytes()), indent=2), "utf-8-sig", newline="\r\n"
    )
    assert audit.check(file, model="m.json").verdict == "pass"


def test_a_pickled_lightgbm_model_has_its_own_adapter():
    joblib.dump(booster := train("binary", 0), "m.joblib")
    assert audit.check(converters.by_colorpoly(booster, Path()), model="m.joblib").scope.startswith(
        "export verified;"
    )


@pytest.mark.parametrize("name", ["m.pkl", "m.json", "m.txt"])
def test_only_model_unpickles(name):
    file = saved("m.ubj")
    Path(name).write_bytes(pickle.dumps(Trap()))
    done = run("audit", "check", file, "--booster", name)
    assert (done.returncode, "--model" in done.stderr) == (2, True)
    assert run("audit", "check", name, "--booster", "m.ubj").returncode == 2
    Path("pyproject.toml").write_text(f"[tool.colorpoly.audit]\nmodel = '{name}'")
    assert run("audit", "check", file).returncode == 2
    Path("pyproject.toml").unlink()
    assert name == "m.pkl" or run("audit", "probes", name).returncode == 2
    assert not Path("sprung").exists()
    assert run("audit", "check", file, "--model", name).returncode == 3
    assert Path("sprung").exists()


def test_nor_is_a_pickle_in_a_release_loaded():
    with Site("ours binary") as site:
        site.booster.write_bytes(pickle.dumps(Trap()))
        assert site.audit().verdict == "fail"
    assert not Path("sprung").exists()


@pytest.mark.sweep
@pytest.mark.parametrize("name", [*DATA, "s.joblib", "c.pkl"])
@pytest.mark.parametrize("share", [0, pytest.param(0.1, marks=pytest.mark.sweep), 0.9])
def test_a_file_that_was_cut_gets_one_message(name, share):
    file, content = saved(name), Path(name).read_bytes()
    Path(name).write_bytes(content[: int(share * len(content))])
    (finding,) = failures(audit.check(file, model=name))
    assert (finding.file, finding.cause) == (name, "damaged file")


@pytest.mark.parametrize("children", [[0], [1, 0], [10**6]])
def test_trees_that_would_hang_or_crash_the_library_fail(children):
    file, document = saved("m.json"), json.loads(Path("m.json").read_bytes())
    document["learner"]["gradient_booster"]["model"]["trees"][2]["left_children"][: len(children)] = children
    Path("m.json").write_text(json.dumps(document))
    assert [finding.cause for finding in failures(audit.check(file, boosters="m.json"))] == ["damaged file"]


def test_a_missing_library_gives_the_command_that_installs_it(monkeypatch):
    file = saved("m.ubj")
    Path("hidden").mkdir()
    Path("hidden/xgboost.py").write_text("raise ModuleNotFoundError(name='xgboost')")
    monkeypatch.setenv("PYTHONPATH", str(Path("hidden").resolve()))
    report = audit.check(file, boosters="m.ubj")
    assert report.verdict == "incomplete"
    assert "pip install xgboost" in result(report, "structure.booster").lacking[0]


def test_a_pickle_from_another_version_is_said_to_be_so(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sklearn.base, "__version__", "1.4.2")
        file = saved("s.joblib")
    (warning,) = result(audit.check(file, model="s.joblib"), "structure.booster").findings
    assert (warning.cause, "scikit-learn 1.4.2" in warning.message) == ("another version", True)


def test_a_class_beside_the_pickle_is_found(monkeypatch):
    Path("own.py").write_text(
        "class Sum:\n    n_features_in_ = 6\n    def predict(self, rows): return rows.sum(axis=1)"
    )
    monkeypatch.syspath_prepend(".")
    joblib.dump(__import__("own").Sum(), "own.joblib")
    del sys.modules["own"]
    assert (
        audit.check(lambda rows: rows.sum(axis=1), model="own.joblib", rows=libraries.draw(20, 0)).verdict
        == "pass"
    )


@pytest.mark.sweep
@pytest.mark.parametrize("name", ["m.ubj", "m.cbm", "s.joblib"])
def test_the_library_takes_its_probes_and_their_scores_pass(name):
    saved(name)
    done = run("audit", "probes", name, "--out", "rows.npy")
    rows, flag = np.load("rows.npy"), "--booster" if name in DATA else "--model"
    assert f"{flag} {name}" in done.stdout
    assert np.array_equal(rows.astype(np.float32), rows, equal_nan=True)
    scores = libraries.fitted(*SAVERS[name][0]).predict_proba(rows)[:, 1].astype(float)
    np.save("scores.npy", scores)
    done = run("audit", "check", "scores.npy", flag, name, "--rows", "rows.npy")
    assert (done.returncode, "for float32 inputs" in done.stdout) == (0, True)
    np.save("scores.npy", scores + 1e-3 * (np.arange(len(rows)) == 9))
    assert run("audit", "check", "scores.npy", flag, name, "--rows", "rows.npy").returncode == 1


@pytest.mark.parametrize("name", ["cat_mirecl_titanic.cbm", "cat_mirecl_multiclassification.cbm"])
def test_a_published_model_with_categories_needs_rows(name):
    report = audit.check(lambda rows: rows[:, 0], boosters=shared(f"other-libraries/{name}"))
    assert (report.verdict, result(report, "structure.booster").status) == ("incomplete", "pass")
    assert "Pass --rows" in result(report, "replay.variations").lacking[0]
