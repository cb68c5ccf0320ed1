"""What every format says in the same way."""

import re

from msgspec.structs import replace

from audit.report.families import about
from audit.report.findings import Finding, Number, Table
from audit.report.gist import sentences
from audit.report.ledger import Status
from audit.report.migration import ledger_of
from audit.report.requirements import unmet
from audit.report.results import LOWER_IS_BETTER, Replayed, Report, Result, Score, direction
from audit.report.summary import doubt_about
from audit.wording import METRICS, count, figure, joined, printable, rounded, with_interval

STATUS_LABELS: dict[str, str] = {
    "pass": "pass",
    "fail": "FAIL",
    "warn": "warn",
    "waived": "waived",
    "attested": "attested",
    "partial": "in part",
    "not_run": "NOT RUN",
    "not_applicable": "not applicable",
    "deselected": "deselected",
}
SIMULATED = "Trained on simulated sessions: the scores say nothing about people."
SCORE_COLUMNS = ("Model", "Score", "Value (95% interval)", "Predicting the average", "Evidence")
# In a fix, what is between backticks is a whole command.
COMMAND = re.compile(r"`((?:audit|colorpoly) [^`]*)`")
REPLAY_COLUMNS = ("Model", "Trees", "Rows", "Leaves reached", "Splits reached", "max|delta|")
TABLE_ROWS = 5
USERS_BATCHES = ("rows", "served-rows")
ON_THRESHOLDS = (
    "Probes lie on the thresholds, where rounding to float32 may take the other branch. "
    "Their max|delta| shows the worst that rounding does."
)


def without_log_commands(text: str) -> str:
    """Defuses what CI services would obey: a line that starts with ::, and ##name[ anywhere."""
    return re.sub(r"(?m)^ *:(?=:)|#(?=#\w*\[)", lambda order: order[0] + "\\", text)


def topic_label(report: Report, status: str) -> str:
    """Where the topics are kinds of leak, "pass" beside one would read as if it had happened."""
    is_of_leaks = about(result.family for result in report.results) in ("features", "tables", "script")
    return "none found" if is_of_leaks and status == "pass" else STATUS_LABELS[status]


def is_skipped(result: Result) -> bool:
    return result.status in ("not_applicable", "deselected")


def label(finding: Finding) -> str:
    return "WAIVED" if finding.waived_because else "WARN" if finding.warning else "FAIL"


def lines(finding: Finding, with_table: bool = True) -> list[str]:
    fix = finding.fix and f"Fix: {finding.fix}"
    cause = finding.cause and f"Cause: {finding.cause}"
    waiver = finding.waived_because and f"Waived: {finding.waived_because}"
    deciding = finding.counterexample.deciding if finding.counterexample else {}
    raw = finding.counterexample.raw if finding.counterexample else {}
    shown = {name: raw.get(name, value) for name, value in deciding.items()}
    values = ", ".join(f"{name} = {'NaN' if value is None else value}" for name, value in shown.items())
    table = _as_text(finding.table) if finding.table and with_table else []
    told = (
        *finding.message.split("\n"),
        *table,
        values and f"What decides it: {values}.",
        cause,
        fix,
        waiver,
    )
    return [printable(line) for line in told if line]


def lines_below_the_gist(finding: Finding) -> list[str]:
    first, *others = lines(finding, with_table=False) or [""]
    # Unless it has one of its own, the gist is the first sentence.
    first = first if finding.gist else " ".join(sentences(first)[1:])
    return [line for line in (first, *others) if line and line != finding.gist]


def _as_text(table: Table) -> list[str]:
    rows = [
        "; ".join(f"{name}: {cell}" for name, cell in zip(table.columns, row, strict=False))
        for row in first_rows(table)
    ]
    return [*rows, *filter(None, [rows_left_out(table)])]


def first_rows(table: Table) -> list[list[str]]:
    return table.rows[:TABLE_ROWS]


def rows_left_out(table: Table) -> str:
    more = len(table.rows) - TABLE_ROWS
    return f"The JSON and HTML reports have {more:,} more." if more > 0 else ""


def with_commands(line: str) -> list[tuple[str, bool]]:
    """Its parts, and whether each is a command, which must not be wrapped."""
    return [(part.strip(), at % 2 == 1) for at, part in enumerate(COMMAND.split(line)) if part.strip()]


def findings(report: Report) -> list[tuple[Result, Finding]]:
    """Lists the findings to show, failures first.

    Those that differ only in their file become one, and replay names a cause once.
    """
    merged: list[tuple[Result, Finding]] = []
    for result in report.results:
        alike: dict[str, list[Finding]] = {}
        for finding in result.findings:
            alike.setdefault(repr(replace(finding, file=None)), []).append(finding)
        for first, *rest in alike.values():
            others = ", ".join(printable(other.file) for other in rest)
            also = f"\nThe same holds for {others}." if rest else ""
            is_repeat = (
                first.cause
                and result.family == "replay"
                and any(
                    (earlier.family, label(other), other.file, other.cause)
                    == ("replay", label(first), first.file, first.cause)
                    for earlier, other in merged
                )
            )
            if not is_repeat or result.rule == "replay.rows":
                merged.append((result, replace(first, message=first.message + also)))
    return sorted(merged, key=lambda pair: ("FAIL", "WARN", "WAIVED").index(label(pair[1])))


