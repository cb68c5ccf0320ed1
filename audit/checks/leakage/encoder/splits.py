"""Pinning scikit-learn's splitters, so that other labels do not bring other folds."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

MODULE = "sklearn.model_selection"
# Those that draw at random, or by the labels. The repeated ones use these.
SPLITTERS = (
    *("KFold", "StratifiedKFold", "GroupKFold", "StratifiedGroupKFold"),
    *("ShuffleSplit", "StratifiedShuffleSplit", "GroupShuffleSplit"),
)


class PinnedSplits:
    """Records what the splitters return in the first run, and returns the same in the others."""

    def __init__(self) -> None:
        self._recorded: dict[tuple[str, int, int], list[Any]] = {}

    @property
    def can_pin(self) -> bool:
        """Code that has not imported them yet may do so as it runs."""
        return MODULE in sys.modules

    @contextmanager
    def pinned(self) -> Iterator[None]:
        """For one run, in this thread."""
        kinds = [getattr(sys.modules[MODULE], name) for name in SPLITTERS] if self.can_pin else []
        own, usual = [vars(kind).get("split") for kind in kinds], [kind.split for kind in kinds]
        calls: list[tuple[str, int]] = []
        for kind, split in zip(kinds, usual, strict=True):
            kind.split = self._pinning(split, calls)
        try:
            yield
        finally:
            for kind, split in zip(kinds, own, strict=True):
                setattr(kind, "split", split) if split else delattr(kind, "split")

    def _pinning(self, split: Callable[..., Any], calls: list[tuple[str, int]]) -> Callable[..., Any]:
        thread = threading.current_thread()

        def pinned(splitter: Any, X: Any, *arguments: Any, **keywords: Any) -> Any:
            if threading.current_thread() is not thread:
                return split(splitter, X, *arguments, **keywords)
            calls.append(call := (type(splitter).__name__, X.shape[0] if hasattr(X, "shape") else len(X)))
            if (key := (*call, calls.count(call))) not in self._recorded:
                self._recorded[key] = list(split(splitter, X, *arguments, **keywords))
            return ((fit.copy(), scored.copy()) for fit, scored in self._recorded[key])

        return pinned
