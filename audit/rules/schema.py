from audit.evidence import Evidence
from audit.files.source import Source
from audit.release.folder import ATTESTATION, GRIDS_JSON, SCHEMAS
from audit.report.rule import Established, Observations, each


def strict(evidence: Evidence) -> Observations:
    """Every JSON file is strict JSON.

    Python writes NaN and Infinity, which a browser refuses, and parsers disagree about a repeated key. This
    rule also meets a file that is cut short, empty, binary, a Git LFS pointer or a link out of the folder.
    """

    def check(source: Source) -> Observations:
        source.parsed  # noqa: B018 (loading is the check)
        yield Established(f"{source.name} is strict JSON.")

    return each(_json_files(evidence), check)


def valid(evidence: Evidence) -> Observations:
    """Every JSON file meets its published schema.

    The schemas fix each file's keys and types. They are in the project's schemas/ folder, and any JSON
    Schema validator can use them. JSON files that are not part of a release are left alone.
    """

    def check(source: Source) -> Observations:
        source.document  # noqa: B018 (loading is the check)
        yield Established(f"{source.name} meets its schema.")

    return each(_json_files(evidence), check)


def _json_files(evidence: Evidence) -> list[Source]:
    folder = evidence.folder
    names = [name for name in SCHEMAS if not (name == ATTESTATION and evidence.attesting)]
    others = [folder.file(name) for name in names if folder.is_ours or name == GRIDS_JSON]
    return [source for source in (*(head.trees for head in evidence.heads), *others) if source.exists]