def gaps(report: Report) -> dict[str, list[str]]:
    """Each reason why something could not be examined, with the rules that it held up."""
    rules_by_reason: dict[str, dict[str, None]] = {}
    for cell in ledger_of(report).cells:
        for skip in (skip for skip in cell.skips if skip.blocks):
            rules_by_reason.setdefault(printable(skip.reason), {})[printable(cell.rule)] = None
    return {reason: list(rules) for reason, rules in rules_by_reason.items()}


def requirements(report: Report) -> dict[str, list[str]]:
    """Each required rule or family that was not checked, with why and what to supply."""
    found = unmet(ledger_of(report))
    return {printable(name): [printable(reason) for reason in reasons] for name, reasons in found.items()}


def models_left_out(report: Report) -> dict[str, list[str]]:
    """By rule, the models that it did not check, although it checked others."""
    ledger = ledger_of(report)
    return {rule.name: models for rule in ledger.rules if (models := ledger.models_left_out(rule))}


def status_label(report: Report, result: Result) -> str:
    models = models_left_out(report).get(result.rule)
    return STATUS_LABELS[result.status] + (f", but not for {joined(models)}" if models else "")


def skips(report: Report) -> dict[tuple[Status, str], list[str]]:
    """The rules that were not meant to run, by status and reason."""
    rules: dict[tuple[Status, str], list[str]] = {}
    for result in filter(is_skipped, report.results):
        rules.setdefault((result.status, " ".join(result.lacking)), []).append(result.rule)
    return rules


def waiver_lines(report: Report) -> list[str]:
    day = report.run.day
    return [printable(f"{one.rule}{one.limited_to}: {one.reason}{one.terms(day)}") for one in report.waivers]


def replay_rows(report: Report) -> list[list[str]]:
    """The rows of the table whose headings are REPLAY_COLUMNS. The user's rows have a line of their own."""
    rows = []
    for model in report.heads if report.replays else ():
        name, trees = printable(model.name), f"{model.trees:,}" if model.trees else "-"
        batches = [batch for batch in report.replays if batch.head == model.name]
        probes = [batch for batch in batches if batch.batch not in USERS_BATCHES]
        leaves = splits = "-"
        for batch in probes:
            if batch.leaves_reachable is not None:
                leaves = _share(batch.leaves_reached or 0, batch.leaves_reachable)
                splits = _share(batch.splits_reached or 0, batch.splits_reachable or 0)
        if probes or model.trees:
            made = f"{_n_rows(probes):,} {'probes' if model.trees else 'variations'}"
            rows.append([name, trees, made, leaves, splits, _worst(probes)])
        if users := [batch for batch in batches if batch.batch in USERS_BATCHES]:
            rows.append([name, trees, f"{_n_rows(users):,} of yours", "-", "-", _worst(users)])
    return rows


def replay_note(report: Report) -> str | None:
    """Explains a large max|delta| beside a replay that passed."""
    cells = ledger_of(report).cells
    is_rounded = any(cell.rule == "parity.rounding" and cell.status != "not_applicable" for cell in cells)
    has_passed = any(cell.rule == "replay.leaves" and cell.status == "pass" for cell in cells)
    return ON_THRESHOLDS if is_rounded and has_passed else None


def _n_rows(batches: list[Replayed]) -> int:
    # Each walker gets the same rows.
    return sum({batch.batch: batch.rows for batch in batches}.values())


def _worst(batches: list[Replayed]) -> str:
    return f"{rounded(max(_size(batch.max_delta) for batch in batches))}" if batches else "not run"


def score_tables(report: Report) -> dict[str, list[list[str]]]:
    """The rows of tables whose headings are SCORE_COLUMNS, by a title that says what was scored."""
    tables: dict[str, list[list[str]]] = {}
    for score in sorted(report.scores, key=lambda score: not score.on_your_rows):
        n_rows = score.holdout_rows
        title = (
            f"What ships, on your {count(n_rows, 'row')}"
            if score.on_your_rows
            else f"On {n_rows:,} held-out sessions"
        )
        unit = f" in {score.unit}" if score.unit else ""
        name = f"{METRICS.get(score.metric, score.metric)}{unit}; {direction(score.metric)}"
        evidence = doubt_about(score, ledger_of(report)) or (
            "measured here" if score.on_your_rows else "verified"
        )
        value = with_interval(score.value, score.low, score.high)
        tables.setdefault(title, []).append(
            [printable(cell) for cell in (score.head, name, value, _beside_the_average(score), evidence)]
        )
    return tables


def _beside_the_average(score: Score) -> str:
    if score.average is None:
        return "needs the sessions"
    sign = -1 if score.metric in LOWER_IS_BETTER else 1
    if sign * score.value <= sign * score.average:
        return f"{figure(score.average)}: the model is no better"
    is_in_reach = score.low <= score.average <= score.high
    return figure(score.average) + (": the model is not clearly better" if is_in_reach else "")


def rows_named(finding: Finding) -> str:
    listed = len(finding.rows or ())
    if finding.rows_in_all:
        return f"The positions of the first {listed:,} of {finding.rows_in_all:,} rows"
    return "The position of a row that shows it" if listed == 1 else "The positions of rows that show it"


def _share(part: int, whole: int) -> str:
    # Rounded down, so that 100% means all.
    return f"{100 * part // whole if whole else 100}% of {whole:,}"


def _size(number: Number) -> float:
    return float("inf") if number is None else float(number)
