import gzip

from audit.engines.v8 import PageModel
from audit.errors import UsageError
from audit.evidence import Evidence
from audit.evidence.head import Head
from audit.evidence.loaded import Missing, Unclaimed
from audit.evidence.walker import WalkerFile
from audit.files.source import Source
from audit.model.random_rows import whole_rows
from audit.release.folder import MANIFEST, WALKER
from audit.report.results import Finding
from audit.report.rule import Established, Observations, each
from audit.rules.page import on_each_head
from audit.settings import suggestion

BUDGET_MS = 10
TIMED_ROWS = 20
ROUNDS = 4


def size(evidence: Evidence) -> Observations:
    """Each file that the browser fetches is within the size limits.

    Set max-bytes, max-gzip-bytes or both in [tool.colorpoly.audit]. They apply to each tree file and to the
    walker. Gzip is at level 6, as most servers have it.
    """
    settings = evidence.settings
    if settings.max_bytes is None and settings.max_gzip_bytes is None:
        raise Unclaimed("No limit on size is set.")

    def check(source: Source) -> Observations:
        for key, limit in (("max-bytes", settings.max_bytes), ("max-gzip-bytes", settings.max_gzip_bytes)):
            if limit is not None:
                measured = len(gzip.compress(source.content, 6) if "gzip" in key else source.content)
                fact = f"{measured:,} bytes{' gzipped' * ('gzip' in key)}, and {key} is {limit:,}."
                if measured > limit:
                    yield Finding(f"It is {fact}", source.name, fix="Train fewer or smaller trees.")
                else:
                    yield Established(f"{source.name} is {fact}")

    walker = evidence.folder.file(WALKER)
    return each([*(head.trees for head in evidence.heads), *[walker] * walker.exists], check)


def scores(evidence: Evidence) -> Observations:
    """The pass-one scores are within their limits.

    Set min-scores for AUC, accuracy, F1 and R2, and max-scores for MAE, in [tool.colorpoly.audit]. The scores
    are the manifest's; provenance.scores checks that they are true.
    """
    settings = evidence.settings
    if not (settings.min_scores or settings.max_scores):
        raise Unclaimed("No limit on scores is set.")
    if not evidence.folder.claims("training"):
        raise Missing("Limits on scores are set, but the release records no scores.")
    heads = evidence.training.record["heads"]
    for key, by_head in (("min-scores", settings.min_scores), ("max-scores", settings.max_scores)):
        for head, limits in by_head.items():
            if head not in heads:
                raise UsageError(f"{key} names the head {head}. {suggestion(head, heads)}")
            for metric, limit in limits.items():
                if metric not in heads[head]["scores"]:
                    raise UsageError(
                        f"{key} names {head}.{metric}. {suggestion(metric, heads[head]['scores'])}"
                    )
                if (metric == "mae") != (key == "max-scores"):
                    raise UsageError(f"{head}.{metric} under {key} would only refuse better models")
                value = heads[head]["scores"][metric]["value"]
                fact = f"{head}: {metric} is {value:.4g}, and its limit in {key} is {limit:g}."
                if value > limit if key == "max-scores" else value < limit:
                    yield Finding(fact, MANIFEST, fix="Look at the data and settings that trained it.")
                else:
                    yield Established(fact)


def speed(evidence: Evidence) -> Observations:
    """Each head scores a row within 10 ms in warm V8.

    The time is this machine's, and a phone's will be longer. It only ever warns, since a timing must not make
    a gate flaky.
    """

    def check(head: Head, _: WalkerFile, model: PageModel) -> Observations:
        rows = whole_rows(head.export, exact_everywhere=False)[:TIMED_ROWS]
        rounds = [model.answers(rows) for _ in range(ROUNDS)]
        if any(answers.problem for answers in rounds):
            raise Missing(f"The walker cannot score {head.name}; see replay.")
        milliseconds = 1000 * min(answers.seconds for answers in rounds) / len(rows)
        if milliseconds > BUDGET_MS:
            message = f"One row takes {milliseconds:.1f} ms, and the budget is {BUDGET_MS} ms."
            yield Finding(message, head.trees.name, fix="Train fewer or shallower trees.", warning=True)
        else:
            yield Established(f"{head.name}: {milliseconds:.2g} ms a row.")

    return on_each_head(evidence, check)
