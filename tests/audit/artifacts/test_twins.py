"""colorpoly's script and module share the rows. Any other two walkers each get them all."""

import hashlib
from collections import Counter

import numpy as np
import pytest

import audit
from audit.artifacts.javascript.page import Page
from audit.artifacts.twins import TWINS
from audit.models.predictor import PredictionError, Predictions, gathered
from colorpoly.export import export_models
from colorpoly.release.walker import walker_files
from tests.campaign import models
from tests.campaign.site import Site
from tests.support.helpers import failures
from tests.support.penguins import fit, penguins

WALKERS = ("tree_walker.js", "tree_walker.mjs")


@pytest.fixture
def scored(monkeypatch):
    """Counts the times that each walker was given each row."""
    counts, predict = {name: Counter() for name in WALKERS}, Page.predict

    def counting(page, file, rows, call):
        counts[page.code.name].update(row.tobytes() for row in rows)
        return predict(page, file, rows, call)

    monkeypatch.setattr(Page, "predict", counting)
    return counts


def test_todays_walkers_are_known():
    assert tuple(hashlib.sha256(walker_files()[name]).hexdigest() for name in WALKERS) in TWINS


@pytest.mark.parametrize("edited", [None, *WALKERS])
def test_only_the_same_code_shares_the_rows(scored, edited):
    with Site("ours binary") as site:
        if edited:
            site.edit_walker("// Runs", "// It runs", name=edited)
        rows = models.draw_rows("binary", 101, site.random)
        assert site.audit(rows=rows).verdict == "pass"
    times = np.array([[scored[name][row.tobytes()] for row in rows] for name in WALKERS])
    assert (times.sum(axis=0) == (2 if edited else 1)).all()
    assert times.sum(axis=1).min() >= 50


@pytest.mark.parametrize("n_rows", [1, 2, 3, 600])
def test_each_row_keeps_its_place_and_its_names(tmp_path, n_rows):
    frame = penguins()
    export_models({"m": fit(frame)}, tmp_path / "out", example=frame.drop(columns="species"))
    report = audit.check(tmp_path / "out", rows=frame[:n_rows])
    assert report.verdict == "pass"
    assert {(one.rows, one.max_delta) for one in report.replays if one.batch == "rows"} == {(n_rows, 0)}


def test_a_finding_names_the_rows_that_it_would_with_one_walker():
    def change_a_leaf(model):
        tree = model["trees"][7]
        tree[4 * tree[::4].index(-1) + 1] += 1

    found = []
    for title in ("// Runs", "// It runs"):
        with Site("ours binary") as site:
            site.edit(site.trees, change_a_leaf)
            site.edit_walker("// Runs", title)
            report = site.audit(rows=models.draw_rows("binary", 500, site.random), select="replay.rows")
        found.append([finding.rows for finding in failures(report)])
    assert found[0][0]
    assert found[0] == found[1]


def test_an_error_in_a_part_is_put_at_its_row():
    parts = [
        Predictions(np.array([[1.0], [2.0]])),
        Predictions(np.array([[np.nan]]), PredictionError(0, "no")),
    ]
    whole = gathered(parts, [np.array([2, 0]), np.array([1])])
    assert whole.error.row == 1
    assert np.array_equal(whole.scores[:, 0], [2, np.nan, 1], equal_nan=True)
