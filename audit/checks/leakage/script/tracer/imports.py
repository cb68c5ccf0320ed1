"""Which modules some code imports, and which of them are the user's own."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from audit.checks.leakage.script.program import read_program
from audit.errors import UsageError
from audit.io.python_code import NOT_THE_USERS


def is_users_file(path: str) -> bool:
    return not path.startswith(NOT_THE_USERS) and "-packages/" not in path


def imported_by(tree: ast.AST) -> Iterator[str]:
    """A name that is taken from a module may be a module too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (one.name for one in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield from (node.module, *(f"{node.module}.{one.name}" for one in node.names))


def all_imported_by(script: Path) -> list[str]:
    """With what the modules beside it import."""
    files, names = [script], list[str]()
    for file in files:
        with suppress(SyntaxError, ValueError, UsageError):
            for part in read_program(file):
                names += imported_by(part.parse(str(file)))
        beside = (script.parent / f"{name.replace('.', '/')}.py" for name in names)
        files += [one for one in dict.fromkeys(beside) if one not in files and one.is_file()]
    return list(dict.fromkeys(names))
