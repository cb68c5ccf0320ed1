"""--domain rows keeps the probes within what a service accepts."""

from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest

import audit
from audit.models.lightgbm.text import read_booster
from audit.trees.domain import domain_of
from tests.campaign import models
from tests.campaign.lone_artifacts import validating
from tests.campaign.site import train
from tests.support.commands import run
from tests.support.helpers import failures

FLAVOURS = ["regression", "multiclass", "missing", "categorical", "zero", "linear"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def real_rows(flavour):
    rows = models.draw_rows(flavour, 80, np.random.default_rng(3))
    rows[:, 4], rows[:, 5], rows[:, 6] = np.round(3 * rows[:, 4]), np.abs(rows[:, 5]) + 0.1, 0.25
    return rows


@pytest.mark.sweep
@pytest.mark.parametrize("precision", ["float64", "float32"])
@pytest.mark.parametrize("flavour", FLAVOURS)
def test_a_service_that_validates_passes_only_with_it_and_is_told_so(flavour, precision):
    booster, rows = train(flavour, 0), real_rows(flavour).astype(precision).astype(float)
    service = validating(lambda given: booster.predict(given.astype(float)), rows)
    options = {"boosters": booster, "rows": rows, "input": precision}
    assert "--domain rows" in failures(audit.check(service, **options))[0].fix
    report = audit.check(service, domain="rows", **options)
    assert (report.verdict, "within the ranges and categories of your rows" in report.scope) == ("pass", True)


@pytest.mark.sweep
@pytest.mark.parametrize("flavour", FLAVOURS)
def test_its_probes_reach_every_leaf_that_the_rows_do_and_can_be_scored_elsewhere(flavour):
    booster, rows = train(flavour, 0), real_rows(flavour)
    booster.save_model("model.txt")
    np.save("real.npy", rows)
    done = run(
        "audit", "probes", "model.txt", "--domain", "rows", "--rows", "real.npy", "--out", "probes.npy"
    )
    probes = np.load("probes.npy")
    np.save("scores.npy", validating(booster.predict, rows)(probes))
    for by_rows, by_probes in zip(
        *(booster.predict(x, pred_leaf=True).T for x in (rows, probes)), strict=True
    ):
        assert {*by_rows} <= {*by_probes}
    command = done.stdout.splitlines()[-1].replace("scores.csv", "scores.npy")
    assert run(*command.split()).returncode == 0


def test_only_the_categories_of_the_rows_are_tried():
    frame = pd.DataFrame({"town": pd.Categorical([*"abcdef"] * 60), "x": np.arange(360.0)})
    booster = lightgbm.train(
        {"verbose": -1, "min_data_per_group": 5}, lightgbm.Dataset(frame, frame.town.cat.codes**2), 3
    )
    seen = set()

    def score(rows):
        seen.update(rows[:, 0].tolist())
        return booster.predict(rows)

    assert audit.check(score, boosters=booster, rows=frame[frame.town.isin([*"cf"])], domain="rows")
    assert seen == {2, 5}
    rows = frame.astype({"town": object}).replace("a", "z")
    report = audit.check(
        lambda rows: score(np.asarray_chkfinite(rows)), boosters=booster, rows=rows, domain="rows"
    )
    assert ["under town, in row 0" in finding.message for finding in failures(report)] == [True]


def test_the_verdict_says_how_little_of_the_model_one_row_covers():
    booster = train("regression", 0)
    report = audit.check(booster.predict, boosters=booster, rows=real_rows("regression")[:1], domain="rows")
    assert "which cover 40 of the model's 1,240 leaves" in report.scope


def test_its_probes_are_not_enough_without_it():
    train("categorical", 0).save_model("model.txt")
    np.save("real.npy", real_rows("categorical"))
    run("audit", "probes", "model.txt", "--domain", "rows", "--rows", "real.npy")
    np.save(
        "scores.npy", train("categorical", 0).predict(np.loadtxt("probes.csv", delimiter=",", skiprows=1))
    )
    assert audit.check("scores.npy", boosters="model.txt", rows="probes.csv").verdict == "incomplete"


def test_its_ends_give_away_no_rows_value():
    rows = (
        models.draw_rows("regression", 50, np.random.default_rng(1))
        + np.random.default_rng(1).random(12) / 99
    )
    domain = domain_of(rows, read_booster(train("regression", 0).model_to_string()).forest, (), np.float64)
    assert not np.isin([domain.low, domain.high], rows).any()


def test_it_needs_rows():
    Path("scorer.js").write_text("const score = () => 1;")
    with pytest.raises(audit.UsageError, match="needs --rows"):
        audit.check("scorer.js", boosters=train("binary", 0), domain="rows")
