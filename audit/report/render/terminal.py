"""For a terminal. Everything is `Text`, which rich never reads as markup."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from audit.report import summary
from audit.report.render import common
from audit.report.results import Report, Status
from audit.wording import printable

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
FAMILY_TITLES = {
    "schema": "the JSON is well formed",
    "structure": "the trees and boosters are whole",
    "manifest": "the folder is as it was released",
    "parity": "it equals the LightGBM model",
    "replay": "the code gives LightGBM's scores",
    "property": "the survey's arithmetic holds",
    "leakage": "no label leaks into training",
    "provenance": "it came from its training data",
    "skew": "served rows score the same",
    "budget": "no limit that is set is exceeded",
    "encoder": "no label leaks into the features",
}

Block = list[Text]


def render_terminal(report: Report, width: int, verbose: bool = False) -> Text:
    blocks = [
        _rules(report, width, verbose),
        *_tables(report, width),
        *_findings(report),
        *_notes(report),
        _verdict(report),
    ]
    console = Console(width=width)
    return Text("\n\n").join(Text("\n").join(_wrapped(block, console)) for block in blocks)


def _wrapped(block: Block, console: Console) -> Iterator[Text]:
    for line in block:
        if line.no_wrap:
            yield Text(common.without_log_commands(line.plain))
            continue
        indent = len(line) - len(line.plain.lstrip())
        for part in line[indent:].wrap(console, max(console.width - indent, 8), overflow="fold"):
            part.rstrip()
            defused = common.without_log_commands(part.plain)
            yield Text(" " * indent) + (part if defused == part.plain else Text(defused))


def _indented(*lines: str) -> Block:
    """A command stands on a line of its own, however long, so that it can be pasted."""
    parts = (part for line in lines for part in common.with_commands(line))
    return [Text(f"{'    ' if is_command else '  '}{text}", no_wrap=is_command) for text, is_command in parts]


def _rules(report: Report, width: int, verbose: bool) -> Block:
    def line(status: Status, name: str, title: str) -> Text:
        start = Text.assemble(
            (f"{common.STATUS_LABELS[status]:<9}", COLOURS.get(status, "dim")), f"{printable(name):<25}"
        )
        return start.append(printable(title), "dim") if width >= WIDTH_FOR_TITLES else start

    lines = [Text(f"Audit of {printable(report.subject)}", "bold")]
    for family, members in groupby(report.results, lambda result: result.family):
        results = [result for result in members if not common.is_skipped(result)]
        statuses = {result.status for result in results}
        is_whole = not any(one.family == family and one.status == "deselected" for one in report.results)
        if len(results) > 1 and statuses in ({"pass"}, {"attested"}) and is_whole and not verbose:
            lines.append(line(results[0].status, family, FAMILY_TITLES.get(family, "")))
        else:
            lines += [line(result.status, result.rule, result.title) for result in results]
    if verbose:
        for (status, _), rules in common.skips(report).items():
            lines.append(
                Text(f"{common.STATUS_LABELS[status].capitalize()}: {printable(', '.join(rules))}", "dim")
            )
    if topics := summary.not_checked(report):
        lines.append(Text(f"Not checked: {'; '.join(words for words, _ in topics)}.", "dim"))
    return lines


def _tables(report: Report, width: int) -> Iterator[Block]:
    if rows := common.replay_rows(report):
        yield _table(common.REPLAY_COLUMNS, rows, width)
    if rows := common.score_rows(report, on_your_rows=True):
        yield _table(common.SCORE_COLUMNS[:-1], [row[:-1] for row in rows], width)
    if report.baseline and report.baseline.rows:
        yield [
            Text(printable(report.baseline.title), "bold"),
            *_table(report.baseline.columns, report.baseline.rows, width),
        ]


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
    if report.run.attestation:
        yield [Text(printable(report.run.attestation))]
    notes = [common.SIMULATED] if report.simulated else []
    if any(finding.counterexample and not finding.warning for _, finding in common.findings(report)):
        notes.append("Each counterexample's whole row is in the --json and --html reports.")
    notes.append(f"Settings: {printable(report.run.settings_file or 'none found')}")
    yield [Text(note, "dim") for note in notes]


def _verdict(report: Report) -> Block:
    """Programs read the last line, so a note on warnings, waivers or left-out rules goes above it."""
    headline = summary.headline(report)
    last = Text.assemble(
        (report.verdict.upper(), f"bold {COLOURS[headline.tone]}"), f": {printable(report.scope)}"
    )
    is_plain = headline.tone in ("pass", "fail")
    return [last] if is_plain else [Text(headline.sentence, COLOURS["warn"]), last]
