"""What a folder has, and what its manifest claims that it has."""

import os
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from audit.errors import UsageError
from audit.io.source import MISSING, Source
from audit.once import once
from audit.report.findings import Finding
from audit.report.observations import Failed, NotApplicable, NotRun, Unavailable

MANIFEST = "manifest.json"
WALKER = "tree_walker.js"
MODULE_WALKER = "tree_walker.mjs"
SCRIPT_TYPES = "tree_walker.d.ts"
MODULE_TYPES = "tree_walker.d.mts"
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
# By suffix, the rule that fails if such a file cannot be read.
GUARDS = {
    ".json": "schema.strict",
    ".txt": "structure.booster",
    ".js": "replay.whole",
    ".mjs": "replay.whole",
    ".npz": "property.grids",
}


def booster_file(model: str) -> str:
    return f"evidence/{model}_model.txt"


def stays_inside(name: str) -> bool:
    path = PurePosixPath(name)
    has_drive = name[1:3] == ":/"
    plain = name.isprintable() and "\\" not in name
    return plain and not path.is_absolute() and not has_drive and ".." not in path.parts


def undeployed(name: str) -> NotRun:
    return NotRun(f"{name} is not here. Audit the release with its evidence/ folder.", needs=name)


def names_colorpoly(document: Any) -> bool:
    return isinstance(document, dict) and str(document.get("generator")).startswith("colorpoly")


class Folder:
    """A folder of models. Each file that it opens is added to `opened`."""

    def __init__(self, path: Path, opened: list[Source]) -> None:
        if not path.is_dir():
            raise UsageError(f"{path} is {'not a folder' if path.exists() else 'not there'}")
        self.path, self._opened = path, opened
        self.models_present = sorted(
            entry.name.removesuffix(TREES) for entry in path.iterdir() if entry.name.endswith(TREES)
        )

    @once
    def file(self, name: str) -> Source:
        guard = GUARDS.get(PurePosixPath(name).suffix, "manifest.hashes")
        self._opened.append(source := Source(name, self.path / name, guard, inside=self.path))
        return source

    def document(self, name: str) -> dict[str, Any]:
        return self.file(name).validate(SCHEMAS[name])

    @once
    def is_release(self) -> bool:
        """Whether it is a whole release of colorpoly's. Deleting only the manifest does not hide that."""
        if self.file(MANIFEST).exists:
            # Web apps and other tools have a manifest.json too. One that is unreadable may be ours.
            manifest = self._parsed_or_none(MANIFEST)
            if (
                not isinstance(manifest, dict)
                or names_colorpoly(manifest)
                or {"claims", "heads"} <= {*manifest}
            ):
                return True
        return self._has_our_models() and (self.path / "evidence").exists()

    def is_deployed(self) -> bool:
        """Whether it has colorpoly's models without their manifest and evidence, as a site does."""
        return not self.is_release() and self._has_our_models()

    def may_lack(self, name: str) -> bool:
        """Whether a file is absent because a site needs no evidence, no types, and only one walker."""
        if (
            name not in (SCRIPT_TYPES, MODULE_TYPES, WALKER, MODULE_WALKER)
            or (self.path / "evidence").exists()
        ):
            return False
        has_walker = any(self.file(walker).exists for walker in (WALKER, MODULE_WALKER))
        return has_walker and not self.file(name).exists

    def _has_our_models(self) -> bool:
        return any(names_colorpoly(self._parsed_or_none(name + TREES)) for name in self.models_present)

    def has_own_module(self) -> bool:
        """Whether the release should have tree_walker.mjs. Older releases do not."""
        return any(
            name in self.manifest_if_sound().get("files", ()) for name in (MODULE_WALKER, MODULE_TYPES)
        )

    def _parsed_or_none(self, name: str) -> Any:
        with suppress(Unavailable):
            return self.file(name).parse()
        return None

    def require_models(self) -> list[str]:
        if not (names := self.model_names()):
            raise UsageError(
                f"{self.path} holds no models: there is no *{TREES} file in it. For another kind of file, "
                "name "
                "the file itself"
            )
        return names

    def manifest(self) -> dict[str, Any]:
        if not self.is_release():
            raise NotApplicable("The folder has no manifest of colorpoly's.")
        if not self.file(MANIFEST).exists:
            message = "It is missing, although colorpoly wrote these models."
            fix = "Restore it, or export again."
            raise Failed("manifest.hashes", Finding(message, MANIFEST, cause=MISSING, fix=fix))
        return self.document(MANIFEST)

    def manifest_if_sound(self) -> dict[str, Any]:
        with suppress(Unavailable):
            return self.manifest()
        return {}

    def model_names(self) -> list[str]:
        listed = self.manifest_if_sound().get("heads", {})
        return sorted(
            {*self.models_present, *(name for name in listed if stays_inside(name) and "/" not in name)}
        )

    def claims(self, what: str) -> bool:
        """Whether the manifest says that the release has this. Raises if the manifest cannot be used."""
        return self.is_release() and what in self.manifest()["claims"]

    def training_record(self) -> dict[str, Any]:
        if not self.claims("training"):
            raise NotApplicable("The folder makes no claim about how its models were trained.")
        return dict(self.manifest()["training"])

    def own_paths(self) -> list[Path]:
        """Every file that an audit of it may read."""
        listed = filter(stays_inside, self.manifest_if_sound().get("files", ()))
        names = (
            *listed,
            *SCHEMAS,
            WALKER,
            MODULE_WALKER,
            GRIDS_NPZ,
            *(name + TREES for name in self.model_names()),
        )
        return [
            *(self.path / name for name in names),
            *filter(None, map(self.recorded_path, ("sessions", "folds"))),
        ]

    def recorded_path(self, key: str) -> Path | None:
        """Where the manifest says that the "sessions" or "folds" are, if a file is there."""
        if not (record := self.manifest_if_sound().get("training")):
            return None
        name = record[key]["path"]
        path = Path(os.path.normpath(self.path.resolve() / name))
        return path if name.isprintable() and os.path.isfile(path) else None  # noqa: PTH113 (never raises)
