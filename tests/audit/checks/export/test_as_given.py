"""Labels, names, served rows and deployed folders are taken as they are."""

import gzip
import itertools
import json
import lzma
import shutil
import zipfile
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest

import audit
from audit.diagnosis.labels import label_order
from colorpoly.errors import InputError
from colorpoly.export import export_models
from tests.support.helpers import faults, result
from tests.support.penguins import fit, penguins

TEST, LABELS = penguins(400, seed=1), ["Adelie", "Chinstrap", "Gentoo"]
pytestmark = pytest.mark.filterwarnings("ignore:m. the classes are not in sorted order")


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    export_models({"m": (fitted := fit(penguins()))}, example=TEST)
    return fitted


@pytest.mark.parametrize("labels", itertools.permutations(LABELS))
def test_with_a_target_only_the_right_order_of_labels_passes(model, labels):
    export_models({"m": model.booster_}, example=TEST, classes=labels)
    report = audit.check("models-js", rows=TEST, target="species", select="parity.columns, budget.scores")
    wrong = [] if [*labels] == LABELS else ["labels in the wrong order", "worse than guessing"]
    assert ([cause for *_, cause in faults(report)], "labels' names" in report.scope) == (wrong, False)


def test_labels_are_not_called_checked_on_rows_that_lack_a_class():
    rows = TEST[TEST["species"] != "Gentoo"]
    assert "without checking the labels' names" in audit.check("models-js", rows=rows, target="species").scope


def test_a_model_that_knows_nothing_is_neither_confirmed_nor_refuted_whatever_the_classes_shares():
    random = np.random.default_rng(0)
    orders = [
        label_order(random.choice(4, 300, p=[0.7, 0.2, 0.05, 0.05]), random.dirichlet([1, 2, 8, 20], 300))
        for _ in range(300)
    ]
    assert sum(order.is_confirmed or order.reversed_pair is not None for order in orders) <= 9


@pytest.mark.parametrize("rule", ["replay.rows", "budget.scores"])
def test_a_misspelt_name_stops_the_run_and_a_new_one_is_counted(rule):
    for name, verdict in (("Dream ", "incomplete"), ("DREAM", "incomplete"), ("Elba", "pass")):
        rows = TEST.astype({"island": object})
        rows.loc[[5, 9], "island"] = name
        rows.to_csv("test.csv", index=False)
        report = audit.check("models-js", rows="test.csv", target="species", select=rule, strict=True)
        assert report.verdict == verdict
        assert (
            "under island in 2 rows" in report.scope
            if report
            else "line 7" in result(report, rule).lacking[0]
        )


def test_served_rows_need_exact_keys_for_a_walker_and_the_order_for_a_list(model):
    def causes(subject, served):
        report = audit.check(subject, boosters=model, rows=TEST, served_rows=served, select="skew")
        return [cause for *_, cause in faults(report)]

    upper, backwards = TEST.rename(columns=str.upper), TEST[TEST.columns[::-1]]
    assert [causes("models-js", served) for served in (upper, backwards)] == [["other keys"], []]
    assert [causes(model.booster_.predict, served) for served in (upper, backwards)] == [
        [],
        ["columns in another order"],
    ]


def test_scores_are_those_of_what_ships(model):
    def accuracy(function):
        report = audit.check(function, boosters=model, rows=TEST, target="species", select="budget.scores")
        return next(score.value for score in report.scores if score.metric == "accuracy")

    assert accuracy(model.booster_.predict) == model.score(TEST.drop(columns="species"), TEST["species"])
    assert (
        accuracy(lambda rows: np.tile([0.8, 0.1, 0.1], (len(rows), 1)))
        == (TEST["species"] == "Adelie").mean()
    )


