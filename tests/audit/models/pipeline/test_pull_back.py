"""The pulled trees against the pipeline itself, on the doubles at each cut and on rows that it never saw."""

import category_encoders
import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as with_samplers
from sklearn import preprocessing as steps
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

import audit
from audit.artifacts.user_data import ROWS, UserData
from audit.io.workspace import Workspace
from audit.models.libraries import open_fitted
from audit.probes.coverage import Probes
from audit.trees import evaluate
from tests.campaign.preprocessing import LAST_STEPS, features, many_rows, pipeline_for, predictions, table
from tests.support.helpers import failures, result

PENGUINS, LABELS = features("penguins"), table("penguins")[0]["y"]
CODES = {"Dream": 1, "Biscoe": 2}


class Own(TransformerMixin, BaseEstimator):
    def fit(self, frame, _=None):
        self.mean_ = frame["bill_length_mm"].mean()
        return self

    def transform(self, frame):
        columns = [
            -frame["bill_length_mm"].fillna(self.mean_),
            frame["sex"] == "male",
            frame["island"].map(CODES),
            frame["year"] - 2007,
            frame["flipper_length_mm"].clip(190, 210),
        ]
        return np.column_stack(columns).astype(float)


def as_categories(frame):
    return frame.astype(
        {name: pd.CategoricalDtype(sorted(PENGUINS[name].dropna().unique())) for name in table("penguins")[2]}
    )


def after(step, last="XGBoost"):
    return make_pipeline(step, LAST_STEPS[last]()).fit(PENGUINS, LABELS)


PIPELINES = {
    "scaled": lambda: pipeline_for("penguins", "XGBoost", steps.StandardScaler()),
    "logarithm": lambda: pipeline_for("penguins", "LightGBM", steps.FunctionTransformer(np.log)),
    "quantiles": lambda: pipeline_for("penguins", "histogram", steps.QuantileTransformer(n_quantiles=20)),
    "indicator": lambda: pipeline_for("penguins", "random forest", imputer=SimpleImputer(add_indicator=True)),
    "no imputer, sparse": lambda: pipeline_for(
        "penguins", "XGBoost", imputer="passthrough", sparse_threshold=1
    ),
    "binary codes": lambda: pipeline_for("penguins", "CatBoost", encoder=category_encoders.BinaryEncoder()),
    "infrequent": lambda: pipeline_for(
        "penguins",
        "boosting",
        encoder=steps.OneHotEncoder(min_frequency=70, handle_unknown="infrequent_if_exist"),
    ),
    "sampler": lambda: with_samplers(
        clone(pipeline_for("penguins", "boosting")[0]), SMOTE(random_state=0), LAST_STEPS["XGBoost"]()
    ).fit(PENGUINS, LABELS),
    "own class": lambda: after(Own()),
    "native categories": lambda: after(steps.FunctionTransformer(as_categories), "LightGBM"),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", PIPELINES)
def test_the_pulled_trees_are_the_pipeline(name):
    pipeline = PIPELINES[name]()
    with Workspace() as workspace:
        data = UserData({ROWS: PENGUINS[:8]})
        model = open_fitted("m", pipeline, workspace).with_rows(lambda columns: data.read(ROWS, columns))
        forest, columns = model.forest(), model.raw_columns()
        at_the_cuts = Probes(forest, model.contract()).rows
        others = many_rows("penguins")[:3000]
        numbers = np.column_stack([column.numbers(others[column.name]) for column in columns.columns])
    for rows, frame in ((at_the_cuts, columns.frame(at_the_cuts)), (numbers, others)):
        walked = evaluate.apply_link(forest, evaluate.raw_scores(forest, rows))[:, 0]
        assert walked == pytest.approx(predictions(pipeline, frame), abs=1e-6)


def _in_a_batch(frame):
    return frame.select_dtypes("number").fillna(frame.mean(numeric_only=True))


NOT_PULLED = {
    "a ratio": lambda: after(
        steps.FunctionTransformer(lambda frame: (frame["bill depth"] / frame["year"]).to_frame())
    ),
    "a distance": lambda: after(steps.FunctionTransformer(lambda frame: (frame[["bill depth"]] - 17).abs())),
    "a length": lambda: after(steps.FunctionTransformer(lambda frame: frame["species"].str.len().to_frame())),
    "the batch's mean": lambda: after(steps.FunctionTransformer(_in_a_batch)),
    "calibrated": lambda: CalibratedClassifierCV(pipeline_for("penguins", "random forest"), cv=2).fit(
        PENGUINS, LABELS
    ),
}


@pytest.mark.parametrize("name", NOT_PULLED)
def test_it_never_claims_every_split_where_a_column_does_not_follow_one(name):
    pipeline = NOT_PULLED[name]()
    report = audit.check(pipeline.predict_proba, model=pipeline, rows=PENGUINS[:50])
    assert report.scope.startswith("export compared on"), report
    assert report.verdict == "pass"


def test_a_vectorizer_gets_its_one_column_as_a_series():
    text = (PENGUINS["species"] + " of " + PENGUINS["island"]).rename("text")
    pipeline = make_pipeline(TfidfVectorizer(), LAST_STEPS["XGBoost"]()).fit(text, LABELS)
    assert audit.check(
        lambda frame: pipeline.predict_proba(frame["text"]), model=pipeline, rows=text.to_frame()
    )
    assert not audit.check(
        lambda frame: pipeline.predict_proba(frame["text"].str[1:]), model=pipeline, rows=text.to_frame()
    )


def test_a_function_gets_the_pipelines_columns_in_the_types_of_the_rows():
    pipeline, seen = PIPELINES["scaled"](), []
    rows = as_categories(PENGUINS).astype({"bill depth": "float32", "sex": object}).assign(other=1)

    def service(frame):
        seen.append(frame.dtypes.astype(str).to_dict())
        return pipeline.predict_proba(frame)

    assert audit.check(service, model=pipeline, rows=rows.iloc[:, ::-1])
    assert all(types == rows[[*PENGUINS]].dtypes.astype(str).to_dict() for types in seen)
    assert [*seen[0]] == [*PENGUINS]


@pytest.mark.parametrize(
    ("change", "cause", "column"),
    [
        (lambda frame: frame.fillna({"bill_length_mm": 0}), "fill value", "bill_length_mm"),
        (lambda frame: frame.replace({"species": {"Chinstrap": "Gentoo"}}), "category", "species"),
    ],
)
def test_a_functions_fault_is_laid_on_its_raw_column(change, cause, column):
    pipeline, rows = PIPELINES["scaled"](), PENGUINS.dropna().query("species != 'Chinstrap'")[:5]
    report = audit.check(lambda frame: pipeline.predict_proba(change(frame)), model=pipeline, rows=rows)
    assert result(report, "replay.rows").status == "pass"
    assert {(finding.cause, finding.column) for finding in failures(report)} == {(cause, column)}


def test_a_service_that_refuses_odd_rows_passes_within_the_domain_of_real_ones():
    pipeline, rows = PIPELINES["scaled"](), PENGUINS.dropna()

    def service(frame):
        assert frame.notna().all(axis=None) and frame["bill depth"].between(10, 25).all()
        return pipeline.predict_proba(frame)

    assert audit.check(service, model=pipeline, rows=rows).verdict == "fail"
    assert audit.check(service, model=pipeline, rows=rows, domain="rows").verdict == "pass"


def test_without_rows_it_is_incomplete():
    pipeline = PIPELINES["scaled"]()
    assert audit.check(pipeline.predict_proba, model=pipeline).verdict == "incomplete"
