"""Columns that know too much: one that all but gives the target, or an id or row order that predicts it."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec.structs import replace

from audit.checks.leakage.data.cells import as_ordered
from audit.checks.leakage.data.predictors import Sample, by_name, by_tree, sample_of
from audit.checks.leakage.data.tables import Tables
from audit.checks.leakage.label_means import is_mean_of_labels
from audit.checks.leakage.pictures import against_the_label
from audit.report.findings import Finding
from audit.report.pictures import Picture
from audit.wording import Lines, count, some

# R2 on other rows. The strongest honest columns of common tables come to about 0.9.
GIVES_A_CLASS, GIVES_AN_AMOUNT = 0.95, 0.98
# An id should explain nothing. On few rows, chance gives it about this many rows' worth.
ID_PREDICTS, ROWS_BY_CHANCE = 0.1, 20
# Whether a cell is filled in gives a class if so many such rows, and nearly none but those, have it.
FEWEST_ROWS, NEARLY_ALL, MUCH_OF_THE_CLASS = 30, 0.99, 0.25
# A sum is exact if it is within this many standard deviations in every row, which allows for rounding.
EXACT, ROWS_FOR_A_SUM, ROWS_PER_PART = 1e-3, 2000, 3
NAMED_AS_AN_ID = re.compile(r"(?i:(^|[\W_])(id|key|uuid|index|unnamed|rownames)([\W_]|$))|[a-z]I[Dd]$")

WHEN = "When is it filled in? If after the outcome, drop it. If beforehand, add a waiver for this column."
SHUFFLE = "Keep it out of the features, and shuffle before you split. If it follows time, pass --time."


def telling_columns(tables: Tables) -> Iterator[Finding]:
    sample, table = sample_of(tables), tables.table
    unremarked = []
    for name in tables.features():
        its = sample.among(table.training[sample.rows]) if name in tables.training_only else sample
        finding = _predicting_id(tables, its, name) or _giving_the_target(tables, its, name)
        if finding:
            yield replace(finding, pictures=_drawn(tables, its, name))
        else:
            unremarked.append(name)
    if sample.is_amount and len(parts := _parts_of_the_target(tables, sample, unremarked)) > 1:
        sentence = f"The target is exactly a weighted sum of these columns: {some(parts)}."
        yield Finding(sentence, cause="adds up to the target", fix=WHEN, warning=True, column=str(parts[0]))


def telling_order(tables: Tables) -> Finding | None:
    table = tables.table
    sample = sample_of(tables).among(table.training[sample_of(tables).rows])
    if _follows_time(tables, np.arange(len(table.frame)), table.training):
        return None
    if (share := by_tree(sample, sample.rows.astype(float))) <= _enough_for_an_id(sample):
        return None
    message = Lines(
        f"A row's place in the table explains {share:.0%} of the target's variance, on other rows.",
        "A split that does not shuffle, or a feature made from neighbouring rows, would then leak.",
    )
    return Finding(
        message, cause="row order", fix="Shuffle the rows. If they follow time, pass --time.", warning=True
    )


def _giving_the_target(tables: Tables, sample: Sample, name: Any) -> Finding | None:
    cells = tables.table.frame[name]
    share = by_tree(sample, as_ordered(cells.iloc[sample.rows]))
    # Whole numbers may be codes, whose order means nothing.
    if tables.codes(name).max() < len(cells) / 2:
        share = max(share, by_name(sample, tables.codes(name)[sample.rows]))
    if sentence := _gaps_giving_a_class(tables, sample, name):
        cause = "gaps give the target"
    elif share > (GIVES_AN_AMOUNT if sample.is_amount else GIVES_A_CLASS):
        cause = "gives the target"
        sentence = f"It alone explains {share:.1%} of the target's variance, on other rows."
    elif cells.dtype.kind == "f" and is_mean_of_labels(as_ordered(cells), tables.table):
        cause = "mean of the target"
        sentence = "It is the mean label of the rows that share its value, each row's own among them."
    else:
        return None
    return Finding(sentence, cause=cause, fix=WHEN, warning=True, column=str(name))


def _drawn(tables: Tables, sample: Sample, name: Any) -> list[Picture]:
    frame = tables.table.frame[[name, tables.table.target]].iloc[sample.rows]
    return against_the_label(name, as_ordered(frame.iloc[:, 0]), frame.iloc[:, 1])


def _parts_of_the_target(tables: Tables, sample: Sample, names: list[Any]) -> list[Any]:
    """The columns that add up to it exactly, if any, as the sales of each shop do to their total."""
    frame = tables.table.frame.iloc[sample.rows[:: len(sample.rows) // ROWS_FOR_A_SUM + 1]]
    numbers = frame[[*names, tables.table.target]].select_dtypes("number").astype(float)
    numbers = numbers[numbers.columns[numbers.std(skipna=False) > 0]]  # no gaps, and not constant
    if (
        tables.table.target not in numbers
        or len(numbers.drop_duplicates()) < ROWS_PER_PART * numbers.shape[1]
    ):
        return []
    scaled = (numbers - numbers.mean()) / numbers.std()
    target = scaled.pop(tables.table.target).to_numpy()
    weights = np.linalg.lstsq(scaled.to_numpy(), target)[0]
    is_exact = np.abs(scaled.to_numpy() @ weights - target).max() < EXACT
    return list(scaled.columns[np.abs(weights) > EXACT]) if is_exact else []


def _gaps_giving_a_class(tables: Tables, sample: Sample, name: Any) -> str | None:
    table = tables.table
    rows = table.training if name in tables.training_only else table.labelled
    is_missing, labels = table.frame[name].isna().to_numpy()[rows], tables.codes(table.target)[rows]
    for how, these in (
        (("has a value", ~is_missing), ("is missing", is_missing)) if not sample.is_amount else ()
    ):
        if these.sum() < FEWEST_ROWS:
            continue
        is_class = labels == np.bincount(labels[these]).argmax()
        hits = int((these & is_class).sum())
        # In a table that is nearly all of one class, any rows are.
        others, others_among_these = 1 - is_class.mean(), 1 - hits / these.sum()
        is_pure = others_among_these <= min(1 - NEARLY_ALL, others / 20)
        if is_pure and others * these.sum() >= FEWEST_ROWS / 2 and hits >= MUCH_OF_THE_CLASS * is_class.sum():
            return (
                f"It {how} in {count(int(these.sum()), 'row')}, "
                f"and {hits:,} of those have the same label. "
                f"That is {hits / is_class.sum():.0%} of that class."
            )
    return None


def _predicting_id(tables: Tables, sample: Sample, name: Any) -> Finding | None:
    cells, table = tables.table.frame[name], tables.table
    if name == table.roles.get("time") or not (tables.is_unique(name) and _looks_like_an_id(cells)):
        return None
    if table.time is not None and _follows_time(tables, as_ordered(cells), table.training):
        return None
    if (share := by_tree(sample, as_ordered(cells.iloc[sample.rows]))) <= _enough_for_an_id(sample):
        return None
    message = f"It looks like an id, yet it explains {share:.0%} of the target's variance, on other rows."
    return Finding(message, cause="id predicts the target", fix=SHUFFLE, warning=True, column=str(name))


def _looks_like_an_id(cells: Any) -> bool:
    """A column of whole amounts may have no two alike either."""
    if NAMED_AS_AN_ID.search(str(cells.name)):
        return True
    if cells.dtype.kind in "fiu":
        steps = np.diff(np.unique(cells.dropna().to_numpy(float)))
        return bool(len(steps) and steps.mean() < 2 * steps.min())
    return bool(cells.dtype.kind == "O" and not cells[:100].astype(str).str.contains(" ").any())


def _follows_time(tables: Tables, values: Any, rows: Any) -> bool:
    """Then a trend is all that it shows."""
    time = tables.table.time
    if time is None or not np.ptp(time[rows]):
        return False
    return bool(abs(np.corrcoef(np.argsort(np.argsort(values[rows])), time[rows])[0, 1]) > 0.9)


def _enough_for_an_id(sample: Sample) -> float:
    return max(ID_PREDICTS, ROWS_BY_CHANCE / len(sample.rows))
