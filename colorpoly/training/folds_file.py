"""The folds file. Its row lists give away labels, so it stays with the sessions and out of the release."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from colorpoly.buckets import read_grids
from colorpoly.buckets.disclosure import Published
from colorpoly.errors import InputError
from colorpoly.outputs import check_output, opening
from colorpoly.sessions.write import private_file
from colorpoly.training.encode import EncodedFold
from colorpoly.training.plan import RELEASE


@dataclass(frozen=True)
class FoldsFile:
    path: Path
    content: bytes
    sha256: str

    def write(self) -> None:
        with private_file(self.path) as file:
            file.write(self.content)


def prepare_folds_file(
    folds: Sequence[EncodedFold], sessions: Path, wanted: Path | None, *, force: bool
) -> FoldsFile:
    """The content, and a place for it: `wanted`, or folds-HASH.json in that folder or beside the sessions."""
    entries = [_entry(encoded) for outer in folds for encoded in (outer, *outer.inner)]
    lines = ",\n".join(json.dumps(entry, separators=(",", ":"), allow_nan=False) for entry in entries)
    content = f'{{"format_version":1,"folds":[\n{lines}\n]}}\n'.encode()
    sha256 = hashlib.sha256(content).hexdigest()

    path = wanted or sessions.parent
    if path.is_dir():
        path /= f"folds-{sha256[:12]}.json"
    check_output(path, sessions)
    has_content = path.is_file() and bool(opening(path).strip())
    # --force may have been given for another reason.
    if has_content and not re.match(rb'\W*"format_version"\W+\d+\W+"folds"', opening(path)):
        raise InputError(f"{path} exists and is not a folds file. Choose another --folds")
    if has_content and path.read_bytes() != content and not force:
        raise InputError(
            f"{path} exists, and an older release may need it. Choose another --folds, or use --force"
        )
    return FoldsFile(path, content, sha256)


def folds_files_in(folders: Sequence[Path]) -> list[Path]:
    """Those that training named itself."""
    return [path for folder in folders for path in sorted(folder.glob(f"folds-{'[0-9a-f]' * 12}.json"))]


def release_of(path: Path) -> Published | None:
    """The grids that shipped with a folds file. None if it cannot be read."""
    try:
        folds = json.loads(path.read_bytes())["folds"]
        shipped = [fold for fold in folds if fold["stage"] == RELEASE and "parent" not in fold]
        grids = {name: grid for fold in shipped for name, grid in fold["grids"].items()}
        return Published(read_grids(json.dumps(grids).encode()), len(shipped[0]["fit"]))
    except (OSError, InputError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def _entry(encoded: EncodedFold) -> dict[str, Any]:
    fold = encoded.fold
    return {
        "name": fold.name,
        "head": fold.head.name,
        "stage": fold.stage,
        **({"parent": fold.parent} if fold.parent else {}),
        "fit": fold.fit.tolist(),
        "scored": fold.scored.tolist(),
        "grids": {name: grid.tolist() for name, grid in encoded.grids.items()},
    }
