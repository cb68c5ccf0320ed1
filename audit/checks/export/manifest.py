"""Whether a folder is as it was released, and holds nothing else."""

import hashlib
from pathlib import Path

from audit.artifacts import folder as names
from audit.artifacts.folder import MANIFEST, Folder
from audit.artifacts.tree_file import TreeFile
from audit.checks.export import other_files
from audit.checks.export.context import ExportContext
from audit.checks.rule import Subject, rule
from audit.report.findings import Finding
from audit.report.observations import Observations, Passed
from audit.wording import count, some

EXPORT_AGAIN = "Export again, rather than editing a release."
FOLDER = "the files' hashes, and what else is in the folder"
PERSONAL_DATA = "personal data"


def has_manifest(context: ExportContext) -> None:
    context.folder().manifest()


def gets_published(context: ExportContext) -> None:
    if not context.folder().is_deployed():
        has_manifest(context)


def each_listed_file(context: ExportContext) -> list[Subject]:
    folder = context.folder()
    return [
        Subject(context, name, file=name) for name in folder.manifest()["files"] if not folder.may_lack(name)
    ]


def each_listed_model(context: ExportContext) -> list[Subject]:
    listed = context.folder().manifest()["heads"]
    return [Subject(context, file, model=file.name) for file in context.tree_files() if file.name in listed]


def each_copy(context: ExportContext) -> list[Subject]:
    return [Subject(context, name, file=name) for name in _compressed_copies(context.folder())]


def _compressed_copies(folder: Folder) -> list[str]:
    shipped = {*folder.manifest_if_sound().get("files", ()), MANIFEST, names.WALKER, names.MODULE_WALKER}
    return [
        path.name
        for path in sorted(folder.path.iterdir())
        if path.suffix in other_files.COMPRESSED and (path.stem in shipped or path.stem.endswith(names.TREES))
    ]


@rule("manifest.hashes", "files match their hashes", topic=FOLDER, each=each_listed_file, is_main=True)
def hashes(context: ExportContext, name: str) -> Observations:
    """Every listed file is inside the folder and has its recorded SHA-256.

    This finds a file that was edited, swapped, converted or lost after the release was written. Whoever can
    change a file can change the manifest too, so it guards against accidents and not against forgery.
    """
    folder = context.folder()
    if not names.stays_inside(name):
        yield Finding(
            f"It lists {name}, which is outside the folder.",
            MANIFEST,
            cause="outside the folder",
            fix=EXPORT_AGAIN,
        )
        return
    source, listed = folder.file(name), folder.manifest()["files"][name]
    if not source.exists and name.startswith("evidence/"):
        given = {names.booster_file(file.name): file.model.source for file in context.tree_files()}
        source = given.get(name, source)
        if not source.exists:
            raise names.undeployed(name)
    # A booster given on the command line counts by its text, however it was saved.
    if source.sha256() == listed or (source.name != name and source.text_has_hash(listed)):
        yield Passed(f"{name} matches.")
    elif hashlib.sha256(source.content().replace(b"\r\n", b"\n")).hexdigest() == listed:
        fix = "Commit the release's .gitattributes, and check the files out again."
        yield Finding(
            "Its line ends were changed to CRLF after the release.",
            source.name,
            cause="line ends changed",
            fix=fix,
        )
    else:
        yield Finding(
            "It does not match its hash: it changed after the release.",
            source.name,
            cause="changed file",
            fix=EXPORT_AGAIN,
        )


@rule("manifest.models", "no model missing or unlisted", topic=FOLDER, needs=has_manifest)
def models(context: ExportContext) -> Observations:
    """The manifest lists every model in the folder, and every file that its claims need.

    A model left over from an earlier export would be served beside the new ones, with nothing to vouch for
    it.
    """
    folder = context.folder()
    manifest = folder.manifest()
    for name in folder.models_present:
        if name not in manifest["heads"]:
            yield Finding(
                "The manifest does not list it.",
                name + names.TREES,
                cause="unlisted model",
                fix="Remove it, or export it.",
            )
    needed = {names.WALKER, names.MODULE_WALKER} if folder.has_own_module() else {names.WALKER}
    for name, entry in manifest["heads"].items():
        files = (name + names.TREES, names.booster_file(name))
        needed.update(files)
        if (entry["trees"], entry["booster"]) != files or name not in folder.model_names():
            yield Finding(
                f"Its model {name} must be in {' and '.join(files)}.",
                MANIFEST,
                cause="misplaced model",
                fix=EXPORT_AGAIN,
            )
    if folder.claims("grids"):
        needed |= {names.GRIDS_NPZ, names.GRIDS_JSON}
    if folder.claims("training"):
        needed |= {
            names.VERIFICATION,
            *(h["pass_one_booster"] for h in manifest["training"]["heads"].values()),
        }
    elif names.VERIFICATION in manifest["files"]:
        yield Finding(
            "It lists the evidence of training, but claims no training.",
            MANIFEST,
            cause="unclaimed training",
            fix=EXPORT_AGAIN,
        )
    if unlisted := sorted(needed - manifest["files"].keys()):
        yield Finding(f"It has no hash for {some(unlisted)}.", MANIFEST, cause="no hash", fix=EXPORT_AGAIN)
    yield Passed(f"It lists {some(manifest['heads'])}.")


