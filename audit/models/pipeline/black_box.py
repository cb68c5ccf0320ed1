"""Calls to a fitted pipeline, which may refuse the rows."""

from typing import Any

from audit.arrays import Floats, Ints
from audit.io.rows import Names
from audit.models.connection import Local, Remote
from audit.models.pipeline.fitted import Digest, Outline, Refusal
from audit.once import once


class Refused(Exception):
    """The pipeline raised an error. `text` may quote a row, so it is never shown."""

    def __init__(self, kind: str, text: str) -> None:
        super().__init__(kind)
        self.kind, self.text = kind, text


class Pipeline:
    def __init__(self, session: Remote | Local) -> None:
        self.session = session

    @once
    def outline(self) -> Outline:
        outline: Outline = self._call("outline")
        return outline

    def scores(self, frame: Any) -> Floats:
        scores: Floats = self._call("scores", frame)
        return scores

    def labels(self, frame: Any) -> Names:
        return list(self._call("labels", frame))

    def matrix(self, frame: Any, wanted: Ints | None, categories: dict[int, Names]) -> Floats:
        matrix: Floats = self._call("matrix", frame, wanted, categories)
        return matrix

    def is_sparse(self, frame: Any) -> bool:
        return bool(self._call("is_sparse", frame))

    def digest(self, frame: Any) -> Digest | None:
        """None if it refuses any of the rows."""
        try:
            digest: Digest = self._call("digest", frame)
        except Refused:
            return None
        return digest if len(digest.hashes) == len(frame) else None

    def _call(self, method: str, *arguments: Any) -> Any:
        answer = self.session.call("of_pipeline", method, *arguments)
        if isinstance(answer, Refusal):
            raise Refused(answer.kind, answer.text)
        return answer
