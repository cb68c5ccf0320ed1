"""The kinds of artifact, and which of them a path or a function is."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from audit.artifacts.comparison import Comparison
from audit.artifacts.function import Function
from audit.artifacts.javascript.script import Script
from audit.artifacts.onnx.comparison import OnnxComparison
from audit.artifacts.onnx.file import OnnxFile, read_ahead
from audit.artifacts.onnx.opaque import OpaqueOnnx
from audit.artifacts.onnx.pipeline import open_pipeline
from audit.artifacts.scores_file import ScoresComparison, ScoresFile
from audit.artifacts.tree_file import TreeFile
from audit.artifacts.user_data import UserData
from audit.errors import UsageError
from audit.io.python_code import Imported, import_named
from audit.io.source import Source
from audit.io.workspace import Workspace
from audit.models.hosted import HostedModel
from audit.models.libraries import holds_a_pickle, library_of, refused
from audit.models.pipeline.columns import Terms
from audit.models.pipeline.model import PipelineModel
from audit.models.reference import ReferenceModel
from audit.options.declared import CheckOptions
from audit.options.option import options_of
from audit.trees.contract import OTHER_EXPORTERS, Contract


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
    # Starts on its file, while the model is opened.
    read_ahead: Callable[[Source, Workspace], None] = lambda *_: None


def open_trees(model: ReferenceModel, file: Source, contract: Contract, data: UserData) -> Comparison:
    if isinstance(model, HostedModel | PipelineModel):
        model = refused(
            model,
            f"Tree JSON cannot hold the arithmetic of {model.source.name}. Check a script that loads the "
            "trees and scores a row instead.",
        )
    return Comparison(TreeFile(model, file, contract), data)


def _open_onnx(model: ReferenceModel, file: Source, options: CheckOptions, data: UserData) -> Comparison:
    if isinstance(model, PipelineModel):
        return open_pipeline(model, file, options, data)
    if model.has_trees():
        return OnnxComparison(OnnxFile(model, file, options), data)
    return Comparison(OpaqueOnnx(model, file, options, data), data)


def _open_function(
    model: ReferenceModel, function: Imported, options: CheckOptions, data: UserData
) -> Comparison:
    if isinstance(model, PipelineModel):
        model = model.on_terms(Terms(more_values=frozenset([""])))
    return Comparison(Function(model, function, options, data), data)


OF_A_FOLDER = {"walker", "served_rows", "attest"}
# These also say how to read a version that is compared with.
OF_A_VERSION = {"function", "column"}
OF_A_BLACK_BOX = {"raw", "input", "tolerance", "domain"}
FUNCTION = Kind(
    "a function",
    (),
    {*OF_A_BLACK_BOX, "served_rows"},
    _open_function,
)
ONNX = Kind(
    "ONNX", (".onnx",), {"raw", "tolerance", "served_rows"}, _open_onnx, "structure.trees", read_ahead
)
SCRIPT = Kind(
    "JavaScript",
    (".js", ".mjs", ".cjs"),
    {*OF_A_BLACK_BOX, "function", "served_rows"},
    lambda model, file, options, data: Comparison(Script(model, file, options, data), data),
)
TREE_JSON = Kind(
    "tree JSON",
    (".json",),
    {"walker", "served_rows"},
    lambda model, file, _, data: open_trees(model, file, OTHER_EXPORTERS, data),
    "schema.strict",
)
SCORES = Kind(
    "scores",
    (".csv", ".tsv", ".txt", ".npy", ".gz"),
    {*OF_A_BLACK_BOX, "column"},
    lambda model, file, options, data: ScoresComparison(ScoresFile(model, file, options, data), data),
)
KINDS = [ONNX, SCRIPT, TREE_JSON, SCORES, FUNCTION]


def subject_of(given: Any) -> Path | Imported:
    """What the user named: a path, or a function. That may be given as FILE.py:NAME or MODULE:NAME."""
    if isinstance(given, str | os.PathLike):
        if os.path.lexists(given) or not re.fullmatch(r"(.+\.py|[\w.]{2,}):[\w.]+", os.fspath(given)):
            return Path(given)
        subject = import_named(os.fspath(given))
    else:
        name = str(getattr(given, "__name__", ""))
        subject = Imported(given, name if name.isidentifier() else "function", [])
    if not callable(subject.value) or isinstance(subject.value, type):
        raise UsageError(
            f"check takes a path, or a function such as model.predict, not {type(subject.value).__name__}"
        )
    return subject


def kind_of(subject: Path | Imported) -> Kind:
    if not isinstance(subject, Path):
        return FUNCTION
    if not subject.is_file():
        raise UsageError(f"{subject} is {'not a file or a folder' if subject.exists() else 'not there'}")
    if library_of(subject) or holds_a_pickle(subject):
        flag = "--booster" if library_of(subject) else "--model"
        raise UsageError(f"{subject} is a trained model. Name what ships, and pass this as its {flag}")
    for kind in KINDS:
        if subject.suffix.lower() in kind.suffixes:
            return kind
    if subject.suffix == ".py":
        raise UsageError(f"name the function too, as in {subject}:predict")
    known = ", ".join(f"{kind.name} ({kind.suffixes[0]})" for kind in KINDS if kind.suffixes)
    raise UsageError(
        f"{subject} is not a folder, nor a file that the gate knows: {known}. "
        "For any other program, see `audit probes --help`"
    )


def refuse_other_kinds_options(kind: Kind | None, options: CheckOptions, baseline: Kind | None) -> None:
    """Refuses an option that would be overlooked. With no kind, the subject is a folder."""
    taken = {"a folder": OF_A_FOLDER} | {one.name: one.options for one in KINDS}
    subject = kind.name if kind else "a folder"
    for name, option in options_of(CheckOptions).items():
        takers = [taker for taker, names in taken.items() if name in names]
        is_baselines = baseline and name in baseline.options & OF_A_VERSION
        if takers and subject not in takers and getattr(options, name) and not is_baselines:
            raise UsageError(f"{option.flag} is for {' or '.join(takers)}, not for {subject}")


def name_of(subject: Path | Imported) -> str:
    return subject.stem.removesuffix("_trees") if isinstance(subject, Path) else subject.name
