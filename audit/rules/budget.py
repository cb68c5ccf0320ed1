import gzip

from audit.artifacts.javascript.page import Call
from audit.artifacts.walked_trees import WalkedTrees
from audit.errors import UsageError
from audit.evidence import Evidence
from audit.files.source import Source
from audit.model.random_rows import random_rows
from audit.release.folder import MANIFEST
from audit.report.results import Finding
from audit.report.rule import Established, NotApplicable, NotRun, Observations, Rule, with_evidence
from audit.rules.baseline import baseline, models_of_either
from audit.settings import suggestion

BUDGET_MS = 10
TIMED_ROWS = 10
ROUNDS = 3


def size(evidence: Evidence, file: Source) -> Observations:
    """Each file that the browser fetches is within the size limits.

    Set max-bytes, max-gzip-bytes or both in [tool.colorpoly.audit]. They apply to each tree file and to the
    walker. Gzip is at level 6, as most servers have it.
    """
    settings = evidence.settings
    for key, limit in (("max-bytes", settings.max_bytes), ("max-gzip-bytes", settings.max_gzip_bytes)):
        if limit is None:
            continue
        is_zipped = key == "max-gzip-bytes"
        measured = len(gzip.compress(file.content(), 6) if is_zipped else file.content())
        fact = f"{measured:,} bytes{' gzipped' if is_zipped else ''}, and {key} is {limit:,}."
        if measured > limit:
            yield Finding(f"It is {fact}", file.name, fix="Train fewer or smaller trees.")
        else:
            yield Established(f"{file.name} is {fact}")


def _fetched_files(evidence: Evidence) -> list[Source]:
    if evidence.settings.max_bytes is None and evidence.settings.max_gzip_bytes is None:
        raise NotApplicable("No limit on size is set.")
    files = [*(trees.source for trees in evidence.tree_files()), *evidence.walkers()]
    return [file for file in files if file.exists]


def scores(evidence: Evidence) -> Observations:
    """The pass-one scores are within their limits.

    Set min-scores for AUC, accuracy, F1 and R2, and max-scores for MAE, in [tool.colorpoly.audit]. The scores
    are the manifest's; provenance.scores checks that they are true.
    """
    settings = evidence.settings
    if not (settings.min_scores or settings.max_scores):
        raise NotApplicable("No limit on scores is set.")
    if not evidence.claims("training"):
        raise NotRun("Limits on scores are set, but the release records no scores.")
    models = evidence.folder().training_record()["heads"]
    for key, by_model in (("min-scores", settings.min_scores), ("max-scores", settings.max_scores)):
        for model, limits in by_model.items():
            if model not in models:
                raise UsageError(f"{key} names the model {model}. {suggestion(model, models)}")
            for metric, limit in limits.items():
                if metric not in models[model]["scores"]:
                    raise UsageError(
                        f"{key} names {model}.{metric}. {suggestion(metric, models[model]['scores'])}"
                    )
                if (metric == "mae") != (key == "max-scores"):
                    raise UsageError(f"{model}.{metric} under {key} would only refuse better models")
                value = models[model]["scores"][metric]["value"]
                fact = f"{model}: {metric} is {value:.4g}, and its limit in {key} is {limit:g}."
                if value > limit if key == "max-scores" else value < limit:
                    yield Finding(fact, MANIFEST, fix="Look at the data and settings that trained it.")
                else:
                    yield Established(fact)


def speed(artifact: WalkedTrees) -> Observations:
    """Each model scores a row within 10 ms in warm V8.

    The time is this machine's, and a phone's will be longer. It only ever warns, since a timing must not make
    a gate flaky.
    """
    rows = random_rows(artifact.model.forest(), artifact.contract())[:TIMED_ROWS]
    rounds = [artifact.answers(rows, Call(takes_turns=False)) for _ in range(ROUNDS)]
    if any(answers.refusal for answers in rounds):
        raise NotRun(f"The walker cannot score {artifact.name}; see replay.")
    milliseconds = 1000 * min(answers.seconds for answers in rounds) / len(rows)
    if milliseconds > BUDGET_MS:
        message = f"One row takes {milliseconds:.1f} ms, and the budget is {BUDGET_MS} ms."
        yield Finding(message, artifact.source.name, fix="Train fewer or shallower trees.", warning=True)
    else:
        yield Established(f"{artifact.name}: {milliseconds:.2g} ms a row.")


RULES = [
    Rule("budget.size", "trees and walker within size limits", size, with_evidence(_fetched_files), "budget"),
    Rule("budget.scores", "scores within their limits", scores, topic="budget"),
    Rule(
        "budget.baseline", "compared with the baseline", baseline, with_evidence(models_of_either), "budget"
    ),
    Rule("budget.speed", "under 10 ms a row", speed, Evidence.walked_trees, topic=None, runs_code=True),
]
