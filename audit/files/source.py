"""One file under audit, read once, so that the bytes that are hashed are the bytes that are checked."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from audit.artifacts.tree_layouts import is_extended
from audit.errors import Unreadable
from audit.evidence.loaded import Damaged, Lacking, loaded
from audit.files.schemas import check_schema
from audit.files.strict_json import parse_json
from audit.files.text import decode, read_bytes
from audit.report.results import Finding

RESTORE = "Restore the file, or make it again."


class Source:
    def __init__(self, name: str, path: Path, inside: Path | None = None, schema: str | None = None) -> None:
        self.name, self.path, self.schema = name, path, schema
        self._inside = inside
        self.was_read = False

    @property
    def exists(self) -> bool:
        return os.path.lexists(self.path)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turns a reader's complaint into this file's finding."""
        try:
            yield
        except Unreadable as error:
            raise Damaged(Finding(f"It {error}.", self.name, error.tree, error.node, fix=RESTORE)) from None

    @loaded
    def content(self) -> bytes:
        with self.reading():
            if not self.exists:
                raise Unreadable("is missing")
            if self._inside and not Path(os.path.realpath(self.path)).is_relative_to(self._inside.resolve()):
                raise Unreadable("leads outside the folder, so it would not ship with it")
            content = read_bytes(self.path)
        self.was_read = True
        return content

    @loaded
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @loaded
    def text(self) -> str:
        with self.reading():
            return decode(self.content)

    @loaded
    def parsed(self) -> Any:
        with self.reading():
            return parse_json(self.text)

    @loaded
    def document(self) -> dict[str, Any]:
        """The parsed JSON, once it has met its schema."""
        assert self.schema
        with self.reading():
            extended = self.schema == "trees" and is_extended(self.parsed)
            check_schema(self.parsed, "trees-extended" if extended else self.schema)
        document: dict[str, Any] = self.parsed
        return document

    def parsed_or_none(self) -> Any:
        try:
            return self.parsed
        except Lacking:
            return None
