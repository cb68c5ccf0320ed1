"""The way to a model's session: in a child process for a file, and in this one for an object."""

import pickle
import threading
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from audit.errors import Unreadable, Unsupported
from audit.io.child import Child, Died, OverLimit, python_child
from audit.io.source import Source
from audit.io.workspace import Workspace
from audit.models.backends import backend_of_file
from audit.models.session import Session
from audit.once import once
from audit.report.findings import Finding
from audit.report.ledger import Caveat

SECONDS, SECONDS_PER_BYTE, SECONDS_PER_ROW = 60, 1e-6, 0.01
MEMORY, MEMORY_PER_BYTE = 2**32, 200


class Remote:
    """A file's session, in a child process. A damaged file may crash its library, or hang it."""

    def __init__(self, source: Source, workspace: Workspace, is_pickle: bool) -> None:
        self._source, self._workspace, self._is_pickle = source, workspace, is_pickle

    @once
    def _child(self) -> Child:
        child = python_child("The model's library", "audit.models.host", *self._arguments())
        started: Child = self._workspace.enter_context(closing(child))
        return started

    def _arguments(self) -> list[str]:
        """For a data file, its package and what that needs. Other slow imports are then held back."""
        backend = None if self._is_pickle else backend_of_file(self._source.content()[:256])
        return [backend.package, *backend.needs] if backend else []

    @once
    def open(self) -> Any:
        """Loads the file. Returns words that say so if another version of its library saved it."""
        if not self._is_pickle:
            return self._ask("open_data", self._source.content())
        folders = [str(Path.cwd()), str(self._source.path.resolve().parent)]
        return self._ask("open_pickle", self._source.content(), folders)

    def call(self, method: str, *arguments: Any) -> Any:
        self.open()
        return self._ask(method, *arguments)

    def _ask(self, method: str, *arguments: Any) -> Any:
        size, n_rows = (
            len(self._source.content()),
            sum(len(one) for one in arguments if hasattr(one, "shape")),
        )
        request = pickle.dumps((method, arguments))
        seconds, memory = (
            SECONDS + size * SECONDS_PER_BYTE + n_rows * SECONDS_PER_ROW,
            MEMORY + MEMORY_PER_BYTE * size + 10 * len(request),
        )
        try:
            reply, blobs = self._child().ask({"command": "call"}, request, seconds=seconds, memory=memory)
        except OverLimit as stop:
            raise Unsupported(f"{stop} in its library, and may be damaged") from None
        except Died as stop:
            if stop.is_crash:
                raise Unreadable("is damaged: it crashes its library") from None
            raise
        if "error" in reply:
            raise (Unreadable if reply["is_damage"] else Unsupported)(reply["error"])
        return pickle.loads(blobs[0])


class Local:
    """The session of an object that the caller holds."""

    def __init__(self, fitted: Any) -> None:
        self._session, self._turn = Session(fitted), threading.Lock()

    def open(self) -> None:
        pass

    def call(self, method: str, *arguments: Any) -> Any:
        with self._turn:
            return getattr(self._session, method)(*arguments)


def version_doubts(session: Remote | Local, source: Source) -> Iterator[Finding | Caveat]:
    if other_version := session.open():
        yield Caveat("as another version of its library loads", source.name)
        fix = "Run the gate with the version that saved it."
        message = f"It {other_version}. It may not predict here as it did there."
        yield Finding(message, source.name, cause="another version", fix=fix, warning=True)
