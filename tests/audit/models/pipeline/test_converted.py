"""skl2onnx's files for real pipelines. The truth is a comparison on 20,000 rows that the gate never sees."""

import numpy as np
import onnx
import pytest
from skl2onnx.common.data_types import FloatTensorType, Int64TensorType, StringTensorType
from sklearn import preprocessing as steps
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline

import audit
from tests.campaign import preprocessing_faults as planted
from tests.campaign.preprocessing import (
    LAST_STEPS,
    converted,
    features,
    input_types,
    pipeline_for,
    predictions,
    saved,
    service,
    share_that_changes,
    table,
)
from tests.support.helpers import failures, result

PENGUINS = features("penguins")


def audited(pipeline, graph, folder, rows, **options):
    return audit.check(saved(graph, folder), model=pipeline, rows=rows, **options)


def assert_sound(pipeline, folder, name="penguins", extent="checked at every split"):
    graph = converted(pipeline, features(name))
    assert share_that_changes(pipeline, graph, name) == 0
    report = audited(pipeline, graph, folder, features(name)[:40])
    assert report.verdict == "pass", report
    assert report.scope.startswith(f"export {extent}")
    return report


@pytest.mark.parametrize("name", ["penguins", pytest.param("marriages", marks=pytest.mark.sweep)])
@pytest.mark.parametrize("last", LAST_STEPS)
def test_a_correct_file_passes_for_every_library(name, last, tmp_path):
    report = assert_sound(pipeline_for(name, last), tmp_path, name)
    assert ('with missing text passed as "nan"' in report.scope) == (name == "penguins")
    assert {column for column, _ in report.heads[0].importance} <= {*features(name)}


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("step", "encoder"),
    [
        (steps.MinMaxScaler(), steps.OneHotEncoder(drop="first", handle_unknown="ignore")),
        (steps.RobustScaler(), steps.TargetEncoder(cv=KFold())),
        (steps.KBinsDiscretizer(encode="ordinal"), None),
        (steps.Binarizer(threshold=40), None),
    ],
    ids=str,
)
def test_other_steps_need_no_code_of_their_own(step, encoder, tmp_path):
    assert_sound(pipeline_for("penguins", "LightGBM", step, encoder=encoder), tmp_path)


@pytest.mark.parametrize(
    ("last", "step"),
    [("LightGBM", PCA(2)), ("LightGBM", steps.PolynomialFeatures()), (Ridge(), steps.StandardScaler())],
    ids=str,
)
def test_what_cannot_be_pulled_back_is_compared_on_rows(last, step, tmp_path):
    assert_sound(pipeline_for("penguins", last, step), tmp_path, extent="compared on 1,960 rows")


def test_a_search_and_a_nested_pipeline_are_followed(tmp_path):
    inner = pipeline_for("penguins", "random forest")
    nested = make_pipeline(
        make_pipeline(clone(inner[0])), make_pipeline(steps.Binarizer(threshold=0.5), clone(inner[1]))
    )
    search = GridSearchCV(inner, {"model__max_depth": [2, 4]}, cv=2)
    for model in (nested, search):
        assert_sound(model.fit(PENGUINS, table("penguins")[0]["y"]), tmp_path)


@pytest.mark.parametrize(
    "last", ["XGBoost", "LightGBM", "random forest", pytest.param("CatBoost", marks=pytest.mark.sweep)]
)
@pytest.mark.parametrize(
    ("change", "cause", "column", "step"),
    [
        (planted.stale_fill, "fill value", "bill_length_mm", "prepare__numbers__impute (SimpleImputer)"),
        (planted.rename_a_category, "category", "species", "prepare__text (OneHotEncoder)"),
    ],
)
def test_a_fault_that_no_given_row_shows_fails_with_its_cause(last, change, cause, column, step, tmp_path):
    pipeline, rows = planted.fitted(last), planted.few_rows()
    graph = planted.graph_of(pipeline, change)
    assert np.allclose(service(graph)(rows), predictions(pipeline, rows), atol=1e-5)
    assert share_that_changes(pipeline, graph, "penguins") > 0
    (finding,) = failures(audited(pipeline, graph, tmp_path, rows))
    assert (finding.cause, finding.column, finding.rows) == (cause, column, None)
    assert step in finding.message
    # The row in the report is one that the user can run for themselves.
    row = rows[:1].assign(
        **{name: np.nan if cell is None else cell for name, cell in finding.counterexample.raw.items()}
    )
    assert predictions(pipeline, row)[0] == pytest.approx(finding.counterexample.expected)
    assert service(graph)(row)[0] == pytest.approx(finding.counterexample.actual)
    assert finding.counterexample.actual != pytest.approx(finding.counterexample.expected)


