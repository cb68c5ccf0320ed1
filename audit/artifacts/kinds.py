"""The kinds of artifact, and which of them a path or a function is."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from audit.artifacts.comparison import Comparison
from audit.artifacts.function import Function
from audit.artifacts.javascript.script import Script
from audit.artifacts.onnx.comparison import OnnxComparison
from audit.artifacts.onnx.file import OnnxFile
from audit.artifacts.scores_file import ScoresComparison, ScoresFile
from audit.artifacts.tree_file import TreeFile
from audit.artifacts.user_data import UserData
from audit.errors import UsageError
from audit.models.libraries import library_of
from audit.models.reference import ReferenceModel
from audit.options.declared import CheckOptions
from audit.options.option import options_of
from audit.trees.contract import OTHER_EXPORTERS


@dataclass(frozen=True)
class Kind:
    """One kind of artifact.

    `options` are those that it takes, among the ones that not every kind does. `guard` is the rule that fails
    if its file cannot be read. `open` takes the model, the file or function, the options and the user's data.
    """

    name: str
    suffixes: tuple[str, ...]
    options: set[str]
    open: Callable[[ReferenceModel, Any, CheckOptions, UserData], Comparison]
    guard: str = "replay.whole"


OF_A_FOLDER = {"walker", "served_rows", "baseline", "attest"}
OF_A_BLACK_BOX = {"raw", "input", "tolerance"}
FUNCTION = Kind(
    "a function",
    (),
    {*OF_A_BLACK_BOX, "served_rows"},
    lambda model, function, options, data: Comparison(Function(model, function, options), data),
)
KINDS = [
    Kind(
        "ONNX",
        (".onnx",),
        {"raw", "served_rows"},
        lambda model, file, options, data: OnnxComparison(OnnxFile(model, file, options.raw), data),
        "structure.trees",
    ),
    Kind(
        "JavaScript",
        (".js", ".mjs", ".cjs"),
        {*OF_A_BLACK_BOX, "function", "served_rows"},
        lambda model, file, options, data: Comparison(Script(model, file, options), data),
    ),
    Kind(
        "tree JSON",
        (".json",),
        {"walker", "served_rows"},
        lambda model, file, _, data: Comparison(TreeFile(model, file, OTHER_EXPORTERS), data),
        "schema.strict",
    ),
    Kind(
        "scores",
        (".csv", ".tsv", ".txt", ".npy", ".gz"),
        OF_A_BLACK_BOX,
        lambda model, file, options, data: ScoresComparison(ScoresFile(model, file, options, data), data),
    ),
    FUNCTION,
]


def kind_of(subject: Path | Callable[[Any], Any]) -> Kind:
    if not isinstance(subject, Path):
        return FUNCTION
    if not subject.is_file():
        raise UsageError(f"{subject} is {'not a file or a folder' if subject.exists() else 'not there'}")
    if library := library_of(subject):
        raise UsageError(
            f"{subject} is a {library.library} model. Name what ships, and pass this as its --booster"
        )
    for kind in KINDS:
        if subject.suffix.lower() in kind.suffixes:
            return kind
    known = ", ".join(f"{kind.name} ({kind.suffixes[0]})" for kind in KINDS if kind.suffixes)
    raise UsageError(
        f"{subject} is not a folder, nor a file that the gate knows: {known}. "
        "For any other program, see `audit probes --help`"
    )


def refuse_other_kinds_options(kind: Kind | None, options: CheckOptions) -> None:
    """Refuses an option that would be overlooked. With no kind, the subject is a folder."""
    taken = {"a folder": OF_A_FOLDER} | {one.name: one.options for one in KINDS}
    subject = kind.name if kind else "a folder"
    for name, option in options_of(CheckOptions).items():
        takers = [taker for taker, names in taken.items() if name in names]
        if takers and subject not in takers and getattr(options, name):
            raise UsageError(f"{option.flag} is for {' or '.join(takers)}, not for {subject}")


def name_of(subject: Path | Callable[[Any], Any]) -> str:
    if isinstance(subject, Path):
        return subject.stem.removesuffix("_trees")
    name = str(getattr(subject, "__name__", ""))
    return name if name.isidentifier() else "function"
