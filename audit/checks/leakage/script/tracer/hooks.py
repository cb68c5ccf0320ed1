"""Standing between the user's code and a library's function."""

import functools
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from types import FrameType, FunctionType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from audit.checks.leakage.script.tracer.run import Run

# There is one while the script runs.
RUNS: list["Run"] = []


@dataclass
class Call:
    """A call that the script made. A handler does what it wants around `proceed`, and returns the result."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    caller: FrameType
    results: list[Any] = field(default_factory=list)
    error: Exception | None = None

    @property
    def name(self) -> str:
        return self.function.__name__

    def argument(self, at: int, *names: str) -> Any:
        if at < len(self.arguments):
            return self.arguments[at]
        return next((self.keywords[name] for name in names if name in self.keywords), None)

    def proceed(self) -> Any:
        try:
            self.results.append(self.function(*self.arguments, **self.keywords))
        except Exception as error:
            self.error = error
            raise
        return self.results[-1]


Handler = Callable[["Run", Call], Any]


def hook(owner: Any, names: str, handler: Handler, from_anywhere: bool = False) -> None:
    """Hooks those of the names that the module or class itself defines, for calls from the user's code."""
    for name in names.split():
        found = vars(owner).get(name)
        # scikit-learn keeps a method that may be absent in a descriptor.
        holder, name = (
            (found, "fn") if isinstance(getattr(found, "fn", None), FunctionType) else (owner, name)
        )
        function = vars(holder).get(name)
        if (
            callable(function)
            and not isinstance(function, staticmethod)
            and not hasattr(function, "is_hooked")
        ):
            setattr(holder, name, _hooked(function, handler, from_anywhere))


def _hooked(function: Callable[..., Any], handler: Handler, from_anywhere: bool) -> Callable[..., Any]:
    @functools.wraps(function)
    def hooked(*arguments: Any, **keywords: Any) -> Any:
        run = RUNS[0] if RUNS else None
        if not run or run.is_busy or not (from_anywhere or run.is_users(sys._getframe(1))):
            return function(*arguments, **keywords)
        if run.is_elsewhere():
            run.note_work_elsewhere(function.__name__)
            return function(*arguments, **keywords)
        call = Call(function, arguments, keywords, sys._getframe(1))
        with run.busy():
            try:
                result = handler(run, call)
            except Exception as error:
                if error is call.error:
                    raise
                run.note_gap(f"The gate could not follow {call.name} ({type(error).__name__}).")
                result = call.results[-1] if call.results else call.proceed()
        return result

    vars(hooked)["is_hooked"] = True
    return hooked