@pytest.mark.parametrize("more", [[], ["manifest.json"]])
@pytest.mark.parametrize("walker", ["tree_walker.js", "tree_walker.mjs"])
def test_a_folder_of_just_the_deployed_files_is_checked_as_it_is(model, walker, more):
    Path("site").mkdir()
    for name in ("m_trees.json", walker, *more):
        shutil.copy(f"models-js/{name}", "site")
    if not more:
        Path("site/index.html").write_text("")
    assert audit.check("site", boosters=model, strict=True).verdict == "pass"
    assert audit.check("site").verdict == "incomplete"
    TEST.to_csv("site/test.csv")
    Path("site", walker).write_text(Path("site", walker).read_text().replace("<=", "<"))
    assert {rule for rule, *_ in faults(audit.check("site", boosters=model))} >= {
        "manifest.others",
        "replay.leaves",
    }


@pytest.mark.parametrize(
    "name", ["a.txt", "a", "a.csv.zip", "a.csv.bz2", "a.tsv.xz", "a.parquet.gz", "a.npy.xz"]
)
def test_rows_in_any_format_that_the_gate_reads_fail_a_release(name):
    rows, path = TEST.rename(columns=str.upper), Path("models-js", name)
    if "parquet" in name:
        path.write_bytes(gzip.compress(rows.to_parquet()))
    elif "npy" in name:
        with lzma.open(path, "wb") as file:
            np.save(file, np.zeros((3, rows.shape[1] - 1)))
    else:
        rows.to_csv(path, sep=";", decimal=",")
    assert audit.check("models-js", rows=path, select="replay.rows")
    assert faults(audit.check("models-js", select="manifest")) == [("manifest.others", name, "personal data")]


def test_a_page_that_lists_the_columns_is_not_taken_for_rows():
    names = ",".join(map(json.dumps, TEST.columns))
    Path("models-js/form.js").write_text(f"const columnsAndLabels = [\n{names},\n{names.title()},\n];\n")
    assert faults(audit.check("models-js", select="manifest")) == []


def test_names_that_could_belong_to_either_of_two_columns_are_refused_until_an_example_settles_it():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"size": pd.Categorical(random.choice([*"lms"], 600)), "shop": random.integers(3, size=600)}
    )
    data = lightgbm.Dataset(
        frame, frame["size"].cat.codes + 2.0 * (frame["shop"] == 1), categorical_feature=["shop"]
    )
    booster = lightgbm.train({"verbose": -1, "num_threads": 1}, data, 5)
    with pytest.raises(InputError, match="could belong to shop or to size"):
        export_models({"n": booster}, "other")
    frame.to_csv("train.csv")
    (head,) = export_models({"n": booster}, "other", example="train.csv")
    assert [*json.loads(head.tree_json)["category_names"]] == ["0"]
    assert "taking the export's word" in audit.check("other").scope


def test_class_numbers_in_another_order_pass_if_the_target_bears_them_out(model):
    export_models({"m": model.booster_}, example=TEST, classes=[0, 2, 1])
    rows = TEST.assign(species=TEST["species"].map(dict(zip(LABELS, [0, 2, 1], strict=True))))
    assert audit.check("models-js", rows=rows, target="species", select="parity", strict=True)


def test_a_misspelt_served_name_is_reported_even_where_no_score_shows_it():
    rows = TEST.assign(sex=pd.Categorical(["male"] * len(TEST), ["female", "male"]))
    export_models({"m": fit(rows)}, example=rows)
    report = audit.check("models-js", rows=rows, served_rows=rows.assign(sex="MALE"), select="skew")
    assert "--served-rows" in result(report, "skew.scores").lacking[0]


def test_a_site_has_its_archives_and_json_opened_and_what_stays_shut_named(model):
    Path("site/.git").mkdir(parents=True)
    shutil.copy("models-js/m_trees.json", "site")
    TEST.to_json("site/rows.json", orient="records")
    Path("site/defaults.json").write_text(TEST.iloc[0].to_json())
    with zipfile.ZipFile("site/data.zip", "w") as archive:
        archive.writestr("README", "Hello")
        archive.writestr("test.csv", TEST.to_csv())
    found = result(audit.check("site", boosters=model, select="manifest"), "manifest.others").findings
    assert [(one.file, one.warning) for one in found] == [
        ("data.zip", False),
        ("rows.json", False),
        (None, True),
    ]
    assert found[-1].message.endswith(": .git.")
