"""The libraries that the gate knows, and which of them a model belongs to."""

from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from audit.arrays import Floats
from audit.errors import Unsupported, UsageError
from audit.io.source import InMemory, Source
from audit.io.workspace import Workspace
from audit.models.connection import Local, Remote
from audit.models.hosted import HostedModel
from audit.models.lightgbm.adapter import LightGBMModel
from audit.models.lightgbm.learner import Learner as Learner
from audit.models.pickles import is_pickle
from audit.models.pipeline.black_box import Pipeline
from audit.models.pipeline.model import PipelineModel
from audit.models.reference import ReferenceModel
from audit.once import in_background
from audit.report.observations import NotRun, Unavailable
from colorpoly.io.text import refuse_placeholder

LIBRARIES: list[type[ReferenceModel]] = [LightGBMModel, HostedModel]

START_BYTES = 256
FORMATS = "LightGBM's text, XGBoost's JSON or UBJSON, or CatBoost's .cbm or JSON"


def library_of(path: Path) -> type[ReferenceModel] | None:
    start = _start_of(path)
    return next((library for library in LIBRARIES if library.recognises(start)), None)


def holds_a_pickle(path: Path) -> bool:
    return is_pickle(path, _start_of(path))


def open_file(name: str, source: Source, workspace: Workspace, if_absent: NotRun) -> ReferenceModel:
    """Opens a model in a data format. Whatever is wrong with the file shows when a rule asks for it."""
    library = library_of(source.path)
    return library(name, source, workspace) if library else _NoModel(name, source, workspace, if_absent)


def open_any_file(name: str, source: Source, workspace: Workspace, if_absent: NotRun) -> ReferenceModel:
    """Opens a pickle too, which runs its code."""
    if not holds_a_pickle(source.path):
        return open_file(name, source, workspace, if_absent)
    session = Remote(source, workspace, is_pickle=True)
    in_background(session.open)
    workspace.prepare_for_tables()
    with suppress(Unavailable), source.reading():
        return _held_by(session, name, source, workspace)
    # Its rules will say what is wrong with the file.
    return HostedModel(name, source, workspace, session)


def open_fitted(name: str, fitted: Any, workspace: Workspace) -> ReferenceModel:
    for library in LIBRARIES:
        if model := library.from_fitted(name, fitted, workspace):
            return model
    if not hasattr(fitted, "predict") or isinstance(fitted, type):
        raise UsageError(
            f"a model is a path, or a fitted object with predict, not this {type(fitted).__name__}"
        )
    source = InMemory(f"the model given for {name}", "", "structure.booster")
    try:
        with source.reading():
            model = _held_by(Local(fitted), name, source, workspace)
        model.load()
    except Unavailable as reason:
        raise UsageError(str(reason)) from None
    return model


def _held_by(session: Remote | Local, name: str, source: Source, workspace: Workspace) -> ReferenceModel:
    found = session.call("lightgbm_text")
    model = (
        LightGBMModel.from_text(name, workspace, *found)
        if found
        else HostedModel(name, source, workspace, session)
    )
    if not session.call("is_pipeline"):
        return model
    last = model if found or session.call("is_of_a_tree_library") else None
    return PipelineModel(name, source, workspace, Pipeline(session), last)


def refused(model: ReferenceModel, reason: str) -> ReferenceModel:
    """Stands for a model that cannot be compared with what it was given for."""
    return _NoModel(model.name, model.source, model.workspace, NotRun(reason), is_refused=True)


def no_model(name: str, workspace: Workspace) -> ReferenceModel:
    """Stands for the model of an artifact that was given alone."""
    reason = NotRun(f"{name} was given without its model.")
    return _NoModel(name, Source(name, Path(), "structure.booster"), workspace, reason, is_refused=True)


def _start_of(path: Path) -> bytes:
    # Reading it whole will say why it cannot be read.
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(START_BYTES)
    return b""


class _NoModel(ReferenceModel):
    """Stands for a file that is absent, damaged or no library's, and raises the reason."""

    library = "the model's library"

    def __init__(
        self, name: str, source: Source, workspace: Workspace, reason: NotRun, is_refused: bool = False
    ) -> None:
        super().__init__(name, source, workspace)
        self._reason, self._is_refused = reason, is_refused

    @classmethod
    def recognises(cls, start: bytes) -> bool:
        return False

    def forest(self) -> NoReturn:
        if self._is_refused or not self.source.exists:
            raise self._reason
        with self.source.reading():
            refuse_placeholder(self.source.content())
            raise Unsupported(f"is not a model as save_model writes it: {FORMATS}")

    def scores(self, rows: Floats, raw: bool) -> NoReturn:
        self.forest()
