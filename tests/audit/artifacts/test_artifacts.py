"""What the rules rely on in every kind of artifact."""

from contextlib import contextmanager

import numpy as np
import pytest

from audit.artifacts.artifact import Readable
from audit.artifacts.kinds import name_of
from audit.checks.export.context import Evidence
from audit.options.settings import Settings
from audit.trees import evaluate
from audit.trees.contract import Edge
from tests.campaign.kinds import planted
from tests.campaign.site import Site


def without_walker(site):
    (site.folder / "tree_walker.js").unlink()
    return site


# Each kind, whether the gate can read it, and whether it answers for NaN.
KINDS = {
    "our plain trees and walker": (lambda: Site("ours binary"), True, True),
    "our extended trees and walker": (lambda: Site("ours multiclass"), True, True),
    "another exporter's script": (lambda: Site("foreign binary"), True, False),
    "another exporter's module": (lambda: planted("a module's named exports"), True, False),
    "a tree file alone": (lambda: without_walker(Site("foreign binary")), True, False),
    "float32 ONNX": (lambda: planted("ONNX from onnxmltools"), True, True),
    "exact ONNX": (lambda: planted("ONNX from colorpoly"), True, True),
    "generated JavaScript": (lambda: planted("script from m2cgen"), False, False),
    "a function": (lambda: planted("function from treelite"), False, False),
    "a file of scores": (lambda: planted("scores from NumPy"), False, False),
}


@contextmanager
def opened(site):
    settings = Settings(boosters=site.options.get("boosters", {}))
    if site.subject:
        name, rows = name_of(site.subject), site.root / "rows.csv"
        settings = Settings(boosters={name: site.booster}, rows={name: rows} if rows.exists() else {})
    with site, Evidence(site.subject or site.folder, settings) as evidence:
        yield evidence.artifacts()[-1]


@pytest.fixture(scope="module", params=KINDS)
def kind(request):
    make, *facts = KINDS[request.param]
    with opened(make()) as artifact:
        yield artifact, *facts


def test_it_gives_what_it_is_held_to_on_rows_that_reach_everything(kind):
    artifact, rows = kind[0], kind[0].probe_rows()
    answers, expected = artifact.scores(rows), artifact.expected(rows, artifact.lightgbms_probe_scores())
    assert (answers.refusal, artifact.coverage().is_whole) == (None, True)
    assert not artifact.wrong(expected, answers.scores).any()
    assert artifact.wrong(expected, answers.scores + 1e-5).all()


def test_where_its_contract_covers_nan_it_is_right_there(kind):
    artifact, _, answers_for_nan = kind
    rows = np.full((1, artifact.model.forest().n_features), np.nan)
    lightgbms = artifact.model.scores(rows, artifact.contract().gives_raw)
    assert answers_for_nan == (Edge.NAN not in artifact.contract().excused)
    assert np.allclose(artifact.scores(rows).scores, lightgbms, atol=1e-6) or not answers_for_nan


def test_the_forest_that_is_proved_is_the_one_that_scores(kind):
    artifact, is_readable, _ = kind
    assert isinstance(artifact, Readable) == is_readable
    rows, forest = artifact.probe_rows(), artifact.forest() if is_readable else artifact.model.forest()
    raw = evaluate.raw_scores(forest, rows)
    walked = raw if artifact.contract().gives_raw else evaluate.apply_link(artifact.model.forest(), raw)
    assert not artifact.wrong(walked, artifact.scores(rows).scores).any()


def test_a_rows_score_does_not_depend_on_its_batch(kind, monkeypatch):
    artifact, rows = kind[0], kind[0].probe_rows()[:30]
    together = artifact.scores(rows).scores
    monkeypatch.setattr("audit.artifacts.javascript.context.CELLS_AT_ONCE", 80)
    monkeypatch.setattr("audit.artifacts.onnx.runtime.ROWS_AT_ONCE", 7)
    monkeypatch.setattr("audit.trees.evaluate.WALKS_AT_ONCE", 200)
    assert not artifact.wrong(together, artifact.scores(rows).scores).any()
    assert not artifact.wrong(together[7:8], artifact.scores(rows[7:8]).scores).any()
