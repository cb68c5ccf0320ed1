import hashlib

from audit.artifacts import folder as names
from audit.artifacts.folder import MANIFEST
from audit.artifacts.tree_file import TreeFile
from audit.checks.export import other_files
from audit.checks.export.context import Evidence
from audit.report.results import Finding
from audit.report.rule import Established, Observations, Rule, with_evidence
from audit.wording import count, some

EXPORT_AGAIN = "Export again, rather than editing a release."


def hashes(evidence: Evidence, name: str) -> Observations:
    """Every listed file is inside the folder and has its recorded SHA-256.

    This finds a file that was edited, swapped, converted or lost after the release was written. Whoever can
    change a file can change the manifest too, so it guards against accidents and not against forgery.
    """
    folder = evidence.folder()
    if not names.stays_inside(name):
        yield Finding(f"It lists {name}, which is outside the folder.", MANIFEST, fix=EXPORT_AGAIN)
        return
    source, listed = folder.file(name), folder.manifest()["files"][name]
    if not source.exists and name.startswith("evidence/"):
        given = {names.booster_file(file.name): file.model.source for file in evidence.tree_files()}
        source = given.get(name, source)
        if not source.exists:
            raise names.undeployed(name)
    # A booster given on the command line counts by its text, however it was saved.
    if source.sha256() == listed or (source.name != name and source.text_has_hash(listed)):
        yield Established(f"{name} matches.")
    elif hashlib.sha256(source.content().replace(b"\r\n", b"\n")).hexdigest() == listed:
        fix = "Commit the release's .gitattributes, and check the files out again."
        yield Finding("Its line ends were changed to CRLF after the release.", source.name, fix=fix)
    else:
        yield Finding(
            "It does not match its hash: it changed after the release.", source.name, fix=EXPORT_AGAIN
        )


def models(evidence: Evidence) -> Observations:
    """The manifest lists every model in the folder, and every file that its claims need.

    A model left over from an earlier export would be served beside the new ones, with nothing to vouch for
    it.
    """
    folder = evidence.folder()
    manifest = folder.manifest()
    for name in folder.models_present:
        if name not in manifest["heads"]:
            yield Finding(
                "The manifest does not list it.", name + names.TREES, fix="Remove it, or export it."
            )
    needed = {names.WALKER, names.MODULE_WALKER} if folder.has_own_module() else {names.WALKER}
    for name, entry in manifest["heads"].items():
        files = (name + names.TREES, names.booster_file(name))
        needed.update(files)
        if (entry["trees"], entry["booster"]) != files or name not in folder.model_names():
            yield Finding(f"Its model {name} must be in {' and '.join(files)}.", MANIFEST, fix=EXPORT_AGAIN)
    if folder.claims("grids"):
        needed |= {names.GRIDS_NPZ, names.GRIDS_JSON}
    if folder.claims("training"):
        needed |= {
            names.VERIFICATION,
            *(h["pass_one_booster"] for h in manifest["training"]["heads"].values()),
        }
    elif names.VERIFICATION in manifest["files"]:
        yield Finding(
            "It lists the evidence of training, but claims no training.", MANIFEST, fix=EXPORT_AGAIN
        )
    if unlisted := sorted(needed - manifest["files"].keys()):
        yield Finding(f"It has no hash for {some(unlisted)}.", MANIFEST, fix=EXPORT_AGAIN)
    yield Established(f"It lists {some(manifest['heads'])}.")


def columns(evidence: Evidence, file: TreeFile) -> Observations:
    """The manifest and the tree files agree on objective, trees, column count and column names.

    An extractor in another language takes its column order from the manifest.
    """
    forest, listed = file.forest(), evidence.folder().manifest()["heads"][file.name]
    facts = {
        "objective": file.document()["objective"],
        "n_features": forest.n_features,
        "n_trees": forest.n_trees,
        "feature_names": list(forest.feature_names or file.model.forest().feature_names),
    }
    if wrong := [key for key, fact in facts.items() if listed[key] != fact]:
        yield Finding(f"It disagrees with {file.source.name} on {some(wrong)}.", MANIFEST, fix=EXPORT_AGAIN)
    else:
        yield Established(f"{file.name}: {count(forest.n_features, 'column')}, named alike.")


