"""One file under audit, read once, so that the bytes that are hashed are the bytes that are checked."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from audit.errors import Unreadable, Unsupported
from audit.io.files import read_bytes
from audit.io.strict_json import parse_json
from audit.once import once
from audit.report.findings import Finding
from audit.report.observations import Failed, NotRun
from colorpoly.io.text import decode

DAMAGED, MISSING = "damaged file", "missing file"
RESTORE = "Restore the file, or make it again."


class Source:
    """A file that is read on demand.

    `guard` is the rule that fails if it cannot be read. With `inside`, no link may lead out of that folder.
    """

    # From its text and a tree's number to that tree's line. Whoever reads trees from it sets this.
    line_of_tree: Callable[[str, int], int | None] | None = None

    def __init__(self, name: str, path: Path, guard: str, inside: Path | None = None) -> None:
        self.name, self.path, self.guard = name, path, guard
        self._inside = inside
        self.was_read = False

    @property
    def exists(self) -> bool:
        return os.path.lexists(self.path)

    @contextmanager
    def reading(self, rule: str | None = None) -> Iterator[None]:
        """Turns a reader's complaint into this file's finding, under `rule` or else its guard."""
        try:
            yield
        except Unsupported as error:
            raise NotRun(f"{self.name} was not checked: it {error}.") from None
        except Unreadable as error:
            place = self.name, error.tree, error.node
            finding = Finding(f"It {error}.", *place, cause=DAMAGED, fix=RESTORE, line=error.line)
            raise Failed(rule or self.guard, finding) from None

    @once
    def content(self) -> bytes:
        if not self.exists:
            raise Failed("manifest.hashes", Finding("It is missing.", self.name, cause=MISSING, fix=RESTORE))
        with self.reading():
            if self._inside and not Path(os.path.realpath(self.path)).is_relative_to(self._inside.resolve()):
                raise Unreadable("leads outside the folder, so it would not ship with it")
            content = read_bytes(self.path)
        self.was_read = True
        return content

    @once
    def sha256(self) -> str:
        return hashlib.sha256(self.content()).hexdigest()

    def text_has_hash(self, sha256: str) -> bool:
        """Whether it has that hash, whatever its line ends, and with or without a byte order mark."""
        return sha256 in (self.sha256(), hashlib.sha256(self.text().encode()).hexdigest())

    def text(self) -> str:
        with self.reading():
            return decode(self.content())

    @once
    def parse(self) -> Any:
        with self.reading():
            return parse_json(self.text())

    @once
    def validate(self, schema: str) -> dict[str, Any]:
        """The parsed JSON, once it has met that schema."""
        # jsonschema is slow to import, and many runs read no JSON.
        from audit.io.schemas import check_schema

        document: dict[str, Any] = self.parse()
        with self.reading("schema.valid" if self.guard == "schema.strict" else None):
            check_schema(document, schema)
        return document


class InMemory(Source):
    """Text that was handed over in Python, and is checked as if it were a file."""

    def __init__(self, name: str, text: str, guard: str) -> None:
        super().__init__(name, Path(name), guard)
        self._text = text

    @property
    def exists(self) -> bool:
        return True

    def content(self) -> bytes:
        return self._text.encode()
