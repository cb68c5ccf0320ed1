"""Cleaning that only one side does, and rounding at a value that real rows often hold."""

import copy

import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import audit
from tests.campaign import preprocessing_faults as planted
from tests.campaign.preprocessing import LAST_STEPS, converted, features, pipeline_for, saved, service, table
from tests.support.helpers import failures

PENGUINS, LABELS = features("penguins"), table("penguins")[0]["y"]
CLEANERS = {
    "species": [
        lambda frame: frame.assign(species=frame["species"].str.strip()),
        lambda frame: frame.assign(species=frame["species"].str.capitalize()),
    ],
    "flipper_length_mm": [
        lambda frame: frame.replace({"flipper_length_mm": {-999: np.nan}}),
        lambda frame: frame.replace({"flipper_length_mm": {777777: np.nan}}),
    ],
}


@pytest.mark.sweep
@pytest.mark.parametrize("as_onnx", [True, False])
@pytest.mark.parametrize(("column", "clean"), [(key, one) for key, its in CLEANERS.items() for one in its])
def test_a_cleaning_step_that_does_not_ship_fails(column, clean, as_onnx, tmp_path):
    rest, rows = planted.fitted("XGBoost"), planted.few_rows()
    whole = make_pipeline(FunctionTransformer(clean).fit(PENGUINS), *(step for _, step in rest.steps))
    shipped = saved(planted.graph_of(rest), tmp_path) if as_onnx else rest.predict_proba
    (finding,) = failures(audit.check(shipped, model=whole, rows=rows))
    assert (finding.cause, finding.column) == ("other cleaning", column)
    assert audit.check(whole.predict_proba, model=whole, rows=rows)
    # The fix for what cannot be converted.
    assert audit.check(shipped, model=rest, rows=clean(rows))


def test_cleaning_before_an_encoder_that_refuses_new_names_is_found_too():
    rest = pipeline_for("penguins", "XGBoost", encoder=OneHotEncoder())
    clean = FunctionTransformer(CLEANERS["species"][0]).fit(PENGUINS)
    whole = make_pipeline(clean, *(step for _, step in rest.steps))
    (finding,) = failures(audit.check(rest.predict_proba, model=whole, rows=planted.few_rows()))
    assert (finding.cause, finding.column) == ("other cleaning", "species")


@pytest.mark.parametrize("sentinel", [0, -1, -999, 9999999])
def test_a_stale_fill_for_a_sentinel_fails_with_no_row_that_holds_it(sentinel, tmp_path):
    numbers = PENGUINS[table("penguins")[1]]
    pipeline = make_pipeline(SimpleImputer(missing_values=float(sentinel)), LAST_STEPS["boosting"]())
    stale = copy.deepcopy(pipeline.fit(numbers.fillna(sentinel), LABELS))
    stale[0].statistics_[2] += 20
    rows = numbers.dropna()[:50]
    assert audit.check(saved(converted(pipeline, numbers), tmp_path), model=pipeline, rows=rows)
    for shipped in (stale.predict, saved(converted(stale, numbers), tmp_path)):
        (finding,) = failures(audit.check(shipped, model=pipeline, rows=rows))
        assert finding.column == "flipper_length_mm"


def test_rounding_at_a_small_integer_fails_with_no_row_that_holds_it(tmp_path):
    numbers = PENGUINS[["flipper_length_mm"]].dropna()
    pipeline = make_pipeline(StandardScaler(), LAST_STEPS["XGBoost, regression"]())
    graph = converted(pipeline.fit(numbers, LABELS[numbers.index]), numbers)
    is_right = np.isclose(service(graph)(numbers), pipeline.predict(numbers), 0, 1e-5)
    assert not is_right.all()
    (finding,) = failures(audit.check(saved(graph, tmp_path), model=pipeline, rows=numbers[is_right]))
    assert (finding.cause, finding.column) == ("float32 rounding", "flipper_length_mm")


def test_text_among_numbers_is_named(tmp_path):
    rows = PENGUINS.astype({"bill depth": object})
    rows.loc[5, "bill depth"] = "?"
    rows.to_csv(tmp_path / "rows.csv")
    pipeline = planted.fitted("XGBoost")
    with pytest.raises(audit.UsageError, match="text among the numbers on line 7, under bill depth"):
        audit.check(pipeline.predict_proba, model=pipeline, rows=tmp_path / "rows.csv")
