"""From what the user named to the versions that it holds."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from audit.artifacts import kinds
from audit.artifacts.comparison import Comparison
from audit.artifacts.folder import Folder, names_colorpoly
from audit.artifacts.tree_file import TreeFile
from audit.artifacts.user_data import UserData
from audit.checks.compare.versions.black_box import CodeVersion, SavedVersion
from audit.checks.compare.versions.model import ModelVersion
from audit.checks.compare.versions.onnx import OnnxVersion
from audit.checks.compare.versions.tree_json import TreeJsonVersion
from audit.checks.compare.versions.version import Recorded, Version
from audit.checks.export.context import ExportContext
from audit.checks.rule import Context
from audit.io.python_code import Imported
from audit.io.source import InMemory, Source
from audit.io.workspace import Workspace
from audit.models import pickles
from audit.models.libraries import holds_a_pickle, library_of, no_model, open_any_file, open_fitted
from audit.options.declared import CheckOptions, PredictorOptions
from audit.report.observations import NotRun, Unavailable
from audit.trees.contract import COLORPOLY, OTHER_EXPORTERS

# Such a file is taken for a model even if it is damaged.
MODEL_SUFFIXES = {*pickles.SUFFIXES, ".cbm", ".ubj"}


class Side:
    """One side of a comparison: a folder, a file, a function, a fitted model or predictions in memory.

    `role` names it where it has no name of its own.
    """

    def __init__(self, given: Any, role: str, workspace: Workspace, options: PredictorOptions) -> None:
        self._role, self._workspace, self._options = role, workspace, options
        is_named = isinstance(given, str | os.PathLike) or (callable(given) and not hasattr(given, "predict"))
        self._given = kinds.subject_of(given) if is_named else given
        self.path = (
            self._given.path if isinstance(self._given, Imported) else self._given if is_named else None
        )
        self.label = str(self.path or f"the {type(given).__name__} given as {role}")
        self.is_function, is_folder = (
            isinstance(self._given, Imported),
            bool(self.path and self.path.is_dir()),
        )
        # A folder's files may have the same names as the other side's, so the report does not list them.
        self.folder = Folder(self.path, opened=[]) if self.path and is_folder else None
        self.kind = (
            None if is_folder or not is_named or _is_model(self._given) else kinds.kind_of(self._given)
        )

    def release(self) -> ExportContext:
        assert self.folder
        return ExportContext(self._workspace, self.folder, CheckOptions())

    def versions(self) -> dict[str, Version]:
        """By the model's name. A pickle is loaded here, which runs its code."""
        if self.folder:
            release = self.release()
            return {
                name: TreeJsonVersion(comparison, recorded_scores(release, name))
                for name, comparison in release.models.items()
            }
        version = self._version()
        return {version.name: version}

    def own_paths(self) -> list[Path]:
        if self.folder:
            return [*self.folder.own_paths(), *self.folder.path.glob("evidence/*")]
        if isinstance(self._given, Imported):
            return self._given.files
        return [file.path for file in self._version().files()] if self.kind else [*filter(None, [self.path])]

    def _version(self) -> Version:
        given, workspace = self._given, self._workspace
        if not self.path:
            if hasattr(given, "__array__") or isinstance(given, list | tuple):
                return SavedVersion(self._role, InMemory(self.label, "", "replay.whole"), [], given)
            return ModelVersion(open_fitted(self._role, given, workspace))
        name = kinds.name_of(given)
        if isinstance(given, Imported):
            return CodeVersion(name, given, workspace, self._options)
        source = workspace.file(given, self.kind.guard if self.kind else "structure.booster")
        if not self.kind:
            return ModelVersion(
                open_any_file(name, source, workspace, NotRun(f"{given} is not there.")), source
            )
        if self.kind is kinds.ONNX:
            return OnnxVersion(name, source, workspace)
        if self.kind is kinds.SCRIPT:
            return CodeVersion(name, source, workspace, self._options)
        if self.kind is kinds.SCORES:
            return SavedVersion(name, source, self._options.column)
        return _lone_tree_file(name, source, workspace)


def recorded_scores(release: Context, model: str) -> Recorded:
    """The scores that `colorpoly train` recorded for a model, if any."""
    models = release.folder().training_record()["heads"] if release.claims("training") else {}
    return dict(models[model]["scores"]) if model in models else {}


def runs_code(given: Path) -> bool:
    """Whether opening it would run Python: it is a pickle, or it is no file and may name a function."""
    return holds_a_pickle(given) or (not os.path.lexists(given) and ":" in given.name)


def _is_model(given: Path | Imported) -> bool:
    return isinstance(given, Path) and bool(
        library_of(given) or holds_a_pickle(given) or (given.is_file() and given.suffix in MODEL_SUFFIXES)
    )


def _lone_tree_file(name: str, source: Source, workspace: Workspace) -> Version:
    contract = OTHER_EXPORTERS
    with suppress(Unavailable):
        contract = COLORPOLY if names_colorpoly(source.parse()) else contract
    return TreeJsonVersion(Comparison(TreeFile(no_model(name, workspace), source, contract), UserData({})))
