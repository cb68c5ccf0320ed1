"""JSON that every parser reads the same way."""

import json
import re
from collections import Counter
from contextlib import suppress
from typing import Any, NoReturn

import msgspec
import numpy as np

from audit.arrays import Floats
from audit.errors import Unreadable, Unsupported

MAX_NESTING = 64
STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
NOT_PUNCTUATION = bytes(byte for byte in range(256) if byte not in b"[]{}:")


def parse_json(text: str) -> Any:
    punctuation = STRING.sub(b"", text.encode()).translate(None, NOT_PUNCTUATION)
    _refuse_deep_nesting(punctuation.replace(b":", b""))
    # msgspec reads numbers three times as fast, but overlooks a repeated key and says less about a fault.
    with suppress(ValueError):
        if _has_keys(document := msgspec.json.decode(text), punctuation.count(b":")):
            return document
    try:
        return json.loads(text, parse_constant=_refuse_constant, object_pairs_hook=_refuse_repeats)
    except json.JSONDecodeError as error:
        if error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated"):
            raise Unreadable("was cut short: its JSON ends in the middle") from None
        raise Unreadable(
            f"is not JSON: {error.msg} at line {error.lineno}, column {error.colno}", line=error.lineno
        ) from None
    except ValueError:
        raise Unreadable("holds a number with thousands of digits") from None


def doubles(numbers: Any) -> Floats:
    """JSON can write numbers, such as 1e999, that no double holds."""
    try:
        array = np.array(numbers, dtype=np.float64)
        if np.isfinite(array).all():
            return array
    except OverflowError:
        pass
    raise Unreadable("holds a number too large for a double")


def _has_keys(document: Any, count: int) -> bool:
    """Whether its objects have that many keys in all."""
    for value in (waiting := [document]):
        if count and isinstance(value, dict):
            count -= len(value)
            waiting += value.values()
        elif count and isinstance(value, list):
            waiting += value
    return count == 0


def _refuse_deep_nesting(content: bytes) -> None:
    brackets, depth = np.frombuffer(content, dtype=np.uint8), 0
    for start in range(0, len(brackets), 2**20):
        opens = np.isin(brackets[start : start + 2**20], list(b"[{"))
        depths = depth + np.cumsum(np.where(opens, 1, -1))
        if depths.max() > MAX_NESTING:
            raise Unsupported(f"is nested deeper than the limit of {MAX_NESTING} levels")
        depth = depths[-1]


def _refuse_constant(name: str) -> NoReturn:
    raise Unreadable(f"holds {name}, which is not JSON; a browser will refuse the file")


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise Unreadable(f"repeats the key {key[:80]!r}, so parsers may disagree on its value")
    return members
