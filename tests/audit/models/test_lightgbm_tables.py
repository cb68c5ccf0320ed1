"""A table without categories reaches LightGBM as an array, and must score as the DataFrame does."""

import lightgbm
import numpy as np
import pandas as pd
import pytest

from audit.io.rows import read_rows
from audit.io.workspace import Workspace
from audit.models.libraries import open_fitted


@pytest.mark.parametrize("first", ["int8", "int32", "int64", "uint64", "float32", "float64", "bool"])
@pytest.mark.parametrize("second", ["int64", "float32"])
def test_whatever_the_types_of_its_columns(first, second):
    random = np.random.default_rng(0)
    # float32 cannot tell these apart.
    numbers = 2**25 + random.integers(20, size=(500, 2))
    frame = pd.DataFrame(numbers, columns=["a", "b"]).astype({"a": first, "b": second})
    booster = lightgbm.train({"verbose": -1}, lightgbm.Dataset(frame, numbers.sum(axis=1) % 7), 5)
    with Workspace(has_tables=True) as workspace:
        model = open_fitted("m", booster, workspace)
        scores = model.table_scores(read_rows(frame, model.columns()), True)
    assert np.array_equal(scores[:, 0], booster.predict(frame))
