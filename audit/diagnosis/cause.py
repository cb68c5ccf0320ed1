"""Why two predictors differ."""

from dataclasses import dataclass

EXPORT_AGAIN = "Export again from this booster."


@dataclass(frozen=True)
class Cause:
    """`name` becomes a finding's `cause`, and is None if nothing explains the difference.

    With no `fix`, the artifact's usual one applies. `node` is the one at fault, if there is one.
    """

    name: str | None = None
    sentence: str = ""
    fix: str | None = None
    node: int | None = None
