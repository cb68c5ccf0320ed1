import hashlib
import json
import re

import lightgbm
import numpy as np
import pytest
from hypothesis import configuration
from sklearn import metrics as sklearn_metrics

from audit import UsageError
from audit.checks.survey.metrics import metrics
from audit.checks.survey.training_traces import fits_other_labels
from audit.models.lightgbm.text import read_booster
from colorpoly.release import write_release
from colorpoly.sessions import write_simulated
from tests.campaign.fold_faults import retrain
from tests.campaign.kinds import planted
from tests.campaign.site import Site, exported
from tests.support.helpers import cells, failures, faults, result

PRIVATE = ["leakage", "provenance"]
WITHOUT_ENGINES = ["leakage", "provenance.sessions", "provenance.folds", "provenance.grids"]


@pytest.fixture
def site():
    with Site("trained") as site:
        yield site


def remove_personal_data(site):
    for path in site.root.glob("*.json"):
        path.unlink()


def edit_folds(site, change, tell_manifest=True):
    (path,) = site.root.glob("folds-*.json")
    document = json.loads(path.read_text())
    change(document["folds"])
    path.write_text(json.dumps(document))
    if tell_manifest:
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
        site.edit("manifest.json", lambda manifest: manifest["training"]["folds"].update(sha256=digest))


def test_in_fold_training_disguised_as_cross_fitting_fails_on_the_boosters_alone():
    with planted("in-fold encoding, recorded as cross-fitted") as site:
        report = site.audit(select=PRIVATE)
    assert [result.rule for result in report.results if result.status == "fail"] == ["provenance.boosters"]
    assert len(failures(report)) == 6


@pytest.mark.parametrize(
    ("change", "tell_manifest", "said"),
    [
        (lambda folds: folds[0].update(note=1), False, "its hash differs"),
        (lambda folds: folds.pop(), True, "do not score each"),
        (lambda folds: folds[0]["fit"].pop(), True, "does not divide the usable rows"),
        (lambda folds: folds[1]["grids"].clear(), True, "lacks a grid"),
    ],
)
def test_a_folds_file_that_is_not_the_whole_story_fails(site, change, tell_manifest, said):
    edit_folds(site, change, tell_manifest)
    assert said in failures(site.audit(select=["provenance.folds"]))[0].message


def test_other_sessions_fail_once_and_accuse_no_fold():
    with planted("the sessions edited after training") as site:
        report = site.audit(select=WITHOUT_ENGINES)
    assert len(failures(report)) == 1
    assert result(report, "leakage.grids").status == "not_run"


def test_a_booster_trained_on_other_labels_is_told_from_one_trained_on_noise():
    random = np.random.default_rng(0)
    matrix, labels = random.normal(size=(2000, 10)), random.integers(0, 2, 2000).astype(float)
    parameters = {
        "objective": "binary",
        "num_leaves": 63,
        "bagging_fraction": 0.8,
        "bagging_freq": 5,
        "verbose": -1,
    }
    booster = read_booster(lightgbm.train(parameters, lightgbm.Dataset(matrix, labels), 1).model_to_string())
    verdicts = [
        fits_other_labels(booster, matrix, y) for y in (labels, 1 - labels, random.permutation(labels))
    ]
    assert verdicts == [False, True, True]


def test_the_gates_metrics_are_scikit_learns_ties_included():
    random = np.random.default_rng(0)
    truth, raw = random.integers(0, 2, 200).astype(float), random.normal(size=200).round(1)
    ours = {
        name: value for head in ("gender", "age") for name, (value, _) in metrics(head, truth, raw).items()
    }
    assert ours == pytest.approx(
        {
            "auc": sklearn_metrics.roc_auc_score(truth, raw),
            "accuracy": sklearn_metrics.accuracy_score(truth, raw >= 0),
            "f1": sklearn_metrics.f1_score(truth, raw >= 0),
            "mae": sklearn_metrics.mean_absolute_error(truth, raw),
            "r2": sklearn_metrics.r2_score(truth, raw),
        }
    )


def test_without_the_data_it_is_incomplete_until_attested(site):
    assert site.audit(select=PRIVATE, attest=True).verdict == "pass"
    attestation = site.folder / "evidence/attestation.json"
    assert not re.search(r"\[\s*\d", attestation.read_text())
    remove_personal_data(site)
    report = site.audit(select=PRIVATE, require=["leakage"])
    assert (report.verdict, report.scope) == ("pass", "export not examined; leakage and provenance attested")
    assert result(report, "provenance.verification").status == "pass"

    attestation.unlink()
    report = site.audit(select=WITHOUT_ENGINES)
    assert report.verdict == "incomplete"
    assert "--sessions" in result(report, "provenance.sessions").lacking[0]
    assert not any(score.verified for score in report.scores)
    with pytest.raises(UsageError, match="nothing to attest"):
        site.audit(select=WITHOUT_ENGINES, attest=True)


def test_any_changed_byte_voids_an_attestation(site):
    site.audit(select=WITHOUT_ENGINES, attest=True)
    remove_personal_data(site)
    for path in sorted(site.folder.rglob("[!.]*.*")):
        content = path.read_bytes()
        path.write_bytes(content + b" ")
        overlap = result(site.audit(select=["leakage.overlap"]), "leakage.overlap")
        assert (overlap.status, "void" in overlap.lacking[-1]) == ("not_run", True), path.name
        path.write_bytes(content)
    assert site.audit(select=["leakage.overlap"]).verdict == "pass"


