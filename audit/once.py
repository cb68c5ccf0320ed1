"""Work that several rules share is done once, by the first that asks."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from audit.report.rule import Unavailable

F = TypeVar("F", bound=Callable[..., Any])


def once(compute: F) -> F:
    """Keeps the result, or the reason why there is none, on the first argument. Threads may share it."""

    @wraps(compute)
    def remembered(owner: object, *arguments: object) -> Any:
        memory = vars(owner).setdefault("_once", {})
        lock, outcome = memory.setdefault((compute, arguments), (threading.Lock(), []))
        with lock:
            if not outcome:
                try:
                    outcome.append(compute(owner, *arguments))
                except Unavailable as reason:
                    outcome.append(reason)
        if isinstance(outcome[0], Unavailable):
            raise outcome[0]
        return outcome[0]

    return cast(F, remembered)
