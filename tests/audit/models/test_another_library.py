"""A library that the gate has never heard of goes through all of it, given one adapter.

Stumps is unlike LightGBM where it can be: it compares with <, sends NaN left, reads no tiny input as zero,
starts from a base score, adds in float32, and keeps the spaces in a column's name.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import audit
from audit.cli.probes import write_probes
from audit.io.source import InMemory
from audit.models import libraries
from audit.models.reference import ReferenceModel
from audit.options.declared import ProbesOptions
from audit.report.render.html import render_html
from audit.trees.forest import Forest, Kind, Link, Summation
from tests.campaign import foreign
from tests.support.helpers import failures, faults, plain_model, result


@dataclass
class Stumps:
    columns: list
    base: float
    stumps: list  # of column, threshold, left value and right value

    def margin(self, rows):
        total = np.full(len(rows), self.base, dtype=np.float32)
        for column, threshold, left, right in self.stumps:
            total += np.where(rows[:, column] >= threshold, right, left).astype(np.float32)
        return total.astype(float)

    def predict(self, rows):
        return 1 / (1 + np.exp(-self.margin(rows)))

    def dumps(self):
        return "stumps\n" + json.dumps(asdict(self))


class StumpsModel(ReferenceModel):
    library = "Stumps"

    @classmethod
    def recognises(cls, start):
        return start.startswith(b"stumps\n")

    @classmethod
    def from_fitted(cls, name, fitted, workspace):
        if isinstance(fitted, Stumps):
            return cls(name, InMemory(name, fitted.dumps(), "structure.booster"), workspace)
        return None

    def fitted(self):
        return Stumps(**json.loads(self.source.text().removeprefix("stumps")))

    def forest(self):
        model = self.fitted()
        starts = 3 * np.arange(len(model.stumps) + 1)
        values = [[np.nextafter(threshold, -np.inf), *leaves] for _, threshold, *leaves in model.stumps]
        return Forest(
            n_features=len(model.columns),
            n_classes=1,
            link=Link("sigmoid"),
            starts=starts,
            feature=np.ravel([[column, -1, -1] for column, *_ in model.stumps]),
            value=np.ravel(values),
            left=starts[:-1].repeat(3) + 1,
            right=starts[:-1].repeat(3) + 2,
            kind=np.tile([Kind.NAN_LEFT, Kind.PLAIN, Kind.PLAIN], len(model.stumps)),
            summation=Summation(model.base, float32=True),
            feature_names=tuple(model.columns),
        )

    def scores(self, rows, raw):
        return (self.fitted().margin if raw else self.fitted().predict)(rows)[:, None]


STUMPS = [(0, 0.0, -0.7, 0.9), (1, 2.5, 0.1, -0.3), (0, -1.25, -0.6, 0.2), (1, 1e-36, 0.05, 0.4)]
MODEL = Stumps(["body mass", "age"], 0.3, STUMPS)
ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=MODEL.columns)


@pytest.fixture(autouse=True)
def with_stumps(tmp_path, monkeypatch):
    monkeypatch.setattr(libraries, "LIBRARIES", [*libraries.LIBRARIES, StumpsModel])
    monkeypatch.chdir(tmp_path)
    Path("model.stumps").write_text(MODEL.dumps())


@pytest.mark.parametrize("model", [MODEL, "model.stumps"], ids=["fitted", "saved"])
def test_a_right_function_passes_every_rule_that_applies(model):
    ROWS.assign(sold=ROWS["body mass"] > 0).to_csv("rows.csv")
    report = audit.check(
        MODEL.predict, boosters=model, rows="rows.csv", served_rows=ROWS, target="sold", strict=True
    )
    assert report.verdict == "pass"
    assert [one.rule for one in report.results if one.status == "pass"] == [
        *("structure.booster", "parity.edges", "replay.whole", "replay.leaves", "replay.rows"),
        *("skew.scores", "budget.scores"),
    ]
    assert (report.replays[1].leaves_reached, report.replays[1].splits_reached) == (8, 4)
    assert report.scores[0].value > 0.9


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (Stumps(MODEL.columns, 0.3, STUMPS[:3]).predict, "has only the first 3 of the 4 trees"),
        (MODEL.margin, "gives raw scores: the link, sigmoid, is lost"),
        (lambda rows: MODEL.predict(np.nan_to_num(rows)), "reads NaN as zero at every split"),
    ],
)
def test_a_wrong_function_fails_with_its_cause(function, cause):
    report = audit.check(function, boosters=MODEL)
    assert {finding.cause for finding in result(report, "replay.leaves").findings} == {cause}
    assert "in Stumps" in failures(report)[0].message
    assert not any(word in repr(failures(report)) for word in ("LightGBM", "colorpoly"))
    assert "Stumps" in render_html(report)


@pytest.mark.parametrize("tree", range(len(STUMPS)))
def test_a_threshold_that_is_off_by_one_double_is_found(tree):
    column, threshold, *leaves = STUMPS[tree]
    moved = [*STUMPS[:tree], (column, np.nextafter(threshold, 9), *leaves), *STUMPS[tree + 1 :]]
    (finding,) = failures(
        audit.check(Stumps(MODEL.columns, 0.3, moved).predict, boosters=MODEL, select="replay.leaves")
    )
    assert finding.counterexample.features[column] == threshold


def test_its_probes_can_be_scored_elsewhere():
    write_probes(Path("model.stumps"), Path("rows.npy"), ProbesOptions())
    np.save("scores.npy", MODEL.predict(np.load("rows.npy")))
    assert audit.check("scores.npy", boosters="model.stumps", rows="rows.npy", strict=True).verdict == "pass"


def test_trees_that_are_equal_but_lack_its_base_score_fail():
    trees = [(column, np.nextafter(threshold, -9), *leaves) for column, threshold, *leaves in STUMPS]
    Path("m.json").write_text(json.dumps(plain_model(trees, 2) | {"objective": "binary"}))
    Path("walker.js").write_text(foreign.WALKER)
    report = audit.check("m.json", boosters=MODEL, walker="walker.js")
    assert ("parity.objective", "m.json", "wrong summation") in faults(report)
