"""Scores on the user's rows, alone and beside a baseline's."""

import shutil

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

import audit
from audit.checks.compare import metrics
from audit.checks.compare.regressions import regressed_on_the_same_rows
from audit.checks.compare.target import Target
from colorpoly.export import export_models
from tests.support.commands import run
from tests.support.helpers import code_blocks, failures, result
from tests.support.machine import ROOT
from tests.support.penguins import fit, penguins, with_more_categories

TRAIN, TEST = penguins(), penguins(400, seed=1)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def measured(model, rows, target):
    export_models({"m": model})
    report = audit.check("models-js", rows=rows, target=target, select="budget.scores")
    assert all(score.low <= score.value <= score.high for score in report.scores)
    return tuple(
        {score.metric: getattr(score, key) for score in report.scores} for key in ("value", "average")
    )


@pytest.mark.parametrize("classes", [2, 3])
def test_a_classifiers_scores_are_scikit_learns(classes):
    train, test = (frame[frame["species"] != ("Gentoo" if classes == 2 else "")] for frame in (TRAIN, TEST))
    model, rows, truth = fit(train), test.drop(columns="species"), test["species"]
    guess, chances = model.predict(rows), model.predict_proba(rows)
    expected = {"accuracy": sk.accuracy_score(truth, guess), "log_loss": sk.log_loss(truth, chances)}
    if classes == 2:
        expected |= {
            "auc": sk.roc_auc_score(truth, chances[:, 1]),
            "f1": sk.f1_score(truth, guess, pos_label="Chinstrap"),
        }
    else:
        expected |= {"f1": sk.f1_score(truth, guess, average="macro")}
    scores, average = measured(model, rows, truth)
    assert scores == pytest.approx(expected)
    assert average["accuracy"] == truth.value_counts(normalize=True).max()


def test_a_regressors_scores_are_scikit_learns():
    train, test = TRAIN.drop(columns="species"), TEST.drop(columns="species")
    model = fit(train, "body mass", lightgbm.LGBMRegressor, objective="quantile", alpha=0.8)
    pair = test["body mass"], model.predict(test.drop(columns="body mass"))
    test.to_csv("test.csv", sep=";", decimal=",")
    assert measured(model, "test.csv", "Body Mass")[0] == pytest.approx(
        {
            "mae": sk.mean_absolute_error(*pair),
            "rmse": sk.root_mean_squared_error(*pair),
            "r2": sk.r2_score(*pair),
            "pinball": sk.mean_pinball_loss(*pair, alpha=0.8),
        }
    )


def test_the_manuals_example_passes_and_then_fails_for_a_worse_model():
    example, names = code_blocks(ROOT / "docs/reference/rows.md", "python")[0], {"audit": audit}
    train, names["test_frame"] = with_more_categories(TRAIN), with_more_categories(TEST)
    export_models({"species": fit(train)}, "last-release", example=train)
    export_models({"species": fit(train, n_estimators=20)}, example=train)
    exec(example, names)
    export_models({"species": fit(train, n_estimators=2)}, example=train)
    with pytest.raises(AssertionError):
        exec(example, names)


@pytest.mark.parametrize("has_booster", [True, False])
def test_the_command_shows_the_scores_and_what_changed(has_booster):
    export_models({"m": fit(TRAIN)}, "old")
    export_models({"m": fit(TRAIN, n_estimators=2)})
    if not has_booster:
        shutil.rmtree("old/evidence")
    TEST.to_csv("test.csv.gz")
    flags = ["--rows", "test.csv.gz", "--target", "species", "--baseline", "old", "--select", "budget"]
    done = run("audit", "check", "models-js", *flags)
    shown = " ".join(done.stdout.split())
    assert done.returncode == 1
    assert "Predicting the average" in shown
    assert "400 of your 400 rows. Those move by" in shown
    assert "beyond chance: " in shown and "log loss went from" in shown


@pytest.mark.parametrize(
    ("limit", "verdict"),
    [
        ("min-scores.m.accuracy = 0.99", "fail"),
        ("min-scores.m.f1 = 0.5", "pass"),
        ("max-scores.m.log_loss = 0.1", "fail"),
    ],
)
def test_limits_apply_and_need_a_target(limit, verdict, tmp_path):
    export_models({"m": fit(TRAIN)})
    (tmp_path / "pyproject.toml").write_text(f"[tool.colorpoly.audit]\nselect = ['budget.scores']\n{limit}")
    assert audit.check("models-js", rows=TEST, target="species").verdict == verdict
    assert audit.check("models-js", rows=TEST).verdict == "incomplete"


@pytest.mark.parametrize(
    ("rows", "target", "said"),
    [
        (TEST, "kind", "has no column kind"),
        (TEST, "island", "takes that column as an input"),
        (TEST.assign(species="secret"), "species", "is not in 400 of the rows"),
        (
            TEST.assign(species=[None, *TEST["species"][1:]]),
            "species",
            "is not in 1 of the rows, the first at position 0",
        ),
    ],
)
def test_a_wrong_target_gives_no_verdict(rows, target, said):
    export_models({"m": fit(TRAIN)})
    with pytest.raises(audit.UsageError, match=said) as refusal:
        audit.check("models-js", rows=rows, target=target, select="budget.scores")
    assert "secret" not in str(refusal.value)


