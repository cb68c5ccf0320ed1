"""Every adapter reads its library's trees to the bit, and passes the library's own predictions."""

from dataclasses import replace

import numpy as np
import pytest
import xgboost

import audit
from audit.io.workspace import Workspace
from audit.models.libraries import open_file, open_fitted
from audit.probes.coverage import Probes
from audit.probes.random_rows import random_rows
from audit.trees import evaluate
from audit.trees.contract import Contract, cuts_for_float32
from tests.campaign import libraries, models
from tests.campaign.site import train
from tests.support.machine import shared

PUBLISHED = [
    "xgb_jpmml_BinomialClassificationAuditNA.json",
    "xgb_jpmml_LinearRegressionAuto.json",
    "xgb_jpmml_PoissonRegressionVisitNA.ubj",
    "xgb_jpmml_TweedieRegressionVisitNA.ubj",
    "xgb_ankane_model.json",
    "xgb_dmlc_xgb_toy_categorical_model.json",
]
EVERY_MODEL = [*libraries.EVERY_MODEL, *(("LightGBM", flavour) for flavour in models.FLAVOURS)]


def assert_read_to_the_bit(model):
    """On doubles at every threshold, which a library in float32 must first round the right way."""
    forest, contract = model.forest(), replace(model.contract(), float32=False, whole_categories=True)
    probes = Probes(forest, contract)
    rows = np.vstack([probes.rows, random_rows(forest, contract)])
    assert probes.coverage(model.leaves).is_whole
    assert np.array_equal(evaluate.raw_scores(forest, rows), model.scores(rows, raw=True), equal_nan=True)
    assert model.signature().n_outputs == forest.n_classes


@pytest.mark.parametrize(("library", "title"), EVERY_MODEL)
def test_our_reading_is_the_librarys(library, title):
    fitted = train(title, 0) if library == "LightGBM" else libraries.fitted(library, title)
    with Workspace() as workspace:
        model = open_fitted("m", fitted, workspace)
        assert model.library == library
        assert_read_to_the_bit(model)


@pytest.mark.parametrize("name", PUBLISHED)
def test_so_it_is_for_a_published_model(name):
    with Workspace() as workspace:
        assert_read_to_the_bit(
            open_file("m", workspace.file(shared(f"other-libraries/{name}"), ""), workspace, None)
        )


@pytest.mark.sweep
@pytest.mark.parametrize(("library", "title"), libraries.EVERY_MODEL)
def test_the_library_passes_against_itself(library, title):
    model = libraries.fitted(library, title)
    report = audit.check(libraries.predictor(model), model=model, rows=libraries.rows_for(title), strict=True)
    assert report.verdict == "pass", report
    assert "tested at every leaf and split" in report.scope


def test_survival_times_are_read_too():
    matrix = xgboost.DMatrix(rows := libraries.draw(300, 0))
    times = libraries.targets(rows, 0)["positive"]
    matrix.set_info(label_lower_bound=times, label_upper_bound=times + 1)
    with Workspace() as workspace:
        assert_read_to_the_bit(
            open_fitted("m", xgboost.train({"objective": "survival:aft"}, matrix, 5), workspace)
        )


def test_a_cut_does_what_rounding_and_comparing_does():
    random = np.random.default_rng(0)
    thresholds = np.concatenate(
        [random.normal(size=5000) * 10.0 ** random.integers(-44, 38, 5000), [0, -0.0, 1, 2**24]]
    )
    thresholds = np.append(thresholds, Contract(float32=True).nearest(thresholds))
    cuts = cuts_for_float32(thresholds)
    assert (evaluate.to_float32(cuts) <= thresholds).all()
    assert (evaluate.to_float32(np.nextafter(cuts, np.inf)) > thresholds).all()


def test_trees_that_the_gate_misreads_are_not_used(monkeypatch):
    monkeypatch.setattr("audit.models.xgboost.trees.cuts_for_float32", lambda cuts: cuts + 0.01)
    model = libraries.fitted("XGBoost", "Regression")
    report = audit.check(model.predict, model=model)
    assert report.verdict == "incomplete"
    assert "does not read as this version of XGBoost does" in " ".join(str(report).split())