def copies(evidence: Evidence, name: str) -> Observations:
    """A compressed copy, such as NAME_trees.json.gz, unpacks to the file beside it.

    Many servers send the .gz or .br file in place of the one that was asked for, so a copy left over from an
    earlier export is what browsers would get.
    """
    copy, original = evidence.folder().file(name), evidence.folder().file(name.rpartition(".")[0])
    if not original.exists:
        yield Finding(f"There is no {original.name} for it to be a copy of.", name, fix="Remove it.")
        return
    with copy.reading("manifest.copies"):
        unpacked = other_files.unpack(copy.content(), copy.path.suffix, len(original.content()) + 1)
    if unpacked == original.content():
        yield Established(f"{name} unpacks to {original.name}.")
    else:
        yield Finding(
            f"It is not a copy of today's {original.name}.",
            name,
            fix="Compress the file again, or remove it.",
        )


def others(evidence: Evidence) -> Observations:
    """No sessions, folds file or feature rows are inside the release.

    A release gets published whole. The gate looks at the start of each file that the manifest does not list,
    and knows the files that colorpoly reads and writes, and tables with the models' columns. It names the
    other unlisted files in a warning, since it cannot tell what they are. It does not open archives, or the
    folders .git, .venv and node_modules, and names those too.
    """
    folder, settings = evidence.folder(), evidence.settings
    manifest = folder.manifest()
    expected = {
        *manifest["files"],
        *_compressed_copies(evidence),
        MANIFEST,
        names.ATTESTATION,
        ".gitattributes",
    }
    expected.update(
        file.name for file in (*(trees.source for trees in evidence.tree_files()), *evidence.walkers())
    )
    given = {path.resolve(): "rows that you gave the gate" for path in settings.personal_files()}
    columns = [entry["feature_names"] for entry in manifest["heads"].values()]
    # The survey's models share their first columns, which `colorpoly features` writes by themselves.
    widths = {*map(len, columns), sum(len(set(column)) == 1 for column in zip(*columns, strict=False))}
    unknown = []
    for name in other_files.all_files(folder.path):
        if name in expected:
            continue
        path = folder.path / name
        if kind := other_files.personal_data_in(path, columns, widths) or given.get(path.resolve()):
            fix = "Move it out of the release. If it has been published or committed, remove it there too."
            yield Finding(f"It holds {kind}, and would be published with the release.", name, fix=fix)
        else:
            unknown.append(name)
    if unknown:
        message = (
            f"The folder also holds {count(len(unknown), 'file')} that it does not list: {some(unknown, 20)}."
        )
        yield Finding(message, MANIFEST, fix="Remove what should not be published.", warning=True)
    yield Established("No unlisted file begins as sessions, folds or feature rows do.")


def _compressed_copies(evidence: Evidence) -> list[str]:
    folder = evidence.folder()
    shipped = {*folder.manifest_if_sound().get("files", ()), MANIFEST, names.WALKER, names.MODULE_WALKER}
    return [
        path.name
        for path in sorted(folder.path.iterdir())
        if path.suffix in other_files.COMPRESSED and (path.stem in shipped or path.stem.endswith(names.TREES))
    ]


def _listed_files(evidence: Evidence) -> list[str]:
    return list(evidence.folder().manifest()["files"])


def _listed_models(evidence: Evidence) -> list[TreeFile]:
    listed = evidence.folder().manifest()["heads"]
    return [file for file in evidence.tree_files() if file.name in listed]


RULES = [
    Rule("manifest.hashes", "files match their hashes", hashes, with_evidence(_listed_files)),
    Rule("manifest.models", "no model missing or unlisted", models),
    Rule("manifest.copies", "compressed copies are current", copies, with_evidence(_compressed_copies)),
    Rule("manifest.others", "no personal data found inside", others),
    Rule("manifest.columns", "counts and names agree", columns, with_evidence(_listed_models)),
]
