import hashlib

from audit.artifacts.tree_file import TreeFile
from audit.evidence import Evidence
from audit.release import folder as names
from audit.release.folder import MANIFEST
from audit.report.message import count, some
from audit.report.results import Finding
from audit.report.rule import Established, Observations, Rule, with_evidence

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
    digest = source.sha256() if source.name == name else hashlib.sha256(source.text().encode()).hexdigest()
    if digest == listed:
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
    needed = {names.WALKER}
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


def _listed_files(evidence: Evidence) -> list[str]:
    return list(evidence.folder().manifest()["files"])


def _listed_models(evidence: Evidence) -> list[TreeFile]:
    listed = evidence.folder().manifest()["heads"]
    return [file for file in evidence.tree_files() if file.name in listed]


RULES = [
    Rule("manifest.hashes", "files match their hashes", hashes, with_evidence(_listed_files)),
    Rule("manifest.models", "nothing missing or unlisted", models),
    Rule("manifest.columns", "counts and names agree", columns, with_evidence(_listed_models)),
]
