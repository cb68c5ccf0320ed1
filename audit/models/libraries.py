"""The libraries that the gate knows, and which of them a model belongs to."""

from pathlib import Path
from typing import Any, NoReturn

from audit.arrays import Floats
from audit.errors import Unsupported, UsageError
from audit.io.source import Source
from audit.io.workspace import Workspace
from audit.models.lightgbm.adapter import LightGBMModel
from audit.models.reference import ReferenceModel
from audit.report.observations import NotRun

LIBRARIES: list[type[ReferenceModel]] = [LightGBMModel]

START_BYTES = 256


def library_of(path: Path) -> type[ReferenceModel] | None:
    if not path.is_file():
        return None
    try:
        with path.open("rb") as file:
            start = file.read(START_BYTES)
    except OSError:
        return None  # reading it whole will say why
    return next((library for library in LIBRARIES if library.recognises(start)), None)


def open_file(name: str, source: Source, workspace: Workspace, if_absent: NotRun) -> ReferenceModel:
    """Opens a saved model. Whatever is wrong with the file shows when a rule asks for it."""
    library = library_of(source.path)
    return library(name, source, workspace) if library else _NoModel(name, source, workspace, if_absent)


def open_fitted(name: str, fitted: Any, workspace: Workspace) -> ReferenceModel:
    for library in LIBRARIES:
        if model := library.from_fitted(name, fitted, workspace):
            return model
    raise UsageError(f"boosters takes paths or fitted {_names()} models, not this {type(fitted).__name__}")


def _names() -> str:
    return " or ".join(library.library for library in LIBRARIES)


class _NoModel(ReferenceModel):
    """Stands for a file that is absent, damaged or no library's, and raises the reason."""

    library = "the model's library"

    def __init__(self, name: str, source: Source, workspace: Workspace, if_absent: NotRun) -> None:
        super().__init__(name, source, workspace)
        self._if_absent = if_absent

    @classmethod
    def recognises(cls, start: bytes) -> bool:
        return False

    def forest(self) -> NoReturn:
        if not self.source.exists:
            raise self._if_absent
        self.source.text()
        with self.source.reading():
            raise Unsupported(f"is not a {_names()} text model; write one with save_model")

    def scores(self, rows: Floats, raw: bool) -> NoReturn:
        self.forest()
