"""The values that fitted code holds, wherever it keeps them. They are only candidates: trials decide."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

LIBRARIES = {
    "builtins",
    "category_encoders",
    "feature_engine",
    "imblearn",
    "numpy",
    "pandas",
    "scipy",
    "sklearn",
}
MOST_OBJECTS, LONGEST_LIST = 50_000, 20_000
Value = str | float


@dataclass(frozen=True)
class Constants:
    lists: list[frozenset[Value]]  # such as an encoder's categories
    singles: frozenset[Value]  # such as a fill value

    def everything(self) -> frozenset[Value]:
        return self.singles.union(*self.lists)


def constants_in(*objects: Any) -> Constants:
    # It keeps each object, so that no id is used twice.
    queue, seen = [*objects], {id(one) for one in objects}
    lists: dict[frozenset[Value], None] = {}
    singles: set[Value] = set()
    for held in queue:
        for parts, is_list in _parts(held):
            values = frozenset(filter(_is_value, parts))
            if is_list:
                lists[values] = None
            else:
                singles |= values
            for part in parts:
                if not np.isscalar(part) and id(part) not in seen and len(queue) < MOST_OBJECTS:
                    seen.add(id(part))
                    queue.append(part)
    return Constants([*filter(None, lists)], frozenset(singles))


def _is_value(part: object) -> bool:
    return isinstance(part, str) or (isinstance(part, int | float) and abs(part) < 2**53)


def _parts(held: Any) -> Iterator[tuple[list[Any], bool]]:
    """Yields what an object holds, and whether those things form one list."""
    if isinstance(held, Mapping):
        yield from ((_listed(side), True) for side in (held.keys(), held.values()))
    elif isinstance(held, list | tuple | set | frozenset):
        yield _listed(held), True
    elif hasattr(type(held), "__array__") and hasattr(held, "shape"):
        if np.prod(held.shape) <= LONGEST_LIST:
            cells = np.asarray(held)
            yield from (
                (_listed(one.ravel().tolist()), True) for one in (cells.T if cells.ndim == 2 else [cells])
            )
            yield [getattr(held, axis, None) for axis in ("index", "columns")], False
    elif isinstance(held, FunctionType):
        if isinstance(function := inspect.unwrap(held), FunctionType) and _is_users(function):
            yield _named_in(function), False
    elif not isinstance(held, type | ModuleType):
        own = vars(type(held)) if _is_users(type(held)) else {}
        yield [*getattr(held, "__dict__", {}).values(), *own.values()], False


def _named_in(function: Any) -> list[Any]:
    """A function's literals, and what it reads from outside itself."""
    codes, named = [function.__code__], [*(function.__defaults__ or ())]
    for code in codes:
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
        named += [*code.co_consts, *map(function.__globals__.get, code.co_names)]
    with suppress(ValueError):  # a variable that is not set yet
        named += [cell.cell_contents for cell in function.__closure__ or ()]
    return named


def _listed(parts: Any) -> list[Any]:
    if len(parts) > LONGEST_LIST:
        return []
    return [part.item() if isinstance(part, np.generic) else part for part in parts]


def _is_users(code: Any) -> bool:
    return str(code.__module__).partition(".")[0] not in LIBRARIES
