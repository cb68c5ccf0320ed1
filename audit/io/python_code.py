"""Importing the user's Python code, and showing its errors as theirs."""

import importlib
import importlib.util
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from audit.errors import UsageError
from audit.io.guard import Guard
from audit.io.repository import relative

NOT_THE_USERS = (str(Path(__file__).parents[1]), *sysconfig.get_paths().values(), "<frozen")


@dataclass(frozen=True)
class Imported:
    """What a name stands for, with the user's files that were imported for it. Its own file comes first."""

    value: Any
    name: str
    files: list[Path]

    @property
    def path(self) -> Path:
        """What a report calls it."""
        return self.files[0] if self.files else Path(f"{self.name}()")


def import_named(name: str, guard: Guard | None = None) -> Imported:
    """Imports FILE.py:NAME or MODULE:NAME."""
    place, _, attribute = name.rpartition(":")
    if not (place and attribute):
        raise UsageError("name the code as FILE.py:NAME, such as features.py:build_features")
    path, before = Path(place), {*sys.modules}
    if path.suffix == ".py" and not path.is_file():
        raise UsageError(f"{path} is not there")
    # As if it were run: it may import its neighbours, and the working directory's packages.
    sys.path[:0] = [str(path.resolve().parent), str(Path.cwd())]
    sys.dont_write_bytecode = True
    whole_path = path.absolute()

    def load() -> Any:
        with reported_as_users_error("on import"), redirect_stdout(sys.stderr):
            return _import_file(whole_path) if path.suffix == ".py" else importlib.import_module(place)

    module = guard.run(load, keeps_files=True) if guard else load()
    try:
        value = reduce(getattr, attribute.split("."), module)
    except AttributeError:
        raise UsageError(f"{place} has nothing named {attribute}") from None
    loaded = [module, *(sys.modules[key] for key in sorted(sys.modules.keys() - before))]
    files = [path] if path.suffix == ".py" else []
    for file in (str(getattr(one, "__dict__", {}).get("__file__")) for one in loaded):
        is_users = not file.startswith(NOT_THE_USERS) and Path(file).is_file()
        if is_users and not any(map(Path(file).samefile, files)):
            files.append(Path(relative(Path(file), Path.cwd())))
    return Imported(value, attribute, files)


def _import_file(path: Path) -> Any:
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    # Dataclasses and pickles look their module up by name.
    sys.modules.setdefault(path.stem, module)
    spec.loader.exec_module(module)
    return module


@contextmanager
def reported_as_users_error(when: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if not frame.filename.startswith(NOT_THE_USERS)]
        place = f", at {own[-1].filename}, line {own[-1].lineno}" if own else ""
        what = " ".join(str(error).split())[:500]
        raise UsageError(f"your code raised {type(error).__name__} {when}{place}: {what}") from error
