"""Each rule has a broken input that trips it, and a slice of the fault campaign runs in full."""

import shutil

import numpy as np
import pytest

from audit.checks.catalogue import all_rules
from tests.campaign.harmless import HARMLESS
from tests.campaign.kinds import FAULTS, planted
from tests.campaign.site import Site
from tests.support.helpers import result

TRIPPED_BY = {
    "schema.strict": "a NaN leaf",
    "structure.trees": "one child index off by one",
    "manifest.hashes": "retrained, but not exported",
    "manifest.models": "a model left from an old export",
    "manifest.columns": "column names out of order",
    "parity.equivalence": "one leaf off by one double",
    "parity.objective": "the sigmoid's slope ignored",
    "parity.columns": "category names sorted",
    "replay.whole": "trees added last to first",
    "replay.leaves": "category bits wrap at 32",
    "replay.interface": "predict has no link",
    "property.weights": "upper and lower weights exchanged",
    "property.deltas": "event values that do not cancel",
    "property.totals": "the nearest bucket for trilinear",
    "property.grids": "pick_value rounded",
    "leakage.overlap": "a slice that overlaps by one row",
    "leakage.holdout": "inner folds drawn before the hold-out",
    "leakage.repeats": "repeats left in",
    "leakage.grids": "one row leaked into a grid",
    "provenance.sessions": "the sessions edited after training",
    "provenance.grids": "one fold's grid shipped",
    "provenance.boosters": "in-fold encoding, recorded as cross-fitted",
    "provenance.scores": "a score inflated",
    "provenance.verification": "a feature in other units",
    "schema.valid": "a leaf written as text",
    "structure.booster": "a booster cut short",
    "parity.rounding": "ONNX: rows on rounded thresholds",
    "parity.edges": "NaN sent left, and the rows hold NaN",
    "replay.rows": "NaN sent right, and the served rows hold NaN",
    "provenance.folds": "the folds file edited after training",
    "budget.size": "a model over its size limit",
    "budget.scores": "a score under its limit",
    "budget.baseline": "columns reordered since the last release",
    "manifest.copies": "a stale compressed copy",
    "manifest.others": "the sessions copied into the release",
    "budget.disclosure": "one child more than the last release",
    "encoder.own-label": "a word chosen by the label",
    "encoder.leave-one-out": "category_encoders: `LeaveOneOutEncoder`",
    "encoder.holdout": "folds drawn over the hold-out too",
    "encoder.time": "the next row's label",
    "encoder.groups": "customers on both sides of the hold-out",
    "encoder.preprocessing": "StandardScaler fitted on all rows",
    "encoder.look-ahead": "a centred window",
    "data.copies": "tables: a tenth of the rows entered twice",
    "data.groups": "tables: customers split at random",
    "data.time": "tables: days split at random",
    "data.columns": "tables: a refund that only one class has",
    "script.overlap": "script: SMOTE",
    "script.label": "script: the target left in",
    "script.tuning": "script: a threshold chosen",
    "script.look-ahead": "script: a centred window",
    "script.preprocessing": "script: a scaler",
    "script.columns": "script: a column that holds the answer",
    "script.groups": "script: customers on both sides",
    "parity.rounds": "XGBoost: the best iteration ignored",
    "replay.doubles": "XGBoost: doubles not rounded, with --strict",
    "replay.variations": "no trees: inputs clipped to the rows' range",
    "parity.inputs": "pipeline: an input renamed",
    "replay.cuts": "pipeline: a function that moves the cuts by a few doubles, with --strict",
    "replay.cleaning": "pipeline: a function that trims a name",
    "diff.function": "versions: another seed, with --exact",
    "diff.interface": "versions: columns reordered",
    "diff.scores": "versions: labels shuffled",
    "diff.rows": "versions: every label flipped, no target, with --strict",
    "skew.scores": "the serving extractor drifts",
}


def slow_walker():
    site = Site("foreign binary")
    site.edit_walker("let sum", "for (let i = 0; i < 2e6; i++) globalThis.waste = Math.sin(i); let sum")
    return site


WARNED_BY = {"budget.speed": slow_walker}


@pytest.mark.parametrize("rule", [rule.name for rule in all_rules()])
def test_the_rule_trips(rule):
    with WARNED_BY[rule]() if rule in WARNED_BY else planted(TRIPPED_BY[rule]) as site:
        report = site.audit(select=[rule])
    assert result(report, rule).status == ("warn" if rule in WARNED_BY else "fail")


@pytest.mark.sweep
@pytest.mark.parametrize("name", [change.name for group in FAULTS.values() for change in group[4::12]])
def test_a_slice_of_the_faults_is_caught(name):
    with planted(name, seed=3) as site:
        assert site.audit().verdict == "fail"


@pytest.mark.sweep
@pytest.mark.parametrize("name", [change.name for change in HARMLESS[1::5]])
def test_a_slice_of_the_harmless_changes_passes(name):
    with planted(name, seed=3) as site:
        assert site.audit().verdict == "pass"


def test_a_sound_trained_release_passes_every_rule_that_applies_and_nothing_is_written(monkeypatch):
    with Site("trained") as site:
        monkeypatch.chdir(site.root)
        for name in ("rows.npy", "served.npy"):
            np.save(name, np.zeros((2, 477)))
        shutil.copytree("models-js", "old")
        before = sorted(site.root.rglob("*"))
        report = site.audit(rows={"gender": "rows.npy"}, served_rows={"gender": "served.npy"}, baseline="old")
        assert sorted(site.root.rglob("*")) == before
    others = {result.rule: result.status for result in report.results if result.status != "pass"}
    assert others == dict.fromkeys(
        [
            "manifest.copies",
            "parity.rounds",
            "parity.rounding",
            "parity.edges",
            "parity.inputs",
            "replay.cuts",
            "replay.cleaning",
            "replay.doubles",
            "replay.variations",
            "budget.size",
            "budget.scores",
            "budget.disclosure",
        ],
        "not_applicable",
    )
    assert report.scope == (
        "export verified, without checking predictions on your own rows for age and mood; "
        "bucket arithmetic and provenance verified; "
        "leakage not found, looking at the folds, the hold-out, repeats and the grids, "
        "but not at the other features; skew verified, but not for age and mood; "
        "budget verified, with no change found in age, gender and mood"
    )
    assert report.simulated
    assert all(score.verified for score in report.scores)
