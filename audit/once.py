"""Work that several rules share is done once, by the first that asks."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


def once(compute: F) -> F:
    """Caches the result, or the exception, on the first argument. Threads may share it."""

    @wraps(compute)
    def cached(owner: object, *arguments: object) -> Any:
        cache = vars(owner).setdefault("_once", {})
        lock, outcome = cache.setdefault((compute, arguments), (threading.Lock(), []))
        with lock:
            if not outcome:
                try:
                    outcome.append(compute(owner, *arguments))
                except Exception as error:
                    outcome.append(error)
        if isinstance(outcome[0], Exception):
            raise outcome[0]
        return outcome[0]

    return cast(F, cached)


def in_background(cached: Callable[[], object]) -> None:
    """Starts a function that is done `once`. Whoever calls it next gets its result, or its exception."""

    def work() -> None:
        with suppress(Exception):
            cached()

    threading.Thread(target=work, daemon=True).start()
