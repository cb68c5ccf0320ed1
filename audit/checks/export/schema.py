from audit.artifacts.folder import ATTESTATION, GRIDS_JSON, SCHEMAS
from audit.artifacts.tree_layouts import schema_of
from audit.checks.export.context import Evidence
from audit.io.source import Source
from audit.report.rule import Established, Observations, Rule


def strict(file: Source) -> Observations:
    """Every JSON file is strict JSON.

    Python writes NaN and Infinity, which a browser refuses, and parsers disagree about a repeated key. This
    rule also fails a file that is cut short, empty, binary, a Git LFS pointer or a link out of the folder.
    """
    file.parse()
    yield Established(f"{file.name} is strict JSON.")


def valid(file: Source) -> Observations:
    """Every JSON file meets its published schema.

    The schemas fix each file's keys and types. They are in the project's schemas/ folder, and any JSON
    Schema validator can use them. JSON files that are not part of a release are left alone.
    """
    with file.reading():
        file.validate(SCHEMAS.get(file.name) or schema_of(file.parse()))
    yield Established(f"{file.name} meets its schema.")


def _json_files(evidence: Evidence) -> list[Source]:
    if not evidence.has_folder:
        return [trees.source for trees in evidence.tree_files()]
    folder = evidence.folder()
    names = [*SCHEMAS] if folder.is_release() else [GRIDS_JSON]
    if evidence.attesting and ATTESTATION in names:
        names.remove(ATTESTATION)
    files = [*(trees.source for trees in evidence.tree_files()), *map(folder.file, names)]
    return [file for file in files if file.exists]


RULES = [
    Rule("schema.strict", "strict JSON", strict, _json_files),
    Rule("schema.valid", "files meet their schemas", valid, _json_files),
]
