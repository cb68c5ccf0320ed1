"""The rules of `audit data`. Each imports its work when it runs, since that needs pandas."""

from typing import TYPE_CHECKING

import numpy as np

from audit.checks.leakage.context import DataContext
from audit.checks.leakage.wording import looked_at, not_looked_at
from audit.checks.rule import Subject, rule
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.report.observations import NotApplicable, Observations, Passed
from audit.wording import Lines, count, some

if TYPE_CHECKING:
    from audit.checks.leakage.data.tables import Tables

A_SPLIT = "a test table, or --holdout"


def the_tables(context: DataContext) -> list[Subject]:
    return [Subject(context.tables)]


def has_a_split(tables: "Tables", what: str = "copies across a split") -> None:
    if tables.table.holdout is None:
        raise NotApplicable("There is one table, and no hold-out.", A_SPLIT, caveat=not_looked_at(what))


@rule(
    "data.copies",
    "no more copies than by chance",
    topic="copies across the split",
    each=the_tables,
    needs=has_a_split,
)
def copies(tables: "Tables") -> Observations:
    """No more test rows have a copy in training than chance would give.

    A model scores well on rows that it has seen. The gate compares whole rows, and then rows without their
    ids, time and groups. A table with few possible rows repeats by chance. So the count must clearly pass
    what shuffling each column would give, and what the rows that miss a training row by one cell suggest.
    Each class is also counted alone, for oversampling. It warns if chance would give so many less than 1 time
    in 20, and fails at 1 in 1,000.
    """
    from audit.checks.leakage.data.copies import find_copies

    yield looked_at("copies")
    found, held_out = find_copies(tables), tables.table.holdout
    assert held_out is not None
    aside = f", apart from {some(found.aside)}" if found.aside and len(found.rows) else ""
    whose = " of one class" if found.is_of_one_class else ""
    tally = f"Of {count(int(held_out.sum()), 'test row')}, {len(found.rows):,}{whose} have a copy in training"
    tally += f"{aside}."
    if tables.training_only:
        yield Caveat("without the test table's", some(tables.training_only, 3))
    if not found.are_unlikely:
        yield Passed(f"{tally} That is no more than chance could give." if len(found.rows) else tally)
        if len(found.rows):
            yield Caveat("with as many copies as chance could give:", count(len(found.rows), "test row"))
        return
    rows = (found.rows - tables.first_test).tolist()
    message = Lines(
        tally,
        f"Of those, {found.n_distinct:,} are distinct, where chance could give about {found.by_chance:,.0f}.",
        f"Test row {rows[0]} is a copy of training row {found.original}.",
    )
    fix = "Drop duplicates before you split, and resample only after."
    if found.aside:
        fix += " If these are different cases with something in common, such as a branch, split by that."
    yield Finding(message, rows=rows, cause="copies", fix=fix, warning=not found.are_beyond_chance)


@rule(
    "data.groups",
    "no group crosses the split",
    topic="groups on both sides of the split",
    each=the_tables,
    needs=lambda tables: has_a_split(tables, "groups"),
)
def groups(tables: "Tables") -> Observations:
    """No group has rows on both sides of the split.

    A model that has seen a customer, patient or device scores well on their other rows, and worse on a new
    one. Give the group with --groups. Without it, the verdict names any column that looks like one and
    crosses the split: an id that repeats, or text that few rows share.
    """
    from audit.checks.leakage.data.groups import likely_groups
    from audit.checks.leakage.shared_groups import judge_shared_groups

    if tables.table.groups is not None:
        yield looked_at("groups")
        yield judge_shared_groups(tables.table, tables.first_test)
    elif likely := likely_groups(tables):
        reason = f"{some(likely, 3)} may say whose row it is, and crosses the split."
        yield NotApplicable(reason, f"--groups {likely[0]}", caveat=not_looked_at("groups"))
        yield Caveat("though the split is crossed by what may be a group: try", f"--groups {likely[0]}")
    else:
        raise NotApplicable("--groups was not given.", "--groups", caveat=not_looked_at("groups"))


def has_a_time(tables: "Tables") -> None:
    has_a_split(tables, "time")
    if tables.table.time is None:
        raise NotApplicable("--time was not given.", "--time", caveat=not_looked_at("time"))


@rule(
    "data.time",
    "the test rows come last",
    topic="the split's order in time",
    each=the_tables,
    needs=has_a_time,
)
def time(tables: "Tables") -> Observations:
    """No test row is earlier than a training row.

    In use, a model knows only the past. If it is trained on rows that come after those it is tested on, its
    score may flatter it. That depends on how it will be used, so this only warns.
    """
    table = tables.table
    assert table.time is not None and table.holdout is not None
    yield looked_at("time")
    if not len(early := np.flatnonzero(table.holdout & (table.time < table.time[table.training].max()))):
        yield Passed("No test row is earlier than any training row.")
        return
    n_later = int((table.training & (table.time > table.time[early].min())).sum())
    message = (
        f"{len(early):,} of {count(int(table.holdout.sum()), 'test row')} are earlier than the last training "
        f"row, and {n_later:,} of the training rows are later than the first of them."
    )
    fix = "Split by time: train on the earlier rows, and test on the later."
    yield Finding(
        message,
        rows=(early - tables.first_test).tolist(),
        cause="test rows are earlier",
        fix=fix,
        warning=True,
    )


@rule(
    "data.columns",
    "no column gives the target",
    topic="columns that hold the answer",
    each=the_tables,
    is_main=True,
)
def columns(tables: "Tables") -> Observations:
    """No column all but gives the target, and neither an id nor the order of the rows predicts it.

    The gate fits a shallow tree to each column alone, and scores it on other rows. It warns if that explains
    95% of a class's variance, or 98% of an amount's ranks; if whether the cell is missing all but settles the
    class; or if the column is the mean label of the rows that share its value. For an id or the row order, a
    tenth is enough. It also warns if an amount is exactly a weighted sum of several columns.

    Only you know when a column is filled in, so these are questions, and only warn.
    """
    from audit.checks.leakage.data.columns import telling_columns, telling_order

    yield looked_at("single columns")
    found = [*telling_columns(tables), *filter(None, [telling_order(tables)])]
    yield from found
    if not found:
        yield Passed(f"None of {count(len(tables.features()), 'column')} gives the target by itself.")
    yield not_looked_at("feature code")
