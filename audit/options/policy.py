"""The values that only the settings can hold: limits on scores, and waivers."""

import math
from collections.abc import Iterable
from typing import Any

from audit.errors import UsageError
from audit.options.values import ValueType
from audit.wording import suggestion


def refuse_unknown_keys(table: Iterable[str], known: Iterable[str]) -> None:
    for key in table:
        if key not in known:
            raise UsageError(f"unknown setting {key}. {suggestion(key, known)}")


def _limits(value: Any, name: str) -> dict[str, dict[str, float]]:
    from audit.report.results import LOWER_IS_BETTER

    if not (isinstance(value, dict) and all(isinstance(limits, dict) for limits in value.values())):
        raise UsageError(f"a limit names its model too, as in {name}.MODEL.SCORE = 0.8")
    for metric, limit in (pair for limits in value.values() for pair in limits.items()):
        if type(limit) not in (int, float) or not math.isfinite(limit):
            raise UsageError("a limit on a score must be a finite number")
        if name == "min-scores" and limit > 1 and metric not in LOWER_IS_BETTER:
            raise UsageError(f"{metric} cannot be above 1; write 0.8 for 80%")
    return value


def _waivers(value: Any, name: str) -> Any:
    import msgspec

    from audit.report.waivers import Waiver

    for table in value if isinstance(value, list) else ():
        refuse_unknown_keys(table if isinstance(table, dict) else (), Waiver.__struct_fields__)
    try:
        waivers = msgspec.convert(value, list[Waiver])
    except msgspec.ValidationError as error:
        raise UsageError(f"{name}: {error}") from None
    for waiver in waivers:
        if not waiver.reason.strip():
            raise UsageError(f"the waiver of {waiver.rule} needs a reason")
        if isinstance(waiver.by, str) and not waiver.by.strip():
            raise UsageError(f"the waiver of {waiver.rule} has a blank `by`; name someone, or leave it out")
    return waivers


LIMITS = ValueType("", _limits, dict)
WAIVERS = ValueType("", _waivers, list)
