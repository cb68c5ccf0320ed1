"""Why a graph makes another matrix than its pipeline does: the cause, the step and the fix."""

from typing import Any

import numpy as np

from audit.arrays import Floats
from audit.artifacts.onnx.pipeline import CONVERT_AGAIN
from audit.artifacts.onnx.raw_graph import RawGraph
from audit.diagnosis.cause import Cause
from audit.models.pipeline.columns import RawColumns
from audit.models.pipeline.model import PipelineModel
from audit.models.pipeline.steps import Step
from audit.wording import count, some

ROUNDING = "float32 rounding"
# Cells of two matrices are alike within this, as a share and as an amount.
ALIKE = 1e-5


def diagnose_matrices(graph: RawGraph, row: Any, feature: int | None = None) -> Cause | None:
    """Compares the two matrices for a frame's one row, in that column or in all. It quotes no cell."""
    model = graph.model
    (expected,), (actual,) = model.matrix(row), graph.matrix(row)
    if len(expected) != len(actual):
        return _another_width(model, len(expected), len(actual))
    differs = ~np.isclose(actual, expected, ALIKE, ALIKE * (feature is None), equal_nan=True)
    if feature is None and not differs.any():
        return None
    feature = int(differs.argmax()) if feature is None else feature
    if np.isnan(expected[feature]) and actual[feature] == 0 and model.pipeline.is_sparse(row):
        steps = [step for step in model.outline().steps if step.gives_sparse][:1]
        return Cause(
            "sparse matrix",
            "The pipeline makes a sparse matrix, and XGBoost reads the zeros that it leaves out as missing. "
            f"The graph passes them as zeros.{_pointer(steps)}",
            "Train with sparse_threshold=0 on the ColumnTransformer, or sparse_output=False on the encoder.",
        )
    columns = model.raw_columns()
    trials, owner = _trials(columns, row)
    in_pipeline, in_graph = (
        _movers(side.matrix(trials, np.array([feature]))[:, 0], owner, cell[feature])
        for side, cell in ((model, expected), (graph, actual))
    )
    if in_pipeline and in_graph and in_pipeline != in_graph:
        theirs, its = (some(columns.names[at] for at in movers) for movers in (in_pipeline, in_graph))
        sentence = f"Where the pipeline's matrix has {theirs}, the graph's has {its}."
        return Cause("column order", sentence, CONVERT_AGAIN, column=columns.names[in_pipeline[0]])
    if not differs[feature]:
        return None
    if len(movers := in_pipeline or in_graph) != 1:
        return Cause(
            "other preprocessing", f"The graph works out column {feature} of the matrix in another way."
        )
    return _in_one_column(graph, movers[0], bool(row.iloc[:, movers[0]].isna().all()))


def rounding_cause(model: PipelineModel, name: str) -> Cause:
    steps = _steps(model, name, "Scaler")
    sentence = f"The graph works in float32, and that rounds {name} across a split.{_pointer(steps)}"
    fix = (
        model.conversion_fix(ROUNDING) or "If the change is small enough for you, accept it with --tolerance."
    )
    if any("Scaler" in step.kind for step in steps):
        fix = "Drop the scaler, which trees do not need, and train again."
    return Cause(ROUNDING, sentence, fix, column=name)


def _another_width(model: PipelineModel, expected: int, actual: int) -> Cause:
    sentence = f"The pipeline makes a matrix of {count(expected, 'column')}, and the graph one of {actual:,}."
    if actual < expected and (steps := [step for step in model.outline().steps if step.adds_indicator]):
        return Cause(
            "missing indicator lost",
            f"{sentence} skl2onnx leaves out the columns of add_indicator.{_pointer(steps)}",
            "Train without add_indicator.",
        )
    return Cause("matrix width", sentence, CONVERT_AGAIN)


def _in_one_column(graph: RawGraph, at: int, is_missing: bool) -> Cause:
    model, column = graph.model, graph.model.raw_columns().columns[at]
    name, marker = column.name, graph.feed().markers.get(at)
    if is_missing:
        passed = "" if marker is None else f', which it was passed as "{marker}",'
        sentence = f"The graph fills a gap under {name}{passed} with another value than the pipeline does."
        if str(getattr(column.dtype, "na_value", "")) == "<NA>":
            sentence += " Your rows hold a gap there as pd.NA, which an encoder tells from NaN."
        return Cause(
            "fill value", sentence + _pointer(_steps(model, name, "Imputer")), CONVERT_AGAIN, column=name
        )
    if column.values is not None:
        sentence = f"The graph encodes a category of {name} in another way than the pipeline does."
        return Cause(
            "category", sentence + _pointer(_steps(model, name, "Encoder")), CONVERT_AGAIN, column=name
        )
    sentence = f"The graph turns {name} into another number than the pipeline does."
    return Cause(
        "other preprocessing", sentence + _pointer(_steps(model, name, "Scaler")), CONVERT_AGAIN, column=name
    )


def _trials(columns: RawColumns, row: Any) -> tuple[Any, Any]:
    """The row with each value of each column in turn, and the column that each of those rows changes."""
    changes = [(at, one.cells(one.trial_values())) for at, one in enumerate(columns.columns)]
    return columns.varied(row, changes), np.repeat(
        np.arange(len(changes)), [len(cells) for _, cells in changes]
    )


def _movers(cells: Floats, owner: Any, usual: float) -> list[int]:
    return list(np.unique(owner[~np.isclose(cells, usual, ALIKE, 0, equal_nan=True)]).tolist())


def _steps(model: PipelineModel, name: str, kind: str) -> list[Step]:
    """The steps that a raw column goes through: those of that kind, if there are any."""
    steps = [step for step in model.outline().steps if step.columns is None or name in step.columns]
    return [step for step in steps if kind in step.kind] or steps


def _pointer(steps: list[Step]) -> str:
    return f" See the step{'s' * (len(steps) > 1)} {some(steps, 3)}." if steps else ""
