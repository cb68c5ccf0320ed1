"""The gate as a library."""

import lightgbm
import numpy as np
import pytest

import audit
from audit.report.render.terminal import render_terminal
from colorpoly.export import export_models
from tests.support.helpers import code_blocks, failures
from tests.support.machine import FIXTURES, ROOT


def fit(seed=0, **options):
    rows = np.random.default_rng(seed).normal(size=(200, 3))
    return lightgbm.LGBMClassifier(n_estimators=3, verbose=-1, n_jobs=1, **options).fit(rows, rows[:, 0] > 0)


@pytest.fixture(autouse=True)
def release(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return export_models({"m": fit()})


def test_the_manuals_example_passes_for_the_model_and_fails_for_another():
    example = code_blocks(ROOT / "docs/reference/verdicts.md", "python")[0]
    exec(example, {"fitted_model": fit()})
    with pytest.raises(AssertionError, match=r"FAIL parity\.equivalence"):
        exec(example, {"fitted_model": fit(seed=1)})


def test_a_booster_may_be_named_and_rows_need_not_be():
    np.save("rows.npy", np.zeros((2, 3)))
    report = audit.check("models-js", boosters={"m": fit().booster_}, rows="rows.npy", select="replay.rows")
    assert {batch.rows for batch in report.replays} == {2}


def test_a_report_is_true_only_if_it_passed():
    reports = [
        audit.check("models-js", select="schema"),
        audit.check("models-js", select="schema", require="skew"),
        audit.check("models-js", select="parity", boosters=fit(seed=1)),
    ]
    assert [(report.verdict, bool(report)) for report in reports] == [
        ("pass", True),
        ("incomplete", False),
        ("fail", False),
    ]


def test_it_prints_as_the_terminal_does_and_no_repr_runs_to_pages(release, monkeypatch):
    monkeypatch.setenv("COLUMNS", "70")
    report = audit.check("models-js", select="parity", boosters=fit(seed=1))
    assert str(report) == render_terminal(report, 70).plain
    assert repr(report) == "<Report FAIL: export failed; leakage not examined>"
    assert "&lt;strong&gt;FAIL" in report._repr_html_()
    grids = audit.check(FIXTURES / "models-js", select="schema").grids
    assert max(len(repr(thing)) for thing in (release, failures(report), grids)) < 1000


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"folder": 3}, "check takes a path, or a function"),
        ({"select": 3}, "select takes the names"),
        ({"ignore": [None]}, "ignore takes the names"),
        ({"select": ""}, "no rule is named"),
        ({"boosters": lightgbm.LGBMRegressor()}, "LGBMRegressor that is not fitted"),
        ({"boosters": ["m.txt"]}, "not this list"),
        ({"rows": [[1, 2, 3]]}, "rows takes a path, a DataFrame or an array, not list"),
        ({"rows": np.zeros((2, 3)), "target": 3}, "target takes a column's name"),
        ({"rows": np.zeros((2, 3)), "target": "y"}, "no column for the target"),
        ({"rows": np.zeros((2, 3)), "target": [1]}, "2 rows, and the target 1 labels"),
        ({"target": "y"}, "--target needs --rows"),
        ({"walker": {"m": "w.js"}}, "walker takes a path"),
        ({"folder": FIXTURES / "models-js", "rows": np.zeros((2, 3))}, "holds 3 models"),
    ],
)
def test_a_wrong_argument_is_a_usage_error(arguments, said):
    with pytest.raises(audit.UsageError, match=said):
        audit.check(**{"folder": "models-js"} | arguments)


def test_a_model_that_predicts_with_fewer_trees_is_refused():
    with pytest.raises(audit.UsageError, match="pred_early_stop"):
        audit.check("models-js", boosters=fit(pred_early_stop=True))
