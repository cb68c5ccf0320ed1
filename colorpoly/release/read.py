"""Reading a release back, each file against the hash in its manifest."""

import json
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from colorpoly.errors import InputError
from colorpoly.release.manifest import FORMAT_VERSION, MANIFEST, sha256


@dataclass(frozen=True)
class Release:
    folder: Path
    manifest: dict[str, Any] = field(repr=False)

    def read(self, name: str) -> bytes:
        """The content of a listed file, if it is still what was released."""
        path = self.folder / name
        if name not in self.manifest["files"]:
            raise InputError(f"the release in {self.folder} has no {name}")
        if not path.is_file():
            raise InputError(f"{path} is listed in the manifest, but missing")
        content = path.read_bytes()
        if sha256(content) != self.manifest["files"][name]:
            raise InputError(f"{path} does not match its hash in the manifest; it changed after the release")
        return content

    def verify(self) -> None:
        """Check every listed file. Only those under evidence/ may be absent, since they are not deployed."""
        for name in self.manifest["files"]:
            if not name.startswith("evidence/") or (self.folder / name).exists():
                self.read(name)


def read_release(folder: Path | str) -> Release:
    path = Path(folder) / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder} is not a colorpoly release: it has no {MANIFEST}")
    try:
        manifest = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}") from None
    if not _has_our_shape(manifest):
        raise InputError(f"{path} is not the manifest of a colorpoly release")
    if manifest.get("format_version") != FORMAT_VERSION:
        raise InputError(f"{path} is not in format {FORMAT_VERSION}; a newer colorpoly may read it")
    for name in manifest["files"]:
        if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts or "\0" in name:
            raise InputError(f"{path} lists {name}, which is outside the release")
    return Release(Path(folder), manifest)


def _has_our_shape(manifest: Any) -> bool:
    return (
        isinstance(manifest, dict)
        and all(isinstance(manifest.get(key), dict) for key in ("files", "heads", "versions"))
        and isinstance(manifest.get("training", {}), dict)
    )