@pytest.mark.parametrize(
    ("last", "step", "change", "cause"),
    [
        ("XGBoost", None, planted.exchange_two_columns, "column order"),
        ("LightGBM", "scaler", planted.exchange_two_columns, "column order"),
        ("LightGBM", "scaler", planted.stale_mean, "other preprocessing"),
        ("XGBoost", None, planted.rename_an_input, "column names"),
        ("LightGBM", "PCA", planted.stale_fill, "other preprocessing"),
        ("linear", "scaler", planted.stale_fill, "fill value"),
        ("linear", "scaler", planted.rename_a_category, "category"),
    ],
)
def test_other_faults_have_their_causes(last, step, change, cause, tmp_path):
    pipeline = planted.fitted(last, step)
    report = audited(pipeline, planted.graph_of(pipeline, change), tmp_path, planted.few_rows())
    assert [finding.cause for finding in failures(report)] == [cause]


def test_a_fault_in_the_trees_is_not_laid_on_the_preprocessing(tmp_path):
    pipeline = planted.fitted("XGBoost")
    (finding,) = failures(
        audited(pipeline, planted.graph_of(pipeline, planted.move_a_threshold), tmp_path, PENGUINS[:5])
    )
    assert (finding.tree, finding.column) == (0, None)


@pytest.mark.parametrize(
    ("last", "scalers", "options", "cause", "fixed"),
    [
        (
            "XGBoost",
            [steps.StandardScaler()],
            {},
            "float32 rounding",
            {"prepare__numbers__scale": "passthrough"},
        ),
        (
            "random forest",
            [steps.StandardScaler()],
            {},
            "float32 rounding",
            {"prepare__numbers__scale": "passthrough"},
        ),
        ("XGBoost", [], {"sparse_threshold": 1}, "sparse matrix", {"prepare__sparse_threshold": 0}),
        (
            "XGBoost",
            [steps.MaxAbsScaler()],
            {"sparse_threshold": 1},
            "sparse matrix",
            {
                "prepare__text__sparse_output": False,
                "prepare__codes__sparse_output": False,
                "prepare__numbers__scale": "passthrough",
            },
        ),
        (
            "XGBoost",
            [],
            {"imputer": SimpleImputer(add_indicator=True)},
            "missing indicator lost",
            {"prepare__numbers__impute__add_indicator": False},
        ),
    ],
)
def test_each_fault_of_the_converter_fails_and_its_fix_works(last, scalers, options, cause, fixed, tmp_path):
    pipeline = pipeline_for("penguins", last, *scalers, **options)
    finding = failures(audited(pipeline, converted(pipeline, PENGUINS), tmp_path, PENGUINS))[0]
    assert finding.cause == cause
    pipeline = clone(pipeline).set_params(**fixed)
    numbers = pipeline["prepare"].transformers[0][1]
    numbers.steps = [(name, step) for name, step in numbers.steps if step != "passthrough"]
    assert_sound(pipeline.fit(PENGUINS, table("penguins")[0]["y"]), tmp_path)


def test_rounding_fails_for_just_the_rows_that_change_and_else_warns(tmp_path):
    pipeline = planted.fitted("XGBoost", "scaler")
    graph = planted.graph_of(pipeline)
    changes = np.abs(service(graph)(PENGUINS) - predictions(pipeline, PENGUINS))
    (finding,) = result(audited(pipeline, graph, tmp_path, PENGUINS), "parity.rounding").findings
    assert finding.rows == np.flatnonzero(changes > 1e-6).tolist()
    assert f"{len(finding.rows)} of your 344 rows change, by up to {changes.max():.3g}" in finding.message
    assert "prepare__numbers__scale (StandardScaler)" in finding.message
    value = float(finding.message.partition(" = ")[2].split()[0])
    assert value in PENGUINS.loc[finding.rows, finding.column].tolist()

    report = audited(pipeline, graph, tmp_path, PENGUINS[changes < 1e-6])
    assert (report.verdict, result(report, "parity.rounding").status) == ("pass", "warn")
    slightly = PENGUINS[changes < 0.02]
    assert audited(pipeline, graph, tmp_path, slightly).verdict == "fail"
    assert audited(pipeline, graph, tmp_path, slightly, tolerance=0.02).verdict == "pass"


