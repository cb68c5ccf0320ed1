"""The pictures show what the rows hold, and no single row."""

import re
import subprocess
import sys
from pathlib import Path

import lightgbm
import matplotlib
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import audit
from audit.checks.compare.score_pictures import score_pictures
from audit.checks.compare.target import Target
from audit.checks.leakage.pictures import against_the_label
from audit.diagnosis.pictures import FEWEST_ROWS, differences, in_groups, two_distributions, two_sets_of_names
from audit.io.saved_report import load_report
from audit.report.render.html import render_html
from audit.report.render.json import render_json
from audit.report.render.plots import svg_of
from colorpoly.export import export_models
from tests.campaign.kinds import planted
from tests.support.helpers import failures
from tests.support.penguins import fit, penguins

RANDOM = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def titles(report):
    """Those of the figures on its page, which a saved report draws too."""
    Path("saved.json").write_text(render_json(report))
    page = render_html(load_report(Path("saved.json")))
    assert page == render_html(report)
    return re.findall("<figcaption><b>(.*?)</b>", page)


def test_a_classifiers_pictures_agree_with_scikit_learn():
    likely = RANDOM.random(5000)
    truth = (RANDOM.random(5000) < likely**2).astype(float)
    matrix, roc, calibration = score_pictures(Target(truth, True, None), likely[:, None], ["no", "yes"])
    assert matrix.counts == metrics.confusion_matrix(truth, likely > 0.5).tolist()
    assert metrics.auc(roc.x, roc.y) == pytest.approx(metrics.roc_auc_score(truth, likely), abs=0.002)
    assert calibration.y == pytest.approx(np.square(calibration.x), abs=0.06)


def test_of_many_classes_only_right_rows_are_drawn_as_right():
    truth = np.arange(640) % 32
    predictions = np.eye(32)[np.where(truth < 5, truth, (truth + 1) % 32)]
    bars, *_ = score_pictures(Target(truth.astype(float), True, None), predictions, None)
    assert bars.values == {"right": [0] * 10, "wrong": [20] * 10}


def test_a_regressors_pictures_show_its_bias_and_no_row():
    actual = np.append(RANDOM.normal(50_000, 9000, 999), 7_654_321)
    curve, residuals = score_pictures(Target(actual, False, None), actual[:, None] - 3000, None)
    assert np.subtract(curve.y, curve.x) == pytest.approx([3000] * 10)
    assert sum(residuals.counts["rows"]) == 1000
    assert max(map(abs, [*curve.x, *curve.high, *residuals.edges])) < 1e6


@pytest.mark.parametrize("n_values", [1, 2, 7, 1000])
@pytest.mark.parametrize("n_rows", [10, 19, 25, 1003])
def test_groups_hold_every_row_once_and_are_never_small(n_rows, n_values):
    values = RANDOM.zipf(1.5, n_rows).clip(max=n_values).astype(float)
    groups = in_groups(values)
    assert sorted(np.concatenate(groups)) == list(range(n_rows))
    assert min(map(len, groups)) >= FEWEST_ROWS
    assert sum(len({*values[group]}) for group in groups) == len({*values})


def test_differences_are_counted_by_their_size():
    actual = np.array([0] * 7 + [0.05, -0.1, 3, np.nan, np.inf])[:, None]
    (bars,) = differences(np.zeros_like(actual), actual, "12 rows")
    counts = {"none": 7, "up to 0.1": 2, "up to 1": 0, "up to 10": 1, "vast or NaN": 2}
    assert dict(zip(bars.names, bars.values["rows"], strict=True)) == counts


def test_a_rare_name_is_not_shown():
    (bars,) = two_sets_of_names("town", ["Oslo"] * 30 + ["one person's"], ["oslo"] * 31)
    assert (bars.names, bars.values["in training"]) == (["'oslo'", "'Oslo'", "others"], [0, 30, 1])


def test_a_feature_that_gives_the_label_by_its_gaps():
    labels = pd.Series(["no"] * 70 + ["yes"] * 30)
    (bars,) = against_the_label("refund", np.where(labels == "yes", 1.0, np.nan), labels)
    assert (bars.names, *bars.values.values()) == (["filled in", "missing"], [1, 0])


@pytest.mark.parametrize(
    "values",
    [[0.0] * 40, [1e308, -1e308, np.inf, np.nan] * 10, [1e-300, 2e-300] * 20, [1.7e9, 1.7e9 + 1] * 20],
)
def test_odd_numbers_are_drawn_or_left_out(values):
    values = np.array(values)
    finite = np.nan_to_num(values)
    pictures = [
        *two_distributions("x", values, values[::-1]),
        *differences(values[:, None], values[::-1, None], "rows"),
        *score_pictures(Target(finite, False, None), finite[::-1, None], None),
        *against_the_label("x", values, pd.Series(finite)),
    ]
    assert pictures and all(svg_of(one).startswith("<svg") for one in pictures)


def test_a_name_stays_text_whatever_the_users_own_style():
    name = '$x^$<b>"#000001 色'
    (bars,) = two_sets_of_names("c", [name] * 20, [name] * 20)
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path"}):
        svg = svg_of(bars)
        assert matplotlib.rcParams["text.usetex"]
    assert "$x^$&lt;b&gt;" in svg and "#000001 色" in svg and "<b>" not in svg


def test_scores_and_skew_have_their_pictures():
    frame = penguins()
    numbers = frame.drop(columns="species")
    export_models(
        {"m": lightgbm.LGBMRegressor(n_estimators=5, verbose=-1).fit(numbers, frame["body mass"])}, "mass"
    )
    export_models({"m": fit(frame)})
    assert titles(audit.check("models-js", rows=frame, target="species")) == [
        "Confusion matrix",
        "ROC curve",
        "Calibration",
    ]
    served = numbers.assign(**{"body mass": numbers["body mass"] / 1000})
    report = audit.check("mass", rows=numbers, served_rows=served, target=frame["body mass"])
    assert titles(report) == ["Size of the difference", "body_mass", "Predicted against actual", "Residuals"]


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("versions: labels flipped for the old", ["Scores on your rows", "The segments that changed"]),
        ("function: too few trees", ["Size of the difference"]),
        ("script: the target left in", ["train.py", "train.py", "sold against the label"]),
    ],
)
def test_a_finding_has_its_picture(fault, expected):
    with planted(fault) as site:
        report = site.audit()
    assert titles(report) == expected
    if "script" in fault:
        (listing,) = failures(report)[0].pictures
        assert dict(listing.lines)[listing.marked].endswith("# here")


def test_matplotlib_is_imported_only_for_html():
    export_models({"m": fit(penguins())})
    penguins().to_csv("rows.csv", index=False)
    script = """import sys, audit
report = audit.check("models-js", rows="rows.csv", target="species")
for render in (str, type(report)._repr_html_):
    render(report)
    print("matplotlib" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False", "True"]
