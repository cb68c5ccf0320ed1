"""What `audit encoder` is given: the name of some code, and a file of rows."""

import importlib
import importlib.util
import io
import sys
from contextlib import redirect_stdout
from functools import reduce
from pathlib import Path
from typing import Any

import pandas as pd

from audit.checks.leakage.encoder.user_code import reported_as_users_error
from audit.errors import Unreadable, UsageError
from audit.io.compressed import unpacked
from audit.io.frames import read_parquet
from audit.io.text import decode, read_bytes


def import_encoder(name: str) -> tuple[Any, Path | None]:
    """Imports FILE.py:NAME or MODULE:NAME, and returns it with the file that it is in."""
    place, _, attribute = name.rpartition(":")
    if not (place and attribute):
        raise UsageError("name the encoder as FILE.py:NAME, such as features.py:build_features")
    path = Path(place)
    if path.suffix == ".py" and not path.is_file():
        raise UsageError(f"{path} is not there")
    # As if it were run: it may import its neighbours, and the working directory's packages.
    sys.path[:0] = [str(path.resolve().parent), str(Path.cwd())]
    sys.dont_write_bytecode = True
    with reported_as_users_error("on import"), redirect_stdout(sys.stderr):
        module = _import_file(path) if path.suffix == ".py" else importlib.import_module(place)
    try:
        encoder = reduce(getattr, attribute.split("."), module)
    except AttributeError:
        raise UsageError(f"{place} has nothing named {attribute}") from None
    return encoder, path if path.suffix == ".py" else None


def _import_file(path: Path) -> Any:
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    # Dataclasses and pickles look their module up by name.
    sys.modules.setdefault(path.stem, module)
    spec.loader.exec_module(module)
    return module


def read_frame(path: Path) -> pd.DataFrame:
    """Reads the rows with pandas' default types, as the user's own code would get them."""
    try:
        content = unpacked(read_bytes(path))
        if content.startswith(b"PAR1"):
            return read_parquet(content)
        text = decode(content)
        delimiter = max(",;\t|", key=text.partition("\n")[0].count)
        decimal = "," if delimiter == ";" and "." not in text.partition("\n")[2] else "."
        return pd.read_csv(
            io.StringIO(text), sep=delimiter, decimal=decimal, low_memory=False, index_col=False
        )
    except Unreadable as error:
        raise UsageError(f"{path} {error}") from None
    except ValueError as error:
        raise UsageError(f"{path} is not a table with its headings on the first line: {error}") from None
