"""For a pull request or job summary. Text from files goes in code, where no link, mention or tag is live."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from audit.report.message import printable
from audit.report.render import common
from audit.report.results import Report

FINDINGS_SHOWN = 30


def render_markdown(report: Report) -> str:
    return common.without_log_commands("\n\n".join(_blocks(report)) + "\n")


def _blocks(report: Report) -> Iterator[str]:
    yield f"## {report.verdict.upper()}: {_code(report.subject)}"
    yield f"**{_text(report.scope)}**"
    if report.simulated:
        yield f"> {common.SIMULATED}"
    findings = common.findings(report)
    for result, finding in findings[:FINDINGS_SHOWN]:
        yield f"### {common.label(finding)} {_code(result.rule)} {_code(common.place(finding))}".rstrip()
        yield _fenced(common.lines(finding))
    if len(findings) > FINDINGS_SHOWN:
        yield f"The JSON and HTML reports have {len(findings) - FINDINGS_SHOWN:,} more findings."
    for reason, rules in common.gaps(report).items():
        yield f"### NOT RUN {', '.join(map(_code, rules))}"
        yield _fenced([reason])
    if report.waivers:
        yield "### Waivers"
        yield _fenced(map(common.waiver_line, report.waivers))
    if rows := common.replay_rows(report):
        yield _table(common.REPLAY_COLUMNS, [[_code(name), *map(_text, rest)] for name, *rest in rows])
    if rows := common.your_score_rows(report):
        yield _table(common.YOUR_SCORE_COLUMNS, [[_code(name), *map(_text, rest)] for name, *rest in rows])
    if common.recorded_scores(report):
        yield _table(("Model", "Score", "Value", "95% interval", "Hold-out", "Evidence"), _score_rows(report))
    if report.baseline and report.baseline.rows:
        yield _table(report.baseline.columns, [[_code(cell) for cell in row] for row in report.baseline.rows])
    yield "<details><summary>Every rule</summary>"
    rule_rows = [
        [common.STATUS_LABELS[result.status], _code(result.rule), _text(result.claim)]
        for result in report.results
    ]
    yield _table(("Status", "Rule", "Holds when"), rule_rows)
    yield "</details>"
    run = report.run
    facts = {"Run": run.date, "commit": run.git_commit, "settings": run.settings_file}
    yield ", ".join(f"{name} {_code(fact)}" for name, fact in facts.items() if fact)


def _score_rows(report: Report) -> list[list[str]]:
    return [
        [
            _code(score.head),
            _text(common.METRICS.get(score.metric, score.metric)),
            f"{score.value:.3f}",
            f"{score.low:.3f} to {score.high:.3f}",
            f"{score.holdout_rows:,}",
            "verified" if score.verified else "only claimed",
        ]
        for score in common.recorded_scores(report)
    ]


def _text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&~$#!@:]", r"\\\g<0>", printable(text))


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall(r"`+", text))])


def _code(text: str) -> str:
    text = printable(text)
    ticks = _ticks(text, 1)
    padding = " " if len(ticks) > 1 else ""
    return f"{ticks}{padding}{text}{padding}{ticks}" if text else ""


def _fenced(lines: Iterable[str]) -> str:
    text = "\n".join(textwrap.fill(line, 100, break_on_hyphens=False) for line in lines)
    return f"{_ticks(text, 3)}text\n{text}\n{_ticks(text, 3)}"


def _table(columns: Sequence[str], rows: list[list[str]]) -> str:
    lines = [[_text(column) for column in columns], ["---"] * len(columns), *rows]
    # A backslash of the text's own must not cancel the one that guards a pipe.
    guarded = ([re.sub(r"(\\*)\|", r"\1\1\\|", cell) for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in guarded)
