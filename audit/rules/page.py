"""Running a check on each head, under each walker."""

from collections.abc import Callable

from audit.artifacts.tree_layouts import is_extended
from audit.engines.v8 import Page, PageModel
from audit.evidence import Evidence
from audit.evidence.head import Head
from audit.evidence.loaded import Missing
from audit.evidence.walker import WalkerFile
from audit.report.results import Finding
from audit.report.rule import Observations, each

HeadCheck = Callable[[Head, WalkerFile, PageModel], Observations]


def on_each_head(evidence: Evidence, check: HeadCheck, heads: list[Head] | None = None) -> Observations:
    """One page for all heads, as in a browser, so that a walker that confuses its models shows it."""

    def on_page(walker: WalkerFile) -> Observations:
        with walker.page() as page:
            yield from each(heads or evidence.heads, lambda head: check(head, walker, _add(page, head)))

    blamed = set()
    for observation in each(evidence.walkers, on_page):
        if isinstance(observation, Finding):
            # One fault in a walker shows on every head.
            fault = observation.file, observation.warning and observation.message.partition(":")[0]
            if fault in blamed:
                continue
            blamed.add(fault)
        yield observation


def must_be_exact(head: Head, walker: WalkerFile) -> bool:
    """Another exporter's walker on plain trees is excused at the two inputs of parity.edges."""
    return walker.ours or is_extended(head.trees.document)


def _add(page: Page, head: Head) -> PageModel:
    export, booster = head.export, head.booster.model.forest
    if (export.n_features, export.n_classes) != (booster.n_features, booster.n_classes):
        raise Missing(f"{head.name} has other columns or classes than its booster; see parity.")
    return page.add(head.trees.text, export)
