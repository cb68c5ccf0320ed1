"""Will callers break? And which things can be a side of a comparison."""

import shutil

import joblib
import lightgbm
import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingClassifier

import audit
from colorpoly.export import export_models
from tests.campaign import converters, preprocessing
from tests.campaign import preprocessing_faults as pipelines
from tests.campaign.versions import flipped_where, held_out, trained
from tests.support.commands import run
from tests.support.helpers import failures, result
from tests.support.penguins import fit, penguins

TEST = held_out()
FORMS = ["object", "text", "pickle", "onnx", "script", "function", "folder", "tree JSON", "predictions"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def in_form(model, form, folder):
    folder.mkdir()
    booster = model.booster_
    booster.save_model(folder / "model.txt")
    joblib.dump(model, folder / "model.joblib")
    export_models({folder.name: model}, folder / "release")
    return {
        "object": lambda: model,
        "text": lambda: folder / "model.txt",
        "pickle": lambda: folder / "model.joblib",
        "onnx": lambda: converters.by_onnxmltools(booster, folder),
        "script": lambda: converters.by_m2cgen(booster, folder),
        "function": lambda: lambda rows: booster.predict(rows),
        "folder": lambda: folder / "release",
        "tree JSON": lambda: folder / f"release/{folder.name}_trees.json",
        "predictions": lambda: booster.predict(TEST.drop(columns="churned")),
    }[form]()


def causes(report):
    return sorted(finding.cause for finding in failures(report))


def row_of(report, measure):
    return next(row[2:] for row in report.baseline.rows if row[1] == measure)


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("was", "now"), [*zip(FORMS, FORMS, strict=True), *zip(FORMS, np.roll(FORMS, 4), strict=True)]
)
def test_any_form_compares_with_any_other_whatever_their_names(was, now, tmp_path):
    models = trained(), trained(change=flipped_where("age > 70"))
    old, new = in_form(models[0], was, tmp_path / "churn_11"), in_form(models[1], now, tmp_path / "churn_12")
    TEST.to_csv("test.csv", index=False)
    report = audit.diff(old, new, rows="test.csv", target="churned")
    moved = np.not_equal(*(model.predict(TEST.drop(columns="churned")) for model in models)).sum()
    assert causes(report) == ["scores fell"]
    assert row_of(report, "classes changed")[1] == f"{moved} of 3,000"
    assert report.changes.segments[0].condition == "age > 70"
    assert audit.diff(new, old, rows="test.csv", target="churned")


@pytest.mark.sweep
@pytest.mark.parametrize("was", FORMS)
def test_the_baseline_takes_the_same_and_gives_the_same(was, tmp_path):
    old, worse = in_form(trained(), was, tmp_path / "old"), trained(change=flipped_where("age > 70"))
    new, given = in_form(worse, "onnx", tmp_path / "new"), {"rows": TEST, "target": "churned"}
    checked = audit.check(new, boosters=worse, baseline=old, select="budget.baseline", **given)
    compared = audit.diff(old, new, **given)
    assert causes(checked) == causes(compared) == ["scores fell"]
    assert row_of(checked, "AUC") == row_of(compared, "AUC")
    assert [one.condition for one in checked.changes.segments[:1]] == ["age > 70"]
    if was != "folder":
        assert (
            audit.check(new, boosters=worse, baseline=old, select="budget.baseline").verdict == "incomplete"
        )


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda frame: frame.iloc[:, [1, 0, 2, 3, 4]], "2 reordered"),
        (lambda frame: frame.drop(columns="age"), "1 gone"),
        (lambda frame: frame.rename(columns={"age": "years"}), "1 gone, 1 added"),
    ],
)
def test_changed_columns_fail_and_the_table_says_how(change, said):
    rows = TEST.assign(years=TEST["age"])
    report = audit.diff(trained(), trained("XGBoost", change=change), rows=rows)
    assert causes(report) == ["columns changed"]
    assert row_of(report, "columns")[2] == said


def test_a_column_that_the_rows_lack_still_shows_as_gone():
    report = audit.diff(
        trained(), trained(change=lambda frame: frame.drop(columns="age")), rows=TEST.drop(columns="age")
    )
    assert (causes(report), result(report, "diff.rows").status) == (["columns changed"], "not_run")


def test_a_space_in_a_name_is_no_change_between_libraries():
    assert audit.diff(trained(), trained("CatBoost"), rows=TEST, target="churned", strict=True)


def test_a_category_that_became_a_number_fails():
    frame = penguins()
    report = audit.diff(fit(frame), fit(frame.assign(island=frame["island"].cat.codes)))
    assert causes(report) == ["categories changed"]


def test_a_category_that_a_pipeline_no_longer_knows_fails_and_a_new_one_does_not():
    whole, frame = pipelines.fitted("LightGBM"), preprocessing.table("penguins")[0]
    part = frame[frame["island"] != "Torgersen"]
    fewer = preprocessing.pipeline_for("penguins", "LightGBM").fit(part.drop(columns="y"), part["y"])
    (finding,) = failures(audit.diff(whole, fewer, rows=part))
    assert (finding.cause, "Torgersen" in finding.message) == ("categories changed", True)
    assert audit.diff(fewer, whole, rows=frame, target="y")


def test_labels_and_links_that_changed_fail():
    named = trained(change=lambda frame: frame.assign(churned=frame["churned"].map({0: "no", 1: "yes"})))
    assert causes(audit.diff(trained(), named)) == ["labels changed"]
    assert causes(audit.diff(trained(), trained(is_classifier=False), rows=TEST, target="churned")) == [
        "outputs changed"
    ]
    booster = trained().booster_
    report = audit.diff(booster, lambda rows: booster.predict(rows, raw_score=True), rows=TEST)
    assert causes(report) == ["outputs changed"]


