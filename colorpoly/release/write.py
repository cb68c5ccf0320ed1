"""Which files a new release adds, keeps and removes."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from colorpoly.errors import InputError
from colorpoly.release.manifest import MANIFEST, ExportedHead, Training, render_manifest, sha256
from colorpoly.release.read import Release, read_release
from colorpoly.release.swap import change_folder, locked
from colorpoly.release.walker import walker_files

GRID_FILES = ("bucket_scores.npz", "bucket_scores.json")
ATTESTATION = "evidence/attestation.json"
KEEP_LINE_ENDS = b"* -text\n"


def check_destination(folder: Path | str, heads: Collection[str], *, force: bool) -> None:
    """Raise now what writing a trained release of these heads there would raise later."""
    files = [name for head in heads for name in (f"{head}_trees.json", f"evidence/{head}_model.txt")]
    previous = _previous_release(Path(folder), dict.fromkeys([*GRID_FILES, *files]) | walker_files(), force)
    if previous and not force:
        _refuse_to_replace_exports(previous.manifest, heads)
        _refuse_to_lose_edits(previous, dict.fromkeys(_training_evidence(previous.manifest["files"])))


def write_release(
    folder: Path | str,
    heads: Sequence[ExportedHead],
    *,
    training: Training | None = None,
    force: bool = False,
) -> None:
    """Add or replace heads. Until the new release is whole, the folder holds the previous one."""
    folder = Path(folder)
    new = walker_files() | (training.files if training else {})
    for head in heads:
        new |= head.files()
    hashes = {name: sha256(content) for name, content in new.items()}

    with locked(folder):
        previous = _previous_release(folder, new, force)
        old = previous.manifest if previous else {"heads": {}, "files": {}, "versions": {}}
        record, versions = (training.record, training.versions) if training else (None, {})
        dropped = set()
        if "training" in old and not training and not _replaces_trained_head(old, heads, force):
            record, versions = old["training"], old["versions"]
        elif "training" in old:
            dropped = _training_evidence(old["files"]) - set(new)
        if previous and not force:
            _refuse_to_lose_edits(previous, dict.fromkeys(dropped))
            if training:
                _refuse_to_replace_exports(old, [head.name for head in heads])
        kept = {name: digest for name, digest in old["files"].items() if name not in dropped}
        entries = old["heads"] | {head.name: head.entry() for head in heads}
        new[MANIFEST] = render_manifest(entries, kept | hashes, record, versions)
        if kept | hashes != old["files"] and _is_attestation(folder / ATTESTATION):
            dropped.add(ATTESTATION)
        try:
            change_folder(folder, _git_attributes(folder) | new, dropped)
        except OSError as error:
            raise InputError(f"could not write the release in {folder}: {error.strerror}") from None


def _previous_release(folder: Path, new: Mapping[str, bytes | None], force: bool) -> Release | None:
    """Our release in the folder, if any. Refuses to overwrite what someone else put there."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; a release needs a folder")
    try:
        previous = read_release(folder) if _has_content(folder / MANIFEST) else None
    except InputError as error:
        if not force:
            raise InputError(f"{error}. Choose another --out, or replace it with --force") from None
        previous = None
    ours = previous.manifest["files"] if previous else {}
    at_stake = {*new, *(path.name for path in folder.glob("*_trees.json"))}
    foreign = sorted(name for name in at_stake if name not in ours and _has_content(folder / name))
    if foreign and not force:
        raise InputError(
            f"{folder} holds files that its manifest does not list, perhaps another exporter's: "
            f"{', '.join(foreign)}. Choose another --out, or write there all the same with --force"
        )
    if previous and not force:
        _refuse_to_lose_edits(previous, new)
    return previous


def _has_content(path: Path) -> bool:
    return path.exists() and not (path.is_file() and path.stat().st_size == 0)


def _is_attestation(path: Path) -> bool:
    return path.is_file() and b'"seal":' in path.read_bytes()


def _refuse_to_lose_edits(previous: Release, new: Mapping[str, bytes | None]) -> None:
    """`new` has each file that is about to go, with what takes its place where that is known."""
    for name, replacement in new.items():
        path, released = previous.folder / name, previous.manifest["files"].get(name)
        if not (released and path.is_file() and _has_content(path)):
            continue
        content = path.read_bytes()
        # Git may have changed the line ends, which is no edit.
        if content != replacement and released not in map(sha256, (content, content.replace(b"\r\n", b"\n"))):
            raise InputError(
                f"{path} has changed since colorpoly wrote it. Move it away, or replace it with --force"
            )


def _refuse_to_replace_exports(manifest: dict[str, Any], heads: Collection[str]) -> None:
    trained = manifest.get("training", {}).get("heads", {})
    if exported := [name for name in heads if name in manifest["heads"] and name not in trained]:
        raise InputError(
            f"{', '.join(exported)} in this release came from `colorpoly export`, and training would replace "
            "it. Choose another --out, or replace it with --force"
        )


def _replaces_trained_head(manifest: dict[str, Any], heads: Sequence[ExportedHead], force: bool) -> bool:
    replaced = [
        head.name
        for head in heads
        if head.name in manifest["training"].get("heads", {})
        and manifest["files"].get(head.booster_file) != sha256(head.booster_text.encode())
    ]
    if replaced and not force:
        raise InputError(
            f"{', '.join(replaced)} in this release came from `colorpoly train`, and its scores and folds "
            "would not describe the new model. Choose another --out, or drop that record with --force"
        )
    return bool(replaced)


def _training_evidence(names: Collection[str]) -> set[str]:
    return {name for name in names if name.startswith("evidence/") and not name.endswith("_model.txt")}


def _git_attributes(folder: Path) -> dict[str, bytes]:
    """Our line, after whatever the user's own file says."""
    path = folder / ".gitattributes"
    existing = path.read_bytes() if path.is_file() else b""
    if KEEP_LINE_ENDS.strip() in existing.splitlines():
        return {}
    return {path.name: (existing.rstrip(b"\n") + b"\n" if existing else b"") + KEEP_LINE_ENDS}
