"""Limits on size and on speed."""

import gzip

from audit.arrays import Floats
from audit.artifacts.comparison import Comparison
from audit.artifacts.function import Function
from audit.artifacts.javascript.realm import Call
from audit.artifacts.walked_trees import WalkedTrees
from audit.checks.compare.context import CompareContext
from audit.checks.export.subjects import each_scorer, require_code, require_comparable
from audit.checks.rule import Subject, rule
from audit.io.source import Source
from audit.probes.random_rows import random_rows
from audit.report.findings import Finding
from audit.report.observations import NotApplicable, NotRun, Observations, Passed
from audit.wording import count

BUDGET_MS = 10
TIMED_ROWS = 10
LONGEST_TIMING = 1  # seconds


def each_fetched_file(context: CompareContext) -> list[Subject]:
    models = context.export.models.values()
    has_limit = context.options.max_bytes or context.options.max_gzip_bytes
    if any(isinstance(one.artifact, Function) or not one.takes_any_row for one in models):
        raise NotApplicable(
            "The gate was not given the file that ships.", needs="the file that ships" if has_limit else None
        )
    if not has_limit:
        raise NotApplicable("No limit on size is set.", needs="max-bytes or max-gzip-bytes in the settings")
    return [
        *(
            Subject(context, one.artifact.files(), model=one.name, file=one.artifact.source.name)
            for one in models
        ),
        *(
            Subject(context, context.export.files_of(walker), file=walker.name)
            for walker in context.export.walkers()
        ),
    ]


@rule(
    "budget.size",
    "trees and walker within size limits",
    topic="size limits",
    each=each_fetched_file,
    is_main=True,
)
def size(context: CompareContext, files: list[Source]) -> Observations:
    """Each file that the browser fetches is within the size limits.

    Set max-bytes, max-gzip-bytes or both in [tool.colorpoly.audit]. They apply to each tree file and to the
    walker. A script counts together with all that it imports. Gzip is at level 6, as most servers have it.
    """
    limits = {"max-bytes": context.options.max_bytes, "max-gzip-bytes": context.options.max_gzip_bytes}
    file, imports = files[0], f" with {count(len(files) - 1, 'import')}" if files[1:] else ""
    for key, limit in limits.items():
        if limit is None:
            continue
        is_zipped = key == "max-gzip-bytes"
        measured = sum(len(gzip.compress(one.content(), 6) if is_zipped else one.content()) for one in files)
        fact = f"{measured:,} bytes{' gzipped' if is_zipped else ''}{imports}, and {key} is {limit:,}."
        if measured > limit:
            yield Finding(f"It is {fact}", file.name, cause="too large", fix="Train fewer or smaller trees.")
        else:
            yield Passed(f"{file.name} is {fact}")


def has_walker(comparison: Comparison) -> None:
    require_code(comparison)
    if not isinstance(comparison.artifact, WalkedTrees):
        raise NotApplicable("This is for tree JSON.")


# A timing says nothing about whether the release is right, so it has no part in the verdict's line.
@rule(
    "budget.speed",
    "under 10 ms a row",
    topic="speed",
    each=lambda context: each_scorer(context.export),
    needs=has_walker,
    runs_code=True,
    area=lambda _: None,
)
def speed(comparison: Comparison) -> Observations:
    """Each model scores a row within 10 ms in warm V8.

    This is processor time, so a busy machine does not bring the warning on. It is this machine's, and a
    phone's will be longer. The rule only ever warns.
    """
    require_comparable(comparison)
    artifact = comparison.artifact
    assert isinstance(artifact, WalkedTrees)
    rows = random_rows(artifact.model.forest(), artifact.contract())[:TIMED_ROWS]
    if (milliseconds := _milliseconds_a_row(artifact, rows)) < BUDGET_MS:
        yield Passed(f"{artifact.name}: under {int(milliseconds) + 1} ms a row.")
        return
    message = f"One row takes {milliseconds:.0f} ms of processor time, and the budget is {BUDGET_MS} ms."
    yield Finding(
        message, artifact.source.name, cause="too slow", fix="Train fewer or shallower trees.", warning=True
    )


def _milliseconds_a_row(artifact: WalkedTrees, rows: Floats) -> float:
    artifact.page.require_loaded(artifact.trees)
    engine, n_rows = artifact.page.start(), 0
    before = engine.seconds_used()
    while True:
        if artifact.predict(rows, Call(takes_turns=False)).error:
            raise NotRun(f"The walker cannot score {artifact.name}; see replay.")
        n_rows, seconds = n_rows + len(rows), engine.seconds_used() - before
        # Processor time is counted in coarse ticks, so a figure anywhere near the budget needs a longer run.
        if (milliseconds := 1000 * seconds / n_rows) < BUDGET_MS / 2 or seconds >= LONGEST_TIMING:
            return milliseconds
