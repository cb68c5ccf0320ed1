import hashlib
import json
import re
import resource
import shutil
import subprocess
import sys
import time

import jsonschema
import lightgbm
import numpy as np
import pytest
from sklearn import metrics

from colorpoly.buckets import build_grids, discrete_deltas, head_totals, smooth_deltas
from colorpoly.features import extract_features
from colorpoly.heads import HEADS
from colorpoly.release import read_release
from colorpoly.release.record import RECORD_FILE, read_record
from colorpoly.sessions import read_sessions, select_usable, simulate_rows
from colorpoly.training import Settings, load_training_data, train_release
from tests.support.commands import run
from tests.support.machine import BIN, ROOT

TREES = 4


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def record_and_folds(release):
    record = read_release(release).manifest["training"]
    content = (release / record["folds"]["path"]).read_bytes()
    assert hashlib.sha256(content).hexdigest() == record["folds"]["sha256"]
    return record, {fold["name"]: fold for fold in json.loads(content)["folds"]}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A folder with sessions that do not say they are simulated, their folds file and their release."""
    folder = tmp_path_factory.mktemp("trained")
    rows = [[f"pupil-{index}", *row[1:]] for index, row in enumerate(simulate_rows(200, seed=2))]
    (folder / "sessions.json").write_text(json.dumps(rows))
    train_release(
        load_training_data(folder / "sessions.json"), folder / "models-js", Settings(trees=TREES, jobs=3)
    )
    return folder


@pytest.fixture
def copy(trained, tmp_path):
    return shutil.copytree(trained, tmp_path, dirs_exist_ok=True)


def test_the_files_meet_their_schemas(trained):
    (folds,) = trained.glob("folds-*.json")
    files = {
        "manifest": "manifest.json",
        "grids": "bucket_scores.json",
        "verification": "evidence/verification.json",
    }
    for schema, path in {**files, "folds": folds}.items():
        document = json.loads((trained / "models-js" / path).read_text())
        jsonschema.validate(document, json.loads((ROOT / f"schemas/{schema}.schema.json").read_text()))
    manifest = read_release(trained / "models-js").manifest
    assert [manifest["heads"][head.name]["n_features"] for head in HEADS] == [477, 475, 475]
    assert manifest["training"]["simulated"] is False
    assert folds.stat().st_mode & 0o777 == 0o600


def test_no_grid_scores_a_row_that_it_was_built_from(trained):
    record, folds = record_and_folds(trained / "models-js")
    usable = select_usable(read_sessions(trained / "sessions.json")).rows.tolist()
    assert len(folds) == 36
    assert all(set(fold["fit"]).isdisjoint(fold["scored"]) for fold in folds.values())
    for name in (name for name, fold in folds.items() if "parent" not in fold):
        assert sorted(folds[name]["fit"] + folds[name]["scored"]) == usable
        for inner in (children := [fold for fold in folds.values() if fold.get("parent") == name]):
            assert sorted(inner["fit"] + inner["scored"]) == folds[name]["fit"]
        assert sorted(row for inner in children for row in inner["scored"]) == folds[name]["fit"]
    assert record["holdout_rows"] == len(folds["age/pass-one"]["scored"]) == 21


@pytest.mark.parametrize("head", HEADS, ids=lambda head: head.name)
def test_the_folds_file_is_enough_to_rebuild_the_boosters_and_scores(trained, head):
    release, sessions = trained / "models-js", read_sessions(trained / "sessions.json")
    record, folds = record_and_folds(release)
    target = getattr(sessions, head.name)

    def matrix(fold):
        grids = build_grids(head, discrete_deltas(sessions.take(fold["fit"])), target[fold["fit"]])
        assert {name: grid.tolist() for name, grid in grids.items()} == fold["grids"]
        scored = sessions.take(fold["scored"])
        return np.hstack([extract_features(scored), head_totals(head, smooth_deltas(scored), grids)])

    for stage, file in (("release", "model"), ("pass-one", "pass_one")):
        inner = [folds[f"{head.name}/{stage}/inner-{number}"] for number in range(1, 6)]
        rows = np.concatenate([fold["scored"] for fold in inner])
        features = np.vstack([*map(matrix, inner)])[rows.argsort()]
        parameters = {**record["settings"]["lightgbm"], "objective": head.objective, "num_threads": 2}
        ours = lightgbm.train(parameters, lightgbm.Dataset(features, target[np.sort(rows)]), TREES)
        theirs = lightgbm.Booster(model_file=release / f"evidence/{head.name}_{file}.txt")
        assert ours.dump_model()["tree_info"] == theirs.dump_model()["tree_info"]

    holdout = folds[f"{head.name}/pass-one"]
    truth, raw = target[holdout["scored"]], theirs.predict(matrix(holdout), raw_score=True)
    expected = {
        "auc": lambda: metrics.roc_auc_score(truth, raw),
        "accuracy": lambda: metrics.accuracy_score(truth, raw >= 0),
        "f1": lambda: metrics.f1_score(truth, raw >= 0),
        "mae": lambda: metrics.mean_absolute_error(truth, raw),
        "r2": lambda: metrics.r2_score(truth, raw),
    }
    for name, score in record["heads"][head.name]["scores"].items():
        assert score["value"] == pytest.approx(expected[name](), abs=1e-12)
        assert score["low"] < score["value"] < score["high"]


def test_another_process_with_another_number_of_jobs_writes_the_same_bytes(trained, tmp_path):
    shutil.copy(trained / "sessions.json", tmp_path)
    result = run("colorpoly", "train", "sessions.json", "--trees", TREES, "--jobs", 1, cwd=tmp_path)
    # Each record has a key of its own.
    assert contents(tmp_path) | {RECORD_FILE: None} == contents(trained) | {RECORD_FILE: None}
    for expected in (
        "200 usable sessions in 250 rows",
        "a repeat",
        "21 held-out",
        "95%",
        "tree_walker.js",
        "new grids",
    ):
        assert expected in result.stdout
    assert "simulated" not in result.stdout
    assert max(map(len, result.stdout.splitlines())) <= 80


def personal_data_in(files, folder):
    """Which kinds of respondents' data these files hold."""
    text = re.sub(rb"[\s\[\],\"]+", b",", b" ".join(files.values())).decode("latin-1")
    rows = [row for row in json.loads((folder / "sessions.json").read_text()) if row[8] != "no data"]
    _, folds = record_and_folds(folder / "models-js")
    features = extract_features(read_sessions(folder / "sessions.json").take(folds["age/release"]["fit"]))
    needles = {
        "ids": [row[:1] for row in rows],
        "addresses": [row[2:3] for row in rows[40:]],  # the verification batch has made-up ones of its own
        "picks": [row[6:7] for row in rows],
        "times": [row[7][:4] for row in rows],
        "colours": [[*part[0], *part[1]] for row in rows for part in row[8][:3]],
        "row lists": [fold[key][:12] for fold in folds.values() for key in ("fit", "scored") if fold[key]],
        "features": features[:, :3].tolist(),
    }
    return {
        kind for kind, runs in needles.items() if any(f",{','.join(map(str, run))}," in text for run in runs)
    }


