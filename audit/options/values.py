"""The types of value that an option can have. A wrong value is a UsageError, not a crash."""

import math
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from audit.errors import UsageError

# In place of a model's name, where the user gave none.
UNNAMED = ""


def _only_one(texts: list[str], flag: str) -> Any:
    if len(texts) > 1:
        raise UsageError(f"{flag} can be given only once; run the gate once for each")
    return texts[0]


class ValueType(NamedTuple):
    """How one type of value is read.

    `parse` takes a Python keyword's value or a setting's, and the option's name. `from_flags` turns each use
    of a flag into such a value. `merge` takes the setting's value and then the caller's.
    """

    metavar: str
    parse: Callable[[Any, str], Any]
    default: Callable[[], Any] = lambda: None
    from_flags: Callable[[list[str], str], Any] = _only_one
    merge: Callable[[Any, Any], Any] = lambda setting, given: given or setting


def path(value: Any, name: str) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise UsageError(f"{name} takes a path, not {type(value).__name__}")
    return Path(value)


def _switch(value: Any, name: str) -> bool:
    if value not in (True, False):
        raise UsageError(f"{name} takes true or false")
    return bool(value)


def _size(value: Any, name: str) -> int:
    if type(value) is not int or value <= 0:
        raise UsageError(f"{name} takes a number of bytes")
    return value


def _tolerance(value: Any, name: str) -> float:
    if not (isinstance(value, int | float) and 0 <= value < math.inf):
        raise UsageError(f"{name} takes a number, such as 1e-6")
    return value


def _seconds(value: Any, name: str) -> float:
    if not (isinstance(value, int | float) and 0 < value < 1e8):
        raise UsageError(f"{name} takes a number of seconds")
    return value


def _number_from_flags(texts: list[str], flag: str) -> float:
    try:
        return float(_only_one(texts, flag))
    except ValueError:
        return math.nan


def text(metavar: str, pattern: str, wanted: str) -> ValueType:
    def parse(value: Any, name: str) -> str:
        if not (isinstance(value, str) and re.fullmatch(pattern, value)):
            raise UsageError(f"{name} takes {wanted}")
        return value

    return ValueType(metavar, parse)


def _rule_names(value: Any, name: str) -> list[str]:
    """Reads a string or a list. One string may name several rules, separated by commas or spaces."""
    items = [value] if isinstance(value, str) or not isinstance(value, Iterable) else list(value)
    if not all(isinstance(item, str) for item in items):
        raise UsageError(f"{name} takes the names of rules or families, as a string or a list of strings")
    names = [rule for item in items for rule in item.replace(",", " ").split()]
    if items and not names:
        raise UsageError(f"no rule is named; {name} takes families or rules")
    return names


def _column_names(value: Any, name: str) -> list[str]:
    return [*map(str, value)] if isinstance(value, list | tuple) else [str(value)]


def _by_model(parse_one: Callable[[Any, str], Any]) -> Callable[[Any, str], dict[str, Any]]:
    def parse(value: Any, name: str) -> dict[str, Any]:
        named = value if isinstance(value, Mapping) else {UNNAMED: value}
        if UNNAMED in named and len(named) > 1:
            raise UsageError(f"{name}: say which model each is for, as NAME=...")
        return {str(model): parse_one(item, name) for model, item in named.items()}

    return parse


def _merge_by_model(setting: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    return {model: item for model, item in setting.items() if model != UNNAMED or not given} | given


def _model(value: Any, _: str) -> Any:
    """A path, or an object that one of the libraries' adapters may know."""
    return Path(value) if isinstance(value, str | os.PathLike) else value


def _rows(value: Any, name: str) -> Any:
    if isinstance(value, str | os.PathLike):
        return Path(value)
    # Whoever holds one of these has imported its library.
    for library, kind in (("pandas", "DataFrame"), ("numpy", "ndarray")):
        if library in sys.modules and isinstance(value, getattr(sys.modules[library], kind)):
            return value
    raise UsageError(f"{name} takes a path, a DataFrame or an array, not {type(value).__name__}")


def _target(value: Any, name: str) -> Any:
    if not (isinstance(value, str | list) or getattr(value, "ndim", None) == 1):
        raise UsageError(f"{name} takes a column's name, or a label for each row, not {type(value).__name__}")
    return value


def _pairs_from_flags(metavar: str, is_whole: Callable[[str], bool], read: Callable[[str], Any]) -> Any:
    """Makes a reader of NAME=VALUE pairs. Text that `is_whole` is one value, even if it holds a =."""

    def from_flags(texts: list[str], flag: str) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for pair in texts:
            model, _, value = pair.partition("=")
            if not value or is_whole(pair):
                model, value = UNNAMED, pair
            if model in values:
                raise UsageError(
                    f"{flag} is given twice for {model or 'one model'}; with several, use NAME={metavar}"
                )
            values[model] = read(value)
        return values

    return from_flags


# The shell does not expand a ~ that follows the =.
_files_from_flags = _pairs_from_flags("FILE", os.path.exists, lambda file: Path(file).expanduser())

SWITCH = ValueType("", _switch, bool)
FILE = ValueType("FILE", path)
VERSION = ValueType("OLD", _model, merge=lambda _, given: given)
SIZE = ValueType("BYTES", _size)
SECONDS = ValueType("SECONDS", _seconds, from_flags=_number_from_flags)
TOLERANCE = ValueType("X", _tolerance, from_flags=_number_from_flags)
# The table that it refers to is what checks it.
COLUMN = ValueType("COLUMN", lambda value, _: value)
COLUMNS = ValueType("COLUMN", _column_names, list, lambda texts, _: texts)
RULES = ValueType("RULES", _rule_names, list, lambda texts, _: texts)
MORE_RULES = RULES._replace(merge=lambda setting, given: list(dict.fromkeys(setting + given)))
MODELS = ValueType("[NAME=]FILE", _by_model(_model), dict, _files_from_flags, _merge_by_model)
ROWS = ValueType("[NAME=]FILE", _by_model(_rows), dict, _files_from_flags, _merge_by_model)
TARGETS = ValueType(
    "[NAME=]COLUMN", _by_model(_target), dict, _pairs_from_flags("COLUMN", lambda _: False, str)
)
