"""For a terminal. Everything is `Text`, which rich never reads as markup."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec.structs import replace
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from audit.report import summary
from audit.report.families import FAMILIES
from audit.report.findings import Finding
from audit.report.gist import gist, place, severity
from audit.report.render import changes, common
from audit.report.results import Report, Result
from audit.wording import joined, printable

COLOURS = {
    "pass": "green",
    "attested": "green",
    "fail": "bold red",
    "warn": "yellow",
    "waived": "yellow",
    "partial": "yellow",
    "not_run": "bold yellow",
    "incomplete": "bold yellow",
}
FINDINGS_PER_RULE = 10
WIDTH_FOR_TITLES = 72

Block = list[Text]


def render_terminal(report: Report, width: int, verbose: bool = False) -> Text:
    blocks = [
        _rules(report, width, verbose),
        *_tables(report, width),
        *_findings(report, width),
        *_notes(report),
        _verdict(report),
    ]
    console = Console(width=width)
    return Text("\n\n").join(Text("\n").join(_wrapped(block, console)) for block in blocks)


def _wrapped(block: Block, console: Console) -> Iterator[Text]:
    for line in block:
        if line.no_wrap:
            yield _defused(line)
            continue
        indent = len(line) - len(line.plain.lstrip())
        for part in line[indent:].wrap(console, max(console.width - indent, 8), overflow="fold"):
            part.rstrip()
            yield Text(" " * indent) + _defused(part)


def _defused(line: Text) -> Text:
    plain = common.without_log_commands(line.plain)
    return line if plain == line.plain else Text(plain)


def _indented(*lines: str) -> Block:
    """Indents lines. A command stands on a line of its own, however long, so that it can be pasted."""
    parts = (part for line in lines for part in common.with_commands(line))
    return [Text(f"{'    ' if is_command else '  '}{text}", no_wrap=is_command) for text, is_command in parts]


def _rules(report: Report, width: int, verbose: bool) -> Block:
    """A rule that did not run is left to the note that says why."""

    def line(status: str, name: str, title: str, style: str = "dim") -> Block:
        start = Text.assemble(
            (f"{common.STATUS_LABELS[status]:<9}", COLOURS.get(status, "dim")), f"{printable(name):<25}"
        )
        if width < WIDTH_FOR_TITLES:
            return [start]
        first, *rest = textwrap.wrap(
            printable(title), width - len(start), max_lines=3, placeholder="..."
        ) or [""]
        return [start.append(first, style), *(Text(" " * 34 + part, style) for part in rest)]

    def line_of(result: Result) -> Block:
        if result.findings:
            worst = min(result.findings, key=severity)
            return line(result.status, result.rule, gist(worst), "")
        if result.rule not in left_out:
            return line(result.status, result.rule, result.title)
        status = "partial" if result.status in ("pass", "attested") else result.status
        return line(status, result.rule, f"not for {joined(left_out[result.rule])}")

    left_out = common.models_left_out(report)
    lines = [Text(f"Audit of {printable(report.subject)}", "bold")]
    for family, members in groupby(report.results, lambda result: result.family):
        results = [result for result in members if not common.is_skipped(result)]
        statuses = {result.status for result in results}
        is_whole = not any(one.family == family and one.status == "deselected" for one in report.results)
        is_whole &= not any(result.rule in left_out for result in results)
        if len(results) > 1 and statuses in ({"pass"}, {"attested"}) and is_whole and not verbose:
            lines += line(results[0].status, family, FAMILIES[family].title if family in FAMILIES else "")
        else:
            lines += [text for result in results if result.status != "not_run" for text in line_of(result)]
    if verbose:
        for (status, _), rules in common.skips(report).items():
            lines.append(
                Text(f"{common.STATUS_LABELS[status].capitalize()}: {printable(', '.join(rules))}", "dim")
            )
    if topics := summary.not_checked(report, with_blocked=False):
        # Where nothing was checked, what to supply is all that there is to say.
        told = dict(topics) if summary.checked(report) else [f"{words} ({why})" for words, why in topics]
        lines.append(Text(f"Not checked: {'; '.join(told)}.", "dim"))
    return lines


def _tables(report: Report, width: int) -> Iterator[Block]:
    if rows := common.replay_rows(report):
        note = common.replay_note(report)
        yield [*_table(common.REPLAY_COLUMNS, rows, width), *([Text(note, "dim")] if note else [])]
    yours = replace(report, scores=[score for score in report.scores if score.on_your_rows])
    for title, rows in common.score_tables(yours).items():
        yield [Text(title, "bold"), *_table(common.SCORE_COLUMNS[:-1], [row[:-1] for row in rows], width)]
    for model, answers in changes.answers(report).items():
        block = [Text(printable(model), "bold")] if model else []
        for answer in answers:
            block += [Text(printable(answer.question), "bold"), Text(f"  {printable(answer.answer)}")]
        yield block
    for table in changes.tables(report):
        yield [Text(printable(table.title), "bold"), *_table(table.columns, table.rows, width)]


def _table(columns: Sequence[str], rows: list[list[str]], width: int) -> Block:
    table = Table(
        *(Column(Text(printable(name)), overflow="fold") for name in columns), box=None, pad_edge=False
    )
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    lines = Console(width=width).render_lines(table, pad=False)
    return [Text.assemble(*((part.text, part.style or "") for part in line)) for line in lines]


def _findings(report: Report, width: int) -> Iterator[Block]:
    seen: Counter[str] = Counter()
    for result, finding in common.findings(report):
        seen[result.rule] += 1
        if seen[result.rule] <= FINDINGS_PER_RULE:
            label = common.label(finding)
            title = Text.assemble((label, COLOURS[label.lower()]), " ", (printable(result.rule), "bold"))
            told, n_lines = common.lines(finding, with_table=False), finding.message.count("\n") + 1
            yield [
                title.append(f"  {place(finding)}"),
                *_indented(*told[:n_lines]),
                *_table_of(finding, width),
                *_indented(*told[n_lines:]),
            ]
    for rule, total in seen.items():
        if total > FINDINGS_PER_RULE:
            yield [
                Text(f"{printable(rule)} has {total - FINDINGS_PER_RULE:,} more findings; --html lists all.")
            ]


def _table_of(finding: Finding, width: int) -> Block:
    if not (table := finding.table):
        return []
    rows = _table(table.columns, common.first_rows(table), max(width - 4, 8))
    return [*(Text("    ") + row for row in rows), *_indented(common.rows_left_out(table))]


def _notes(report: Report) -> Iterator[Block]:
    for reason, rules in common.gaps(report).items():
        yield [Text.assemble(("NOT RUN", COLOURS["not_run"]), " ", ", ".join(rules)), *_indented(reason)]
    for name, reasons in common.requirements(report).items():
        yield [Text.assemble(("REQUIRED", COLOURS["not_run"]), " ", name), *_indented(*reasons)]
    if report.waivers:
        yield [Text("Waivers", "yellow"), *_indented(*common.waiver_lines(report))]
    if report.run.attestation:
        yield [Text(printable(report.run.attestation))]
    notes = [common.SIMULATED] if report.simulated else []
    if any(finding.counterexample and not finding.warning for _, finding in common.findings(report)):
        notes.append("Each counterexample's whole row is in the --json and --html reports.")
    if report.run.settings_file:
        notes.append(f"Settings: {printable(report.run.settings_file)}")
    if notes:
        yield [Text(note, "dim") for note in notes]


def _verdict(report: Report) -> Block:
    """The last line, which programs read, so it is never wrapped. Any note on it goes above."""
    headline = summary.headline(report)
    last = Text.assemble(
        (report.verdict.upper(), f"bold {COLOURS[headline.tone]}"),
        f": {printable(report.scope)}",
        no_wrap=True,
    )
    is_plain = headline.tone in ("pass", "fail")
    return [last] if is_plain else [Text(headline.sentence, COLOURS["warn"]), last]
