"""Phrases that findings share."""

from collections.abc import Iterable, Sequence

from audit.model.forest import Floats

ROWS_LISTED = 200


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(items: Iterable[object], most: int = 5) -> str:
    names: Sequence[str] = [str(item) for item in items]
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def score(per_class: Floats) -> str:
    """With every digit, since two scores may differ only in the last."""
    return repr(float(per_class[0])) if len(per_class) == 1 else f"[{some(per_class.tolist(), 10)}]"