def test_in_pairs_a_small_real_fall_is_seen_and_an_equal_model_rarely_fails():
    def falls(seed, noise):
        random = np.random.default_rng(seed)
        signal = random.normal(size=300)
        target = Target((signal + random.logistic(size=300) > 0).astype(float), True, None)
        was, now = (
            metrics.bootstrap(
                target.measure(1 / (1 + np.exp(-signal - random.normal(0, size, 300)))[:, None]), 300
            )
            for size in (0.2, noise)
        )
        return any(regressed_on_the_same_rows(name, was[name], now[name], len(was)) for name in was)

    assert sum(falls(seed, 0.2) for seed in range(100)) <= 3
    assert sum(falls(seed, 1.5) for seed in range(10)) >= 9


def test_a_matrix_of_integers_that_lightgbm_rounds_is_named():
    times = 1_700_000_000 + np.random.default_rng(0).integers(20_000, size=(2000, 1))
    model = lightgbm.train(
        {"verbose": -1, "num_threads": 1}, lightgbm.Dataset(times * 1.0, times[:, 0] % 977), 3
    )
    export_models({"m": model})
    report = audit.check("models-js", rows=times, select="replay.rows")
    assert [finding.cause for finding in failures(report)] == ["integers cast to float32"]
    for same in (times * 1.0, pd.DataFrame(times)):
        assert (
            result(audit.check("models-js", rows=same, select="replay.rows"), "replay.rows").status == "pass"
        )


def test_a_few_wild_predictions_are_a_fall():
    random = np.random.default_rng(0)
    truth = random.normal(size=400)
    good = truth + random.normal(0, 0.4, 400)
    was, now = (
        metrics.bootstrap(metrics.regression(truth, guess), 400)["r2"]
        for guess in (good, np.append(good[:-1], 900))
    )
    assert regressed_on_the_same_rows("r2", was, now, 3)


def two_species(frame):
    return frame[frame["species"] != "Gentoo"]


def test_a_waiver_for_new_labels_does_not_cover_a_fall(tmp_path):
    train, test = two_species(TRAIN), two_species(TEST)
    waiver = "{rule = 'budget.baseline', file = 'm_trees.json', reason = 'renamed'}"
    (tmp_path / "pyproject.toml").write_text(f"[tool.colorpoly.audit]\nwaivers = [{waiver}]")
    export_models({"m": fit(train)}, "old")
    for trees, verdict in ((12, "pass"), (1, "fail")):
        export_models({"m": fit(train, n_estimators=trees)}, classes=["ADELIE", "CHINSTRAP"])
        labels = test["species"].str.upper()
        assert (
            audit.check(
                "models-js", rows=test, target=labels, baseline="old", select="budget.baseline"
            ).verdict
            == verdict
        )


def test_labels_that_do_not_fit_their_rows_are_caught():
    model, test = fit(two_species(TRAIN)), two_species(TEST)
    with pytest.warns(UserWarning, match="sorted"):
        export_models({"m": model.booster_}, classes=["Chinstrap", "Adelie"])
    (finding,) = failures(audit.check("models-js", rows=test, target="species", select="budget.scores"))
    assert finding.cause == "worse than guessing"
    with pytest.raises(audit.UsageError, match="in another order"):
        audit.check("models-js", rows=test, target=test["species"].sort_values())
    with pytest.warns(UserWarning, match="classify will throw"):
        export_models({"m": model.booster_})


def test_a_report_never_replaces_a_file_of_the_baseline():
    export_models({"m": fit(TRAIN)})
    shutil.copytree("models-js", "old")
    done = run("audit", "check", "models-js", "--baseline", "old", "--json", "old/manifest.json", "--force")
    assert (done.returncode, "is an input" in done.stderr) == (2, True)


def test_a_resample_scores_as_its_rows_would_whatever_the_number_of_cores(monkeypatch):
    random = np.random.default_rng(0)
    probabilities, counts = random.random(3000).round(1), random.integers(4, size=3000)
    truth = (random.random(3000) < probabilities).astype(float)
    measure = metrics.two_classes(truth, probabilities, (probabilities > 0.5).astype(float))
    found = {name: value[0] for name, value in measure(counts[None].astype(float)).items()}
    assert found == pytest.approx(
        {
            "auc": sk.roc_auc_score(truth, probabilities, sample_weight=counts),
            "accuracy": sk.accuracy_score(truth, probabilities > 0.5, sample_weight=counts) * counts.mean(),
            "f1": sk.f1_score(truth, probabilities > 0.5, sample_weight=counts),
        }
    )
    resampled = []
    for cores in (1, 5):
        monkeypatch.setattr(metrics, "cores", lambda cores=cores: cores)
        resampled.append(metrics.bootstrap(measure, 3000)["auc"].resampled.tolist())
    assert resampled[0] == resampled[1]
    assert len({*resampled[0]}) > 990