@rule("manifest.columns", "counts and names agree", topic=FOLDER, each=each_listed_model)
def columns(context: ExportContext, file: TreeFile) -> Observations:
    """The manifest and the tree files agree on objective, trees, column count and column names.

    An extractor in another language takes its column order from the manifest.
    """
    forest, listed = file.forest(), context.folder().manifest()["heads"][file.name]
    facts = {
        "objective": file.document()["objective"],
        "n_features": forest.n_features,
        "n_trees": forest.n_trees,
        "feature_names": list(forest.feature_names or file.model.forest().feature_names),
    }
    if wrong := [key for key, fact in facts.items() if listed[key] != fact]:
        yield Finding(
            f"It disagrees with {file.source.name} on {some(wrong)}.",
            MANIFEST,
            cause="misdescribed model",
            fix=EXPORT_AGAIN,
        )
    else:
        yield Passed(f"{file.name}: {count(forest.n_features, 'column')}, named alike.")


@rule("manifest.copies", "compressed copies are current", topic=FOLDER, each=each_copy)
def copies(context: ExportContext, name: str) -> Observations:
    """A compressed copy, such as NAME_trees.json.gz, unpacks to the file beside it.

    Many servers send the .gz or .br file in place of the one that was asked for, so a copy left over from an
    earlier export is what browsers would get.
    """
    copy, original = context.folder().file(name), context.folder().file(name.rpartition(".")[0])
    if not original.exists:
        yield Finding(
            f"There is no {original.name} for it to be a copy of.",
            name,
            cause="orphan copy",
            fix="Remove it.",
        )
        return
    with copy.reading("manifest.copies"):
        unpacked = other_files.unpack(copy.content(), copy.path.suffix, len(original.content()) + 1)
    if unpacked == original.content():
        yield Passed(f"{name} unpacks to {original.name}.")
    else:
        yield Finding(
            f"It is not a copy of today's {original.name}.",
            name,
            cause="stale copy",
            fix="Compress the file again, or remove it.",
        )


@rule(
    "manifest.others",
    "no personal data found inside",
    topic=FOLDER,
    needs=gets_published,
    grave=(PERSONAL_DATA,),
)
def others(context: ExportContext) -> Observations:
    """No sessions, folds file or feature rows are inside the release.

    A release gets published whole. The gate looks at the start of each file that the manifest does not list,
    and knows the files that colorpoly reads and writes, and rows in every format that --rows takes. It names
    the other unlisted files in a warning, since it cannot tell what they are. It does not open archives
    other than zip, or the folders .git, .venv and node_modules. In a site that has no manifest, the warning
    names only those.
    """
    folder, options = context.folder(), context.options
    manifest = {} if folder.is_deployed() else folder.manifest()
    expected = {
        *manifest.get("files", ()),
        *_compressed_copies(folder),
        MANIFEST,
        names.ATTESTATION,
        ".gitattributes",
    }
    expected.update(
        file.name for file in (*(trees.source for trees in context.tree_files()), *context.walkers())
    )
    personal = (*options.rows.values(), *options.served_rows.values(), options.sessions, options.folds)
    given = {path.resolve(): "rows that you gave the gate" for path in personal if isinstance(path, Path)}
    if manifest:
        columns = [entry["feature_names"] for entry in manifest["heads"].values()]
    else:
        columns = [file.forest().feature_names or file.columns().names for file in context.tree_files()]
    # The survey's models share their first columns, which `colorpoly features` writes by themselves.
    widths = {*map(len, columns), sum(len(set(column)) == 1 for column in zip(*columns, strict=False))}
    unknown = []
    for name in other_files.all_files(folder.path):
        if name in expected:
            continue
        path = folder.path / name
        if kind := other_files.personal_data_in(path, columns, widths) or given.get(path.resolve()):
            fix = "Move it out of the release. If it has been published or committed, remove it there too."
            yield Finding(
                f"It holds {kind}, and would be published with the release.",
                name,
                cause=PERSONAL_DATA,
                fix=fix,
            )
        elif manifest or path.is_dir() or path.suffix.lower() in other_files.ARCHIVES:
            # A site has many files of its own, so there only the unopened ones are named.
            unknown.append(name)
    if unknown:
        files = count(len(unknown), "file")
        message = f"The folder also holds {files} that the gate cannot vouch for: {some(unknown, 20)}."
        yield Finding(
            message,
            MANIFEST if manifest else None,
            cause="unlisted files",
            fix="Remove what should not be published.",
            warning=True,
        )
    yield Passed("No unlisted file begins as sessions, folds or feature rows do.")
