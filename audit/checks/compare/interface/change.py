"""A change that would break a caller, and its causes."""

from dataclasses import dataclass

COLUMNS, CATEGORIES, OUTPUTS, LABELS = (
    f"{what} changed" for what in ("columns", "categories", "outputs", "labels")
)
INPUTS_REFUSED = "inputs refused"


@dataclass(frozen=True)
class Change:
    cause: str
    sentence: str
    brief: str = ""  # for a table