def test_the_release_holds_nothing_of_a_respondent(trained):
    assert personal_data_in(contents(trained / "models-js"), trained) == set()
    beside = {path.name: path.read_bytes() for path in trained.glob("*.json")}
    assert personal_data_in(beside, trained) == {"ids", "addresses", "picks", "times", "colours", "row lists"}


def test_the_temporal_split_and_the_in_fold_encoding(command, copy):
    options = "--split", "temporal", "--encoding", "in-fold", "--min-age", 8, "--keep-repeats"
    assert (
        command("train", "sessions.json", "--trees", 1, "--folds", "private/f.json", "--force", *options)[0]
        == 0
    )
    record, folds = record_and_folds(copy / "models-js")
    usable = select_usable(read_sessions("sessions.json"), min_age=8, keep_repeats=True).rows.tolist()
    first, inner = folds["mood/pass-one"], folds["mood/pass-one/inner-1"]
    assert first["fit"] + first["scored"] == usable
    assert inner["fit"] == inner["scored"] == first["fit"]
    assert len(folds) == 12
    assert record["folds"]["path"] == "../private/f.json"
    assert (record["settings"]["min_age"], record["settings"]["keep_repeats"]) == (8, True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--min-age", 30], "training needs 100 usable sessions.*age is outside 30-68"),
        (["--min-age", 30, "--max-age", 20], "ages must run upward"),
        (["--folds", "sessions.json", "--force"], "also the input"),
        (["--folds", "models-js/folds.json"], "would be published"),
        (["--out", "."], "would be published"),
        (["--out", "sessions.json"], "is a file"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(command, copy, trained, options, cause):
    code, output = command("train", "sessions.json", *options)
    assert code == 2
    assert re.search(cause, output, re.DOTALL)
    assert contents(copy) == contents(trained)


def test_an_older_releases_folds_file_is_not_overwritten(command, copy, trained):
    code, output = command(
        "train", "sessions.json", "--split", "temporal", "--out", "new", "--folds", next(copy.glob("folds-*"))
    )
    assert (code, contents(copy)) == (2, contents(trained))
    assert "older release" in output


@pytest.mark.parametrize(
    ("field", "value", "count", "cause"),
    [(5, "j", 200, "10 girls and 10 boys"), (4, 30, 200, "the same mood"), (5, "j", 30, "sorted by gender")],
)
def test_labels_that_cannot_train_or_score_a_head(command, saved, field, value, count, cause):
    rows = list(simulate_rows(200, unusable=0))
    for row in rows[-count:]:
        row[field] = value
    code, output = command("train", saved(rows), "--split", "temporal")
    assert code == 2
    assert cause in output


def test_a_kill_while_training_leaves_the_previous_release_and_its_folds(copy, trained):
    arguments = [BIN / "colorpoly", "train", "sessions.json", "--min-age", "9", "--force"]
    with subprocess.Popen(arguments, cwd=copy, stdout=subprocess.DEVNULL) as process:
        while len([*copy.glob("folds-*")]) < 2 and process.poll() is None:
            time.sleep(0.02)
        process.kill()
    assert process.returncode == -9
    assert contents(copy / "models-js") == contents(trained / "models-js")
    assert record_and_folds(copy / "models-js") == record_and_folds(trained / "models-js")


def test_a_write_that_fails_half_way_leaves_everything_as_it_was(command, copy, trained):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        code, output = command("train", "sessions.json", "--min-age", 9, "--force")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (code, contents(copy) | {RECORD_FILE: None}) == (2, contents(trained) | {RECORD_FILE: None})
    assert read_record(copy / RECORD_FILE).releases == read_record(trained / RECORD_FILE).releases
    assert "cannot write" in output


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        ("colorpoly.cli", "numpy rich"),
        (
            "colorpoly.sessions, colorpoly.features, colorpoly.buckets, colorpoly.scoring",
            "sklearn lightgbm pandas rich",
        ),
        ("colorpoly.survey", "starlette uvicorn"),
    ],
)
def test_quick_paths_import_nothing_heavy(modules, unwanted):
    script = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert set(unwanted.split()).isdisjoint(loaded.split())
