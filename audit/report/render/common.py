"""What every format says in the same way."""

import re
from dataclasses import dataclass

from msgspec.structs import replace

from audit.report.message import figure, printable, with_interval
from audit.report.results import Finding, Number, Report, Result, Score, Status, Waiver

STATUS_LABELS: dict[Status, str] = {
    "pass": "pass",
    "fail": "FAIL",
    "warn": "warn",
    "waived": "waived",
    "attested": "attested",
    "not_run": "NOT RUN",
    "not_applicable": "not applicable",
    "deselected": "deselected",
}
SIMULATED = "Trained on simulated sessions: the scores say nothing about people."
METRICS = {
    "auc": "AUC",
    "accuracy": "accuracy",
    "f1": "F1",
    "log_loss": "log loss",
    "mae": "MAE",
    "rmse": "RMSE",
    "r2": "R2",
    "pinball": "pinball loss",
}
YOUR_SCORE_COLUMNS = ("Model", "Score", "Your rows (95% interval)", "Predicting the average")
REPLAY_COLUMNS = ("Model", "Trees", "Rows", "Leaves reached", "Splits reached", "max|delta|")


def without_log_commands(text: str) -> str:
    """CI services obey a line that starts with ::, and ##name[ anywhere. A backslash breaks both."""
    return re.sub(r"(?m)^ *:(?=:)|#(?=#\w*\[)", lambda order: order[0] + "\\", text)


def is_skipped(result: Result) -> bool:
    return result.status in ("not_applicable", "deselected")


def place(finding: Finding) -> str:
    parts = (
        ("", finding.file),
        ("tree ", finding.tree),
        ("node ", finding.node),
        ("column ", finding.column),
    )
    return printable(", ".join(f"{label}{value}" for label, value in parts if value is not None))


def label(finding: Finding) -> str:
    return "WAIVED" if finding.waived_because else "WARN" if finding.warning else "FAIL"


def lines(finding: Finding) -> list[str]:
    closing = (
        f"Waived: {finding.waived_because}"
        if finding.waived_because
        else finding.fix and f"Fix: {finding.fix}"
    )
    return [printable(line) for line in (*finding.message.split("\n"), closing) if line]


def findings(report: Report) -> list[tuple[Result, Finding]]:
    """Failures first. Findings that differ only in their file become one."""
    merged: list[tuple[Result, Finding]] = []
    for result in report.results:
        alike: dict[str, list[Finding]] = {}
        for finding in result.findings:
            alike.setdefault(repr(replace(finding, file=None)), []).append(finding)
        for first, *rest in alike.values():
            others = ", ".join(printable(other.file) for other in rest)
            also = f"\nThe same holds for {others}." if rest else ""
            merged.append((result, replace(first, message=first.message + also)))
    return sorted(merged, key=lambda pair: ("FAIL", "WARN", "WAIVED").index(label(pair[1])))


def gaps(report: Report) -> dict[str, list[str]]:
    """Each reason why something was not examined, with the rules that it held up."""
    rules_by_reason: dict[str, list[str]] = {}
    for result in report.results:
        for reason in () if is_skipped(result) else result.lacking:
            rules_by_reason.setdefault(printable(reason), []).append(printable(result.rule))
    return rules_by_reason


def skips(report: Report) -> dict[tuple[Status, str], list[str]]:
    """The rules that were not meant to run, by status and reason."""
    rules: dict[tuple[Status, str], list[str]] = {}
    for result in filter(is_skipped, report.results):
        rules.setdefault((result.status, " ".join(result.lacking)), []).append(result.rule)
    return rules


def waiver_line(waiver: Waiver) -> str:
    return printable(f"{waiver.rule}{waiver.limited_to}: {waiver.reason}")


@dataclass(frozen=True)
class ReplaySummary:
    rows: str
    leaves: str
    splits: str
    max_delta: str


def replay_summary(report: Report, head: str) -> ReplaySummary:
    batches = [batch for batch in report.replays if batch.head == head]
    if not batches:
        return ReplaySummary("0", "-", "-", "not run")
    leaves = splits = "-"
    for batch in batches:
        if batch.leaves_reachable is not None:
            leaves = _share(batch.leaves_reached or 0, batch.leaves_reachable)
            splits = _share(batch.splits_reached or 0, batch.splits_reachable or 0)
    delta = max(_size(batch.max_delta) for batch in batches)
    # Each walker gets the same rows.
    rows = sum({batch.batch: batch.rows for batch in batches}.values())
    return ReplaySummary(f"{rows:,}", leaves, splits, f"{delta:.3g}")


def replay_rows(report: Report) -> list[list[str]]:
    """Under REPLAY_COLUMNS."""
    return [
        [printable(head.name), f"{head.trees:,}", *vars(replay_summary(report, head.name)).values()]
        for head in (report.heads if report.replays else ())
    ]


def your_score_rows(report: Report) -> list[list[str]]:
    """Under YOUR_SCORE_COLUMNS."""
    return [
        [
            printable(score.head),
            METRICS.get(score.metric, score.metric),
            with_interval(score.value, score.low, score.high),
            "" if score.average is None else figure(score.average),
        ]
        for score in report.scores
        if score.on_your_rows
    ]


def recorded_scores(report: Report) -> list[Score]:
    return [score for score in report.scores if not score.on_your_rows]


def _share(part: int, whole: int) -> str:
    # Rounded down, so that 100% means all.
    return f"{100 * part // whole if whole else 100}% of {whole:,}"


def _size(number: Number) -> float:
    return float("inf") if number is None else float(number)
