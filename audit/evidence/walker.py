"""A tree_walker.js under audit."""

from collections.abc import Iterator
from contextlib import contextmanager

from audit.child import Worker
from audit.engines.v8 import Page, Walker, WalkerBroken
from audit.evidence.loaded import Damaged, loaded
from audit.files.source import Source
from audit.report.results import Finding


class WalkerFile:
    def __init__(self, source: Source, ours: bool, worker: Worker) -> None:
        self.source, self.ours, self._worker = source, ours, worker

    @loaded
    def _walker(self) -> Walker:
        return Walker(self._worker, self.source.text)

    @contextmanager
    def page(self) -> Iterator[Page]:
        try:
            with self._walker.page() as page:
                yield page
        except WalkerBroken as error:
            fix = "Mend the walker, or ship the one that `colorpoly export` writes."
            raise Damaged(Finding(f"It {str(error).rstrip('.')}.", self.source.name, fix=fix)) from None
