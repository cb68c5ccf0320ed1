"""A float32 file is judged on all of the user's rows, though the gate walks only a few of them."""

import os
import subprocess
from dataclasses import replace
from itertools import product

import lightgbm
import numpy as np
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import audit
from audit.artifacts.onnx import rounding
from audit.artifacts.onnx.runtime import Runtime
from audit.models.lightgbm.adapter import LightGBMModel
from audit.trees import evaluate
from audit.trees.contract import Contract
from tests.campaign import converters, models
from tests.campaign.site import Site
from tests.support.helpers import booster_forest, failures, result
from tests.support.machine import BIN
from tests.support.small_trees import COLUMNS, POINTS, TINY, any_split, trees

UNROUND = [0.1, 0.1 + 1e-10, 0.1 + 1e-8, 1e9 + 1, 1e39]
FLOAT32 = Contract(float32=True)
BESIDE = np.array([*UNROUND, TINY, -TINY, 1, 3])
VALUES = [*POINTS, *BESIDE, *FLOAT32.at_or_below(BESIDE), *FLOAT32.above(BESIDE), np.inf, -np.inf]
ROWS = np.array(list(product(VALUES, repeat=2)))


def split(child):
    return any_split(child) | st.tuples(COLUMNS, st.sampled_from(UNROUND), child, child)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(trees(split), min_size=1, max_size=3), st.integers(0, 99), st.booleans())
def test_the_search_finds_just_the_rows_that_walking_them_all_does(drawn, seed, float32_input):
    exact, contract = booster_forest(drawn, 2), Contract(float32=float32_input)
    # Each threshold is rounded its own way, so equal ones may come apart.
    is_up = np.random.default_rng(seed).random(len(exact.cut)) < 0.5
    cuts = np.where(is_up, -FLOAT32.at_or_below(-exact.cut), FLOAT32.at_or_below(exact.cut))
    rounded = rounding.rounded_like(
        replace(exact, value=np.where(exact.is_numeric, cuts, exact.value)), exact
    )
    walked = (evaluate.leaves(exact, ROWS) != evaluate.leaves(rounded, contract.nearest(ROWS))).any(axis=1)
    assert np.array_equal(rounding.rerouted_rows(exact, rounded, ROWS, contract.nearest(ROWS)), walked)


@pytest.fixture(params=["binary", "regression", "multiclass"])
def site(request):
    with Site(f"lone {request.param}") as site:
        site.subject = converters.by_onnxmltools(site.model, site.root, zipmap=False)
        site.rows = models.draw_rows(site.flavour, 40_000, site.random).round(2)
        yield site


def test_one_row_in_many_that_rounding_turns_is_named(site):
    assert result(site.audit(rows=site.rows), "replay.rows").status == "pass"
    root = site.model.dump_model()["tree_info"][0]["tree_structure"]
    # The two share a float32, so rounding turns one of them.
    site.rows[[123, 31_456], root["split_feature"]] = root["threshold"], np.nextafter(root["threshold"], 9)
    found = [finding.rows for finding in failures(site.audit(rows=site.rows))]
    assert found
    assert all(rows and {*rows} <= {123, 31_456} for rows in found)


@pytest.mark.parametrize("error", [2e-5, np.nan])
def test_so_is_one_that_the_runtime_alone_gets_wrong(site, monkeypatch, error):
    outputs = Runtime.outputs

    def with_an_error(runtime, names, labels, rows, steps):
        is_that_row = (rows == site.rows[27_182]).all(axis=1)[:, None]
        return {
            name: np.where(is_that_row, values + error, values) if values.dtype.kind == "f" else values
            for name, values in outputs(runtime, names, labels, rows, steps).items()
        }

    monkeypatch.setattr(Runtime, "outputs", with_an_error)
    (finding,) = failures(site.audit(rows=site.rows))
    assert finding.rows == [27_182]


@pytest.mark.parametrize("dtype", [np.int64, np.uint32, np.float32, np.float64])
@pytest.mark.parametrize("knows_the_cast", [True, False])
def test_rows_are_judged_as_the_library_reads_their_type(tmp_path, monkeypatch, dtype, knows_the_cast):
    random = np.random.default_rng(0)
    times = 1_700_000_000 + random.integers(20_000, size=(3000, 1))
    booster = lightgbm.train({"verbose": -1}, lightgbm.Dataset(times * 1.0, times[:, 0] % 2000), 10)
    file, rows = converters.by_onnxmltools(booster, tmp_path), times.astype(dtype)
    given = onnxruntime.InferenceSession(file).run(None, {"input": rows.astype(np.float32)})[0][:, 0]
    differ = np.flatnonzero(np.abs(given - booster.predict(rows)) > 0.1)
    if not knows_the_cast:
        monkeypatch.setattr(LightGBMModel, "as_read", lambda _, rows: rows.numbers)
    (finding,) = failures(audit.check(file, boosters=booster, rows=rows, select="replay.rows"))
    n_named = int(finding.message.split()[0].replace(",", ""))
    assert (finding.rows, n_named) == (
        differ[: len(finding.rows)].tolist(),
        len(differ),
    ) or not knows_the_cast
    assert n_named >= len(differ) > 0


def test_the_runtime_keeps_no_records(site, tmp_path):
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_", "CI"))
    }
    environment |= {"HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    command = [BIN / "audit", "check", site.subject, "--booster", site.booster, "--select", "replay"]
    assert subprocess.run(command, env=environment, capture_output=True).returncode == 0
    assert not [*tmp_path.iterdir()]
