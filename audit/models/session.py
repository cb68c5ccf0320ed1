"""One model in its library. Whatever the library raises becomes one of the gate's own errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np

from audit.arrays import Floats
from audit.errors import Unreadable, Unsupported
from audit.models.backend import Backend, Description
from audit.models.backends import backend_of_file, backend_of_object, how_to_install
from audit.models.lightgbm.fitted import text_of
from audit.models.pickles import unpickle
from audit.models.pipeline.fitted import FittedPipeline, best_of, takes_raw_rows
from audit.models.sklearn.estimator import EstimatorBackend


class Session:
    def __init__(self, fitted: Any = None) -> None:
        self._hold(fitted)
        self._backends: dict[int | None, Backend] = {}

    def open_data(self, content: bytes) -> None:
        backend = backend_of_file(content[:256])
        assert backend
        with _complaints(f"needs {backend.package}, which cannot be imported", Unsupported):
            import_module(backend.package)
        with _complaints(f"is damaged or was cut short. {backend.library} says", Unreadable):
            self._backends[None] = backend.from_bytes(content)

    def open_pickle(self, content: bytes, folders: list[str]) -> str | None:
        with _complaints("cannot be loaded", Unsupported):
            fitted, other_version = unpickle(content, folders)
            self._hold(fitted)
        return other_version

    def _hold(self, fitted: Any) -> None:
        """Of a pipeline, it is the last step that the other methods speak of."""
        fitted = best_of(fitted)
        self._pipeline = FittedPipeline(fitted) if takes_raw_rows(fitted) else None
        self._fitted = self._pipeline.last if self._pipeline else fitted

    def is_pipeline(self) -> bool:
        return self._pipeline is not None

    def of_pipeline(self, method: str, *arguments: Any) -> Any:
        assert self._pipeline
        return self._pipeline.call(method, *arguments)

    def is_of_a_tree_library(self) -> bool:
        with _complaints("cannot be used as a fitted model", Unsupported):
            return type(backend_of_object(self._fitted)) not in (EstimatorBackend, type(None))

    def lightgbm_text(self) -> Any:
        """Such a model has an adapter of its own."""
        return text_of(self._fitted)

    def describe(self, rounds: int | None) -> Description:
        with _complaints("cannot be used as a fitted model", Unsupported), np.errstate(all="ignore"):
            return self._backend(rounds).describe()

    def scores(self, rounds: int | None, rows: Any, raw: bool) -> Floats:
        with _complaints("refuses some rows", Unsupported), np.errstate(all="ignore"):
            return self._backend(rounds).scores(rows, raw)

    def predicted_labels(self, rounds: int | None, rows: Any) -> list[object] | None:
        with _complaints("refuses some rows", Unsupported):
            return self._backend(rounds).predicted_labels(rows)

    def _backend(self, rounds: int | None) -> Backend:
        if rounds not in self._backends:
            found = (
                backend_of_object(self._fitted) if rounds is None else self._backend(None).with_rounds(rounds)
            )
            if found is None:
                raise Unsupported(
                    f"holds a {type(self._fitted).__name__}, which has no predict. Save the fitted model "
                    "itself"
                )
            self._backends[rounds] = found
        return self._backends[rounds]


@contextmanager
def _complaints(opening: str, kind: type[Unreadable]) -> Iterator[None]:
    try:
        yield
    except Unreadable:
        raise
    except ModuleNotFoundError as error:
        raise Unsupported(how_to_install(error.name or "")) from None
    except Exception as error:  # each library has its own
        first_line = str(error).strip().partition("\n")[0]
        # Without the time and the place in the library's source.
        said = re.sub(r"^(\[[\d:]+\] )?(\(\w+\) )?(\S+:\d+: )?", "", first_line)[:200].rstrip(".: ")
        raise kind(f"{opening}: {said or type(error).__name__}") from None
