"""Wrong scores for a pipeline's raw rows, from what cannot be read; and raw values as findings write them."""

import json
from contextlib import suppress
from dataclasses import replace

import numpy as np
from msgspec import structs

from audit.arrays import Bools, Floats, Ints
from audit.artifacts.comparison import Comparison
from audit.artifacts.onnx.pipeline import OpaquePipelineOnnx
from audit.artifacts.onnx.runtime import RowsRefused
from audit.diagnosis.cause import Cause
from audit.diagnosis.preprocessing import ROUNDING, diagnose_matrices
from audit.errors import Unsupported
from audit.io.rows import Rows
from audit.models.pipeline.black_box import Refused
from audit.models.pipeline.columns import RawColumn, RawColumns
from audit.models.pipeline.model import PipelineModel
from audit.report.findings import Counterexample

ROWS_DIAGNOSED = 200
# So many rows share a value by chance too seldom to mislead.
FEWEST_SHARING = 4


def spelled(column: RawColumn, number: float) -> str:
    value = column.shown(float(number))
    return (
        f"a missing {column.name}"
        if value is None
        else f"{column.name} = {json.dumps(value, ensure_ascii=False, default=str)}"
    )


def in_raw_values(example: Counterexample, columns: RawColumns) -> Counterexample:
    numbers = (np.nan if number is None else float(number) for number in example.features)
    raw = {one.name: one.shown(number) for one, number in zip(columns.columns, numbers, strict=False)}
    return structs.replace(
        example,
        raw={
            name: value if isinstance(value, float | int | str | None) else str(value)
            for name, value in raw.items()
        },
    )


def diagnose_raw_rows(comparison: Comparison, rows: Rows, wrong: Ints, actual: Floats) -> Cause | None:
    """It quotes no value, so these may be the user's rows."""
    model, artifact, some = comparison.model, comparison.artifact, wrong[:ROWS_DIAGNOSED]
    if not isinstance(model, PipelineModel):
        return None
    if isinstance(artifact, OpaquePipelineOnnx):
        with suppress(Unsupported, RowsRefused, Refused):
            if cause := diagnose_matrices(artifact.raw, rows.typed.iloc[some[:1]]):
                return cause
    sample = rows.take(some)
    expected = model.table_scores(sample, artifact.contract().gives_raw)
    if model.last and comparison.compare_rows(sample, expected, actual[some])[1].mean() > 0.9:
        scalers = (
            [step for step in model.outline().steps if "Scaler" in step.kind] if model.has_trees() else []
        )
        return Cause(
            ROUNDING,
            "They lie so near to a split that float32 arithmetic takes them across it.",
            "Drop the scaler, which trees do not need, and train again."
            if scalers
            else "Do the preprocessing in doubles, or accept the change with --tolerance.",
        )
    if cause := shared_value(comparison, rows.numbers, np.isin(np.arange(len(actual)), wrong)):
        what = "a gap" if cause.name == "fill value" else "the same category"
        return replace(cause, sentence=f"Each has {what} under {cause.column}.")
    return None


def shared_value(comparison: Comparison, rows: Floats, is_wrong: Bools) -> Cause | None:
    """A gap or a category that every wrong row has, where chance would not bring that about."""
    if not isinstance(comparison.model, PipelineModel) or is_wrong.sum() < FEWEST_SHARING:
        return None
    first, columns = rows[is_wrong.argmax()], comparison.model.raw_columns().columns
    holds = np.isclose(rows, first, 0, 0, equal_nan=True)
    is_listed = np.isnan(first) | np.array([column.values is not None for column in columns])
    by_chance = np.where(holds[is_wrong].all(axis=0) & is_listed, holds.mean(axis=0) ** is_wrong.sum(), 1)
    if by_chance[at := int(by_chance.argmin())] > 1e-3 / len(columns):
        return None
    name = "fill value" if np.isnan(first[at]) else "category"
    return Cause(name, f"Every one of them has {spelled(columns[at], first[at])}.", column=columns[at].name)
