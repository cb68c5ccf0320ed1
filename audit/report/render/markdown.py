"""For a pull request or job summary. Text from files goes in code, where no link, mention or tag is live."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from audit.report import summary
from audit.report.gist import place
from audit.report.render import changes, common
from audit.report.results import Report
from audit.wording import printable

FINDINGS_SHOWN = 30
# A number or a word in ordinary punctuation, which can be no link, mention, reference or tag.
PLAIN_WORD = re.compile(
    r"\(?([-+]?\d[\d,]*(\.\d+)?(e[-+]\d+)?%?|[A-Za-z][a-z]*('s)?|[A-Z]+[12]?|=|-|)\)?[.,:]?", re.ASCII
)


def render_markdown(report: Report) -> str:
    return common.without_log_commands("\n\n".join(_blocks(report)) + "\n")


def _blocks(report: Report) -> Iterator[str]:
    headline = summary.headline(report)
    yield f"## {headline.label}: {_code(report.subject)}"
    yield f"**{headline.sentence}** {_prose(headline.finding)} {_prose(headline.effect)}".rstrip()
    yield f"{_text(report.scope[:1].upper() + report.scope[1:])}."
    is_a_diff = changes.is_a_diff(report)
    yield from _answers(report) if is_a_diff else _topics(report)
    if report.simulated:
        yield f"> {common.SIMULATED}"
    findings = common.findings(report)
    for result, finding in findings[:FINDINGS_SHOWN]:
        yield f"### {common.label(finding)} {_code(result.rule)} {_code(place(finding))}".rstrip()
        yield _fenced(common.lines(finding, with_table=False))
        if table := finding.table:
            yield _table(table.columns, [[_cell(cell) for cell in row] for row in common.first_rows(table)])
            yield from filter(None, [common.rows_left_out(table)])
    if len(findings) > FINDINGS_SHOWN:
        yield f"The JSON and HTML reports have {len(findings) - FINDINGS_SHOWN:,} more findings."
    for reason, rules in common.gaps(report).items():
        yield f"### NOT RUN {', '.join(map(_code, rules))}"
        yield _fenced([reason])
    for name, reasons in common.requirements(report).items():
        yield f"### REQUIRED {_code(name)}"
        yield _fenced(reasons)
    if report.waivers:
        yield "### Waivers"
        yield _fenced(common.waiver_lines(report))
    if rows := common.replay_rows(report):
        yield _table(common.REPLAY_COLUMNS, [[_code(name), *map(_text, rest)] for name, *rest in rows])
        yield from filter(None, [common.replay_note(report)])
    for title, rows in common.score_tables(report).items():
        yield f"### Scores: {title[0].lower()}{title[1:]}"
        yield _table(common.SCORE_COLUMNS, [[_code(name), *map(_text, rest)] for name, *rest in rows])
    if not is_a_diff:
        yield from _answers(report)
    for table in changes.tables(report):
        yield f"### {_prose(table.title)}"
        yield _table(table.columns, [[_cell(cell) for cell in row] for row in table.rows])
    yield "<details><summary>Every rule</summary>"
    if is_a_diff:
        yield from _topics(report)
    rule_rows = [
        [_text(common.status_label(report, result)), _code(result.rule), _text(result.claim)]
        for result in report.results
    ]
    yield _table(("Status", "Rule", "Holds when"), rule_rows)
    yield "</details>"
    run = report.run
    facts = {"Run": run.date, "commit": run.git_commit, "settings": run.settings_file}
    yield ", ".join(f"{name} {_code(fact)}" for name, fact in facts.items() if fact)


def _topics(report: Report) -> Iterator[str]:
    if topics := summary.checked(report):
        yield "Checked:"
        yield "\n".join(
            f"- **{common.topic_label(report, status)}**: {_text(words)}" for words, status in topics
        )
    if topics := summary.not_checked_by_reason(report):
        yield "Not checked:"
        yield "\n".join(f"- {_text(f'{words} ({why})')}" for words, why in topics)
    yield summary.limit_of_a_pass(report)


def _answers(report: Report) -> Iterator[str]:
    for model, answers in changes.answers(report).items():
        if model:
            yield f"### {_code(model)}"
        yield "\n".join(f"- **{_text(one.question)}** {_prose(one.answer)}" for one in answers)


def _prose(text: str) -> str:
    """Sentences that may hold a user's names. Any word that is not plain goes in code."""
    return " ".join(map(_word, printable(text).split(" ")))


def _word(word: str) -> str:
    if PLAIN_WORD.fullmatch(word):
        return word
    if word in (">", "<="):
        return _text(word)
    return _code(word[:-1]) + word[-1] if word[-1] in ".," else _code(word)


def _cell(text: str) -> str:
    if text.startswith("worse, beyond"):
        return f"**{_prose(text)}**"
    return text if all(map(PLAIN_WORD.fullmatch, text.split(" "))) else _code(text)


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
    parts = (part for line in lines for part in common.with_commands(line))
    text = "\n".join(
        part if is_command else textwrap.fill(part, 100, break_on_hyphens=False) for part, is_command in parts
    )
    return f"{_ticks(text, 3)}text\n{text}\n{_ticks(text, 3)}"


def _table(columns: Sequence[str], rows: list[list[str]]) -> str:
    lines = [[_text(column) for column in columns], ["---"] * len(columns), *rows]
    # A backslash of the text's own must not cancel the one that guards a pipe.
    guarded = ([re.sub(r"(\\*)\|", r"\1\1\\|", cell) for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in guarded)
