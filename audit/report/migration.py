"""A ledger for a report that was saved before reports had one."""

from audit.report.ledger import Cell, Ledger, RuleInfo, Skip
from audit.report.results import Report, Result

# By rule or family, as those reports had them: the topic, and what it needs where it does not apply.
TOPICS = {
    "schema": ("the files' format", None),
    "structure": ("the files' format", None),
    "manifest": ("the files' hashes, and what else is in the folder", None),
    "parity": ("the trees against the model's, split by split", "a file whose trees can be read"),
    "parity.rounding": ("the rounding of thresholds", None),
    "parity.edges": ("scores at special inputs, such as NaN", None),
    "replay": ("the code that runs the model", None),
    "replay.rows": ("predictions on your own rows", "--rows"),
    "property": ("the survey's colour arithmetic", None),
    "leakage": ("target leakage in training", "a folds file"),
    "provenance": ("the release's origin in its training data", None),
    "skew": ("serving skew", "--served-rows"),
    "budget.scores": ("accuracy", "--rows and --target, or limits in the settings"),
    "budget.baseline": ("comparison with the last release", "--baseline"),
    "budget.disclosure": ("the risk that two releases give a person away", None),
    "budget.size": ("size limits", "a limit in the settings"),
    "budget.speed": ("speed", None),
    "encoder": ("leaks from a row's own label", None),
    "encoder.holdout": ("leaks from the hold-out", "--holdout"),
    "encoder.time": ("leaks from later rows", "--time"),
    "encoder.groups": ("groups on both sides of the hold-out", "--groups"),
}
NO_LIMITS = "No limit on scores is set."


def ledger_of(report: Report) -> Ledger:
    """Returns the report's ledger. An older report gets one cell for each rule."""
    if isinstance(report.ledger, Ledger):
        return report.ledger
    rules = [RuleInfo(one.rule, one.title, one.claim, one.claim, _topic(one)[0]) for one in report.results]
    return Ledger(rules, [_cell(result) for result in report.results])


def _topic(result: Result) -> tuple[str, str | None]:
    return TOPICS.get(result.rule) or TOPICS.get(result.family) or (result.title, None)


def _cell(result: Result) -> Cell:
    blocks = result.status != "not_applicable"
    skips = [Skip(reason, None if blocks else _topic(result)[1], blocks=blocks) for reason in result.lacking]
    if NO_LIMITS in result.established:
        skips.append(Skip(NO_LIMITS, "a limit in the settings", "limits on accuracy"))
    return Cell(result.rule, result.status, findings=result.findings, passed=result.established, skips=skips)