def test_a_version_that_no_longer_takes_gaps_warns():
    new = GradientBoostingClassifier(n_estimators=20).fit(TEST.drop(columns="churned"), TEST["churned"])
    (finding,) = result(audit.diff(trained(), new, rows=TEST), "diff.interface").findings
    assert (finding.cause, finding.warning) == ("inputs refused", True)


def test_two_pipelines_onnx_files_compare_on_raw_rows(tmp_path):
    frame = preprocessing.table("penguins")[0]
    frame.to_csv("test.csv")
    old, new = (pipelines.fitted(last) for last in ("XGBoost", "LightGBM"))
    for name, graph in {"old": pipelines.graph_of(old), "copy": pipelines.graph_of(old)}.items():
        shutil.move(preprocessing.saved(graph, tmp_path), f"{name}.onnx")
    assert audit.diff("old.onnx", "copy.onnx", rows="test.csv", exact=True)
    report = audit.diff("old.onnx", new, rows="test.csv")
    features = frame.drop(columns="y")
    assert (
        row_of(report, "classes changed")[1]
        == f"{(old.predict(features) != new.predict(features)).sum()} of 344"
    )
    stale = preprocessing.saved(pipelines.graph_of(old, pipelines.stale_fill), tmp_path)
    assert causes(audit.diff("old.onnx", stale, rows=frame.dropna(), exact=True)) == ["another function"]
    renamed = preprocessing.saved(pipelines.graph_of(old, pipelines.rename_an_input), tmp_path)
    assert causes(audit.diff("old.onnx", renamed, rows=frame.assign(kind=frame["species"]))) == [
        "columns changed"
    ]
    checked = audit.check("copy.onnx", model=old, baseline="old.onnx", rows="test.csv", target="y")
    assert checked and row_of(checked, "predictions changed")[1] == "0 of 344"


def test_a_removed_model_is_in_the_table():
    export_models({"kept": trained(), "removed": trained()}, "old")
    export_models({"kept": trained(), "added": trained()}, "new")
    for report in (audit.diff("old", "new"), audit.check("new", baseline="old", select="budget.baseline")):
        assert causes(report) == ["model gone"]
        assert ["removed", "trees", "40", "none", "gone"] in report.baseline.rows
        assert ["added", "trees", "none", "40", "new"] in report.baseline.rows
    with pytest.raises(audit.UsageError, match="holds 2 models"):
        audit.diff("old", trained())


def test_a_folder_is_what_its_tree_file_says_and_not_its_booster():
    export_models({"m": trained()}, "old")
    export_models({"m": trained(seed=1)}, "new")
    shutil.copy("old/evidence/m_model.txt", "new/evidence")
    assert causes(audit.diff("old", "new", exact=True)) == ["another function"]


def test_unnamed_versions_need_just_their_own_columns(tmp_path):
    old, new = (in_form(trained(seed=seed), "onnx", tmp_path / f"m{seed}") for seed in (0, 1))
    assert "without comparing the order of columns" in audit.diff(old, new, rows=TEST, target="churned").scope
    assert audit.diff(old, new, rows=TEST.assign(id=1), target="churned").verdict == "incomplete"


def test_an_old_version_that_was_fed_wrongly_is_not_beaten(tmp_path):
    saved, new = trained().predict_proba(TEST.drop(columns="churned")), trained(seed=1)
    assert audit.diff(saved[::-1], new, rows=TEST, target="churned").verdict == "incomplete"
    assert audit.diff(saved[:, 1].round(), new, rows=TEST, target="churned").verdict == "incomplete"
    with pytest.raises(audit.UsageError, match="2,999 rows"):
        audit.diff(saved[1:], new, rows=TEST)


@pytest.mark.sweep
@pytest.mark.parametrize(
    "name", ["model.txt", "model.onnx", "model.joblib", "model.js", "release/m_trees.json"]
)
def test_a_cut_file_fails_as_the_new_version_and_is_no_verdict_as_the_old(name, tmp_path):
    for form in ("onnx", "script"):
        shutil.move(
            in_form(trained(), form, tmp_path / "m"), tmp_path / f"model.{'js' if form == 'script' else form}"
        )
        shutil.copytree("m", ".", dirs_exist_ok=True)
        shutil.rmtree("m")
    (file := tmp_path / name).write_bytes(file.read_bytes()[:3000])
    assert audit.diff(name, trained(), rows=TEST).verdict == "incomplete"
    assert [finding.file for finding in failures(audit.diff(trained(), name, rows=TEST))] == [name]


def test_settings_never_make_the_gate_load_a_pickle(tmp_path):
    export_models({"m": trained()})
    joblib.dump(trained(), "old.joblib")
    (tmp_path / "pyproject.toml").write_text("[tool.colorpoly.audit]\nbaseline = 'old.joblib'")
    with pytest.raises(audit.UsageError, match="would run its code"):
        audit.check("models-js")
    assert audit.check("models-js", baseline="old.joblib", select="budget.baseline")
    assert "runs its code" in " ".join(run("audit", "diff", "--help").stdout.split())


def test_a_version_is_not_its_own_baseline_and_no_report_replaces_one():
    for name in ("old.txt", "new.txt"):
        trained().booster_.save_model(name)
    assert run("audit", "diff", "old.txt", "./old.txt").returncode == 2
    for name in ("old.txt", "new.txt"):
        assert run("audit", "diff", "old.txt", "new.txt", "--json", name, "--force").returncode == 2
        assert lightgbm.Booster(model_file=name).num_trees() == 40
