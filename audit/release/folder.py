"""What a folder has, and what it claims to have."""

from pathlib import Path, PurePosixPath
from typing import Any

from audit.artifacts.tree_layouts import is_ours
from audit.errors import UsageError
from audit.evidence.loaded import Damaged, Lacking, Unclaimed, loaded
from audit.files.source import Source
from audit.report.results import Finding

MANIFEST = "manifest.json"
WALKER = "tree_walker.js"
GRIDS_NPZ = "bucket_scores.npz"
GRIDS_JSON = "bucket_scores.json"
VERIFICATION = "evidence/verification.json"
ATTESTATION = "evidence/attestation.json"
TREES = "_trees.json"
SCHEMAS = {
    MANIFEST: "manifest",
    GRIDS_JSON: "grids",
    VERIFICATION: "verification",
    ATTESTATION: "attestation",
}


def booster_file(head: str) -> str:
    return f"evidence/{head}_model.txt"


def stays_inside(name: str) -> bool:
    path = PurePosixPath(name)
    return name.isprintable() and "\\" not in name and not path.is_absolute() and ".." not in path.parts


class Folder:
    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise UsageError(f"{path} is {'not a folder' if path.exists() else 'not there'}")
        self.path = path
        self.sources: dict[str, Source] = {}
        self.models_present = sorted(
            entry.name.removesuffix(TREES) for entry in path.iterdir() if entry.name.endswith(TREES)
        )

    def file(self, name: str) -> Source:
        schema = "trees" if name.endswith(TREES) else SCHEMAS.get(name)
        return self.sources.setdefault(name, Source(name, self.path / name, self.path, schema))

    @loaded
    def is_ours(self) -> bool:
        """Our models say so themselves, so that deleting the manifest cannot make them foreign."""
        if any(is_ours(self.file(name + TREES).parsed_or_none()) for name in self.models_present):
            return True
        if not self.file(MANIFEST).exists:
            return False
        # Web apps and other tools have a manifest.json too. One that is unreadable may be ours.
        manifest = self.file(MANIFEST).parsed_or_none()
        return not isinstance(manifest, dict) or is_ours(manifest) or {"claims", "heads"} <= set(manifest)

    @loaded
    def manifest(self) -> dict[str, Any]:
        if not self.is_ours:
            raise Unclaimed("The folder is another exporter's, and has no manifest of ours.")
        if not self.file(MANIFEST).exists:
            message = "It is missing, although colorpoly wrote these models."
            raise Damaged(Finding(message, MANIFEST, fix="Restore the file, or export again."))
        return self.file(MANIFEST).document

    @property
    def manifest_if_sound(self) -> dict[str, Any]:
        try:
            return self.manifest
        except Lacking:
            return {}

    @property
    def head_names(self) -> list[str]:
        listed = self.manifest_if_sound.get("heads", {})
        return sorted(
            {*self.models_present, *(name for name in listed if stays_inside(name) and "/" not in name)}
        )

    def claims(self, what: str) -> bool:
        """Raises if the manifest is ours but unusable, since then nobody can tell."""
        return self.is_ours and what in self.manifest["claims"]
