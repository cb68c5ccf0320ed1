"""What every diagnosis returns."""

from dataclasses import dataclass

EXPORT_AGAIN = "Export again from this booster."


@dataclass(frozen=True)
class Cause:
    """Why two predictors differ. `name` becomes a finding's `cause`, and is None if nothing explains it.

    With no `fix`, the artifact's usual one applies. `node` is the one at fault, if there is one.
    """

    name: str | None = None
    sentence: str = ""
    fix: str | None = None
    node: int | None = None
    column: str | None = None  # the raw column at fault
