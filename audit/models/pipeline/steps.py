"""A pipeline's steps by name. No check rests on these: they only tell a finding where to point."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Step:
    path: str  # as set_params spells it
    kind: str
    columns: frozenset[str] | None  # the raw columns that it gets, if that is known
    gives_sparse: bool = False
    adds_indicator: bool = False

    def __str__(self) -> str:
        return f"{self.path} ({self.kind})"


def steps_in(
    path: str, step: Any, raw: frozenset[str], columns: frozenset[str] | None = None
) -> Iterator[Step]:
    if step is None or isinstance(step, str):
        return
    parts = [
        (name, part, columns) for name, part in getattr(step, "steps", getattr(step, "transformer_list", ()))
    ]
    for name, part, chosen in getattr(step, "transformers_", ()):
        parts.append((name, part, _raw_columns(step, chosen, raw) or columns))
    gives_sparse = bool(getattr(step, "sparse_output_", getattr(step, "sparse_output", False)))
    # A column that is only passed through has no step.
    is_identity = type(step).__name__ == "FunctionTransformer" and step.func is None
    if gives_sparse or not (parts or is_identity):
        yield Step(
            path,
            type(step).__name__,
            frozenset() if parts else columns,
            gives_sparse,
            bool(getattr(step, "add_indicator", False)),
        )
    for name, part, its_columns in parts:
        yield from steps_in(f"{path}__{name}", part, raw, its_columns)


def _raw_columns(transformer: Any, chosen: Any, raw: frozenset[str]) -> frozenset[str] | None:
    """The columns that a ColumnTransformer picks, unless an earlier step has renamed them."""
    with suppress(LookupError, TypeError):
        names = np.array(getattr(transformer, "feature_names_in_", range(transformer.n_features_in_))).astype(
            str
        )
        is_named = all(isinstance(one, str) for one in np.ravel(chosen).tolist())
        if (picked := frozenset(np.ravel(chosen if is_named else names[chosen]).tolist())) <= raw:
            return picked
    return None
