"""Names in the user's rows that the model does not know."""

import unicodedata

import numpy as np

from audit.artifacts.comparison import Comparison
from audit.artifacts.user_data import ROWS
from audit.io.rows import Columns, Rows
from audit.report.ledger import Caveat
from audit.report.observations import NotRun, Observations
from audit.wording import count


def require_known_names(comparison: Comparison, flag: str = ROWS) -> None:
    refuse_misspelt_names(comparison.user_rows(flag), comparison.artifact.columns(), comparison.name, flag)


def refuse_misspelt_names(rows: Rows, columns: Columns, model: str, flag: str) -> None:
    """Stops a rule whose rows are not what they seem: a known name is misspelt, or no name is known."""
    known = {
        _loosely(name) for names in (*columns.category_lists, *columns.categories.values()) for name in names
    }
    for column, labels in rows.labels.items():
        own = {*map(_loosely, columns.categories[column])} if column in columns.categories else known
        unseen, heading = np.flatnonzero(rows.unseen(column)).tolist(), columns.names[column]
        if near := [row for row in unseen if _loosely(labels[row]) in own]:
            raise NotRun(
                f"In {len(near):,} of your {flag}, the first {rows.place(near[0])}, the name under {heading} "
                "matches "
                f"one of {model}'s only after trimming, or with another letter case or form of "
                "accent. "
                "The model does not know it. Correct those names, or leave the rows out."
            )
        if unseen and len(unseen) == len(labels) - labels.count(None):
            raise NotRun(f"{model} knows none of the names under {heading} in your {flag}.")


def unknown_names(comparison: Comparison) -> Observations:
    """Has the verdict say how many rows hold a name that is new to the model."""
    rows = comparison.user_rows(ROWS)
    for column in rows.labels:
        if unseen := int(rows.unseen(column).sum()):
            yield Caveat(
                "with unknown names under",
                f"{comparison.model.columns().names[column]} in {count(unseen, 'row')}",
            )


def _loosely(name: object) -> object:
    return unicodedata.normalize("NFKC", name).strip().casefold() if isinstance(name, str) else name
