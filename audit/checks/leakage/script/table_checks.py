"""The checks of `audit data`, on the rows that the script trained and tested on."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from audit.checks.leakage.data.columns import telling_columns
from audit.checks.leakage.data.copies import find_copies
from audit.checks.leakage.data.groups import likely_groups
from audit.checks.leakage.data.tables import Tables
from audit.checks.leakage.script.clock import clock_of
from audit.checks.leakage.script.evaluations import is_made_up
from audit.checks.leakage.script.investigation import Investigation, Split
from audit.checks.leakage.script.records import ROWS_IN_A_SOURCE
from audit.checks.leakage.script.tracer.cells import GAP
from audit.checks.leakage.shared_groups import judge_shared_groups
from audit.checks.leakage.table import Table
from audit.errors import UsageError
from audit.once import once
from audit.report.findings import Finding
from audit.report.ledger import Caveat
from audit.report.observations import Passed
from audit.wording import count, suggestion

LABEL = "(label)"
MOST_INPUTS = 3


@once
def source_tables(case: Investigation, split: Split) -> Tables:
    """Both sides as the script read them."""
    sides: list[pd.DataFrame] = []
    for rows in (split.first.trained, split.held_out):
        rows = rows[~is_made_up(case.trace, rows)]
        numbers = rows // ROWS_IN_A_SOURCE
        parts = [
            case.trace.sources[at].frame.iloc[rows[numbers == at] % ROWS_IN_A_SOURCE]
            for at in np.unique(numbers)
        ]
        frame = pd.concat(parts) if parts else sides[0][:0]
        frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True).rename(columns=str)
        sides.append(frame.loc[:, ~frame.columns.duplicated()])
    target = next((str(site.name or site.column) for site, _ in split.first.label_sites), LABEL)
    if case.groups and not all(case.groups in side for side in sides):
        raise UsageError(
            f"groups: there is no column {case.groups}. {suggestion(case.groups, sides[0].columns)}"
        )
    absent = [name for name in sides[0] if name not in sides[1]]
    frame = pd.concat(sides, ignore_index=True)[sides[0].columns]
    frame = frame if target in frame else frame.assign(**{target: 0})
    groups = pd.factorize(frame[case.groups])[0].astype(np.int64) if case.groups else None
    is_test, roles = np.arange(len(frame)) >= len(sides[0]), {"groups": case.groups} if case.groups else {}
    return Tables(
        Table(frame, target, np.ones(len(frame), bool), is_test, None, groups, roles), len(sides[0]), absent
    )


def copies(case: Investigation, split: Split) -> Iterator[Finding | Caveat]:
    tables = source_tables(case, split)
    if tables.first_test == len(tables.table.frame) or not len((found := find_copies(tables)).rows):
        return
    if not found.are_unlikely:
        if split is case.splits()[0]:
            yield Caveat("with as many copies as chance could give:", count(len(found.rows), "test row"))
        return
    aside = f", apart from {', '.join(found.aside[:3])}" if found.aside else ""
    source = case.trace.sources[split.held_out[0] // ROWS_IN_A_SOURCE]
    yield case.finding(
        case.trace.versions[source.version].key.place,
        f"{source.name} has duplicates. Of {count(len(split.held_out), 'test row')}, "
        f"{len(found.rows):,} have a copy in training{aside}.",
        f"Of those, {found.n_distinct:,} are distinct, where chance could give about {found.by_chance:,.0f}.",
        cause="copies",
        fix="Drop duplicates before you split.",
        warning=not found.are_beyond_chance,
    )


def shared_groups(case: Investigation, split: Split) -> Finding | Passed:
    found = judge_shared_groups(source_tables(case, split).table)
    if isinstance(found, Passed):
        return found
    return case.finding(
        split.first.test.key.place, found.message.splitlines()[0], cause=found.cause, fix=found.fix
    )


def possible_groups(case: Investigation, split: Split) -> list[str]:
    return [] if clock_of(split.first) else likely_groups(source_tables(case, split))


def telling_features(case: Investigation, split: Split) -> Iterator[Finding]:
    """In a series, the last value nearly gives the next, and rightly so."""
    clock = clock_of(split.first)
    for one in split.distinct_inputs()[:MOST_INPUTS] if not (clock and clock.is_dated) else ():
        if (cells := one.training.cells) is None:
            continue
        names = one.training.names
        frame = pd.DataFrame(
            np.where(cells == GAP, np.nan, cells),
            columns=names if names and len({*names}) == len(names) else None,
        )
        frame[LABEL] = one.fit.labels.values
        if one.training.rows is not None:
            frame = frame[
                ~pd.Index(one.training.rows).duplicated() & ~is_made_up(case.trace, one.training.rows)
            ]
        tables = Tables(Table(frame, LABEL, np.ones(len(frame), bool), None, None, None, {}), 0, [])
        for found in telling_columns(tables) if frame[LABEL].nunique() > 1 else ():
            if found.cause != "mean of the target":
                yield case.finding(
                    one.fit.key.place,
                    found.message,
                    cause=found.cause,
                    fix=found.fix,
                    warning=True,
                    column=found.column,
                    pictures=found.pictures,
                )
