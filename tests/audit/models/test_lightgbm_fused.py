"""LightGBM's arm64 builds round a linear leaf's multiply and add once. Exact fractions play that part."""

import platform
from contextlib import closing
from fractions import Fraction

import numpy as np
import pytest

import audit
from audit.models.lightgbm.adapter import LightGBMModel
from audit.models.lightgbm.oracle import Oracle
from audit.trees import evaluate
from colorpoly.export import export_models
from tests.campaign import models
from tests.support.helpers import failures
from tests.support.small_trees import TINY


def fused_leaf(forest, leaf, row):
    if leaf not in forest.linear or any(np.isnan(row[column]) for column, _ in forest.linear[leaf].terms):
        return forest.value[leaf]
    total, terms = forest.linear[leaf]
    for column, coefficient in terms:
        value = row[column] if abs(row[column]) > TINY else 0.0
        if np.isfinite([value, total]).all():
            total = float(Fraction(coefficient) * Fraction(value) + Fraction(total))
        else:
            total += coefficient * float(value)
    return total


@pytest.fixture
def release(tmp_path, monkeypatch):
    ask = LightGBMModel._ask

    def fusing(model, command, n_rows, *blobs, **options):
        if command != "predict":
            return ask(model, command, n_rows, *blobs, **options)
        forest, rows = model.forest(), np.frombuffer(blobs[0]).reshape(n_rows, -1)
        reached = zip(evaluate.leaves(forest, rows).tolist(), rows, strict=True)
        outputs = [[fused_leaf(forest, leaf, row) for leaf in leaves] for leaves, row in reached]
        with np.errstate(invalid="ignore"):
            return np.cumsum(outputs, axis=1)[:, -1].tobytes()

    monkeypatch.setattr(LightGBMModel, "_ask", fusing)
    monkeypatch.setattr(Oracle, "fuses_linear_leaves", lambda _: True)
    export_models({"m": models.train("linear", trees=4, leaves=6)}, tmp_path)
    return tmp_path


def test_a_sound_linear_model_passes_and_the_verdict_says_what_differs(release):
    report = audit.check(release)
    assert report.verdict == "pass"
    assert "except in the last bits of linear leaves" in report.scope


def test_without_the_recognition_the_trees_would_be_blamed(release, monkeypatch):
    monkeypatch.setattr(Oracle, "fuses_linear_leaves", lambda _: False)
    assert failures(audit.check(release, select=["replay"]))[0].cause == "wrong trees"


def test_a_walker_that_is_off_in_the_last_bits_still_fails(release):
    walker = release / "tree_walker.js"
    walker.write_text(
        walker.read_text().replace("let sum = terms[0];", "let sum = terms[0] * (1 + 2 ** -50);")
    )
    assert audit.check(release, select=["replay.leaves"]).verdict == "fail"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="other builds may fuse")
def test_the_x86_build_does_not_fuse():
    with closing(Oracle()) as oracle:
        assert oracle.fuses_linear_leaves() is False
