"""Where a command may write. One rule holds for them all: nothing is replaced but an unedited output."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from colorpoly.errors import InputError
from colorpoly.io.seals import is_recorded

OPENING_BYTES = 2**16


def check_output(path: Path, *inputs: Path) -> None:
    """Refuses the outputs that not even --force allows."""
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it is a folder or a device; name a file")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is also the input; choose another name for the output")


def check_replaceable(
    path: Path,
    kind: str,
    is_of_kind: Callable[[Path], bool],
    *,
    force: bool,
    is_ours: Callable[[Path], bool] = is_recorded,
) -> None:
    """Refuses to replace a file, unless it is provably an earlier output of this kind, and unedited.

    `kind` says what `is_of_kind` recognises, as in "an earlier file of scores".
    """
    if path.is_file() and b'"fingerprint_key"' in opening(path):
        raise InputError(f"{path} is the record of releases, which not even --force replaces")
    if force or not (path.is_file() and opening(path).strip()):
        return
    if not is_of_kind(path):
        raise InputError(f"{path} exists and is not {kind}; choose another name, or replace it with --force")
    if not is_ours(path):
        raise InputError(
            f"{path} exists, and has been edited or was written elsewhere; "
            "choose another name, or replace it with --force"
        )


def check_unpublished(path: Path) -> None:
    """Refuses to put respondents' data inside a release."""
    # A link inside a release is deployed with it, and so is a file that a link from outside leads to.
    for folder in (*path.resolve().parents, path.parent.resolve(), *path.parent.resolve().parents):
        if _is_release(folder):
            raise InputError(
                f"{path} holds personal data, and would be published with the release in {folder}; "
                "put it somewhere else"
            )


def opening(path: Path) -> bytes:
    """The first bytes of a file, without the byte order mark that a spreadsheet may have added."""
    with path.open("rb") as file:
        return file.read(OPENING_BYTES).removeprefix(b"\xef\xbb\xbf")


def first_line(path: Path) -> str:
    return opening(path).partition(b"\n")[0].decode(errors="replace").strip()


def _is_release(folder: Path) -> bool:
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        return str(json.loads((folder / "manifest.json").read_bytes())["generator"]).startswith("colorpoly")
    return False
