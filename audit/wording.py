"""Counts, lists and scores, as findings write them."""

from collections.abc import Collection, Iterable
from decimal import Decimal

ROWS_LISTED = 200
METRICS = {
    "auc": "AUC",
    "accuracy": "accuracy",
    "f1": "F1",
    "log_loss": "log loss",
    "mae": "MAE",
    "rmse": "RMSE",
    "r2": "R2",
    "pinball": "pinball loss",
}


def printable(text: object) -> str:
    """Spells out control characters, so that a name or an error from a file stays text."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


class Lines(str):
    """A message of several lines. In any other message a line break came from a file, and is spelled out."""

    def __new__(cls, *lines: str | None) -> "Lines":
        parts = (line if isinstance(line, Lines) else printable(line) for line in lines if line)
        return super().__new__(cls, "\n".join(parts))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(items: Iterable[object], most: int = 5) -> str:
    names = [str(item) for item in items]
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def joined(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def suggestion(word: str, choices: Iterable[str]) -> str:
    import difflib

    choices = list(choices)
    close = difflib.get_close_matches(word, choices, n=1)
    return f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(choices)}."


def score(per_class: Collection[float]) -> str:
    """A score with every digit, since two scores may differ only in the last."""
    listed = some(map(float, per_class), 10)
    return listed if len(per_class) == 1 else f"[{listed}]"


def figure(value: float) -> str:
    """A score for a table. Three decimals suit AUC, but a price needs fewer and a tiny error more."""
    if 1000 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:.3f}" if 0.01 <= abs(value) < 1000 or not value else rounded(value)


def rounded(value: float, digits: int = 3) -> str:
    """That many significant digits, as 24,700 and 0.0247. Only the vast and the tiny get an exponent."""
    short = f"{value:.{digits}g}"
    if not 1e-6 <= abs(value) < 1e15:
        return short
    return format(Decimal(short), ",f")


def with_interval(value: float, low: float, high: float) -> str:
    return f"{figure(value)} ({figure(low)} to {figure(high)})"
