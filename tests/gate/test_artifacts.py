"""What the rules rely on in every kind of artifact."""

from contextlib import contextmanager

import numpy as np
import pytest

from audit.evidence import Evidence
from audit.model import evaluate
from audit.model.contract import Edge
from audit.settings import Settings
from benchmarks.campaign.kinds import planted
from benchmarks.campaign.site import Site


def without_walker(site):
    (site.folder / "tree_walker.js").unlink()
    return site


# Each kind, and whether it answers for every input.
KINDS = {
    "our plain trees and walker": (lambda: Site("ours binary"), True),
    "our extended trees and walker": (lambda: Site("ours multiclass"), True),
    "another exporter's script": (lambda: Site("foreign binary"), False),
    "another exporter's module": (lambda: planted("a module's named exports"), False),
    "a tree file alone": (lambda: without_walker(Site("foreign binary")), False),
}


@contextmanager
def opened(site):
    with site, Evidence(site.folder, Settings(boosters=site.options.get("boosters", {}))) as evidence:
        yield evidence.artifacts()[-1]


@pytest.fixture(scope="module", params=KINDS)
def kind(request):
    make, is_exact = KINDS[request.param]
    with opened(make()) as artifact:
        yield artifact, is_exact


def test_it_gives_lightgbms_scores_within_its_contract(kind):
    artifact, _ = kind
    rows = artifact.model.probes(artifact.contract()).rows
    answers = artifact.raw_scores(rows)
    assert answers.refusal is None
    assert np.array_equal(answers.scores, artifact.model.raw_scores(rows))


def test_its_contract_says_whether_nan_is_covered(kind):
    artifact, is_exact = kind
    rows = np.full((1, artifact.forest().n_features), np.nan)
    agrees = np.array_equal(artifact.raw_scores(rows).scores, artifact.model.raw_scores(rows))
    assert agrees == is_exact == (Edge.NAN not in artifact.contract().excused)


def test_the_forest_that_is_proved_is_the_one_that_scores(kind):
    artifact, _ = kind
    rows = np.random.default_rng(0).normal(size=(50, artifact.forest().n_features))
    assert np.array_equal(evaluate.raw_scores(artifact.forest(), rows), artifact.raw_scores(rows).scores)


def test_a_rows_score_does_not_depend_on_its_batch(kind, monkeypatch):
    artifact, _ = kind
    rows = np.random.default_rng(0).normal(size=(30, artifact.forest().n_features))
    together = artifact.raw_scores(rows).scores
    monkeypatch.setattr("audit.artifacts.javascript.page.CELLS_AT_ONCE", 80)
    monkeypatch.setattr("audit.model.evaluate.WALKS_AT_ONCE", 200)
    assert np.array_equal(artifact.raw_scores(rows).scores, together)
    assert np.array_equal(artifact.raw_scores(rows[7:8]).scores, together[7:8])