def test_a_scaler_that_was_folded_into_the_thresholds_is_right(tmp_path):
    pipeline = planted.fitted("LightGBM", "scaler")
    graph, scaler = planted.graph_of(pipeline), pipeline[0].transformers_[0][1][-1]
    planted.attribute(graph, "Scaler", "offset").floats[:] = [0] * 3
    planted.attribute(graph, "Scaler", "scale").floats[:] = [1] * 3
    values = planted.attribute(graph, "Tree", "nodes_values").floats
    for at, column in enumerate(planted.attribute(graph, "Tree", "nodes_featureids").ints):
        values[at] = values[at] * scaler.scale_[column] + scaler.mean_[column] if column < 3 else values[at]
    assert audited(pipeline, graph, tmp_path, planted.few_rows()).verdict == "pass"


@pytest.mark.parametrize(
    ("column", "kind"), [("bill_length_mm", Int64TensorType), ("year", StringTensorType)]
)
def test_a_column_of_a_type_that_the_graph_cannot_take_is_named(column, kind, tmp_path):
    numbers = PENGUINS[["bill_length_mm", "year"]]
    pipeline = make_pipeline(SimpleImputer(), LAST_STEPS["random forest"]()).fit(
        numbers, table("penguins")[0]["y"]
    )
    graph = converted(pipeline, types=[(name, FloatTensorType([None, 1])) for name in numbers])
    taken = next(one for one in graph.graph.input if one.name == column)
    taken.type.CopyFrom(kind([None, 1]).to_onnx_type())
    (finding,) = failures(audited(pipeline, graph, tmp_path, numbers))
    assert (finding.cause, finding.column) == ("input type", column)
    graph = converted(pipeline, types=[(name, FloatTensorType([None, 1])) for name in numbers])
    assert audited(pipeline, graph, tmp_path, numbers).verdict == "pass"


def test_a_graph_that_takes_empty_text_for_a_gap_is_given_that(tmp_path):
    def fitted(gap):
        encoder = make_pipeline(
            SimpleImputer(missing_values=gap, strategy="most_frequent"),
            steps.OneHotEncoder(handle_unknown="ignore"),
        )
        pipeline = clone(planted.fitted("XGBoost")).set_params(prepare__text=encoder)
        return pipeline.fit(PENGUINS.fillna({"sex": gap}), table("penguins")[0]["y"])

    report = audited(fitted(np.nan), converted(fitted(""), PENGUINS), tmp_path, PENGUINS)
    assert report.verdict == "pass", report
    assert 'with missing text passed as ""' in report.scope


def test_one_matrix_takes_the_columns_in_order_and_the_last_step_alone_is_no_verdict(tmp_path):
    rows = features("marriages")
    pipeline = make_pipeline(steps.PolynomialFeatures(1), LAST_STEPS["random forest"]()).fit(
        rows, table("marriages")[0]["y"]
    )
    for model, width, verdict in ((pipeline, 8, "pass"), (pipeline[-1], 9, "incomplete")):
        graph = converted(model, types=[("X", FloatTensorType([None, width]))])
        assert audited(pipeline, graph, tmp_path, rows[:20]).verdict == verdict


def test_a_graph_that_takes_one_row_at_a_time(tmp_path):
    pipeline = planted.fitted("XGBoost")
    types = [(name, type(kind)([1, 1])) for name, kind in input_types(PENGUINS)]
    assert audited(pipeline, converted(pipeline, types=types), tmp_path, PENGUINS[:9]).verdict == "pass"


def test_a_graph_that_names_another_file_is_not_run(tmp_path):
    pipeline = planted.fitted("XGBoost")
    graph = planted.graph_of(pipeline)
    graph.graph.initializer[0].data_location = onnx.TensorProto.EXTERNAL
    (tmp_path / "m.onnx").write_bytes(graph.SerializeToString())
    report = audit.check(tmp_path / "m.onnx", model=pipeline, rows=PENGUINS)
    assert report.verdict == "incomplete"
    assert "another file" in result(report, "parity.inputs").lacking[0]
