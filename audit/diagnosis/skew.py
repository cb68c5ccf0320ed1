"""Which columns make served rows score differently."""

from collections.abc import Iterator

import numpy as np

from audit.arrays import Floats, Ints
from audit.io.rows import Rows
from audit.models.reference import ReferenceModel
from audit.trees import evaluate
from audit.wording import count

ROWS_MEASURED = 500


def explain_skew(model: ReferenceModel, trained: Rows, served: Rows, wrong: Ints) -> Iterator[str]:
    """Yields sentences on where the difference in the `wrong` rows comes from."""
    names = model.columns().names
    if model.has_trees() and (
        columns := _skewed_columns(model, trained.numbers[wrong], served.numbers[wrong])
    ):
        named = (
            f"{names[column]} (by {effect:.2g}, in {count(n_rows, 'row')})"
            for effect, n_rows, column in columns
        )
        yield (
            f"It comes from {count(len(columns), 'column')}, the worst first. Each, by itself, moves the raw "
            f"score by at most this much: {', '.join(named)}."
        )
    for column in served.labels:
        if unseen := int((served.unseen(column) & ~np.isnan(trained.numbers[:, column])).sum()):
            yield (
                f"In {count(unseen, 'served row')}, {names[column]} holds a name that the model does not "
                "know. "
                "Spaces, letter case and the form of accents all count."
            )
    if np.allclose(trained.numbers, served.numbers, rtol=1e-4, atol=1e-5, equal_nan=True):
        yield "The features differ only in their last digits, as float32 and float64 do."


def _skewed_columns(model: ReferenceModel, trained: Floats, served: Floats) -> list[tuple[float, int, int]]:
    """Each column that changes a branch, the worst first: its effect alone, its rows, and its number."""
    forest = model.forest()
    blocks = zip(evaluate.in_blocks(forest, trained), evaluate.in_blocks(forest, served), strict=True)
    is_skewed = np.vstack([evaluate.flipping_columns(forest, *pair) for pair in blocks])
    in_leaves = sorted({column for leaf in forest.linear.values() for column, _ in leaf.terms})
    is_skewed[:, in_leaves] |= ~np.isclose(trained[:, in_leaves], served[:, in_leaves], 0, 0, equal_nan=True)
    usual = model.predict(trained).scores
    worst_first, found = np.argsort(-np.abs(model.predict(served).scores - usual).max(axis=1)), []
    for column in np.flatnonzero(is_skewed.any(axis=0)).tolist():
        rows = worst_first[is_skewed[worst_first, column]][:ROWS_MEASURED]
        changed = trained[rows]
        changed[:, column] = served[rows, column]
        found.append(
            (
                evaluate.max_delta(usual[rows], model.predict(changed).scores),
                int(is_skewed[:, column].sum()),
                column,
            )
        )
    return sorted(found, reverse=True)
