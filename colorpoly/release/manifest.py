"""What goes into a release, and the manifest that lists it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

from colorpoly import __version__

MANIFEST = "manifest.json"
FORMAT_VERSION = 1
GENERATOR = f"colorpoly {__version__}"


@dataclass(frozen=True)
class ExportedHead:
    name: str
    tree_json: bytes = field(repr=False)
    booster_text: str = field(repr=False)
    layout: str
    objective: str
    n_trees: int
    feature_names: list[str] = field(repr=False)
    notes: list[str]

    @property
    def tree_file(self) -> str:
        return f"{self.name}_trees.json"

    @property
    def booster_file(self) -> str:
        return f"evidence/{self.name}_model.txt"

    def files(self) -> dict[str, bytes]:
        return {self.tree_file: self.tree_json, self.booster_file: self.booster_text.encode()}

    def entry(self) -> dict[str, Any]:
        return {
            "trees": self.tree_file,
            "booster": self.booster_file,
            "objective": self.objective,
            "n_features": len(self.feature_names),
            "n_trees": self.n_trees,
            "feature_names": self.feature_names,
        }


@dataclass(frozen=True)
class Training:
    """What training adds: the manifest's `training` object, files by path, and library versions."""

    record: dict[str, Any]
    files: dict[str, bytes] = field(repr=False)
    versions: dict[str, str]


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def render_manifest(
    heads: Mapping[str, Any],
    hashes: Mapping[str, str],
    training: Mapping[str, Any] | None,
    versions: Mapping[str, str],
) -> bytes:
    claims = {"export": True, "grids": "bucket_scores.npz" in hashes, "training": training is not None}
    manifest = {
        "format_version": FORMAT_VERSION,
        "generator": GENERATOR,
        "claims": [claim for claim, holds in claims.items() if holds],
        "versions": dict(sorted({"lightgbm": version("lightgbm"), **versions}.items())),
        "files": dict(sorted(hashes.items())),
        **({"training": training} if training else {}),
        "heads": dict(sorted(heads.items())),
    }
    return (json.dumps(manifest, indent=1, allow_nan=False) + "\n").encode()
