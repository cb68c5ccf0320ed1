"""Which kind of artifact a lone file or function is, and what its user says of it."""

import math
import re
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from audit.artifacts.artifact import Artifact, UserData
from audit.artifacts.function import Function
from audit.artifacts.javascript.context import Context
from audit.artifacts.javascript.script import Script
from audit.artifacts.onnx.file import OnnxFile
from audit.artifacts.scores_file import ScoresFile
from audit.artifacts.tree_file import TreeFile
from audit.errors import UsageError
from audit.io.source import Source
from audit.models.reference import Model
from audit.trees.contract import OTHER_EXPORTERS, Contract

Lone = Path | Callable[[Any], Any]

SUFFIXES = {
    "ONNX": (".onnx",),
    "JavaScript": (".js", ".mjs", ".cjs"),
    "tree JSON": (".json",),
    "scores": (".csv", ".tsv", ".txt", ".npy", ".gz"),
}
# The rule that fails if such a file cannot be read.
GUARDS = {"ONNX": "structure.trees", "tree JSON": "schema.strict"}
# Which kinds each flag is for.
FLAGS = {
    "--function": ("JavaScript",),
    "--raw": ("JavaScript", "a function", "scores", "ONNX"),
    "--input": ("JavaScript", "a function", "scores"),
    "--tolerance": ("JavaScript", "a function", "scores"),
    "--walker": ("a folder", "tree JSON"),
    "--served-rows": ("a folder", "tree JSON", "JavaScript", "a function", "ONNX"),
    "--baseline": ("a folder",),
    "--attest": ("a folder",),
}


@dataclass(frozen=True)
class Terms:
    """What the user says of code that the gate cannot read."""

    function: str | None = None
    raw: bool = False
    input: str | None = None
    tolerance: float | None = None

    def __post_init__(self) -> None:
        if self.input not in (None, "float32", "float64"):
            raise UsageError("--input takes float32 or float64")
        if not isinstance(self.tolerance, int | float | None) or not 0 <= (self.tolerance or 0) < math.inf:
            raise UsageError("--tolerance takes a number, such as 1e-6")
        if self.function is not None and not re.fullmatch(r"(?!\d)[\w$]+(\.[\w$]+)*", str(self.function)):
            raise UsageError("--function takes a name, such as score or Model.score")

    def flags(self) -> list[str]:
        return [f"--{name}" for name, value in vars(self).items() if value]

    def contract(self) -> Contract:
        return replace(
            OTHER_EXPORTERS,
            float32=self.input == "float32",
            whole_categories=True,
            gives_raw=bool(self.raw),
            tolerance=self.tolerance or 0,
        )


def kind_of(subject: Lone) -> str:
    if not isinstance(subject, Path):
        return "a function"
    if subject.is_dir():
        return "a folder"
    if not subject.is_file():
        raise UsageError(f"{subject} is {'not a file or a folder' if subject.exists() else 'not there'}")
    with subject.open("rb") as file:
        if re.match(rb"(\xef\xbb\xbf)?tree\r?\n", file.read(10)):
            raise UsageError(
                f"{subject} is a LightGBM model. Name what ships, and pass this as its --booster"
            )
    for kind, suffixes in SUFFIXES.items():
        if subject.suffix.lower() in suffixes:
            return kind
    raise UsageError(
        f"{subject} is not a folder, nor a file that the gate knows: "
        ".onnx, .js, .mjs, .json, or scores as .csv "
        "or .npy. For any other program, see `audit probes --help`"
    )


def refuse_other_kinds_flags(kind: str, flags: list[str]) -> None:
    for flag in flags:
        if kind not in FLAGS[flag]:
            raise UsageError(f"{flag} is for {' or '.join(FLAGS[flag])}, not for {kind}")


def name_of(subject: Lone) -> str:
    if isinstance(subject, Path):
        return subject.stem.removesuffix("_trees")
    name = str(getattr(subject, "__name__", ""))
    return name if name.isidentifier() else "function"


def lone_artifact(
    subject: Lone,
    given_file: Callable[[Path, str], Source],
    model: Model,
    data: UserData,
    terms: Terms,
    cleanup: ExitStack,
) -> Artifact:
    name, kind, contract = name_of(subject), kind_of(subject), terms.contract()
    if not isinstance(subject, Path):
        return Function(name, subject, model, data, contract)
    source = given_file(subject, GUARDS.get(kind, "replay.whole"))
    if kind == "tree JSON":
        return TreeFile(name, source, model, OTHER_EXPORTERS, data)
    if kind == "ONNX":
        return OnnxFile(name, source, model, data, terms.raw, cleanup)
    if kind == "JavaScript":
        return Script(
            name,
            Context(source, None, cleanup, Script.mend, terms.function or "score"),
            model,
            data,
            contract,
        )
    if not data.rows:
        raise UsageError(f"{subject} is taken for scores, so it needs --rows FILE: the rows that were scored")
    return ScoresFile(name, source, model, data, contract)
