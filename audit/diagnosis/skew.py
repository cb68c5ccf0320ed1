"""Which columns make served rows score differently."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from audit.arrays import Bools, Floats, Ints
from audit.diagnosis.pictures import two_distributions, two_sets_of_names
from audit.io.rows import Rows
from audit.models.reference import ReferenceModel
from audit.report.findings import Table
from audit.report.pictures import Picture
from audit.trees import evaluate
from audit.wording import count, rounded

ROWS_MEASURED = 500
COLUMNS_DRAWN = 2


class Skewed(NamedTuple):
    column: int
    rows: int
    effect: float | None  # on the raw score, by itself. It is known only for trees


def skewed_columns(model: ReferenceModel, trained: Rows, served: Rows, wrong: Ints) -> list[Skewed]:
    """Where the difference in the `wrong` rows comes from, the worst first."""
    if model.has_trees():
        found = _by_effect(model, trained.numbers[wrong], served.numbers[wrong])
        return [Skewed(column, n_rows, effect) for effect, n_rows, column in found]
    return [
        Skewed(column, n_rows, None)
        for n_rows, column in _changed_columns(trained.take(wrong), served.take(wrong))
    ]


def skew_table(names: Sequence[str], columns: list[Skewed]) -> Table | None:
    rows = [
        [names[one.column], f"{one.rows:,}", "-" if one.effect is None else rounded(one.effect, 2)]
        for one in columns
    ]
    headings = ["Column", "Rows", "Most that it moves the raw score"]
    return Table("The columns that differ, the worst first", headings, rows) if rows else None


def skew_pictures(
    names: Sequence[str], columns: list[Skewed], trained: Rows, served: Rows
) -> Iterator[Picture]:
    for at in (one.column for one in columns[:COLUMNS_DRAWN]):
        if at in trained.labels and at in served.labels:
            yield from two_sets_of_names(names[at], trained.labels[at], served.labels[at])
        else:
            yield from two_distributions(names[at], trained.numbers[:, at], served.numbers[:, at])


def explain_skew(names: Sequence[str], columns: list[Skewed], trained: Rows, served: Rows) -> Iterator[str]:
    if len(columns) > 1:
        yield f"It comes from {len(columns):,} columns, most of all from {names[columns[0].column]}."
    elif columns:
        yield f"It comes from {names[columns[0].column]}."
    for column in served.labels:
        if unseen := int((served.unseen(column) & _is_known(trained, column)).sum()):
            yield (
                f"In {count(unseen, 'served row')}, {names[column]} holds a name that the model does not "
                "know. "
                "Spaces, letter case and the form of accents all count."
            )
    if trained.labels == served.labels and np.allclose(
        trained.numbers, served.numbers, rtol=1e-4, atol=1e-5, equal_nan=True
    ):
        yield "The features differ only in their last digits, as float32 and float64 do."


def _is_known(rows: Rows, column: int) -> Bools:
    return np.asarray(~np.isnan(rows.numbers[:, column]) & ~rows.unknown.get(column, np.False_))


def _changed_columns(trained: Rows, served: Rows) -> list[tuple[int, int]]:
    """Each column that differs, the commonest first: in how many rows, and its number."""
    differs = ~np.isclose(trained.numbers, served.numbers, 0, 0, equal_nan=True)
    for column in trained.labels.keys() & served.labels.keys():
        differs[:, column] = np.array(trained.labels[column], object) != np.array(
            served.labels[column], object
        )
    return sorted(
        ((n_rows, column) for column, n_rows in enumerate(differs.sum(axis=0).tolist()) if n_rows),
        reverse=True,
    )


def _by_effect(model: ReferenceModel, trained: Floats, served: Floats) -> list[tuple[float, int, int]]:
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
