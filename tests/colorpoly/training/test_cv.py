import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.stats import bootstrap

from colorpoly.heads import AGE, GENDER
from colorpoly.scoring import column_names
from colorpoly.sessions import write_simulated
from colorpoly.sessions.simulate import PLANTED, REACH
from colorpoly.training import Settings, load_training_data
from colorpoly.training.encode import encode
from colorpoly.training.fit import Fitter, raw_scores
from colorpoly.training.metrics import measure, measure_with_intervals
from colorpoly.training.plan import plan_cv, plan_release


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path = tmp_path_factory.mktemp("cv") / "sessions.json"
    write_simulated(path, 1000)
    return load_training_data(path)


@pytest.mark.sweep
def test_cv_recovers_the_planted_signal(command, data, tmp_path):
    code, output = command("cv", data.path, "--trees", 1, "--out", "cv")
    assert code == 0
    for group, planted in PLANTED.items():
        leaders = re.search(rf"^ {group} +(#.*)", output, re.MULTILINE)[1].split()
        colours = [list(bytes.fromhex(colour[1:])) for colour in leaders]
        assert np.linalg.norm(np.median(colours, axis=0) - planted) < REACH, group
    assert "signed_total *" in output
    assert "tell nothing about people" in output
    assert max(map(len, output.splitlines()[1:])) <= 80

    board = pd.read_csv("cv/leaderboard.csv").set_index(["features", "head", "metric"])["value"]
    assert len(board) == 4 * 7
    assert board["average", "gender", "auc"] == 0.5
    assert board["average", "age", "mae"] == pytest.approx(
        abs(data.targets["age"] - data.targets["age"].mean()).mean()
    )
    assert board["buckets", "gender", "auc"] > board["base", "gender", "auc"] > 0.6
    importance = pd.read_csv("cv/importance.csv").query("head == 'gender'")
    assert importance["feature_set"].value_counts().to_dict() == {"base": 441, "perceptual": 33, "buckets": 3}
    for grid in ("signed", "age", "mood"):
        assert len(ElementTree.parse(tmp_path / f"cv/{grid}_grid.svg").findall(".//{*}circle")) == 512


@pytest.mark.parametrize(("out", "cause"), [(".", "also the input"), ("buckets.csv", "is a file")])
def test_cv_never_overwrites_its_input(command, saved, data, out, cause):
    code, output = command("cv", saved(data.path.read_bytes(), "buckets.csv"), "--trees", 1, "--out", out)
    assert code == 2
    assert cause in output


def test_cv_scores_each_row_once_and_keeps_the_genders_balanced(data):
    *folds, whole = plan_cv(data, GENDER, "cross-fit")
    assert sorted(row for fold in folds for row in fold.scored) == data.rows.tolist() == whole.fit.tolist()
    assert np.ptp([data.target("gender", fold.scored).sum() for fold in folds]) <= 1
    for fold in folds:
        assert all(np.intersect1d(each.fit, fold.scored).size == 0 for each in (fold, *fold.inner))


@pytest.mark.parametrize(("encoding", "leaks"), [("in-fold", True), ("cross-fit", False)])
def test_with_shuffled_labels_only_in_fold_totals_look_important(data, encoding, leaks):
    noise = replace(
        data, targets=data.targets | {"gender": np.random.default_rng(0).permutation(data.targets["gender"])}
    )
    settings = Settings(trees=15, encoding=encoding)
    encoded = encode(noise, plan_release(noise, settings)[0])
    booster = Fitter(noise, settings, 15, None).fit(encoded)
    gains = dict(zip(column_names(GENDER), booster.feature_importance("gain"), strict=True))
    signed = gains.pop("signed_total")
    assert signed > 3 * max(gains.values()) if leaks else signed < max(gains.values())
    truth, raw = (
        noise.target("gender", encoded.fold.scored),
        raw_scores(booster, encoded.scored_matrix(noise)),
    )
    assert measure(GENDER, truth, raw)["auc"] == pytest.approx(
        0.5, abs=0.12
    )  # two standard errors of 106 rows


def test_the_interval_agrees_with_scipys():
    rng = np.random.default_rng(0)
    truth, errors = rng.normal(size=(2, 700))
    score = measure_with_intervals(AGE, truth, truth + errors)["mae"]
    expected = bootstrap(
        [abs(errors)], np.mean, n_resamples=3000, method="percentile", rng=rng
    ).confidence_interval
    assert (score.low, score.high) == pytest.approx(expected, abs=0.005)
