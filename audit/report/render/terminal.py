"""For a terminal. Everything is `Text`, which rich never reads as markup."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from audit.report.message import printable
from audit.report.render import common
from audit.report.results import Report

COLOURS = {
    "pass": "green",
    "attested": "green",
    "fail": "bold red",
    "warn": "yellow",
    "waived": "yellow",
    "not_run": "bold yellow",
    "incomplete": "bold yellow",
}
FINDINGS_PER_RULE = 10
WIDTH_FOR_TITLES = 72

Block = list[Text]


def render_terminal(report: Report, width: int) -> Text:
    blocks = [
        _rules(report, width),
        *_tables(report, width),
        *_findings(report),
        *_notes(report),
        _verdict(report),
    ]
    console = Console(width=width)
    return Text("\n\n").join(Text("\n").join(_wrapped(block, console)) for block in blocks)


def _wrapped(block: Block, console: Console) -> Iterator[Text]:
    for line in block:
        indent = len(line) - len(line.plain.lstrip())
        for part in line[indent:].wrap(console, max(console.width - indent, 8), overflow="fold"):
            part.rstrip()
            defused = common.without_log_commands(part.plain)
            yield Text(" " * indent) + (part if defused == part.plain else Text(defused))


def _indented(*lines: str) -> Block:
    return [Text(f"  {line.strip()}") for line in lines]


def _rules(report: Report, width: int) -> Block:
    lines = [Text(f"Audit of {printable(report.subject)}", "bold")]
    for result in report.results:
        if not common.is_skipped(result):
            line = Text.assemble((f"{common.STATUS_LABELS[result.status]:<9}", COLOURS[result.status]))
            line.append(f"{printable(result.rule):<25}")
            lines.append(line.append(printable(result.title), "dim") if width >= WIDTH_FOR_TITLES else line)
    for status in ("not_applicable", "deselected"):
        if names := _whole_families(report, status):
            lines.append(
                Text(f"{status.replace('_', ' ').capitalize()}: {printable(', '.join(names))}", "dim")
            )
    return lines


def _whole_families(report: Report, status: str) -> list[str]:
    """The rules with this status, with a family's name standing for all of its rules."""
    mixed = {result.family for result in report.results if result.status != status}
    rules = [(result.rule, result.family) for result in report.results if result.status == status]
    return list(dict.fromkeys(rule if family in mixed else family for rule, family in rules))


def _tables(report: Report, width: int) -> Iterator[Block]:
    if rows := common.replay_rows(report):
        yield _table(common.REPLAY_COLUMNS, rows, width)
    if rows := common.your_score_rows(report):
        yield _table(common.YOUR_SCORE_COLUMNS, rows, width)
    if report.baseline and report.baseline.rows:
        yield _table(report.baseline.columns, report.baseline.rows, width)


def _table(columns: Sequence[str], rows: list[list[str]], width: int) -> Block:
    table = Table(
        *(Column(Text(printable(name)), overflow="fold") for name in columns), box=None, pad_edge=False
    )
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    lines = Console(width=width).render_lines(table, pad=False)
    return [Text.assemble(*((part.text, part.style or "") for part in line)) for line in lines]


def _findings(report: Report) -> Iterator[Block]:
    seen: Counter[str] = Counter()
    for result, finding in common.findings(report):
        seen[result.rule] += 1
        if seen[result.rule] <= FINDINGS_PER_RULE:
            label = common.label(finding)
            title = Text.assemble((label, COLOURS[label.lower()]), " ", (printable(result.rule), "bold"))
            yield [title.append(f"  {common.place(finding)}"), *_indented(*common.lines(finding))]
    for rule, total in seen.items():
        if total > FINDINGS_PER_RULE:
            yield [
                Text(f"{printable(rule)} has {total - FINDINGS_PER_RULE:,} more findings; --html lists all.")
            ]


def _notes(report: Report) -> Iterator[Block]:
    for reason, rules in common.gaps(report).items():
        yield [Text.assemble(("NOT RUN", COLOURS["not_run"]), " ", ", ".join(rules)), *_indented(reason)]
    if report.waivers:
        yield [Text("Waivers", "yellow"), *_indented(*map(common.waiver_line, report.waivers))]
    notes = [common.SIMULATED] if report.simulated else []
    if any(finding.counterexample and not finding.warning for _, finding in common.findings(report)):
        notes.append("Each counterexample's whole row is in the --json and --html reports.")
    notes.append(f"Settings: {printable(report.run.settings_file or 'none found')}")
    yield [Text(note, "dim") for note in notes]


def _verdict(report: Report) -> Block:
    return [
        Text.assemble(
            (report.verdict.upper(), f"bold {COLOURS[report.verdict]}"), f": {printable(report.scope)}"
        )
    ]
