"""What a folds file itself shows that it has left out."""

import difflib
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from audit.checks.leakage.folds import Fold
from audit.wording import count, some

LINKING_KEYS = ("parent", "trained")


def unaccounted_training(folds: dict[str, Fold]) -> Iterator[str]:
    """Yields a sentence for each booster that was trained on fit rows which no inner fold scores."""
    for fold in folds.values():
        inner = _inner(fold, folds)
        if fold.trained is None and not inner:
            continue
        trained = fold.fit if fold.trained is None else np.intersect1d(fold.trained, fold.fit)
        missing = np.setdiff1d(trained, np.concatenate([trained[:0], *(each.scored for each in inner)]))
        if len(missing):
            yield (
                f"The booster of {fold.name} was trained on {count(len(missing), 'row')} of its fit side "
                "that no inner fold scores, so their own labels may be in their totals. Record the "
                f'folds that encoded them, with "parent": "{fold.name}".'
            )


def says_nothing_of_training(folds: dict[str, Fold]) -> bool:
    return any(
        fold.parent is None and fold.trained is None and not _inner(fold, folds) for fold in folds.values()
    )


def unlinked_holdouts(folds: dict[str, Fold], document: dict[str, Any]) -> Iterator[str]:
    """Signs of a hold-out that no `parent` or `trained` lets the gate check."""
    unread: list[tuple[str | None, str, Any]] = [
        (None, key, value) for key, value in document.items() if key not in ("format_version", "folds")
    ]
    unread += [(fold.name, *item) for fold in folds.values() for item in fold.other_keys.items()]
    for own_name, key, value in unread:
        meant = difflib.get_close_matches(key.lower(), LINKING_KEYS, n=1, cutoff=0.7)
        is_link = isinstance(value, str) and value in folds and value != own_name
        if value is not None and (is_link or _holds_rows(value) or (meant and meant[0] == "parent")):
            likely = "parent" if is_link else (meant or ["trained, or a parent fold's scored"])[0]
            yield f"The gate does not know the key {key}, so no hold-out was checked. Did you mean {likely}?"

    alone = [fold for fold in folds.values() if fold.parent is None and not _inner(fold, folds)]
    for head in dict.fromkeys(fold.head for fold in alone):
        stages = Counter(fold.stage for fold in alone if fold.head == head)
        if len(stages) > 1 and max(stages.values()) > 1:
            yield (
                f"The stages {some(stage or 'unnamed' for stage in stages)} are not linked, so no hold-out "
                "was checked. Give each inner fold its parent, or if there are none, drop the key stage."
            )


def _inner(fold: Fold, folds: dict[str, Fold]) -> list[Fold]:
    return [other for other in folds.values() if other.parent == fold.name]


def _holds_rows(value: Any) -> bool:
    """Whether a list looks like row positions: it is too long to be a shape or a list of classes."""
    if isinstance(value, dict):
        return any(map(_holds_rows, value.values()))
    return isinstance(value, list) and {*map(type, value)} == {int} and len(set(value)) > 3
