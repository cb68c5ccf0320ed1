"""What the rules rely on in every kind of artifact."""

from contextlib import contextmanager

import numpy as np
import pytest

from audit.artifacts.artifact import TreeArtifact
from audit.artifacts.folder import Folder
from audit.artifacts.kinds import subject_of
from audit.checks.export.context import ExportContext
from audit.io.workspace import Workspace
from audit.options.declared import CheckOptions
from audit.options.option import build
from audit.trees import evaluate
from audit.trees.contract import SpecialInput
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
    rows = site.root / "rows.csv"
    keywords = {"boosters": site.options.get("boosters"), "rows": rows if rows.exists() else None}
    with site, Workspace() as workspace:
        subject = subject_of(site.subject) if site.subject else Folder(site.folder, [])
        yield ExportContext(workspace, subject, build(CheckOptions, keywords, {})).scorers()[-1]


@pytest.fixture(scope="module", params=KINDS)
def kind(request):
    make, *facts = KINDS[request.param]
    with opened(make()) as comparison:
        yield comparison, *facts


def test_it_gives_what_it_is_held_to_on_rows_that_reach_everything(kind):
    comparison, rows = kind[0], kind[0].probe_rows()
    predictions, expected = (
        comparison.artifact.predict(rows),
        comparison.expected(rows, comparison.probe_scores()),
    )
    assert (predictions.error, comparison.coverage().is_whole) == (None, True)
    assert not comparison.mismatches(expected, predictions.scores).any()
    assert comparison.mismatches(expected, predictions.scores + 1e-5).all()


def test_where_its_contract_covers_nan_it_is_right_there(kind):
    comparison, _, answers_for_nan = kind
    artifact, rows = comparison.artifact, np.full((1, comparison.model.signature().n_features), np.nan)
    assert answers_for_nan == (SpecialInput.NAN not in artifact.contract().excused)
    is_right = np.allclose(artifact.predict(rows).scores, comparison.reference_scores(rows), atol=1e-6)
    assert is_right or not answers_for_nan


def test_the_forest_that_is_proved_is_the_one_that_scores(kind):
    comparison, is_readable, _ = kind
    artifact, rows = comparison.artifact, comparison.probe_rows()
    assert isinstance(artifact, TreeArtifact) == is_readable
    raw = evaluate.raw_scores((artifact if is_readable else comparison.model).forest(), rows)
    walked = raw if artifact.contract().gives_raw else evaluate.apply_link(comparison.model.forest(), raw)
    assert not comparison.mismatches(walked, artifact.predict(rows).scores).any()


def test_a_rows_score_does_not_depend_on_its_batch(kind, monkeypatch):
    comparison, rows = kind[0], kind[0].probe_rows()[:30]
    together = comparison.artifact.predict(rows).scores
    monkeypatch.setattr("audit.artifacts.javascript.realm.CELLS_AT_ONCE", 80)
    monkeypatch.setattr("audit.artifacts.onnx.runtime.ROWS_AT_ONCE", 7)
    monkeypatch.setattr("audit.trees.evaluate.WALKS_AT_ONCE", 200)
    assert not comparison.mismatches(together, comparison.artifact.predict(rows).scores).any()
    assert not comparison.mismatches(together[7:8], comparison.artifact.predict(rows[7:8]).scores).any()
