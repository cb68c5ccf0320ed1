"""The names of categories and classes, from the DataFrame to the walker."""

import json

import lightgbm
import numpy as np
import pandas as pd
import pytest

import audit
from colorpoly.errors import InputError
from colorpoly.export import export_models
from tests.colorpoly.export.test_models import in_node
from tests.support.commands import run
from tests.support.helpers import failures
from tests.support.penguins import fit, penguins, with_more_categories

FRAME = with_more_categories(penguins())


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def records(frame):
    return json.loads(frame.to_json(orient="records"))


@pytest.mark.parametrize(
    "form", ["frame", "text", "rows.csv", "rows.csv.gz", "semicolons.csv", "rows.parquet"]
)
def test_an_example_places_every_list_and_leaves_no_value(form):
    marked = FRAME[:5].assign(**{"body mass": 1234.5678, "note": "secret"})
    example = {"frame": marked, "text": marked.astype({"island": object, "size": str})}.get(form, form)
    if form.endswith("parquet"):
        marked.to_parquet(form)
    elif "csv" in form:
        marked.to_csv(form, **({"sep": ";", "decimal": ","} if "semi" in form else {}))
    model = fit(FRAME)
    (head,) = export_models({"m": model}, example=example)
    assert list(json.loads(head.tree_json)["category_names"]) == ["0", "2", "3", "5"]
    assert not any(word in content for content in head.files().values() for word in (b"secret", b"1234.5678"))
    labels = in_node("models-js", "m", "data.map((row) => TreeWalker.classify(model, row))", records(FRAME))
    assert labels == model.predict(FRAME.drop(columns="species")).tolist()


def test_an_example_that_leaves_doubt_or_does_not_fit_is_refused():
    codes = np.random.default_rng(0).integers(3, size=(2, 300))
    frame = pd.DataFrame({"a": pd.Categorical(codes[0], ordered=True), "b": codes[1], "y": codes.sum(0) > 2})
    model = fit(frame, "y")
    for example, said in (
        (frame.astype(int), "does not show which"),
        (frame.astype("category"), "do not fit"),
        (frame[["a"]], "lacks 1 of the model's columns"),
        ([1], "must be a DataFrame or a file"),
        ("absent.csv", "not a file"),
    ):
        with pytest.raises(InputError, match=said):
            export_models({"m": model}, example=example)


def test_the_gate_checks_on_your_rows_where_the_lists_were_put():
    codes = np.random.default_rng(0).integers(3, size=(2, 300))
    frame = pd.DataFrame(
        {"a": pd.Categorical(codes[0] + 1, ordered=True), "b": codes[1], "y": codes.sum(0) > 2}
    )
    model = fit(frame, "y")
    export_models({"m": model}, example=frame)
    assert "taking the export's word" in audit.check("models-js").scope
    assert audit.check("models-js", rows=frame).scope.startswith("export verified;")
    export_models({"m": model}, example=frame.astype({"a": int, "b": "category"}))
    assert {finding.cause for finding in failures(audit.check("models-js", rows=frame))} == {
        "categories misplaced"
    }


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [-1, 1], [1.0, 2.0], [3, 5, 9]])
def test_a_classifiers_labels_come_back_with_their_type(labels):
    frame = penguins()
    frame["species"] = np.array(labels)[frame["species"].factorize()[0] % len(labels)]
    model = fit(frame)
    export_models({"m": model})
    given = in_node("models-js", "m", "data.map((row) => TreeWalker.classify(model, row))", records(frame))
    assert given == model.predict(frame.drop(columns="species")).tolist()
    assert isinstance(given[0], bool) == isinstance(labels[0], bool)


@pytest.mark.parametrize(
    ("flag", "labels"),
    [
        ("a, b,c", ["a", "b", "c"]),
        ("m=1,2,3", [1, 2, 3]),
        ('["1","2","3"]', ["1", "2", "3"]),
        ("<=5,>5,?", ["<=5", ">5", "?"]),
    ],
)
def test_a_text_models_labels_come_from_the_command_line(flag, labels, tmp_path):
    fit(penguins()).booster_.save_model("m.txt")
    assert run("colorpoly", "export", "m.txt", "--classes", flag).returncode == 0
    assert json.loads((tmp_path / "models-js/m_trees.json").read_text())["classes"] == labels


def test_labels_that_cannot_be_right_are_refused_or_warned_of():
    model = fit(penguins())
    regressor = fit(penguins().drop(columns="species"), "body mass", lightgbm.LGBMRegressor)
    for given, classes, said in (
        (model.booster_, ["a", "b"], "3 classes, but 2 labels"),
        (model.booster_, ["a", "a", "b"], "must all differ"),
        (model.booster_, "abc", "must be a list"),
        (model, ["Gentoo", "Adelie", "Chinstrap"], "in another order"),
        (regressor, ["a", "b"], "no classes to label"),
    ):
        with pytest.raises(InputError, match=said):
            export_models({"m": given}, classes=classes)
    with pytest.warns(UserWarning, match="not in sorted order"):
        export_models({"m": model.booster_}, classes=["c", "a", "b"])


def test_labels_are_held_to_the_classifiers_and_the_baselines():
    model = fit(penguins())
    export_models({"m": model}, "old")
    for classes, rule in ((["a", "b", "c"], "parity.columns"), (None, "budget.baseline")):
        export_models({"m": model.booster_}, classes=classes)
        assert audit.check("models-js", boosters=model, baseline="old", select=rule).verdict == "fail"
    assert audit.check("old", baseline="models-js", select="budget.baseline")


@pytest.mark.parametrize("value", ["['Dream']", "{}", "new Date()"])
def test_an_object_is_no_category(value):
    export_models({"m": fit(penguins())})
    with pytest.raises(AssertionError, match="island must be a category's name or null"):
        in_node("models-js", "m", f"TreeWalker.score(model, [{value}, 3000, null])")


@pytest.mark.filterwarnings("ignore:m. the model does not show")
def test_codes_that_changed_meaning_fail_against_a_baseline_without_names():
    frame = FRAME.drop(columns="year")
    export_models({"m": fit(frame)}, "old")
    export_models({"m": fit(frame.assign(island=frame["island"].astype(str).astype("category")))})
    assert audit.check("models-js", baseline="old", select="budget.baseline").verdict == "fail"


def test_rows_with_no_known_name_show_nothing():
    export_models({"m": fit(penguins())})
    rows = penguins().assign(island="DREAM").set_index("island")
    assert audit.check("models-js", rows=rows, select="replay.rows").verdict == "incomplete"


def test_categories_that_a_page_could_send_wrongly():
    frame = penguins()
    frame["island"] = frame["island"].cat.rename_categories(["1", "2", "3+"])
    frame["sex"] = frame["sex"].cat.rename_categories(np.float32([0.1, 0.2]))
    with pytest.warns(UserWarning, match="Math.fround"):
        export_models({"m": fit(frame)})
    with pytest.raises(AssertionError, match="pass text"):
        in_node("models-js", "m", "TreeWalker.score(model, {island: 2, body_mass: 1, sex: null})")
    assert audit.check("models-js", select="replay.interface")