def test_only_rules_that_passed_on_the_named_folds_are_attested(site):
    edit_folds(site, lambda folds: folds[1]["fit"].append(folds[1]["scored"][0]))
    assert site.audit(select=["leakage"], attest=True).verdict == "fail"
    assert set(site.read("evidence/attestation.json")["rules"]) == {"leakage.holdout", "leakage.repeats"}

    edit_folds(site, lambda folds: folds[1]["fit"].pop(), tell_manifest=False)
    assert site.audit(select=["leakage"], attest=True).verdict == "fail"
    remove_personal_data(site)
    assert site.audit(select=["leakage"]).verdict == "incomplete"


def test_a_waived_rule_is_attested_as_waived_and_names_no_row(site, monkeypatch):
    monkeypatch.chdir(site.root)
    edit_folds(site, lambda folds: folds[1]["scored"].append(folds[1]["fit"][0]))
    settings = site.root / "pyproject.toml"
    settings.write_text("[tool.colorpoly.audit]\nwaivers = [{rule = 'leakage.overlap', reason = 'known'}]")
    assert site.audit(select=["leakage.overlap"], attest=True).verdict == "pass"
    assert "both in fit" not in (site.folder / "evidence/attestation.json").read_text()
    remove_personal_data(site)
    assert result(site.audit(select=["leakage.overlap"]), "leakage.overlap").status == "waived"
    settings.write_text(settings.read_text().replace("reason", "cause = 'row in its own grid', reason"))
    assert result(site.audit(select=["leakage.overlap"]), "leakage.overlap").status == "waived"
    settings.unlink()
    assert site.audit(select=["leakage.overlap"]).verdict == "fail"


def test_attesting_again_replaces_a_damaged_record_and_adds_to_a_sound_one(site):
    (site.folder / "evidence/attestation.json").write_text('<<<<<<< HEAD\n"(folds file)": "0"')
    assert site.audit(select=["schema", "leakage.overlap"], attest=True).verdict == "pass"
    site.audit(select=["leakage.holdout"], attest=True)
    with pytest.raises(UsageError, match="nothing to attest"):
        site.audit(select=["schema"], attest=True)
    assert list(site.read("evidence/attestation.json")["rules"]) == ["leakage.holdout", "leakage.overlap"]


def test_a_release_without_its_evidence_is_incomplete(site):
    for path in (site.folder / "evidence").iterdir():
        path.unlink()
    report = site.audit(ignore=["property"])
    assert report.verdict == "incomplete"
    needs = {cell.model: cell.skips[0].needs for cell in cells(report, "parity.equivalence")}
    assert needs == {model: f"--booster {model}=FILE" for model in ("age", "gender", "mood")}


def test_another_releases_folds_or_sessions_verify_nothing(site):
    (honest,) = site.root.glob("folds-*.json")
    retrain(site, encoding="in-fold")
    report = site.audit(folds=honest, select=["leakage"])
    assert (report.verdict, report.scope) == ("incomplete", "export and leakage not examined")
    write_simulated(site.root / "other.json", 120)
    assert (
        site.audit(sessions=site.root / "other.json", select=["provenance.sessions"]).verdict == "incomplete"
    )


def test_the_verdict_names_a_model_that_the_folds_do_not_speak_for(site):
    write_release(site.folder, [exported("binary", 0)])
    assert "leakage not found, but not for model" in site.audit(select=["leakage"]).scope
    for name in ("leakage", "leakage.grids", "provenance"):
        assert site.audit(select=name, require=name).verdict == "incomplete"
    with Site("ours binary") as plain:
        (folds,) = site.root.glob("folds-*.json")
        report = plain.audit(folds=folds, sessions=site.root / "sessions.json", select=["leakage"])
    assert report.scope.endswith("in a folds file that nothing ties to these models")


def test_an_unused_waiver_is_not_attested_and_does_not_make_attested_verified(site, monkeypatch):
    monkeypatch.chdir(site.root)
    settings = site.root / "pyproject.toml"
    settings.write_text("[tool.colorpoly.audit]\nwaivers = [{rule = 'leakage.overlap', reason = 'old'}]")
    site.audit(select=["leakage.overlap"], attest=True)
    remove_personal_data(site)
    assert result(site.audit(select=["leakage.overlap"]), "leakage.overlap").status == "attested"
    settings.unlink()
    assert site.audit(select=["leakage.overlap"], strict=True).verdict == "pass"


def test_attesting_keeps_a_file_that_is_no_attestation_of_ours(site):
    (site.folder / "evidence/attestation.json").write_text('{"signed": "by us"}')
    with pytest.raises(UsageError, match="not an earlier attestation"):
        site.audit(select=["leakage"], attest=True)


def test_grids_given_beside_a_release_must_be_its_own(site):
    grids = site.read("bucket_scores.json")
    (site.root / "stale.json").write_text(json.dumps(grids | {"age_grid": grids["mood_grid"]}))
    report = site.audit(grids=site.root / "stale.json", select=["property.grids"])
    assert faults(report) == [("property.grids", str(site.root / "stale.json"), "grids disagree")]
    assert "age_grid" in failures(report)[0].message


def test_the_callers_hypothesis_home_is_left_as_it_was(site, tmp_path):
    configuration.set_hypothesis_home_dir(tmp_path)
    try:
        assert site.audit(select=["property.weights"]).verdict == "pass"
        assert configuration.storage_directory(intent_to_write=False).path == tmp_path
    finally:
        configuration.set_hypothesis_home_dir(None)
