"""Whether the JSON files are well formed."""

from audit.artifacts.folder import ATTESTATION, GRIDS_JSON, SCHEMAS
from audit.artifacts.tree_layouts import schema_of
from audit.checks.export.context import ExportContext
from audit.checks.rule import Subject, rule
from audit.io.source import Source
from audit.report.observations import Observations, Passed

FORMAT = "the files' format"


def each_json_file(context: ExportContext) -> list[Subject]:
    files = [trees.source for trees in context.tree_files()]
    if context.has_folder:
        names = {*SCHEMAS} if context.folder().is_release() else {GRIDS_JSON}
        if context.options.attest:
            names.discard(ATTESTATION)
        files += [context.folder().file(name) for name in SCHEMAS if name in names]
    return [Subject(file, file=file.name) for file in files if file.exists]


@rule("schema.strict", "strict JSON", topic=FORMAT, each=each_json_file)
def strict(file: Source) -> Observations:
    """Every JSON file is strict JSON.

    Python writes NaN and Infinity, which a browser refuses, and parsers disagree about a repeated key. This
    rule also fails a file that is cut short, empty, binary, a Git LFS pointer or a link out of the folder.
    """
    file.parse()
    yield Passed(f"{file.name} is strict JSON.")


@rule("schema.valid", "files meet their schemas", topic=FORMAT, each=each_json_file, is_main=True)
def valid(file: Source) -> Observations:
    """Every JSON file meets its published schema.

    The schemas fix each file's keys and types. They are in the project's schemas/ folder, and any JSON
    Schema validator can use them. JSON files that are not part of a release are left alone.
    """
    with file.reading():
        file.validate(SCHEMAS.get(file.name) or schema_of(file.parse()))
    yield Passed(f"{file.name} meets its schema.")
