"""What one run has opened: the files that it reads, and the child processes that it must stop."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from importlib import import_module
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from audit.io.source import Source
from audit.once import once
from audit.report.findings import Finding


class Workspace(ExitStack):
    """Holds a run's files and processes. Leaving its `with` block stops the processes."""

    def __init__(self, has_tables: bool = False) -> None:
        super().__init__()
        self.has_tables = has_tables  # so a child should import pandas as it starts
        self.sources: list[Source] = []
        self.versions: dict[str, str] = {}  # of the libraries that it has used
        self._has_ended = False

    def __exit__(self, *details: Any) -> bool | None:
        self._has_ended = True
        return super().__exit__(*details)

    def enter_context(self, context: Any) -> Any:
        entered = super().enter_context(context)
        # A thread may still be preparing for a rule that turned out not to need it.
        if self._has_ended:
            self.close()
        return entered

    def prepare_for_tables(self) -> None:
        """Imports pandas if it will be needed. Call it when about to wait for a child."""
        if self.has_tables:
            import_module("audit.io.frames")

    @once
    def file(self, path: Path, guard: str, name: str | None = None) -> Source:
        self.sources.append(source := Source(name or str(path), path, guard))
        return source

    def known(self, path: Path) -> Source | None:
        """The file at this path, if it has been opened already, under any name."""
        return next((one for one in self.sources if one.path.resolve() == path.resolve()), None)

    @once
    def shared(self, make: Callable[[], Any]) -> Any:
        """Returns this run's one instance of something that has `close`, such as a library's process."""
        return self.enter_context(closing(make()))

    def with_line(self, finding: Finding) -> Finding:
        """Gives a finding about a tree the line on which that tree begins."""
        file = next((one for one in self.sources if one.was_read and one.name == finding.file), None)
        if finding.tree is None or not (file and file.line_of_tree):
            return finding
        return replace(finding, line=file.line_of_tree(file.text(), finding.tree))

    def files_read(self) -> list[Source]:
        return sorted((source for source in self.sources if source.was_read), key=lambda source: source.name)
